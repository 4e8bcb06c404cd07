import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from moothall.services.install import jsonc
from moothall.services.install.skills import skills
from moothall.services.rules import Rules

PLACES = {
    "claude": (".mcp.json", ".claude.json", "mcpServers", ".claude/skills"),
    "codex": (".codex/config.toml", ".codex/config.toml", "mcp_servers", ".agents/skills"),
    "gemini": (".gemini/settings.json", ".gemini/settings.json", "mcpServers", ".agents/skills"),
    "opencode": ("opencode.json", ".config/opencode/opencode.json", "mcp", ".agents/skills"),
}
JSON = """\
// Mine.
{
\t"theme": "暗 // not a comment", /* why */
\t"TABLE": {
\t\t"other": {"command": "x", "env": {"KEY": "secret-value"}}, // keep
\t},
\t"big": 1.10
}
"""
TOML = '# Mine.\nmodel = "暗"  # why\n\n[mcp_servers.other]\nenv = { KEY = "secret-value" }\n\n[tui]\nbig = 1.10\n'


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    (tmp_path / "user").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    return tmp_path / "user"


def tree(folder):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


def parsed(path):
    text = Path(path).read_text("utf-8-sig")
    return tomllib.loads(text) if str(path).endswith(".toml") else jsonc.loads(text)


@pytest.mark.parametrize("host", PLACES)
@pytest.mark.parametrize("scope", [[], ["--user"]])
def test_installing_repeating_and_removing(cli, host, scope, user):
    project_file, user_file, table, folder = PLACES[host]
    top, other, file = (user, Path(), user / user_file) if scope else (Path(), user, Path(project_file))
    shown = cli("install", host, *scope, "--dry-run").out
    assert f"{file}: set {table}.moothall" in shown and "the council skill" in shown and tree(top) == {}

    assert cli("install", host, *scope).code == 0
    entry = parsed(file)[table]["moothall"]
    command = entry["command"] if host == "opencode" else [entry["command"], *entry["args"]]
    assert b"over MCP" in subprocess.check_output([*command, "--help"])
    assert {name: (top / folder / name / "SKILL.md").read_text("utf-8") for name in skills()} == skills()
    installed = tree(top)
    assert cli("install", host, *scope).out == "Nothing to change.\n" and tree(top) == installed

    cli("install", host, *scope, "--remove")
    assert tree(top) == tree(other) == {}


@pytest.mark.parametrize("host", PLACES)
@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["plain", "Windows"])
def test_the_rest_of_the_file_is_kept(cli, host, saved):
    file, table = Path(PLACES[host][0]), PLACES[host][2]
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(before := saved(TOML if host == "codex" else JSON.replace("TABLE", table)).encode())
    file.chmod(0o600)
    assert "secret-value" not in cli("install", host).out
    assert set(parsed(file)[table]) == {"other", "moothall"} and file.stat().st_mode & 0o777 == 0o600
    assert set(before.splitlines(keepends=True)) <= set(file.read_bytes().splitlines(keepends=True))
    cli("install", host, "--remove")
    assert file.read_bytes() == before


@pytest.mark.parametrize(
    "text", ['mcp_servers.a.command = "x"\nmodel = "o"\n', 'mcp_servers = {a = {command = "x"}}\n']
)
def test_no_layout_of_toml_loses_a_setting_or_a_comment(cli, text):
    (file := Path(".codex/config.toml")).parent.mkdir()
    file.write_text(text)
    assert cli("install", "codex").code == 0
    later = "\n# Mine.\n# [mcp_servers.off]\n[profiles.work]\nx = 1\n"
    file.write_text(file.read_text() + later)
    cli("install", "codex", "--remove")
    assert parsed(file) == tomllib.loads(text + later) and file.read_text().endswith(later)


def test_what_the_user_added_to_the_entry_stays(cli):
    mine = {"command": "old", "args": ["mcp", "--max-cost", "1"], "env": {"A": "secret-value"}, "timeout": 9}
    Path(".mcp.json").write_text(json.dumps({"mcpServers": {"moothall": mine}}))
    assert "secret-value" not in cli("install", "claude").out
    entry = parsed(".mcp.json")["mcpServers"]["moothall"]
    assert (entry["command"], entry["args"][-3:]) == (sys.executable, mine["args"])
    assert (entry["env"], entry["timeout"]) == (mine["env"], 9)


