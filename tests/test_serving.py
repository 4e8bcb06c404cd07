"""Real servers, as processes, with a stand-in endpoint for their models."""

import json
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import sqlalchemy as sa
from house import DESCRIPTION, TITLE
from mcp import Client, StdioServerParameters
from support import COMMAND, eventually

from moothall.services import home

MEMBERS = [f"m{number}" for number in range(5)]
MOTION = {"title": TITLE, "description": DESCRIPTION}
VOTE = {"vote": "approve", "confidence": 0.9, "reasoning": "Good."}


def count(table):
    with home.record().transaction() as connection:
        return connection.scalar(sa.text(f"SELECT count(*) FROM {table}"))


def test_residents_and_an_agent_take_a_motion_to_its_effect(halls, cli, server, home):
    assert "moothall serve" in cli("assembly", "propose", TITLE, DESCRIPTION).err
    process, url = halls.serve("--residents", "4")
    joined = halls.run("agent", "--hall", url, "-m", halls.model).stderr.readline()
    assert "and 4 are eligible" in cli("assembly", "propose", TITLE, DESCRIPTION).err
    node = joined.split()[-1]
    assert cli("assembly", "nodes", "--json").json[0].items() >= {"node_id": node, "admitted": False}.items()
    assert cli("assembly", "admit", node).out == f"{node} is admitted, with tier 3 and reputation 50.\n"

    done = cli("assembly", "propose", TITLE, DESCRIPTION, "--wait", "--json").json
    assert (done["verdict"], done["task"]["status"], done["principle"]["status"]) == ("approve", "open", "active")
    assert len(done["votes"]) == 5 and node in done["votes"] and len(server.seen) == 1 + 3 * 5 + 2
    assert server.url not in halls.http.get(f"{url}/a2a/nodes/resident-1").text
    assert "VERDICT: approve (approve 5)" in cli("assembly", "show", done["deliberation_id"]).out
    assert "cancelled" in cli("assembly", "veto", done["deliberation_id"], "--reason", "No.").out

    assert "approve, vetoed" in cli("assembly", "show").out and "no standing" in cli("assembly", "revoke", node).out
    assert {path.stat().st_mode & 0o777 for path in home.glob("halls/*")} == {0o600}
    process.terminate()
    assert (process.wait(30), process.stderr.read()) == (130, "")


def test_a_second_server_that_comes_and_goes_leaves_the_first_alone(halls, cli, server):
    first, _ = halls.serve("--residents", "5")
    assert "Another server" in cli("serve", "--port", 0, "--residents", 5, *server.flags("ok")).err
    second, _ = halls.serve()
    second.kill()
    assert cli("assembly", "propose", TITLE, DESCRIPTION, "--wait", "--json").json["verdict"] == "approve"
    first.terminate()
    first.wait(30)
    halls.serve()
    assert "0 are eligible" in cli("assembly", "propose", TITLE, DESCRIPTION).err


def test_residents_that_queue_for_one_slow_model_are_not_replaced(halls, cli, server, config):
    config("[assembly]\nsilence = 3\nchallenging = 3\nvoting = 3\n")
    one_at_a_time = ThreadPoolExecutor(1)
    server.override = lambda seen: one_at_a_time.submit(server.closing.wait, 0.7).result() or None
    halls.serve("--residents", "6")
    done = cli("assembly", "propose", TITLE, DESCRIPTION, "--wait", "--json").json
    assert (done["round"], len(done["votes"]), done["held"]) == (1, 6, None)
    assert sum(one["phase"] == "diverging" and bool(one["node_id"]) for one in done["trail"]) == 6


def test_kill_9_in_each_phase_loses_no_message_and_repeats_no_effect(halls, server, config, database):
    config("[assembly]\nclerk_silence = 2\nunseconded_reputation = 99\n")
    process, url = halls.serve("--open-admission")
    halls.join(url, *MEMBERS, "other")
    assert halls.post(url, "council/propose", "other", **MOTION).is_success
    halls.join(url, "late")
    motion = halls.post(url, "council/propose", "late", **MOTION).json()["deliberation_id"]
    members, said = halls.show(url, motion)["council_members"], 0

    def restart(status):
        process.kill()
        process.wait()
        started = halls.serve("--open-admission")
        assert halls.show(started[1], motion)["status"] == status
        return started

    process, url = restart("seconding")
    assert halls.say(url, motion, "m0", "second").is_success
    for status, kind, content in (
        ("diverging", "respond", "Hm."),
        ("challenging", "agree", "So."),
        ("voting", "vote", VOTE),
    ):
        for member in members:
            if kind == "vote" and member == members[-1]:
                server.seen.clear()
                server.override = lambda seen: "hang"
            assert halls.say(url, motion, member, kind, content, message_id=kind).is_success
            said += 1
            if member == members[1]:
                process, url = restart(status)
                assert halls.say(url, motion, member, kind, content, message_id=kind).is_success
    eventually(lambda: server.seen)
    server.override = lambda seen: None
    process.kill()
    process, url = halls.serve()
    eventually(lambda: halls.show(url, motion)["status"] == "completed")
    done = halls.show(url, motion)
    assert (done["verdict"], done["held"], sum(bool(one["node_id"]) for one in done["trail"])) == (
        "approve",
        None,
        said + 1,
    )
    assert (count("tasks"), count("principles")) == (1, 1)


