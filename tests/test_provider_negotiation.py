"""The parameters that each provider is sent, and how they change after a rejection."""

import asyncio
import json

import pytest
from adapter import build_completion, build_error, build_request, capture_fault, request_with_retries
from adapter import create_model as create_model

import moothall
from moothall import Cause

pytestmark = pytest.mark.anyio

CLAUDE = "anthropic:claude-sonnet-4-5"
OPENROUTER = "openrouter:anthropic/claude-sonnet-4.5"


def get_field(body, path):
    for name in path.split("."):
        body = body[name]
    return body


def get_max_tokens(body):
    fields = body.get("generationConfig", body)
    return next(value for name, value in fields.items() if name.startswith("max"))


def list_max_tokens(server):
    return [get_max_tokens(seen.body) for seen in server.seen]


@pytest.mark.parametrize(
    ("name", "path", "expected"),
    [
        ("endpoint-model", "reasoning_effort", "low"),
        ("openai:gpt-5", "reasoning.effort", "low"),
        ("openai:gpt-unreleased", "reasoning.effort", "low"),
        ("xai:grok-4.3", "reasoning_effort", "low"),
        ("deepseek:deepseek-v4-pro", "reasoning_effort", "low"),
        (OPENROUTER, "reasoning.effort", "low"),
        (CLAUDE, "thinking.budget_tokens", 2048),
        ("anthropic:claude-opus-4-6", "output_config.effort", "low"),
        ("google:gemini-2.5-pro", "generationConfig.thinkingConfig.thinking_budget", 2048),
        ("google:gemini-3.1-pro-preview", "generationConfig.thinkingConfig.thinking_level", "LOW"),
    ],
)
async def test_effort_is_sent_only_if_it_is_set(server, create_model, name, path, expected):
    hosted = create_model(name)
    await hosted.reply(build_request(effort="low"))
    await hosted.reply(build_request())
    assert get_field(server.seen[0].body, path) == expected
    with pytest.raises(KeyError):
        get_field(server.seen[1].body, path)


@pytest.mark.parametrize(
    ("name", "path"),
    [
        (CLAUDE, "thinking.budget_tokens"),
        ("anthropic:unreleased", "thinking.budget_tokens"),
        ("google:gemini-2.5-pro", "generationConfig.thinkingConfig.thinking_budget"),
    ],
)
@pytest.mark.parametrize(("max_tokens", "expected"), [(2048, 1024), (8200, 4104), (16_384, 12_288), (65_536, 24_576)])
async def test_a_thinking_budget_leaves_tokens_for_the_answer(server, create_model, name, path, max_tokens, expected):
    await create_model(name).reply(build_request(effort="high", max_tokens=max_tokens))
    assert get_field(server.seen[0].body, path) == expected


@pytest.mark.parametrize(("name", "field"), [(CLAUDE, "thinking"), (OPENROUTER, "reasoning")])
async def test_claude_is_sent_no_budget_if_the_minimum_does_not_fit(server, create_model, name, field):
    await create_model(name).reply(build_request(effort="high", max_tokens=1000))
    assert field not in server.seen[0].body


async def test_anthropic_accepts_the_largest_limit_without_streaming(server, create_model):
    await create_model("anthropic:claude-opus-4-6").reply(build_request(max_tokens=65_536))
    assert (server.seen[0].body["max_tokens"], server.seen[0].body["stream"]) == (65_536, False)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("openai:gpt-5", True),
        ("openai:gpt-4o", False),
        (CLAUDE, False),
        ("google:gemini-2.5-pro", True),
        ("xai:grok-4.5", True),
        ("models/gemini-2.5-pro", True),
        ("deepseek-reasoner", True),
        ("gpt-5", True),
        ("endpoint-model", False),
    ],
)
async def test_backend_states_whether_the_model_reasons_by_default(create_model, name, expected):
    backend = create_model(name).backend(name, "account")
    assert (backend.room, backend.reasons_by_default) == (16_384, expected)


@pytest.mark.parametrize(
    ("name", "field", "error"),
    [
        (
            "endpoint-model",
            "max_tokens",
            build_error("Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead."),
        ),
        ("endpoint-model", "max_tokens", build_error("Please use max_completion_tokens")),
        ("openai-chat:gpt-4o", "max_completion_tokens", build_error("Unrecognized argument: max_completion_tokens")),
        (
            "xai:grok-4.3",
            "max_completion_tokens",
            (422, {"detail": [{"loc": ["body", "max_completion_tokens"], "msg": "Extra inputs are not permitted"}]}),
        ),
        ("endpoint-model", "reasoning_effort", build_error('Invalid JSON payload. Unknown name "reasoning_effort"')),
        ("endpoint-model", "reasoning_effort", build_error('"endpoint-model" does not support thinking')),
        ("xai:grok-4.20", "reasoning_effort", (400, {"error": "Model does not support parameter reasoningEffort."})),
        ("openai:gpt-4o", "reasoning", build_error("Unsupported parameter: 'reasoning.effort'")),
        (CLAUDE, "thinking", build_error('"thinking.type.enabled" is not supported for this model.')),
        ("google:gemini-2.5-pro", "thinkingConfig", build_error("Thinking is not enabled for this model", code=400)),
        (CLAUDE, "cache_control", build_error("system.0.cache_control: Extra inputs are not permitted")),
        ("openai:gpt-5.6-sol", "prompt_cache_options", build_error("Unknown parameter: 'prompt_cache_options'.")),
        ("endpoint-model", "temperature", build_error("Unsupported value: 'temperature' does not support 0")),
        ("endpoint-model", "response_format", build_error("This response_format type is unavailable now")),
    ],
)
async def test_a_rejected_parameter_is_not_sent_again(server, create_model, name, field, error):
    server.override = lambda seen: error if f'"{field}":' in json.dumps(seen.body) else None
    hosted = create_model(name, temperature=0)
    await request_with_retries(hosted, effort="low")
    await hosted.reply(build_request(effort="low"))
    assert list_max_tokens(server) == [16_384] * 3


