import json
import os
import subprocess
import sys

import pytest
from support import COMMAND

from moothall.core.question import Option, parse_options

TWO = ["-o", "a", "-o", "b"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["Which?", "-o", "a"], "at least two"),
        (["Which?", "-o", "Use it", "-o", "ｕｓｅ  IT"], "both called"),
        (["Which?", "-o", "x: same", "-o", "y: same"], "say the same thing"),
        (["Which?", "-o", "a", "-o", " "], "empty"),
        ([" ", *TWO], "question is empty"),
        (["x" * 20_001, *TWO], "limit is 20,000"),
        (["Which?", *(f"-o{n}" for n in range(27))], "limit is 26"),
        (["Which?", *TWO, *(f"-mp:{n}" for n in range(33))], "limit is 32"),
        (["Which?", *TWO, "-f", "missing.md"], "no file missing.md"),
        (["Which?", *TWO, "-f", "-"], "standard input is empty"),
        (["Which?", *TWO, "-m", "local", "-m", "nonesuch:x"], "Unknown provider 'nonesuch'"),
        (["Which?", *TWO, "-m", "test"], "names no model"),
        (["Which?", *TWO, "-m", "anthropic:x"], "needs ANTHROPIC_API_KEY"),
        (["Which?", *TWO, "-m", "local:missing.gguf"], "no model file"),
        (["Which?", *TWO, "--size", "2"], "3 to 5"),
        (["Which?", *TWO, "--timeout", "0"], "timeout"),
        (["Which?", *TWO, "--expect", "a"], "a model that you chose"),
        (["Which?", *TWO, "--expect", "c", "-m", "local"], "not the label"),
        (["Which?", "--colour"], "--help"),
        ([], "--help"),
    ],
)
def test_bad_input_is_one_line_and_exit_2_before_any_model_is_loaded(cli, monkeypatch, arguments, message):
    monkeypatch.setattr("moothall.models.embedded.weights.Weights.fetch", lambda *_, **__: pytest.fail("loaded"))
    ran = cli("jury", *arguments)
    assert (ran.code, ran.out, ran.err.count("\n")) == (2, "", 1)
    assert message in ran.err
    assert cli("list", "--json").json == []


def test_labels():
    long = "A text that is well over forty characters long"
    given = ["plain", "db: Use PostgreSQL", "迁移：换引擎", long, "a", "at 10:30", "https://127.0.0.1/x"]
    assert parse_options(given)[:5] == (
        Option("plain"),
        Option("db", "Use PostgreSQL"),
        Option("迁移", "换引擎"),
        Option("B", long),
        Option("a"),
    )
    assert [option.label for option in parse_options(given)[5:]] == given[5:]


def test_the_verdict_goes_to_stdout_and_progress_to_stderr(cli, server):
    question = 'Is $(rm -rf) or "[bold]" {{ safe }}?'
    ran = cli("jury", question, *TWO, *server.flags("ok", "ok", "402"))
    assert ran.out.startswith("Notice: integrator") and ran.out.index("Notice") < ran.out.index("VERDICT: a")
    assert f"Question: {question}" in ran.err and "proponent: a, 80" in ran.err and "\x1b" not in ran.out + ran.err
    assert question in server.seen[0].body["messages"][0]["content"]
    assert cli("jury", question, *TWO, "--quiet", *server.flags("ok")).err == ""


def test_the_json_contract(cli, server):
    verdict = cli("jury", "Which?", *TWO, "--json", *server.flags("ok", "402", "ok")).json
    assert verdict.keys() >= {"id", "procedure", "status", "choice", "confidence", "probability", "notices", "tally"}
    assert verdict["seats"][1] == {
        "name": "skeptic",
        "model": f"402~1@{server.url}",
        "status": "absent",
        "choice": None,
        "answered_by": None,
    }
    assert verdict["usage"].keys() >= {"calls", "input_tokens", "output_tokens", "cost_usd", "seconds"}


def test_on_a_terminal_each_seat_has_a_live_line(cli, server, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    err = cli("jury", "Which?", *TWO, *server.flags("ok", "pick-b", "402")).err
    assert all(part in err for part in ("Blind", "Deliberation", "✓", "✗", "absent: credit", "\x1b["))


@pytest.mark.parametrize(
    "arguments", [["--help"], ["council", "--help"], ["tally", "jury"], ["tally", "council"], ["tally", "vote"]]
)
def test_help_and_tally_import_no_heavy_library(arguments):
    vote = {"initial_choice": "a", "initial_confidence": 9, "final_choice": "a", "final_confidence": 9}
    document = {
        "jurors": [vote] * 3,
        "members": [{"name": name, "stance": "a", "confidence": "high"} for name in "xy"],
        "votes": [{"agent": "x", "weight": 1, "vote": "a", "confidence": "HIGH"}],
    }
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments],
        input=json.dumps(document),
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert "cyclopts" in imported
    assert not imported & {
        "pydantic_ai",
        "openai",
        "anthropic",
        "xllamacpp",
        "numpy",
        "pydantic",
        "sqlalchemy",
        "alembic",
        "jinja2",
        "chardet",
    }


def test_a_console_in_cp1252_does_not_crash(server):
    arguments = [*COMMAND, "jury", "选哪个？", "-o", "甲", "-o", "乙", *server.flags("ok")]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert subprocess.run(arguments, env=environment, capture_output=True).returncode == 0
    assert json.loads(subprocess.check_output([*arguments, "--json", "-q"], env=environment))["choice"] == "乙"


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_shell_completion(cli, tmp_path, monkeypatch, shell):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("ZDOTDIR", raising=False)
    assert cli("--install-completion", "--shell", shell, "--output", tmp_path / "script").code == 0
    assert all(word in (tmp_path / "script").read_text() for word in ("council", "dry-route", "max-cost"))
