"""Writes the fixtures in this directory. It runs only on the code of commit cfded82, with that commit's test helpers:

git worktree add ../released cfded82 && make -C ../released .venv/ready
PYTHONPATH=../released/tests ../released/.venv/bin/python tests/released/generate.py
"""

import asyncio
import json
import lzma
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

from mcp import Client, StdioServerParameters
from premises import served
from standin import StandIn
from support import COMMAND, eventually, record_votes
from workshop import Workshop

FIXTURES = Path(__file__).parent.resolve()
SPLIT_PANEL = ["-m", "mock:pick-index", "-m", "mock:pick-cache", "-m", "mock:pick-index~2"]
OPTIONS = ["-o", "index: Add an index", "-o", "cache: Add a cache"]
GATE = ["vote", "Merge?", "-o", "merge", "-f", "change.diff", "--only-if-risky", "--expect", "merge"]
SCALE = ["-o", "low", "-o", "medium", "-o", "high", "--ordered"]
BATCHES = {
    "questions": ["questions.jsonl"],
    "labelled": ["labelled.csv", "-o", "pass", "-o", "fail", "--rubric=rubric.md", "--truth=truth", "--topic=replies"],
    "grades": ["grades.csv", *SCALE, "--truth=truth", "--topic=clarity"],
}


def run_command(*arguments):
    return subprocess.run([*COMMAND, *arguments], capture_output=True, text=True).stdout


def run_decision(*arguments):
    return json.loads(run_command(*arguments, "--json"))["id"]


def write_json(name, value):
    (FIXTURES / name).write_text(json.dumps(value, ensure_ascii=False, indent=1) + "\n")


def create_decisions(server):
    ids = {
        "jury": run_decision("jury", "How do we fix the slow page?", *OPTIONS, "-f", "rubric.md", *SPLIT_PANEL),
        "framed jury": run_decision("jury", "订单页太慢，该怎么办？"),
        "council": run_decision("council", "Index or cache?", *OPTIONS, "--triad", "architecture", *SPLIT_PANEL),
        "duo": run_decision("council", "Is the cache worth its complexity?", "--duo"),
        "vote": run_decision(*GATE),
        "debated vote": run_decision("vote", "Which is safer?", *OPTIONS, "--escalate", *SPLIT_PANEL[:4]),
        "skipped vote": run_decision("vote", "Merge?", "-o", "merge", "-f", "grades.csv", "--only-if-risky"),
        "poll": run_decision("poll", "Is this ticket urgent?", "-o", "a", "-o", "b", "--topic", "tickets"),
        "escalated poll": run_decision("poll", "Index or cache first?", *OPTIONS, "--escalate", *SPLIT_PANEL[:4]),
    }
    ids["reopened jury"] = run_decision("reopen", ids["jury"], "--objection", "The table is written to constantly.")
    run_command("outcome", ids["jury"], "confirmed", "--note", "The page loads in 80 ms.")

    server.override = lambda seen: "402" if seen.body["model"] == "ok~3" else None
    ids["jury with an absent seat"] = run_decision("jury", "Which first, on Monday?", *OPTIONS)

    server.override = lambda seen: "hang" if seen.body["model"] == "ok~3" else None
    process = subprocess.Popen([*COMMAND, "jury", "Which first, on Friday?", *OPTIONS, "--quiet"])

    def get_newest_id():
        return json.loads(run_command("list", "--json"))[0]["id"]

    def has_two_ballots():
        return len(json.loads(run_command("show", get_newest_id(), "--json"))["ballots"]) == 2

    eventually(lambda: get_newest_id() not in ids.values() and has_two_ballots())
    process.kill()
    process.wait()
    ids["unfinished jury"] = get_newest_id()
    server.override = lambda seen: None
    return ids


def create_assembly():
    """A project with one merged pull request and one under review, and a motion with two of five votes cast."""
    harness = Workshop().begin()
    harness.contribute("a", 0)
    harness.judge(harness.to_review())
    harness.work()
    harness.contribute("b", 1)
    review = harness.to_review()
    motion = harness.to_voting()
    for member in harness.show(motion).council_members[:2]:
        harness.vote(motion, member)
    with served(house=harness) as web:
        write_json("openapi.json", web.http.get("/openapi.json").json())
    return {
        "time": harness.now,
        "motion": asdict(harness.show(motion)),
        "review": asdict(harness.show(review)),
        "project": asdict(harness.project),
    }


async def list_tools(*flags):
    parameters = StdioServerParameters(command=sys.executable, args=[*COMMAND[1:], "mcp", *flags], env=dict(os.environ))
    async with Client(parameters) as client:
        return {tool.name: tool.input_schema for tool in (await client.list_tools()).tools}


def main():
    with tempfile.TemporaryDirectory() as directory, StandIn() as server:
        home = Path(directory, "home")
        home.mkdir()
        os.environ["MOOTHALL_HOME"] = str(home)
        os.chdir(shutil.copytree(FIXTURES / "inputs", Path(directory, "project")))
        (home / "config.toml").write_text(Path("config.toml").read_text().replace("MOCK_URL", server.url))

        skills = {"mock:ok~1": 0.9, "mock:ok~2": 0.7, "mock:ok~3": 0.6}
        run_command("track", "import", record_votes("votes.csv", skills, 60, topic="tickets"))
        ids = create_decisions(server)
        for name, arguments in BATCHES.items():
            run_command("batch", *arguments, "--out", f"{name}.out.csv", "--concurrency=1")
            shutil.copy(f"{name}.out.csv", FIXTURES / "outputs")
        for name, decision_id in ids.items():
            path = FIXTURES / "exports" / f"{name.replace(' ', '_')}.json"
            path.write_text(run_command("export", decision_id, "--format=json"))
        private_export = run_command("export", ids["jury"], "--format=json", "--no-evidence")
        (FIXTURES / "exports" / "jury_without_evidence.json").write_text(private_export)

        expected = {
            "ids": ids,
            "gate": GATE,
            "batches": BATCHES,
            "shown": {name: json.loads(run_command("show", value, "--json")) for name, value in ids.items()},
            "due": json.loads(run_command("due", "--within=36500", "--json")),
            "topics": json.loads(run_command("track", "report", "--json"))["topics"],
            "assembly": create_assembly(),
        }
        write_json("expected.json", expected)
        member_tools = asyncio.run(list_tools("--hall", server.root))
        write_json("mcp.json", {"decide": asyncio.run(list_tools()), "member": member_tools})

        with closing(sqlite3.connect(home / "record.db")) as connection:
            connection.execute("VACUUM INTO 'copy.db'")
        (FIXTURES / "record.db.xz").write_bytes(lzma.compress(Path("copy.db").read_bytes()))
        shutil.make_archive(str(FIXTURES / "repositories"), "zip", home / "repositories")


if __name__ == "__main__":
    main()
