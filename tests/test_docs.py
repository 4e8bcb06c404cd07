"""The docs' examples run, and their links lead somewhere."""

import os
import re
import runpy
import shlex
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from cyclopts import MissingArgumentError
from forges import git
from pre_commit.clientlib import load_config, load_manifest
from support import ROOT, eventually

import moothall
from moothall.cli import app
from moothall.services.terms import Terms, resolve

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
# The reference is generated, and the benchmarks' commands are other programs.
WRITTEN = [page for page in PAGES if page.name not in ("cli.md", "benchmarks.md")]
# Their examples need a server, and share one.
SERVED = [ROOT / "docs" / name for name in ("assembly.md", "projects.md", "web.md")]
# What each command must print, beyond exiting 0.
PRINTS = {
    "jury": "VERDICT: |裁决：",
    "council": "VERDICT: |裁决：",
    "vote": "DECISION: |决定：",
    "gate": "DECISION: merge",
    "poll": "ANSWER: ",
    "batch": "decided",
    "setup": "ollama:ok",
    "install": "Done",
    "show": "skeptic",
    "due": "Due",
    "outcome": "Recorded",
    "assembly": "VERDICT: approve|A word counter",
}


def blocks(page, language):
    found = re.findall(
        rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL | re.MULTILINE
    )
    assert found
    return found