async def test_a_rejected_effort_level_does_not_disable_the_others(server, create_model):
    error = build_error("reasoning_effort does not support 'medium' with this model")
    server.override = lambda seen: error if seen.body.get("reasoning_effort") == "medium" else None
    hosted = create_model()
    for effort in ("medium", "high"):
        await request_with_retries(hosted, effort=effort)
    assert [seen.body.get("reasoning_effort") for seen in server.seen] == ["medium", None, "high"]


async def test_a_model_that_rejects_cache_markers_has_no_cache_write_price(server, create_model):
    server.override = lambda seen: build_error("cache_control is not permitted") if len(server.seen) == 1 else None
    await request_with_retries(hosted := create_model(CLAUDE))
    assert hosted.price(1000).cache_write is None


async def test_rejecting_both_limit_parameters_is_final(server, create_model):
    server.override = lambda seen: build_error("Unsupported parameters: max_tokens, max_completion_tokens")
    fault = await capture_fault(create_model())
    assert (fault.cause, len(server.seen)) == (Cause.REJECTED, 2)


@pytest.mark.parametrize(
    "error",
    [
        build_error("qwen3-thinking-json is paused"),
        build_error("max_tokens was reached. Try again with higher max_tokens."),
        (422, {"detail": [{"msg": "Field required", "input": {"messages": ["thinking about a JSON tool"]}}]}),
    ],
)
async def test_an_unrelated_rejection_changes_no_parameter(server, create_model, error):
    server.override = lambda seen: error
    fault = await capture_fault(create_model("qwen3-thinking-json"), effort="low")
    assert (fault.cause, len(server.seen)) == (Cause.REJECTED, 1)


async def test_concurrent_rejections_are_corrected_once(server, create_model):
    def reject(seen):
        if field := next((name for name in ("max_tokens", "response_format") if name in seen.body), None):
            return build_error(f"{field} is not supported")
        return build_error("max_completion_tokens is too large") if get_max_tokens(seen.body) > 8192 else None

    server.override = reject
    hosted = create_model()
    await asyncio.gather(*(request_with_retries(hosted) for _ in range(5)))
    await hosted.reply(build_request())
    assert (server.seen[-1].body["max_completion_tokens"], "tools" in server.seen[-1].body) == (8192, True)


def test_a_jury_decides_on_an_endpoint_that_requires_max_completion_tokens(server):
    error = build_error("'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.")
    server.override = lambda seen: error if "max_tokens" in seen.body else None
    verdict = moothall.jury("Which?", ["a", "b"], models=[f"ok@{server.url}"])
    assert [seat.status for seat in verdict.seats] == ["voted"] * 3


@pytest.mark.parametrize(
    ("name", "status", "message", "expected"),
    [
        (
            "endpoint-model",
            400,
            "max_tokens is too large: 16384. This model supports at most 6000 completion tokens",
            6000,
        ),
        (CLAUDE, 400, "max_tokens: 16384 > 6000, which is the maximum allowed number of output tokens for it", 6000),
        ("deepseek:deepseek-v4-pro", 400, "Invalid max_tokens value, the valid range of max_tokens is [1, 6000]", 6000),
        ("endpoint-model", 400, "<400> Algo.InvalidParameter: Range of max_tokens should be [1, 6000]", 6000),
        ("endpoint-model", 400, "`max_tokens` must be less than or equal to `6000`, the maximum value", 6000),
        (
            "google:gemini-2.5-pro",
            400,
            "it has a maxOutputTokens value of 16384 but the supported range is from 1 (inclusive) to 6001 (exclusive)",
            6000,
        ),
        (OPENROUTER, 402, "You requested up to 16384 tokens, but can only afford 6000.", 5400),
        ("openai:gpt-5", 429, "Request too large for it on tokens per min (TPM): Limit 6000, Requested 16384.", 6000),
    ],
)
async def test_a_stated_maximum_clamps_later_requests(server, create_model, name, status, message, expected):
    server.override = lambda seen: build_error(message, status) if get_max_tokens(seen.body) > 6000 else None
    hosted = create_model(name)
    for max_tokens in (16_384, 65_536, 1000):
        await request_with_retries(hosted, max_tokens=max_tokens)
    assert list_max_tokens(server) == [16_384, expected, expected, 1000]