def test_two_servers_race_on_postgresql(halls, server, postgresql, config):
    config("[assembly]\nunseconded_reputation = 0\n")
    with ThreadPoolExecutor(16) as pool:
        urls = [url for _, url in pool.map(lambda _: halls.serve("--open-admission"), range(2))]
        halls.join(urls[0], *MEMBERS, "p")
        proposed = pool.map(lambda url: halls.post(url, "council/propose", "p", message_id="once", **MOTION), urls * 2)
        (motion,) = {answer.json()["deliberation_id"] for answer in proposed}
        server.seen.clear()
        for kind, content in (("respond", "Hm."), ("challenge", "But."), ("vote", VOTE)):
            sent = [
                pool.submit(halls.say, url, motion, m, kind, content, message_id=kind) for m in MEMBERS for url in urls
            ]
            assert [one.result().status_code for one in sent] == [200] * 10
    eventually(lambda: halls.show(urls[1], motion)["status"] == "completed")
    done = halls.show(urls[0], motion)
    assert (done["scores"], sum(bool(one["node_id"]) for one in done["trail"]), len(server.seen)) == (
        {"approve": 5},
        15,
        2,
    )
    assert (count("motions"), count("terms"), count("tasks"), count("principles")) == (1, 1, 1, 1)


def test_schemathesis_finds_no_server_error(halls, config, database):
    config("[assembly]\nrequests_a_minute = 99999\nreads_a_minute = 99999\nregistrations_an_hour = 99999\n")
    _, url = halls.serve("--open-admission")
    halls.join(url, *MEMBERS, "p")
    motion = halls.post(url, "council/propose", "p", **MOTION).json()["deliberation_id"]
    Path("schemathesis.toml").write_text(f'[parameters]\n"body.deliberation_id" = "{motion}"\n"body.timeout_ms" = 0\n')
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{url}/openapi.json", "--seed", "1", "-n", "15"]
    command += ["-H", f"Authorization: Bearer {halls.secrets['m0']}", "--phases", "coverage,fuzzing"]
    command += ["-c", "not_a_server_error,response_schema_conformance", "--exclude-path-regex", "poll"]
    ran = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"NO_PROXY": "*"})
    assert ran.returncode == 0 and "passed" in ran.stdout, ran.stdout[-3000:]


@pytest.mark.anyio
async def test_a_coding_agent_sits_through_mcp(halls, cli):
    _, url = halls.serve("--residents", "5")
    command = StdioServerParameters(command=COMMAND[0], args=[*COMMAND[1:], "mcp", "--hall", url], env=dict(os.environ))
    async with Client(command) as client:

        async def call(tool, **arguments):
            result = await client.call_tool(f"hall_{tool}", arguments)
            return result.content[0].text if result.is_error else result.structured_content

        tools = (await client.list_tools()).tools
        assert len(json.dumps([tool.model_dump(exclude_none=True) for tool in tools])) < 6000
        assert "hall_join first" in await call("read")
        node = await call("join", model="some-model")
        assert "secret" not in json.dumps(node) and "admit" in await call("propose", **MOTION)
        cli("assembly", "admit", node["node_id"])
        motion = (await call("propose", **MOTION))["deliberation_id"]
        while not (events := (await call("events", wait=True))["events"]):
            pass
        assert events[0]["type"] == "council_decision" and (await call("read", id=motion))["verdict"] == "approve"
        assert "out of order" in await call("say", id=motion, dialog_type="vote", content=VOTE)
        assert (
            len((await call("conflicts", text=DESCRIPTION))["conflicts"])
            == len((await call("read"))["principles"])
            == 1
        )
        assert (await call("task", action="claim", id=f"task-{motion}"))["claimed_by"] == node["node_id"]
        assert len((await call("task"))["yours"]) == 1
        assert (await call("task", action="complete", id=f"task-{motion}"))["status"] == "completed"
    async with Client(command) as client:
        assert (await call("join", model="some-model"))["node_id"] == node["node_id"]


@pytest.mark.parametrize(
    ("text", "said"), [("votng = 1", "Did you mean 'voting'"), ("voting = 0", "over 0"), ("voting = 'x'", "is wrong")]
)
def test_bad_bylaws_are_refused(cli, config, text, said):
    config(f"[assembly]\n{text}\n")
    assert said in cli("assembly", "nodes").err


def test_a_port_that_is_taken(cli, server):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "another --port" in cli("serve", "--port", taken.getsockname()[1], *server.flags("ok")).err