def lines(page):
    """The commands in a page's shell examples, without their comments."""
    text = "".join(re.findall(r"^```sh\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE))
    return [line.partition(" # ")[0].strip() for line in text.replace("\\\n", "").splitlines() if line]


def spans(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.DOTALL | re.MULTILINE)
    return [" ".join(span.split()) for span in re.findall("`([^`]+)`", prose)]


def parse(words):
    return app.parse_args(words, print_error=False, exit_on_error=False)[0]


@pytest.fixture
def clone(server, monkeypatch, tmp_path):
    """The examples, in a repository with one risky change on a branch and another staged. Every model is a stand-in."""
    shutil.copytree(ROOT / "examples", "examples")
    git("init", "-b", "main")
    git("commit", "--allow-empty", "-m", "Begin")
    git("switch", "-c", "change")
    Path("auth.py").write_text("password = None\n")
    git("add", "auth.py")
    git("commit", "-m", "Change")
    Path("auth.py").write_text("password = input()\n")
    git("add", "auth.py")
    server.pages["/v1/models"] = {"data": [{"id": "ok"}]}
    monkeypatch.setenv("OLLAMA_HOST", server.root)
    monkeypatch.setenv("MOOTHALL_MODELS", ",".join(server.flags("ok", "ok", "ok")[1::2]))
    monkeypatch.setenv("HOME", str(tmp_path))


@pytest.fixture
def follow(clone, cli, server, halls, request):
    """Runs one line of an example, with the tests' own models and PostgreSQL. `serve` is only parsed."""

    def run(line):
        source, _, line = line.rpartition(" | ")
        match [f"ok@{server.url}" if word == "local" else word for word in shlex.split(line)]:
            case ["moothall", "serve", *flags]:
                assert parse(["serve", *flags]).__name__ == "serve"
            case ["moothall", "worker", *flags]:
                assert "ready" in halls.run("worker", *flags).stderr.readline()
            case ["export", setting] if setting.startswith("MOOTHALL_DATABASE_URL="):
                request.getfixturevalue("postgresql")
            case ["moothall", *words]:
                if "ID" in words:
                    words[words.index("ID")] = moothall.jury("Which hash?", ["argon2id", "bcrypt"]).id
                ran = cli(*words, stdin=git(*shlex.split(source)[1:]) + "\n" if source else "")
                assert ran.code == 0 and re.search(PRINTS[words[0]], ran.out), f"{line}\n{ran.out}{ran.err}"
            case ["make", target]:
                recipe = subprocess.check_output(["make", "-sn", "-o", ".venv/ready", target], cwd=ROOT, text=True)
                if target == "demo":
                    run(recipe.replace("\\\n", "").removeprefix(".venv/bin/"))
            case words:
                assert words == [".", ".venv/bin/activate"], f"Nothing runs this example: {line}"

    return run


@pytest.mark.parametrize("page", [p for p in WRITTEN if lines(p) and p not in SERVED], ids=lambda page: page.name)
def test_the_shell_examples(follow, page):
    for line in lines(page):
        follow(line)


def test_the_shell_examples_that_need_a_server(follow, halls, home):
    def shell(line):
        line = line.replace("http://127.0.0.1:8470", url).replace("~/.local/share/moothall", str(home))
        return subprocess.run(line, shell=True, capture_output=True, text=True, env=os.environ | {"no_proxy": "*"})

    _, url = halls.serve("--residents", "5")
    for line in (line for page in SERVED for line in lines(page)):
        if line.startswith("git clone"):
            # The repository is made just after the verdict.
            eventually(lambda line=line: shell(line).returncode == 0)
        elif line.startswith("curl"):
            assert re.search(r'"choice": ?"argon2id"', shell(line).stdout)
        else:
            follow(line)
    assert "A word counter in Python" in Path("counter/README.md").read_text()


@pytest.mark.parametrize("page", WRITTEN, ids=lambda page: page.name)
def test_the_commands_and_flags_in_the_prose_exist(page):
    flags = set(re.findall(r"--[a-z-]+", (ROOT / "docs/cli.md").read_text("utf-8")))
    for span in spans(page):
        if span.startswith("-"):
            assert set(re.findall(r"--[a-z-]+", span)) <= flags
        elif found := re.search(r"(?:^|\| )moothall (.*)", span):
            words = shlex.split(re.sub(r"\b(USD|RATE)\b", "0.1", re.sub(r"[][]|\.\.\.", "", found[1])))
            # A sentence may name a command without all its arguments.
            with suppress(MissingArgumentError):
                assert callable(parse(words))


def test_the_reference_is_current():
    script = runpy.run_path(ROOT / "docs/reference.py")
    assert script["PAGE"].read_text("utf-8") == script["reference"](), "Run `make docs`."


def test_the_reference_lists_only_flags_that_exist():
    for section in re.split("^#+ moothall ", (ROOT / "docs/cli.md").read_text("utf-8"), flags=re.MULTILINE)[1:]:
        command = section.partition("\n")[0].split()
        listed = " ".join(re.findall(r"^\* `(-[^`]*)`", section, re.MULTILINE))
        for flag in re.findall("--[a-z-]+", listed):
            with suppress(MissingArgumentError):
                assert callable(parse([*command, flag]))


def test_both_readmes_lead_to_every_page():
    for readme in ROOT.glob("README*.md"):
        linked = set(re.findall(r"\]\(([^)#]+\.md)", readme.read_text("utf-8")))
        assert {page.relative_to(ROOT).as_posix() for page in PAGES if page != readme} <= linked


def test_the_seat_map(cli, server, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", server.root)
    monkeypatch.setenv("VLLM_API_KEY", "a key")
    Path("seats.yaml").write_text(blocks("council.md", "yaml")[0].replace("http://127.0.0.1:8000/v1", server.url))
    ran = cli("council", "Which?", "--members", "ada,feynman", "--models", "seats.yaml", "--dry-route")
    assert re.search("ada.*ollama:llama3.3", ran.out) and re.search("feynman.*qwen3", ran.out), ran


def test_a_member_of_your_own(cli, config, server):
    config(blocks("council.md", "toml")[0])
    ran = cli("council", "Sign the contract?", "-o", "sign", "-o", "wait", "--quick", "--json", *server.flags("ok"))
    assert ran.json["choice"] == "sign" and "auditor" in [seat["name"] for seat in ran.json["seats"]]


def test_the_pre_commit_config():
    Path("config.yaml").write_text(blocks("gate.md", "yaml")[0])
    ((hook,),) = (repository["hooks"] for repository in load_config("config.yaml")["repos"])
    assert hook["id"] in [offered["id"] for offered in load_manifest(ROOT / ".pre-commit-hooks.yaml")]


def test_the_librarys_examples():
    for example in blocks("library.md", "python"):
        exec(example, {})


@pytest.mark.parametrize(
    ("procedure", "language", "winner"),
    [
        ("jury", "json", "tune"),
        ("vote", "yaml", "argon2id"),
        ("council", "text", "monorepo"),
        ("assembly", "json", "approve"),
    ],
)
def test_the_tallies_examples(cli, procedure, language, winner):
    assert cli("tally", procedure, "--json", stdin=blocks(f"{procedure}.md", language)[-1]).json["winner"] == winner


def test_the_votes_to_import(cli):
    Path("votes.csv").write_text(blocks("track.md", "csv")[0])
    assert cli("track", "import", "votes.csv", "--json").json["models"] == ["openai:gpt-4o", "llama3.3"]


def test_the_configs(cli, config):
    config(
        blocks("settings.md", "toml")[0]
        + blocks("council.md", "toml")[0]
        + blocks("gate.md", "toml")[0]
        + blocks("projects.md", "toml")[0]
    )
    assert resolve(Terms())[0].prices["qwen:qwen-plus"].output == 1.2
    assert "legal" in cli("council", "--list", "--json").json["triads"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        text = (page.parent / (target or page.name)).read_text("utf-8", errors="replace")
        headings = [
            re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
            for heading in re.findall("^#+ (.*)", text, re.MULTILINE)
        ]
        assert not anchor or anchor in headings
