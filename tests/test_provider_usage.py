"""The model name, token counts and cost that are read from a provider's response."""

import gzip
import json

import httpx2
import pytest
from adapter import BALLOT, build_completion, build_request
from adapter import create_model as create_model
from standin import anthropic_message, find_schema, google_content, openai_response

import moothall
from moothall.core.tokens import Price
from moothall.models.providers import endpoint_model
from moothall.models.scripted import fill

pytestmark = [pytest.mark.anyio, pytest.mark.filterwarnings("error:Failed to extract usage")]

OPENROUTER = "openrouter:anthropic/claude-sonnet-4.5"
COUNTS = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}
NULL_COUNTS = dict.fromkeys(COUNTS)
OPENAI_BODY = openai_response({"model": "gpt-5-2025-08-07"}, BALLOT)
ANTHROPIC_BODY = anthropic_message({"model": "claude-sonnet-4-5-20250929"}, BALLOT)


@pytest.fixture
def fetch_reply(server, create_model):
    async def fetch(name, body, headers=()):
        server.override = lambda seen: (200, body, headers)
        return await create_model(name).reply(build_request())

    return fetch


@pytest.mark.parametrize(
    ("name", "body", "expected"),
    [
        ("requested", build_completion(), "served-model"),
        ("requested", build_completion(model=None), "requested"),
        ("requested", build_completion(model=""), "requested"),
        (OPENROUTER, build_completion(model="openai/gpt-5"), "openai/gpt-5"),
        ("openai:gpt-5", OPENAI_BODY, "gpt-5-2025-08-07"),
        ("openai:gpt-5", OPENAI_BODY | {"model": None}, "gpt-5"),
        ("anthropic:claude-sonnet-4-5", ANTHROPIC_BODY, "claude-sonnet-4-5-20250929"),
        ("anthropic:claude-sonnet-4-5", ANTHROPIC_BODY | {"model": None}, "claude-sonnet-4-5"),
        ("google:gemini-pro-latest", google_content(BALLOT), "gemini-2.5-pro"),
    ],
)
async def test_reply_names_the_model_that_answered(fetch_reply, name, body, expected):
    assert (await fetch_reply(name, body)).model == expected


@pytest.mark.parametrize(
    ("name", "body"),
    [
        *(
            (name, build_completion(model="gpt-5", usage=usage))
            for name in ("requested", "openai-chat:gpt-5", OPENROUTER)
            for usage in (None, {}, NULL_COUNTS, {"prompt_tokens": 1000}, dict.fromkeys(COUNTS, -1))
        ),
        ("openai:gpt-5", OPENAI_BODY | {"usage": None}),
        ("openai:gpt-5", OPENAI_BODY | {"usage": {"input_tokens": None, "output_tokens": None}}),
        ("anthropic:claude-sonnet-4-5", ANTHROPIC_BODY | {"usage": None}),
        ("anthropic:claude-sonnet-4-5", ANTHROPIC_BODY | {"usage": {"input_tokens": 9, "output_tokens": None}}),
        ("google:gemini-2.5-pro", google_content(BALLOT) | {"usageMetadata": None}),
        ("google:gemini-2.5-pro", google_content(BALLOT) | {"usageMetadata": {"promptTokenCount": None}}),
    ],
)
async def test_missing_token_counts_keep_the_ballot_and_leave_the_cost_unknown(fetch_reply, name, body):
    reply = await fetch_reply(name, body)
    assert (reply.text, reply.output_tokens, reply.cost_usd) == (BALLOT, None, None)


def test_a_jury_with_null_token_counts_decides(server):
    def respond(seen):
        ballot = fill(find_schema(seen.body), "text") | {"choice": "a"}
        return 200, build_completion({"message": {"content": json.dumps(ballot)}}, usage=NULL_COUNTS)

    server.override = respond
    verdict = moothall.jury("Which?", ["a", "b"], models=[f"ok@{server.url}"])
    assert (verdict.choice, verdict.usage.calls, verdict.usage.cost_usd) == ("a", 3, None)