def test_hosts_that_hide_keys_are_told_their_names_only(cli, config, monkeypatch):
    config('models = ["anthropic:m", "own:m"]\n[endpoints.own]\nbase_url = "https://example.com"\napi_key_env = "OWN"')
    for name in ("ANTHROPIC_API_KEY", "OPENAI_API_KEY"):
        monkeypatch.setenv(name, "secret-value")
    cli("install", "codex")
    cli("install", "gemini")
    names = parsed(".codex/config.toml")["mcp_servers"]["moothall"]["env_vars"]
    assert {"ANTHROPIC_API_KEY", "OWN", "MOOTHALL_HOME"} <= set(names) and "OPENAI_API_KEY" not in names
    assert parsed(".gemini/settings.json")["mcpServers"]["moothall"]["env"]["OWN"] == "${OWN:-}"
    assert not any(b"secret-value" in data for data in tree(".").values() if data)


def install_variables(cli, host):
    cli("install", host)
    entry = parsed(PLACES[host][0])[PLACES[host][2]]["moothall"]
    return entry["env_vars" if host == "codex" else "env"]


@pytest.mark.parametrize(("value", "is_expected"), [(None, False), ("", False), ("https://gateway.invalid", True)])
def test_gemini_references_a_base_url_only_if_it_is_set(cli, config, monkeypatch, value, is_expected):
    config('models = ["anthropic:m"]')
    if value is not None:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", value)
    assert ("ANTHROPIC_BASE_URL" in install_variables(cli, "gemini")) == is_expected


def test_reinstalling_removes_only_the_reference_to_an_unset_base_url(cli, config):
    config('models = ["anthropic:m"]')
    own = {"OPENAI_BASE_URL": "https://gateway.invalid", "MINE": "${MINE:-}"}
    entry = {"env": own | {"ANTHROPIC_BASE_URL": "${ANTHROPIC_BASE_URL:-}"}}
    Path(".gemini").mkdir()
    Path(".gemini/settings.json").write_text(json.dumps({"mcpServers": {"moothall": entry}}))
    variables = install_variables(cli, "gemini")
    assert "ANTHROPIC_BASE_URL" not in variables
    assert own.items() <= variables.items()


def test_codex_forwards_proxy_and_certificate_variables_that_are_set_later(cli):
    expected = {"HTTPS_PROXY", "https_proxy", "ALL_PROXY", "no_proxy", "SSL_CERT_FILE", "SSL_CERT_DIR"}
    assert expected <= set(install_variables(cli, "codex"))


def test_gemini_references_the_network_variables_that_it_would_remove(cli, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "http://me:secret-value@proxy.invalid")
    monkeypatch.setenv("http_proxy", "http://proxy.invalid")
    monkeypatch.setenv("SSL_CERT_FILE", "/company.pem")
    variables = install_variables(cli, "gemini")
    assert [name for name in variables if "proxy" in name.lower()] == ["HTTPS_PROXY"]
    assert variables["SSL_CERT_FILE"] == "${SSL_CERT_FILE:-}"


@pytest.mark.parametrize("host", ["codex", "gemini"])
@pytest.mark.parametrize(
    ("model", "variable"),
    [
        ("cli:claude:opus", "CLAUDE_CODE_OAUTH_TOKEN"),
        ("cli:gemini", "GOOGLE_CLOUD_PROJECT"),
        ("xai:m", "XAI_API_KEY"),
        ("openai-chat:m", "OPENAI_API_KEY"),
        ("bedrock:m", "AWS_SECRET_ACCESS_KEY"),
        ("local", "HF_TOKEN"),
    ],
)
def test_each_kind_of_model_gets_its_variables(cli, config, monkeypatch, host, model, variable):
    config(f'models = ["{model}"]')
    monkeypatch.setenv(variable, "unused")
    assert variable in install_variables(cli, host)


