import json
import os
import re
import tomllib
from pathlib import Path

import pytest

from moothall.cli.starting import offer_setup
from moothall.services import discovery

LISTS = {
    "/anthropic/v1/models": {
        "data": [{"id": "claude-haiku-9", "created_at": "2026-09"}, {"id": "claude-sonnet-9", "created_at": "2026-08"}]
    },
    "/google/v1beta/models": {
        "models": [{"name": f"models/gemini-{name}"} for name in ("2.5-pro", "9-pro", "9-pro-tts", "embedding-001")]
    },
    "/deepseek/models": {"data": [{"id": "deepseek-flash"}]},
    "/qwen/models": {"data": [{"id": "qwen-vl-max", "created": 3}, {"id": "qwen-plus", "created": 2}]},
}


@pytest.fixture(autouse=True)
def providers(server, monkeypatch, tmp_path):
    """Every provider, and Ollama, is at the stand-in."""
    for name, row in discovery.TABLE["providers"].items():
        monkeypatch.setitem(
            row, "urls", [f"{server.root}/{name}{'-abroad' * index}" for index in range(len(row["urls"]))]
        )
    monkeypatch.setenv("OLLAMA_HOST", server.root)
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("GEMINI_CLI_HOME", str(tmp_path))
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    server.pages |= LISTS


@pytest.fixture
def keys(monkeypatch):
    for name in ("ANTHROPIC", "GEMINI", "DEEPSEEK", "DASHSCOPE"):
        monkeypatch.setenv(f"{name}_API_KEY", f"key-of-{name}")


def saved(home):
    return tomllib.loads((home / "config.toml").read_text())


def test_setup_proposes_different_families_and_keeps_the_rest_of_the_config(cli, server, keys, config, home):
    config("# Mine\ntimeout = 9\n[prices.x]\ninput = 1\noutput = 1\n")
    ran = cli("setup", stdin="y\n")
    written = saved(home)
    assert written["models"] == ["anthropic:claude-sonnet-9", "google:gemini-9-pro", "deepseek:deepseek-flash"]
    assert (written["spares"], written["timeout"], written["prices"]) == (
        ["qwen:qwen-plus"],
        9,
        {"x": {"input": 1, "output": 1}},
    )
    assert written["endpoints"] == {"qwen": {"base_url": f"{server.root}/qwen", "api_key_env": "DASHSCOPE_API_KEY"}}
    assert "# Mine" in (text := (home / "config.toml").read_text()) and "key-of" not in text + ran.out
    sent = {
        seen.path.split("/")[1]: [value for value in seen.headers.values() if "key-of" in value] for seen in server.seen
    }
    assert sent == {
        "anthropic": ["Bearer key-of-ANTHROPIC"],
        "google": ["key-of-GEMINI"],
        "deepseek": ["Bearer key-of-DEEPSEEK"],
        "qwen": ["Bearer key-of-DASHSCOPE"],
        "v1": [],
    }


@pytest.mark.parametrize("answer", ["", "n\n", "\n", "e\n"])
def test_nothing_is_written_without_a_yes(cli, keys, home, answer):
    assert "Nothing was written" in cli("setup", stdin=answer).out and not home.exists()


def test_the_proposal_can_be_edited(cli, keys, home):
    cli("setup", stdin="e\nqwen:qwen-max, local\nyes\n")
    assert saved(home)["models"] == ["qwen:qwen-max", "local"]


def test_ollama_a_coding_cli_and_a_refused_key_are_all_reported(cli, server, monkeypatch, home, tmp_path):
    server.pages["/v1/models"] = {
        "data": [{"id": name} for name in ("llama3:8b", "llama3:70b", "nomic-embed-text", "qwen3:4b")]
    }
    (tmp_path / "codex").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("OPENAI_API_KEY", "stale")
    server.override = lambda seen: (401, {}) if "openai" in seen.path else None
    out = cli("setup", "--yes").out
    assert "codex" in out and "HTTP 401: the key was refused" in out
    assert saved(home)["models"] == ["cli:codex", "ollama:llama3:8b", "ollama:qwen3:4b"]


