"""What goes over the wire to each provider, and what never does."""

import json

import pytest
from adapter import build_completion
from standin import find_schema

import moothall
from moothall import BadInput
from moothall.models.scripted import fill

KEY = "sk-not-a-real-key-0123456789"


@pytest.fixture
def keys(monkeypatch, server):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GOOGLE_API_KEY"):
        monkeypatch.setenv(name, f"{KEY}-{name[0]}")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.root)
    monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", server.root)


def ask(server, model, **given):
    verdict = moothall.jury("Which?", ["a", "b"], evidence=["The notes."], models=[model], **given)
    assert verdict.choice == "a", verdict.notices
    assert (verdict.usage.input_tokens, verdict.usage.cached_tokens, verdict.usage.output_tokens) == (3000, 1200, 300)
    return verdict, server.seen[0]


def assert_ballot(schema):
    assert sorted(schema["properties"]["choice"]["enum"]) == ["a", "b"]
    assert set(schema["required"]) == set(schema["properties"])
    assert next(iter(schema["properties"])) == "arguments"


def test_openai(server, keys):
    verdict, seen = ask(server, "openai:gpt-5")
    assert (seen.path, seen.headers["authorization"]) == ("/v1/responses", f"Bearer {KEY}-O")
    form = seen.body["text"]["format"]
    assert (form["type"], form["strict"], form["schema"]["additionalProperties"]) == ("json_schema", True, False)
    assert_ballot(form["schema"])
    assert "The notes." in seen.body["instructions"] and "temperature" not in seen.body
    assert seen.body["store"] is False
    assert verdict.usage.cost_usd > 0


def test_anthropic(server, keys):
    verdict, seen = ask(server, "anthropic:claude-sonnet-4-5")
    assert (seen.path.partition("?")[0], seen.headers["authorization"]) == ("/v1/messages", f"Bearer {KEY}-A")
    schema = seen.body["output_config"]["format"]["schema"]
    assert_ballot(schema)
    # Its structured output refuses these keywords.
    assert not any(f'"{word}":' in json.dumps(schema) for word in ("maximum", "maxLength", "maxItems"))
    (system,) = seen.body["system"]
    assert "The notes." in system["text"] and system["cache_control"]["type"] == "ephemeral"
    assert "cache_control" not in json.dumps(seen.body["messages"]) and "cache_control" not in seen.body
    assert verdict.usage.cost_usd == pytest.approx(3 * (600 * 3 + 400 * 0.3 + 100 * 15) / 1e6)


def test_an_anthropic_model_that_is_not_known_gets_a_tool_and_has_no_price(server, keys):
    verdict, seen = ask(server, "anthropic:unheard-of")
    assert_ballot(seen.body["tools"][0]["input_schema"])
    assert verdict.usage.cost_usd is None


def test_google(server, keys):
    _, seen = ask(server, "google:gemini-2.5-pro")
    assert (seen.path, seen.headers["x-goog-api-key"]) == ("/v1beta/models/gemini-2.5-pro:generateContent", f"{KEY}-G")
    assert seen.body["generationConfig"]["responseMimeType"] == "application/json"
    assert_ballot(seen.body["generationConfig"]["responseJsonSchema"])
    assert "The notes." in seen.body["systemInstruction"]["parts"][0]["text"]