@pytest.mark.parametrize("host", PLACES)
def test_no_proxy_password_is_written(cli, monkeypatch, host):
    monkeypatch.setenv("HTTPS_PROXY", "http://me:secret-value@proxy.invalid")
    cli("install", host)
    assert "secret-value" not in Path(PLACES[host][0]).read_text()


def test_a_skill_that_is_edited_or_anothers_is_never_touched(cli):
    (theirs := Path(".claude/skills/council/SKILL.md")).parent.mkdir(parents=True)
    theirs.write_text("Another council.")
    assert f"{theirs} stays as it is" in cli("install", "claude").out
    (edited := Path(".claude/skills/jury/SKILL.md")).write_text(skills()["jury"].replace("Jurors", "Our jurors"))
    cli("install", "claude")
    cli("install", "claude", "--remove")
    assert {path for path, data in tree(".").items() if data} == {theirs, edited}
    assert theirs.read_text() == "Another council." and "Our jurors" in edited.read_text()


def test_shared_skills_go_with_the_last_host(cli):
    cli("install", "codex")
    cli("install", "gemini")
    assert "stay, for gemini" in cli("install", "codex", "--remove").out and Path(".agents/skills/vote").exists()
    cli("install", "gemini", "--remove")
    assert tree(".") == {}


@pytest.mark.parametrize("data", [b'{"mcpServers": ', b"[]", b'{"mcpServers": null}', "{}".encode("utf-16")])
def test_a_broken_file_stops_everything(cli, data):
    Path(".mcp.json").write_bytes(data)
    ran = cli("install", "claude")
    assert ran.code == 2 and "left as it is" in ran.err and tree(".") == {Path(".mcp.json"): data}


def test_a_link_is_followed_for_the_user_and_never_out_of_a_project(cli, user):
    (user / "dotfile").write_text("{}")
    Path(".mcp.json").symlink_to(user / "dotfile")
    assert "leads out of the project" in cli("install", "claude").err and (user / "dotfile").read_text() == "{}"
    (user / ".claude.json").symlink_to(user / "dotfile")
    cli("install", "claude", "--user")
    assert (user / ".claude.json").is_symlink() and "moothall" in (user / "dotfile").read_text()


def test_on_a_terminal_it_asks_first(cli, monkeypatch):
    from moothall.cli import agents

    monkeypatch.setattr(agents, "sys", type("Terminal", (), {"stdin": type("In", (), {"isatty": lambda: True})}))
    assert "Nothing was changed" in cli("install", "claude", stdin="n\n").out and tree(".") == {}
    assert "/council" in cli("install", "claude", stdin="y\n").out and Path(".mcp.json").exists()


def test_the_skills_are_well_formed_and_cover_every_rule():
    for name, text in skills().items():
        front = yaml.safe_load(text.split("---\n")[1])
        assert front["name"] == name and 0 < len(front["description"]) <= 1024 and f"set to `{name}`" in text
    assert all(f"`{rule}`" in "".join(skills().values()) for rule in Rules.model_fields)


KEYS = st.sampled_from(["t", "n", "x", '"//'])
VALUES = st.sampled_from([1, None, "/* , }", [], {"n": "\\"}])


@given(st.dictionaries(KEYS, st.dictionaries(KEYS, VALUES)), st.sampled_from([None, 2]), st.booleans())
def test_one_member_is_set_and_removed_whatever_the_layout(document, indent, commented):
    text = json.dumps(document, indent=indent)
    text = text.replace("\n", " // note, }\n") if commented else text
    added = jsonc.put(text, "t", "n", {"a": [1]})
    others = {key: value for key, value in document.get("t", {}).items() if key != "n"}
    assert jsonc.loads(added) == document | {"t": others | {"n": {"a": [1]}}}
    removed = jsonc.remove(added, "t", "n")
    assert {"t": {}} | jsonc.loads(removed) == document | {"t": others}
    assert "n" in document.get("t", {}) or removed.count("// note") == text.count("// note")
    assert commented or json.loads(removed) == jsonc.loads(removed)