def test_a_first_run_offers_the_keys_and_uses_none_unless_told_to(server, keys, monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr("builtins.input", lambda question: "")
    assert not offer_setup()
    assert "ANTHROPIC_API_KEY" in capsys.readouterr().err and "key-of" not in str(server.seen)


def test_doctor_gets_a_real_ballot_from_each_model_and_says_what_is_wrong(cli, server, config):
    config(f'models = ["ok@{server.url}", "nonsense@{server.url}", "openai:gpt-5"]\nspares = ["404@{server.url}"]')
    ran = cli("doctor", "--json")
    assert (ran.code, [checkup["ok"] for checkup in ran.json]) == (1, [True, False, False, False])
    for checkup, told in zip(
        ran.json, ("valid ballot", "no valid ballot", "needs OPENAI_API_KEY", "may be retired"), strict=True
    ):
        assert told in checkup["finding"]
    assert cli("list", "--json").json == []


MONTH_SECONDS = 30 * 86_400


def list_models(server, monkeypatch, provider, entries):
    """`entries` are ids or dicts, from the oldest to the newest, one month apart."""
    row = discovery.TABLE["providers"][provider]
    monkeypatch.setenv(row["keys"][0], "unused")
    data = [{"id": entry} if isinstance(entry, str) else entry for entry in entries]
    if provider not in ("google", "deepseek"):
        data = [{"created": (600 + index) * MONTH_SECONDS} | entry for index, entry in enumerate(data)]
    server.pages[f"/{provider}{row.get('path', '/models').partition('?')[0]}"] = {"data": data}


def price_model(model_id, output_price):
    return {"id": model_id, "pricing": {"prompt": str(output_price / 5e6), "completion": str(output_price / 1e6)}}


@pytest.mark.parametrize(
    ("provider", "entries", "expected"),
    [
        ("anthropic", ["claude-sonnet-5-6", "claude-haiku-5-5", "claude-fable-5-2"], "claude-sonnet-5-6"),
        ("anthropic", ["claude-opus-5-6", "claude-fable-5-2"], "claude-opus-5-6"),
        ("openai", ["gpt-6.1-sol", "gpt-6.1-sol-law", "gpt-6-luna", "gpt-6.3-astra", "gpt-99-new"], "gpt-6.1-sol"),
        ("google", ["gemini-3.8-flash", "gemini-4-argon", "gemini-4-neon", "gemini-4-hydrogen"], "gemini-4-hydrogen"),
        ("google", ["gemini-99-flash-lite", "gemini-99-flash-preview", "gemini-98-flash"], "gemini-98-flash"),
        ("deepseek", ["deepseek-flash", "deepseek-v4-pro"], "deepseek-v4-pro"),
        ("xai", ["grok-4.7", "grok-build-0.1", "grok-4.20-multi-agent"], "grok-4.7"),
        (
            "openrouter",
            [price_model(f"qwen/{name}", price) for name, price in (("b", 6), ("c", 1), ("d", 60), ("e", -1))],
            "qwen/b",
        ),
        ("openrouter", [price_model("qwen/old", 9) | {"created": 1}, price_model("qwen/new", 1)], "qwen/new"),
    ],
)
def test_setup_proposes_a_capable_model_at_a_moderate_price(
    cli, server, monkeypatch, home, provider, entries, expected
):
    list_models(server, monkeypatch, provider, entries)
    cli("setup", "--yes")
    assert saved(home)["models"] == [f"{provider}:{expected}"]


def parse_costs(output):
    return [float(cost) for cost in re.findall(r"\$([\d.]+) if", output)]


def test_the_cost_of_a_typical_jury_is_that_of_a_dry_run(cli, server, monkeypatch):
    list_models(server, monkeypatch, "anthropic", ["claude-sonnet-5-6"])
    costs = parse_costs(cli("setup", "--yes").out)
    Path("notes").write_text("abc " * 2000)
    estimate = cli("jury", "Which?", "-o", "a", "-o", "b", "-f", "notes", "--dry-run", "--json").json
    assert costs == pytest.approx([estimate[case]["usage"]["cost_usd"] for case in ("agreed", "split")], rel=0.05)


def test_the_cost_uses_listed_prices_unless_the_config_overrides_them(cli, server, monkeypatch, config):
    list_models(server, monkeypatch, "openrouter", [price_model("qwen/unpublished", 5)])
    listed_costs = parse_costs(cli("setup").out)
    config("max_cost = 0.0001\n[prices.openrouter]\ninput = 2\noutput = 10")
    assert parse_costs(cli("setup").out) == pytest.approx([2 * listed_costs[0], 2 * listed_costs[1]], rel=0.02)


def test_an_unknown_price_is_shown_as_unknown(cli, monkeypatch):
    monkeypatch.setenv("DASHSCOPE_API_KEY", "unused")
    output = " ".join(cli("setup").out.split())
    assert "qwen:qwen-plus (price unknown)" in output
    assert "cost unknown, because a model has no known price" in output


def test_setup_adds_no_endpoint_for_xai_and_an_existing_one_still_works(cli, server, monkeypatch, config, home):
    config(f'[endpoints.grok]\nbase_url = "{server.url}"\napi_key_env = "XAI_API_KEY"')
    list_models(server, monkeypatch, "xai", ["grok-9"])
    cli("setup", "--yes")
    assert list(saved(home)["endpoints"]) == ["grok"]
    assert cli("doctor", "-m", "grok:ok").code == 0


@pytest.mark.parametrize(
    ("auth_type", "variables", "is_expected"),
    [
        (None, [], False),
        ("oauth-personal", [], False),
        ("oauth-personal", ["GOOGLE_CLOUD_PROJECT_ID"], True),
        ("vertex-ai", ["GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION"], True),
        ("vertex-ai", ["GOOGLE_API_KEY"], False),
        ("gemini-api-key", ["GEMINI_API_KEY"], False),
        ("gemini-api-key", [], True),
    ],
)
def test_gemini_cli_is_proposed_only_if_a_seat_can_authenticate(
    cli, server, monkeypatch, tmp_path, auth_type, variables, is_expected
):
    (tmp_path / "gemini").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    server.pages.clear()
    if auth_type:
        (tmp_path / ".gemini").mkdir()
        settings = json.dumps({"security": {"auth": {"selectedType": auth_type}}})
        (tmp_path / ".gemini/settings.json").write_text(f"// A comment.\n{settings}")
    for variable in variables:
        monkeypatch.setenv(variable, "unused")
    assert ('models = ["cli:gemini"]' in cli("setup").out) == is_expected


@pytest.mark.parametrize("value", ["", " "])
def test_an_empty_base_url_counts_as_unset(cli, keys, monkeypatch, value):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", value)
    assert '"anthropic:claude-sonnet-9"' in cli("setup").out


def test_models_are_listed_through_a_proxy(cli, server, keys, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", server.root)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "http://provider.invalid")
    server.pages["http://provider.invalid/v1/models"] = {"data": [{"id": "claude-proxied"}]}
    assert '"anthropic:claude-proxied"' in cli("setup").out