@pytest.mark.parametrize("name", ["requested", OPENROUTER])
@pytest.mark.parametrize(
    "body",
    [
        build_completion(id=None, created=None, object=None),
        build_completion(id=7, created=1_790_000_000_123.5, object="text_completion"),
        build_completion({"index": None, "finish_reason": None}),
        build_completion({"finish_reason": ""}),
        build_completion({"message": {"role": None, "content": BALLOT}}),
        build_completion({"message": {"tool_calls": [{"function": {"name": "ballot", "arguments": {"answer": "a"}}}]}}),
        build_completion(error={"message": "", "type": "", "code": None}),
        build_completion(usage=COUNTS | {"total_tokens": None, "prompt_tokens_details": {"cached_tokens": None}}),
        build_completion(usage={"prompt_tokens": "1000", "completion_tokens": 100.0}),
        {"choices": [{"message": {"content": BALLOT}}], "usage": COUNTS},
    ],
)
async def test_a_nonconforming_completion_is_read(fetch_reply, name, body):
    reply = await fetch_reply(name, body)
    assert (reply.text, reply.finish, reply.input_tokens, reply.output_tokens) == (BALLOT, "stop", 1000, 100)


async def test_a_null_finish_reason_at_max_tokens_is_a_truncation(fetch_reply):
    body = build_completion({"finish_reason": None}, usage={"prompt_tokens": 10, "completion_tokens": 16_384})
    assert (await fetch_reply("requested", body)).finish == "length"


async def test_a_compressed_response_with_the_wrong_content_type_is_read(fetch_reply):
    content = gzip.compress(json.dumps(build_completion()).encode())
    reply = await fetch_reply("requested", content, {"content-encoding": "gzip", "content-type": "text/plain"})
    assert reply.text == BALLOT


@pytest.mark.parametrize("name", ["requested", OPENROUTER, "xai:grok-4.3"])
@pytest.mark.parametrize(
    ("usage", "expected"),
    [
        (COUNTS | {"cost": 0.5}, 0.5),
        (COUNTS | {"cost": 0}, 0),
        (NULL_COUNTS | {"cost": 0.5}, 0.5),
        (COUNTS | {"cost": 0.5, "is_byok": False, "cost_details": {"upstream_inference_cost": 0.5}}, 0.5),
        (COUNTS | {"cost": 0.025, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.5}}, 0.525),
        (COUNTS | {"cost_in_usd_ticks": 37_756_000}, 0.0037756),
    ],
)
async def test_the_reported_cost_replaces_the_estimate(fetch_reply, name, usage, expected):
    reply = await fetch_reply(name, build_completion(model="anthropic/claude-sonnet-4.5", usage=usage))
    assert (reply.cost_usd, reply.is_cost_reported) == (pytest.approx(expected), True)


@pytest.mark.parametrize("fields", [{}, {"cost": None}, {"cost": -1}, {"cost": "n/a"}, {"cost": 0, "is_byok": True}])
async def test_a_missing_or_incomplete_reported_cost_is_estimated(fetch_reply, fields):
    reply = await fetch_reply(OPENROUTER, build_completion(model="anthropic/claude-sonnet-4.5", usage=COUNTS | fields))
    assert (reply.cost_usd, reply.is_cost_reported) == (pytest.approx((1000 * 3 + 100 * 15) / 1e6), False)


@pytest.mark.parametrize(
    ("url", "model_id", "fields"),
    [
        ("https://generativelanguage.googleapis.com/v1beta/openai", "gemini-2.5-flash", {}),
        ("https://api.x.ai/v1", "grok-4.3", {"completion_tokens_details": {"reasoning_tokens": 6000}}),
        (
            "https://api.openai.com/v1",
            "gpt-5",
            {"completion_tokens": 6100, "completion_tokens_details": {"reasoning_tokens": 6000}},
        ),
    ],
)
async def test_reasoning_tokens_are_counted_and_priced_once(url, model_id, fields):
    body = build_completion(model=model_id, usage=COUNTS | {"total_tokens": 7100} | fields)
    # The URL selects the price table. The mock transport opens no connection.
    client = httpx2.AsyncClient(transport=httpx2.MockTransport(lambda request: httpx2.Response(200, json=body)))
    hosted = endpoint_model(model_id, url, None, client)
    reply = await hosted.reply(build_request())
    assert reply.output_tokens == 6100
    assert reply.cost_usd == pytest.approx(hosted.price(1000).of(1000, 6100))


@pytest.mark.parametrize(
    ("name", "input_tokens", "expected"),
    [
        ("anthropic:claude-sonnet-4-5", 1000, Price(3, 15, cached_input=0.3, cache_write=3.75)),
        ("anthropic:claude-sonnet-4-5", 300_000, Price(6, 22.5, cached_input=0.6, cache_write=7.5)),
        (OPENROUTER, 1000, Price(3, 15, cached_input=0.3, cache_write=3.75)),
        ("openai:gpt-5", 1000, Price(1.25, 10, cached_input=0.125)),
        ("requested", 1000, None),
    ],
)
async def test_price_includes_cache_rates(create_model, name, input_tokens, expected):
    assert create_model(name).price(input_tokens) == expected