CONTEXT = 16_000
CONTEXT_PREFIX = "This model's maximum context length is {context} tokens"
# Messages that state the length of the prompt.
EXACT_MESSAGES = {
    "vllm-old": CONTEXT_PREFIX
    + ". However, you requested {total} tokens ({input} in the messages, {output} in the completion).",
    "vllm-0.10": "'max_tokens' or 'max_completion_tokens' is too large: {output}. "
    + CONTEXT_PREFIX
    + " and your request has {input} input tokens ({output} > {context} - {input}).",
    "openrouter": CONTEXT_PREFIX
    + ". However, you requested about {total} tokens ({input} of text input, {output} in the output).",
    "sglang": "Requested token count exceeds the model's maximum context length of {context} tokens. You requested a "
    "total of {total} tokens: {input} tokens from the input messages and {output} tokens for the completion.",
    "anthropic": "input length and `max_tokens` exceed context limit: {input} + {output} > {context}",
    "tgi": "`inputs` tokens + `max_new_tokens` must be <= {context}. Given: {input} `inputs` tokens and {output}",
    "groq-rate": "Request too large for model on tokens per minute (TPM): Limit {context}, Requested {total}",
}
INEXACT_MESSAGES = {
    "vllm-lower-bound": CONTEXT_PREFIX
    + ". However, you requested {output} output tokens and your prompt contains at least {bound} input tokens",
    "vllm-characters": CONTEXT_PREFIX
    + ". However, you requested {output} output tokens and your prompt contains 9999 characters",
    "vllm-model-length": "max_tokens={output} cannot be greater than max_model_len=max_total_tokens={context}.",
    "groq": "Please reduce the length of the messages or completion.",
}
CONTEXT_MESSAGES = EXACT_MESSAGES | INEXACT_MESSAGES


def enforce_context(server, message, characters_per_token):
    def respond(seen):
        input_tokens = 30 + sum(len(item["content"]) for item in seen.body["messages"]) // characters_per_token
        output_tokens = seen.body["max_tokens"]
        if input_tokens + output_tokens <= CONTEXT:
            return 200, build_completion(usage={"prompt_tokens": input_tokens, "completion_tokens": 100})
        counts = {"input": input_tokens, "output": output_tokens, "total": input_tokens + output_tokens}
        return build_error(message.format(context=CONTEXT, bound=max(CONTEXT - output_tokens, 0) + 1, **counts))

    server.override = respond


@pytest.mark.parametrize("characters_per_token", [2, 3, 4, 5])
@pytest.mark.parametrize("provider", CONTEXT_MESSAGES)
async def test_a_context_limit_also_holds_for_a_longer_prompt(server, create_model, provider, characters_per_token):
    enforce_context(server, CONTEXT_MESSAGES[provider], characters_per_token)
    hosted = create_model()
    await asyncio.gather(*(request_with_retries(hosted, shared="x" * 6000) for _ in range(3)))
    # Raises `Fault` if the server rejects the request.
    await hosted.reply(build_request(shared="x" * 16_000))
    assert list_max_tokens(server)[-1] >= 2048


@pytest.mark.parametrize("provider", EXACT_MESSAGES)
async def test_a_stated_prompt_length_gives_the_rest_of_the_context_to_the_output(server, create_model, provider):
    enforce_context(server, EXACT_MESSAGES[provider], 3)
    await request_with_retries(create_model(), shared="x" * 29_905)
    assert list_max_tokens(server) == [16_384, CONTEXT - 10_000 - 64]


@pytest.mark.parametrize("provider", CONTEXT_MESSAGES)
async def test_a_prompt_that_barely_fits_is_answered(server, create_model, provider):
    enforce_context(server, CONTEXT_MESSAGES[provider], 3)
    reply = await request_with_retries(create_model(), shared="x" * 45_000)
    assert reply.input_tokens == 15_031


@pytest.mark.parametrize("max_tokens", [16_384, 65_536])
@pytest.mark.parametrize("provider", CONTEXT_MESSAGES)
async def test_only_a_prompt_that_does_not_fit_is_too_large(server, create_model, provider, max_tokens):
    enforce_context(server, CONTEXT_MESSAGES[provider], 2)
    hosted = create_model()
    fault = await capture_fault(hosted, shared="x" * 33_000, max_tokens=max_tokens)
    assert fault.cause is Cause.TOO_LARGE
    await request_with_retries(hosted, shared="x" * 2000)
    assert list_max_tokens(server)[-1] >= 4096


@pytest.mark.parametrize(("characters", "expected_calls"), [(120_000, 1), (60_000, 2)])
async def test_a_prompt_above_the_token_rate_is_too_large(server, create_model, characters, expected_calls):
    message = "Request too large for gpt-5 on tokens per min (TPM): Limit 30000, Requested 36055."
    server.override = lambda seen: build_error(message, 429, type="tokens", code="rate_limit_exceeded")
    fault = await capture_fault(create_model("openai:gpt-5"), shared="x" * characters)
    assert (fault.cause, len(server.seen)) == (Cause.TOO_LARGE, expected_calls)