@pytest.mark.parametrize(
    ("model", "status", "error", "told", "calls"),
    [
        (
            "openai:gpt-5",
            429,
            {"message": "You exceeded your current quota", "type": "insufficient_quota", "code": "insufficient_quota"},
            "out of credit",
            3,
        ),
        ("openai:gpt-5", 400, {"message": "Too long", "code": "context_length_exceeded"}, "does not fit", 3),
        (
            "anthropic:claude-sonnet-4-5",
            400,
            {"type": "invalid_request_error", "message": "Your credit balance is too low to access the Anthropic API."},
            "out of credit",
            3,
        ),
        ("anthropic:claude-sonnet-4-5", 529, {"type": "overloaded_error", "message": "Overloaded"}, "Overloaded", 9),
        (
            "google:gemini-2.5-pro",
            400,
            {
                "code": 400,
                "message": "API key not valid. Please pass a valid API key.",
                "status": "INVALID_ARGUMENT",
                "details": [{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": "API_KEY_INVALID"}],
            },
            "key was refused",
            3,
        ),
        (
            "google:gemini-2.5-pro",
            503,
            {"code": 503, "message": "The model is overloaded.", "status": "UNAVAILABLE"},
            "overloaded",
            9,
        ),
    ],
)
def test_each_providers_own_errors_are_typed_and_its_sdk_retries_nothing(
    server, keys, model, status, error, told, calls
):
    server.override = lambda seen: (status, {"error": error})
    verdict = moothall.jury("Which?", ["a", "b"], models=[model])
    assert told in verdict.notices[0] and len(server.seen) == verdict.usage.calls == calls


def test_an_endpoint_gets_the_schema_and_nothing_of_the_openai_account(server, keys, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "org-private")
    monkeypatch.setenv("OPENAI_ADMIN_KEY", "admin-private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "x-gateway-KEY: private\nauthorization: Bearer private")
    verdict, seen = ask(server, f"ok@{server.url}")
    assert "authorization" not in seen.headers and "private" not in str(seen.headers) and KEY not in str(seen)
    assert_ballot(seen.body["response_format"]["json_schema"]["schema"])
    assert ([message["role"] for message in seen.body["messages"]], seen.body["max_tokens"]) == (
        ["system", "user"],
        16_384,
    )
    assert verdict.usage.cost_usd is None


def test_nor_does_another_provider_that_uses_openais_sdk(server, keys, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "org-private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: Bearer private")
    monkeypatch.setenv("VLLM_BASE_URL", server.url)
    monkeypatch.setenv("VLLM_API_KEY", "its-own")
    _, seen = ask(server, "vllm:ok")
    assert seen.headers["authorization"] == "Bearer its-own" and "private" not in str(seen.headers)


def test_a_configured_key_goes_to_its_own_address_only(server, config, monkeypatch):
    monkeypatch.setenv("HOUSE", KEY)
    config(f'[endpoints.house]\nbase_url = "{server.url}/"\napi_key_env = "HOUSE"')
    moothall.jury("Which?", ["a", "b"], models=["house:ok~1", f"ok~2@{server.url}", f"ok~3@{server.url}/other"])
    sent = {seen.body["model"]: seen.headers.get("authorization") for seen in server.seen}
    assert sent == {"ok~1": f"Bearer {KEY}", "ok~2": f"Bearer {KEY}", "ok~3": None}


def test_no_key_reaches_the_record_the_output_or_a_prompt(cli, server, config, monkeypatch, home):
    monkeypatch.setenv("HOUSE", KEY)
    config(f'[endpoints.house]\nbase_url = "{server.url}"\napi_key_env = "HOUSE"')
    server.override = lambda seen: (401, {"error": {"message": f"Bad key {seen.headers['authorization']}"}})
    ran = cli(
        "jury", "Which?", "-o", "a", "-o", "b", "-m", "house:ok", "--criterion", KEY, "-f", "-", stdin=f"+key = {KEY}"
    )
    assert "Bad key Bearer [HOUSE]" in ran.out and "One of your keys was in the material" in ran.out
    assert KEY not in ran.out + ran.err + json.dumps(server.seen[0].body)
    assert not any(KEY.encode() in file.read_bytes() for file in home.iterdir())


@pytest.mark.parametrize("model", [f"m@http://me:{KEY}@127.0.0.1/v1", f"m@http://127.0.0.1/v1?key={KEY}", "pasted:m"])
def test_a_key_in_the_wrong_place_is_refused_and_not_repeated(config, model):
    config(f'[endpoints.pasted]\nbase_url = "http://127.0.0.1/v1"\napi_key_env = "{KEY}"')
    with pytest.raises(BadInput) as refusal:
        moothall.jury("Which?", ["a", "b"], models=[model])
    assert KEY not in str(refusal.value)


@pytest.mark.parametrize(
    ("status", "error", "told"),
    [
        (429, {"code": "insufficient_quota", "message": "Allocated quota exceeded"}, "rate limited"),
        (400, {"code": "Arrearage", "message": "Access denied"}, "out of credit"),
        (400, {"message": "Provider returned error", "metadata": {"raw": "the real reason"}}, "the real reason"),
    ],
)
def test_errors_that_their_codes_misname(cli, server, status, error, told):
    server.override = lambda seen: (status, {"error": error})
    assert told in cli("doctor", "--timeout", "1", *server.flags("ok")).out


def test_a_reply_that_the_server_broke_off_is_not_counted(cli, server):
    assert "ended in abort" in cli("doctor", *server.flags("abort")).out


def test_max_tokens_is_halved_if_the_error_states_no_limit(cli, server):
    rejection = (400, {"error": {"message": "max_tokens is too large"}})
    server.override = lambda seen: rejection if seen.body["max_tokens"] > 5000 else None
    assert cli("doctor", *server.flags("ok")).code == 0
    assert [seen.body["max_tokens"] for seen in server.seen] == [16_384, 8192, 4096]


# US dollars for a million tokens, from each provider's price list: input, cached input and output.
PUBLISHED_PRICES = {
    "openai:gpt-5": (1.25, 0.125, 10),
    "anthropic:claude-sonnet-4-5": (3, 0.30, 15),
    "google:gemini-3.1-pro-preview": (2, 0.20, 12),
}
OUTAGES = {
    "/responses": (503, {"error": {"message": "The engine is currently overloaded", "type": "server_error"}}),
    "/messages": (529, {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}),
    ":generateContent": (503, {"error": {"code": 503, "message": "The model is overloaded.", "status": "UNAVAILABLE"}}),
}


@pytest.mark.parametrize(("model", "path"), list(zip(PUBLISHED_PRICES, OUTAGES, strict=True)))
def test_a_failure_a_resume_and_the_cost_through_each_sdk(cli, server, keys, model, path):
    # The mock reports 600 new input tokens, 400 cached ones and 100 output tokens for each call.
    costs = {
        name: (600 * new + 400 * cached + 100 * out) / 1e6 for name, (new, cached, out) in PUBLISHED_PRICES.items()
    }
    server.override = lambda seen: OUTAGES[path] if path in seen.path else None
    first = cli("jury", "Which?", "-o", "a", "-o", "b", "--json", *(f"--model={name}" for name in costs)).json
    assert [seat["model"] for seat in first["seats"] if seat["status"] == "absent"] == [model]
    assert first["usage"]["cost_usd"] == pytest.approx(sum(costs.values()) - costs[model])

    server.override = lambda seen: None
    server.seen.clear()
    resumed = cli("resume", first["id"], "--json").json
    assert [path in seen.path for seen in server.seen] == [True]
    assert (resumed["confidence"], resumed["notices"]) == ("HIGH", [])
    assert resumed["usage"]["cost_usd"] == pytest.approx(sum(costs.values()))
    assert cli("verify", first["id"]).code == 0


def test_the_effort_flag_reaches_the_provider(cli, server, keys):
    cli("poll", "Which?", "-o", "a", "-o", "b", "-m", "openai:gpt-5", "--effort", "low")
    assert server.seen[0].body["reasoning"]["effort"] == "low"


def test_a_reported_cost_wins_over_the_configured_price_for_the_cap_too(cli, server, config):
    config(f'[endpoints.own]\nbase_url = "{server.url}"\n[prices.own]\ninput = 1\noutput = 1')

    def answer(seen):
        completion = build_completion({"message": {"content": json.dumps(fill(find_schema(seen.body), "x"))}})
        return 200, completion | {"usage": {"prompt_tokens": 1000, "completion_tokens": 100, "cost": 0.5}}

    server.override = answer
    verdict = cli("council", "Which?", "-o", "a", "-o", "b", "-m", "own:ok", "--max-cost", "2.2", "--json").json
    assert verdict["usage"]["cost_usd"] == 0.5 * len(server.seen) <= 2.2
    assert "cost cap was reached" in verdict["notices"][0]
