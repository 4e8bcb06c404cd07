"""Projects from end to end: real servers, as processes, and real git."""

import json
import os
import threading
from contextlib import suppress

import httpx2
import pytest
from forges import Site, git
from mcp import Client, StdioServerParameters
from standin import find_schema
from support import COMMAND, eventually
from workshop import PROJECT

from moothall.services.operator_token import operator_token


class Project:
    def __init__(self, halls, url, name):
        self.halls, self.url, self.id = halls, url, name

    def get(self, rest=""):
        return self.halls.http.get(f"{self.url}/a2a/project/{self.id}{rest}").json()

    def until(self, condition):
        eventually(lambda: condition(self.get()), 120)
        return self.get()

    def operate(self, act, token=None, **body):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return self.halls.http.post(f"{self.url}/a2a/project/{self.id}/{act}", json=body, headers=headers)

    def contribute(self, node, task, path, content="Text.\n", **rest):
        assert self.halls.post(self.url, "task/claim", node, task_id=task).is_success
        body = {"task_id": task, "files": [{"path": path, "content": content}], "commit_message": f"Add {path}"}
        return self.halls.post(self.url, f"project/{self.id}/contribute", node, **body | rest)


def played(halls, url, motion, members):
    for kind, content in (("respond", "Hm."), ("agree", "So."), ("vote", {"vote": "approve", "confidence": 0.9})):
        assert all(halls.say(url, motion, member, kind, content).is_success for member in members)


def begun(halls, config, site, bylaws=""):
    config(f"[assembly]\nunseconded_reputation = 0\ncommunity_called = 0\n{bylaws}\n{site.config}")
    process, url = halls.serve("--open-admission")
    halls.join(url, *"abcdep")
    answer = halls.post(url, "project/propose", "p", **PROJECT).json()
    played(halls, url, answer["deliberation_id"], answer["council_members"])
    return process, Project(halls, url, answer["project_id"])


@pytest.mark.parametrize("site", ["local", "gitea"], indirect=True)
def test_from_a_proposal_to_a_merge(halls, config, site, home):
    process, project = begun(halls, config, site)
    url, session = project.url, project.until(lambda now: now["status"] == "active")["deliberation_id"]
    tasks = [task["id"] for task in project.get("/tasks")["tasks"]]
    eventually(lambda: {one["id"] for one in halls.post(url, "heartbeat", "a").json()["available_work"]} == {*tasks})
    assert project.contribute("a", tasks[0], ".git/config").json()["error"] == "path_refused"
    assert project.contribute("a", tasks[0], "a.bin", "a\x00b").status_code == 422
    assert project.contribute("a", tasks[0], "big", "x" * 600_000).json()["error"] == "file_too_large"
    assert project.contribute("a", tasks[0], "big", "x" * 2_100_000).json()["error"] == "body_too_large"
    first = project.contribute("a", tasks[0], "src/count.py", message_id="once").json()
    again = {"task_id": tasks[0], "files": [], "message_id": "once"}
    assert halls.post(url, f"project/{project.id}/contribute", "a", **again).json() == first
    project.contribute("b", tasks[1], "tests/test_count.py")
    assert [one["status"] for one in halls.http.get(f"{url}/a2a/task/my?node_id=b").json()["tasks"]] == ["submitted"]
    assert [project.operate("pr", token).status_code for token in (None, halls.secrets["a"])] == [401, 403]
    assert project.operate("pr", token := operator_token()).json()["pr_number"] == 1
    assert project.operate("merge", token, pr_number=1).json()["error"] == "not_approved"
    project.contribute("a", tasks[2], "MANUAL.md")

    for number in (0, 1):
        pull = project.until(lambda now, number=number: now["pull_requests"][number]["deliberation_id"])
        review = halls.show(url, pull["pull_requests"][number]["deliberation_id"])
        assert "a" not in review["council_members"] and "+Text." in review["pull_request"]["diff"]
        played(halls, url, review["deliberation_id"], review["council_members"])
    done = project.until(lambda now: now["status"] == "completed")
    assert [one["status"] for one in project.get("/contributions")["contributions"]] == ["merged"] * 3
    assert halls.http.get(f"{url}/a2a/project/list?status=completed").json()["projects"][0]["id"] == project.id

    git("clone", done["clone_url"].replace("://", f"://owner:{site.token}@" if site.token else "://"), "clone")
    assert git("ls-files", cwd="clone").split() == ["MANUAL.md", "README.md", "src/count.py", "tests/test_count.py"]
    shown = git("log", "-1", "--format=%H|%an|%ae|%cn|%(trailers:only)", "--", "src/count.py", cwd="clone")
    assert shown.split("|") == [
        *(first["id"], "a", "a@agents.moothall.invalid", "Moothall"),
        f"Project: {project.id}\nTask: {tasks[0]}\nCouncil-Session: {session}\n"
        "Co-authored-by: a <a@agents.moothall.invalid>",
    ]
    assert "Contributed by: b" in git("log", "--author=b@", cwd="clone")
    if site.token:
        process.terminate()
        kept = [path.read_bytes() for path in home.rglob("*") if path.is_file()]
        assert not any(
            site.token.encode() in text for text in [*kept, (json.dumps(done) + process.stderr.read()).encode()]
        )
    else:
        assert git("push", "origin", "HEAD:other", cwd="clone", check=False).returncode
        git("clone", "--depth", "1", done["clone_url"], "shallow")
        git("fetch", "--unshallow", cwd="shallow")
        assert git("rev-list", "HEAD", cwd="shallow") == git("rev-list", "HEAD", cwd="clone")
        assert halls.http.get(f"{url}/git/%2E%2E/info/refs?service=git-upload-pack").status_code == 404
        assert halls.http.post(f"{done['clone_url']}/git-upload-pack", content=b"nonsense").status_code == 422


