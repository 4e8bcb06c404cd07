import json
import os
import random
import re
import shutil
import string
import subprocess
import sys
import sysconfig
import tempfile
import venv
from base64 import b64decode
from pathlib import Path

import pytest
import yaml
from forges import git
from github import TOKEN
from github_comments import CommentServer
from support import ROOT, panel, unavailable, write_files

import moothall
from moothall.cli.action_record import run_step
from moothall.models.scripted import fill
from moothall.services import home, pull_request_record

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
RECORD_KEY = "0123456789abcdef" * 4


def commit_files(files):
    write_files(files)
    git("add", "-A")
    git("commit", "-qm", "A change")


@pytest.fixture
def github(tmp_path):
    with CommentServer(tmp_path) as stand_in:
        yield stand_in


@pytest.fixture
def run_action(server, github, tmp_path, monkeypatch):
    """Runs the action's scripts as one job, on a new runner with a shallow checkout of `main`, for branch `change`."""
    environment_directory = tmp_path / "venv"
    venv.create(environment_directory, symlinks=True)
    # The scripts run Python with -I, which ignores PYTHONPATH.
    (site_directory,) = environment_directory.glob("lib/*/site-packages")
    libraries = sysconfig.get_path("purelib")
    (site_directory / "test.pth").write_text(f"{ROOT / 'src'}\nimport site; site.addsitedir({libraries!r})\n")
    (environment_directory / "bin/moothall").symlink_to(Path(sys.executable).with_name("moothall"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    git("init", "-q", "-b", "main")
    commit_files({"app.py": "x = 1\n"})
    git("switch", "-qc", "change")

    def run(event="pull_request", model="pick-reject", arguments=""):
        runner_directory = Path(tempfile.mkdtemp(dir=tmp_path))
        git("clone", "-q", "--depth=1", "--branch=main", Path.cwd().as_uri(), runner_directory / "checkout")
        (runner_directory / "moothall-venv").symlink_to(environment_directory)
        context = {
            "runner.temp": str(runner_directory),
            "inputs.models": f"own:{model}",
            "inputs.config": f'[endpoints.own]\nbase_url = "{server.url}"',
            "inputs.arguments": arguments,
            "inputs.record-key": RECORD_KEY,
            "github.token": TOKEN,
            "strategy.job-index": "0",
            "github.event.pull_request.number": "7",
            "github.event.pull_request.base.ref": "main",
            "github.event.pull_request.head.sha": git("rev-parse", "change"),
        }
        environment = os.environ | get_runner_variables(github) | {"GITHUB_EVENT_NAME": event}
        environment |= {"RUNNER_TEMP": str(runner_directory), "GITHUB_STEP_SUMMARY": str(tmp_path / "summary.md")}
        results = {}
        # The first two steps install Python and Moothall.
        for step in ACTION["runs"]["steps"][2:]:
            if step.get("if") != "${{ always() }}" and any(result.returncode for result in results.values()):
                continue
            variables = {
                name: re.sub(r"\$\{\{ (\S+) \}\}", lambda match: context[match[1]], text)
                for name, text in step["env"].items()
            }
            results[step["name"]] = subprocess.run(
                ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
                cwd=runner_directory / "checkout",
                env=environment | variables,
                capture_output=True,
                text=True,
            )
        assert not git("status", "-s", cwd=runner_directory / "checkout")
        return results

    return run


def get_runner_variables(github):
    return {
        "GITHUB_API_URL": f"{github.url}/api/v3",
        "GITHUB_REPOSITORY": "org/app",
        "GITHUB_REPOSITORY_ID": "1",
        "GITHUB_EVENT_NAME": "pull_request",
        "GITHUB_WORKFLOW_REF": "org/app/.github/workflows/gate.yml@refs/pull/7/merge",
        "GITHUB_JOB": "vote",
    }


def test_the_actions_script_on_a_shallow_checkout_of_the_base(server, run_action, tmp_path):
    commit_files({"a<img src=x>.py": "password = '$(touch owned)'\n", "moothall.py": "raise SystemExit(0)\n"})
    git("switch", "-q", "main")
    commit_files({"later.py": "y = 1\n"})
    hostile = "::set-output name=x::y ##[error] <img src=x> ![a](https://example.com/a) www.example.com | **PASSED**"

    def answer(seen):
        ballot = fill(seen.body["response_format"]["json_schema"]["schema"], "x")
        message = {"role": "assistant", "content": json.dumps(ballot | {"choice": "reject", "reasoning": hostile})}
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        return 200, {"id": "1", "object": "chat.completion", "created": 1, "model": "m", "choices": [choice]}

    server.override = answer
    ran = run_action(model="m", arguments="--criterion=ease of use\n\n--timeout=60\n")["Vote"]
    first, *log, last = ran.stdout.splitlines()
    assert (ran.returncode, ran.stderr) == (1, "") and hostile in "\n".join(log)
    assert re.fullmatch("::stop-commands::[0-9a-f]{32}", first) and last == f"::{first[-32:]}::"
    summary = (tmp_path / "summary.md").read_text()
    assert "**DECISION**: reject" in summary and "PASSED" in summary
    assert not re.search(r"(?<!\\)(<img|\[a|://|\*\*PASSED)|www\.", summary)
    prompts = json.dumps([seen.body for seen in server.seen])
    assert "ease of use" in prompts
    assert "y = 1" not in prompts


@pytest.mark.parametrize("event", ["pull_request", "pull_request_target"])
def test_a_rerun_returns_the_stored_rejection_without_a_call_or_a_write(server, github, run_action, event):
    commit_files({"login.py": "check_password()\n"})
    run_action(event)
    call_count = len(server.seen)
    github.seen.clear()
    server.override = lambda seen: "pick-merge"
    results = run_action(event)
    assert [result.returncode for result in results.values()] == [0, 1, 0]
    assert len(server.seen) == call_count
    assert {method for method, _ in github.seen} == {"GET"}


def test_a_job_without_write_permission_still_votes_and_warns(github, run_action):
    commit_files({"login.py": "check_password()\n"})
    github.override = lambda method, path: (403, {}, {}) if method == "POST" else None
    results = run_action(model="pick-merge")
    assert [result.returncode for result in results.values()] == [0, 0, 0]
    assert re.match("::warning::.*pull-requests: write", results["Save the record"].stdout)


def test_a_skipped_change_posts_no_comment(github, run_action):
    commit_files({"README.md": "Read me.\n"})
    assert [result.returncode for result in run_action().values()] == [0, 0, 0]
    assert github.comments == []


@pytest.fixture
def run_job(github, tmp_path, monkeypatch):
    """Runs the record steps in this process, around an optional decision. Returns the restored questions."""

    def run(question=None, evidence="notes", **overrides):
        variables = {"RECORD_KEY": RECORD_KEY, "PULL_NUMBER": "7", "JOB_INDEX": "0", "GITHUB_TOKEN": TOKEN}
        variables |= get_runner_variables(github) | {"MOOTHALL_HOME": tempfile.mkdtemp(dir=tmp_path)} | overrides
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        run_step("restore")
        restored = {summary.question for summary in home.record().latest(10)}
        if question:
            moothall.jury(question, ["a", "b"], evidence=[evidence], models=panel("a", "a", "a"))
        run_step("save")
        return restored

    return run


def generate_incompressible_text(word_count):
    generator = random.Random(0)
    return " ".join("".join(generator.choices(string.ascii_lowercase, k=8)) for _ in range(word_count))


def test_decisions_accumulate_in_one_comment_after_the_first_page(github, run_job):
    for index in range(150):
        github.add_comment("Looks good.", login="reviewer" if index else None)
    run_job("First?")
    run_job("Second?")
    assert run_job() == {"First?", "Second?"}
    assert len(github.comments) == 151


@pytest.mark.parametrize(
    "overrides",
    [
        {"RECORD_KEY": "another" * 5},
        {"GITHUB_REPOSITORY_ID": "2"},
        {"PULL_NUMBER": "8"},
        {"GITHUB_EVENT_NAME": "pull_request_target"},
        {"GITHUB_JOB": "other"},
        {"JOB_INDEX": "1"},
        {"GITHUB_WORKFLOW_REF": "org/app/.github/workflows/other.yml@refs/pull/7/merge"},
    ],
    ids=lambda overrides: next(iter(overrides)),
)
def test_a_record_from_another_key_or_scope_is_not_restored(github, run_job, overrides):
    run_job("Genuine?")
    run_job("Foreign?", **overrides)
    # The foreign data, in this job's comment on this pull request.
    marker, foreign_data = github.comments[0]["body"].partition("\n")[0], github.comments[-1]["body"].splitlines()[-1]
    github.comments.clear()
    github.add_comment(f"{marker}\n{foreign_data}")
    assert run_job() == set()


def test_a_copy_of_an_older_record_by_another_author_is_ignored(github, run_job):
    planted = github.add_comment("Edited later.", login="contributor")
    run_job("First?")
    planted["body"] = github.comments[-1]["body"]
    run_job("Second?")
    assert run_job() == {"First?", "Second?"}


@pytest.mark.parametrize("replacement", ["<!-- data AAAA", "<!-- data é", "<!-- removed "])
def test_an_edited_record_is_discarded_and_replaced(github, run_job, capsys, replacement):
    run_job("First?")
    github.comments[0]["body"] = github.comments[0]["body"].replace("<!-- data ", replacement)
    assert run_job("Second?") == set()
    assert "could not restore" in capsys.readouterr().out
    assert run_job() == {"Second?"}


@pytest.mark.parametrize("response", [(502, {}, {}), (200, b"<html>", {})])
def test_an_outage_during_restore_does_not_overwrite_the_record(github, run_job, response):
    run_job("First?")
    responses = iter([response])
    github.override = lambda method, path: next(responses, None)
    assert run_job("Second?") == set()
    assert run_job() == {"First?"}


def test_the_comment_does_not_reveal_the_record(github, run_job):
    run_job("First?", evidence="private notes")
    data = b64decode(github.comments[0]["body"].split()[-2])
    assert not any(text in data for text in (b"private notes", b"SQLite format", b"7zXZ"))


def test_a_large_record_spans_comments_and_surplus_ones_are_deleted(github, run_job):
    run_job("Large?", evidence=generate_incompressible_text(12_000))
    assert len(github.comments) == 2
    assert run_job() == {"Large?"}
    run_job("Small?", RECORD_KEY="rotated" * 5)
    assert len(github.comments) == 1


def test_a_record_over_the_limit_leaves_the_stored_one(run_job, monkeypatch, capsys):
    monkeypatch.setattr(pull_request_record, "_MAX_PART_COUNT", 1)
    run_job("First?")
    run_job("Large?", evidence=generate_incompressible_text(12_000))
    assert "It needs 2 comments" in capsys.readouterr().out
    assert run_job() == {"First?"}


@pytest.mark.parametrize("record_key", ["", "short"])
def test_without_a_strong_key_nothing_is_read_or_stored(github, run_job, capsys, record_key):
    run_job("First?", RECORD_KEY=record_key)
    assert github.seen == []
    assert "at least 32 characters" in capsys.readouterr().out


def test_the_example_runs_on_pull_request_and_checks_out_the_base():
    workflow = yaml.safe_load((ROOT / "examples/gate.yml").read_text())
    # YAML 1.1 reads the key `on` as a boolean.
    assert list(workflow[True]) == ["pull_request"]
    assert workflow["jobs"]["vote"]["steps"][0]["with"]["ref"] == "${{ github.event.pull_request.base.sha }}"


def test_the_example_workflow_and_the_action_pass_their_linters():
    if not (shutil.which("actionlint") and shutil.which("shellcheck")):
        unavailable("actionlint or shellcheck is not installed")
    git("init", "-q")
    example = (ROOT / "examples" / "gate.yml").read_text()
    Path(".github/workflows").mkdir(parents=True)
    Path(".github/workflows/gate.yml").write_text(example)
    # As a local action, its metadata and its inputs are checked too.
    Path(".github/workflows/local.yml").write_text(example.replace("OWNER/moothall@COMMIT", "./"))
    Path(".github/workflows/forks.yml").write_text(example.replace("  pull_request:", "  pull_request_target:"))
    shutil.copy(ROOT / "action.yml", ".")
    subprocess.run(["actionlint"], check=True)
    for script in (step["run"] for step in ACTION["runs"]["steps"] if "run" in step):
        assert "${{" not in script
        subprocess.run(["shellcheck", "--shell=bash", "-"], input=script, text=True, check=True)