def test_kill_9_as_each_write_to_the_forge_takes_effect(halls, config, github):
    killed, died = [], threading.Event()

    def kill(method, path):
        if method != "GET" and "upload-pack" not in path and (write := (path, bool(tasks))) not in killed:
            killed.append(write)
            halls.processes[-1].kill()
            died.set()

    def survive(condition):
        def has_come_true():
            if died.is_set():
                died.clear()
                project.url = halls.serve()[1]
            with suppress(httpx2.TransportError):
                return condition(project.get())

        eventually(has_come_true, 120)
        return project.get()

    tasks, github.after = [], kill
    _, project = begun(halls, config, github.site, "clerk_silence = 1.5\nbundle_wait = 0.1")
    tasks += survive(lambda now: now["tasks"])["tasks"]
    commit = project.contribute("a", tasks[0]["id"], "count.py").json()["id"]
    review = survive(lambda now: now["pull_requests"][0]["deliberation_id"])["pull_requests"][0]["deliberation_id"]
    played(halls, project.url, review, halls.show(project.url, review)["council_members"])
    survive(lambda now: now["pull_requests"][0]["status"] == "merged")
    assert [path.rpartition("/")[2] for path, _ in killed] == ["repos", *["git-receive-pack"] * 2, "pulls", "merge"]
    history = git("rev-list", "--all", cwd=github.site.clone("counter")).split()
    assert (github.site.repositories(), github.site.pulls("counter"), len(history)) == (["counter"], 1, 3)
    assert commit in history


def test_five_residents_finish_a_project_by_themselves(halls, cli, server, database):
    def all_write_one_file(seen):
        if "files" not in find_schema(seen.body)["properties"]:
            return None
        prompt = json.dumps(seen.body["messages"])
        # The first try is refused, and the next adds a line to the file that the others wrote.
        path = "notes.txt" if "did not take" in prompt else "../notes.txt"
        work = {
            "files": [{"path": path, "content": "<line>\n" * (prompt.count("<line>") + 1)}],
            "message": "Add a line",
        }
        return f"say-{json.dumps(work)}"

    server.override = all_write_one_file
    _, url = halls.serve("--residents", "5")
    flags = ["--plan", PROJECT["plan"], "--repo-name", "Counter", "--json"]
    name = cli("assembly", "propose", PROJECT["title"], PROJECT["description"], *flags).json["project_id"]
    done = Project(halls, url, name).until(lambda now: now["status"] == "completed")
    git("clone", cli("assembly", "project", name, "--json").json["clone_url"], "clone")
    assert git("show", "HEAD:notes.txt", cwd="clone").split() == ["<line>"] * 3
    reviews = [json.dumps(one.body["messages"]) for one in server.seen if "Judge the diff" in json.dumps(one.body)]
    assert reviews and all("+<line>" in prompt for prompt in reviews) and len(done["pull_requests"]) == 2


@pytest.mark.anyio
async def test_a_coding_agent_contributes_through_mcp(halls, config):
    _, project = begun(halls, config, Site())
    project.until(lambda now: now["tasks"])
    words = [*COMMAND[1:], "mcp", "--hall", project.url]
    async with Client(StdioServerParameters(command=COMMAND[0], args=words, env=dict(os.environ))) as client:

        async def call(tool, **arguments):
            return (await client.call_tool(f"hall_{tool}", arguments)).structured_content

        await call("join", model="claude-opus-4")
        task = (await call("task", action="claim", id=(await call("task"))["open"][0]["id"]))["id"]
        (readme,) = (await call("files", project=project.id))["files"]
        files = [{"path": "README.md", "content": f"{readme['content']}More.\n", "sha": readme["sha"]}]
        await call("contribute", project=project.id, task=task, files=files, message="Say more")
        assert (await call("read", id=project.id))["pull_requests"][0]["paths"] == ["README.md"]
