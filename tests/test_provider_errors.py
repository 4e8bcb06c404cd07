"""The cause and retry delay that each provider's error responses produce."""

import time

import pytest
from adapter import build_completion, build_error, capture_fault
from adapter import create_model as create_model

from moothall import Cause

pytestmark = pytest.mark.anyio

ENDPOINT = "endpoint-model"
CLAUDE = "anthropic:claude-sonnet-4-5"
GEMINI = "google:gemini-2.5-pro"
OPENROUTER = "openrouter:anthropic/claude-sonnet-4.5"
QUOTA_MESSAGE = "You exceeded your current quota, please check your plan and billing details."


def build_gemini_quota_error(quota_id, metric="requests, limit: 10"):
    details = [
        {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": quota_id}]},
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "33s"},
    ]
    message = f"{QUOTA_MESSAGE}\n* Quota exceeded for metric: generate_content_free_tier_{metric}"
    return {"error": {"code": 429, "message": message, "status": "RESOURCE_EXHAUSTED", "details": details}}


GEMINI_MINUTE = build_gemini_quota_error("GenerateRequestsPerMinutePerProjectPerModel-FreeTier")
GEMINI_DAY = build_gemini_quota_error("GenerateRequestsPerDayPerProjectPerModel-FreeTier")


@pytest.fixture
def fetch_fault(server, create_model):
    async def fetch(name, response, **fields):
        server.override = lambda seen: response
        return await capture_fault(create_model(name), **fields)

    return fetch


@pytest.mark.parametrize("name", [ENDPOINT, OPENROUTER, "openai:gpt-5", CLAUDE, GEMINI])
@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"code": 401}, Cause.KEY),
        ({"code": "401"}, Cause.KEY),
        ({"type": "authentication_error"}, Cause.KEY),
        ({"code": 402}, Cause.CREDIT),
        ({"code": 403}, Cause.FORBIDDEN),
        ({"code": "model_not_found"}, Cause.NOT_FOUND),
        ({"code": 429}, Cause.RATE_LIMIT),
        ({"code": 502}, Cause.SERVER),
        ({}, Cause.SERVER),
    ],
)
async def test_an_error_in_http_200_is_classified_by_its_code(fetch_fault, name, fields, expected):
    fault = await fetch_fault(name, (200, {"error": {"message": "The reason", **fields}}))
    assert (fault.cause, fault.detail) == (expected, "error in HTTP 200: The reason")
    assert fault.may_be_billed == (expected is Cause.SERVER)


@pytest.mark.parametrize(
    ("name", "response", "expected"),
    [
        (ENDPOINT, build_error("Denied", 200, code="invalid_api_key"), Cause.KEY),
        (ENDPOINT, (200, {"error": "Invalid API key"}), Cause.KEY),
        (ENDPOINT, (200, {"code": 401, "msg": "Expired"}), Cause.KEY),
        (ENDPOINT, build_error(QUOTA_MESSAGE, 200, code="insufficient_quota"), Cause.CREDIT),
        (OPENROUTER, (200, build_completion({"error": {"code": 429, "message": "Busy"}})), Cause.RATE_LIMIT),
        (
            ENDPOINT,
            build_error(f"{QUOTA_MESSAGE} See error-code#token-limit", 429, code="insufficient_quota"),
            Cause.RATE_LIMIT,
        ),
        (ENDPOINT, build_error(QUOTA_MESSAGE, 429, code="insufficient_quota"), Cause.CREDIT),
        (ENDPOINT, build_error("Free allocated quota exceeded.", 429, code="insufficient_quota"), Cause.CREDIT),
        (ENDPOINT, build_error("Suspended", 429, type="exceeded_current_quota_error"), Cause.CREDIT),
        ("xai:grok-4.3", (403, {"error": "Your team has either used all available credits or not"}), Cause.CREDIT),
        ("xai:grok-4.3", (400, {"error": "Incorrect API key provided: xa***"}), Cause.KEY),
        (ENDPOINT, build_error("Invalid API key", 403), Cause.KEY),
        (OPENROUTER, build_error("Flagged", 403, metadata={"reasons": ["a"], "flagged_input": "b"}), Cause.REJECTED),
        (OPENROUTER, build_error("You requested up to 16384 tokens, but can only afford 12.", 402), Cause.CREDIT),
        (OPENROUTER, (*build_error("Too many requests in flight", 402), {"retry-after": "2"}), Cause.RATE_LIMIT),
        (OPENROUTER, build_error("Rate limit exceeded: free-models-per-day", 429), Cause.DAILY_QUOTA),
        (OPENROUTER, build_error("Rate limit exceeded: free-models-per-min", 429), Cause.RATE_LIMIT),
        (
            ENDPOINT,
            build_error("Limit reached on tokens per day (TPD). Try again in 2h3m1.5s.", 429),
            Cause.DAILY_QUOTA,
        ),
        (ENDPOINT, build_error("Limit reached on requests per day (RPD). Try again in 8.6s.", 429), Cause.RATE_LIMIT),
        (GEMINI, (429, GEMINI_MINUTE), Cause.RATE_LIMIT),
        (GEMINI, (429, GEMINI_DAY), Cause.DAILY_QUOTA),
        (ENDPOINT, (429, [GEMINI_DAY]), Cause.DAILY_QUOTA),
        (GEMINI, (429, build_gemini_quota_error("PerMinute", "requests, limit: 0")), Cause.CREDIT),
        (CLAUDE, build_error("Request exceeds the maximum size", 413, type="request_too_large"), Cause.TOO_LARGE),
        (CLAUDE, build_error("prompt is too long: 210000 tokens > 200000 maximum"), Cause.TOO_LARGE),
    ],
)
async def test_an_error_has_the_expected_cause(server, fetch_fault, name, response, expected):
    fault = await fetch_fault(name, response)
    assert (fault.cause, len(server.seen)) == (expected, 1)


@pytest.mark.parametrize(
    ("name", "status", "message", "fields"),
    [
        ("openai:gpt-5", 403, "Country, region, or territory not supported", {"type": "request_forbidden"}),
        ("openai:gpt-5", 403, "Project `p` does not have access to model `gpt-5`", {}),
        (CLAUDE, 403, "Your API key does not have permission to use this resource", {"type": "permission_error"}),
        (GEMINI, 403, "The API has not been used in this project", {"status": "PERMISSION_DENIED"}),
        (GEMINI, 400, "User location is not supported for the API use", {"status": "FAILED_PRECONDITION"}),
        (OPENROUTER, 403, "This model is not available in your region", {}),
    ],
)
async def test_a_region_or_permission_error_is_forbidden(fetch_fault, name, status, message, fields):
    fault = await fetch_fault(name, build_error(message, status, **fields))
    assert (fault.cause, fault.detail) == (Cause.FORBIDDEN, f"HTTP {status}: {message}")


async def test_a_daily_quota_keeps_the_providers_message(fetch_fault):
    assert (await fetch_fault(GEMINI, (429, GEMINI_DAY))).detail.startswith("HTTP 429: You exceeded")


@pytest.mark.parametrize(("characters", "expected"), [(2000, Cause.RATE_LIMIT), (20_000, Cause.TOO_LARGE)])
async def test_a_prompt_above_the_input_quota_is_not_a_rate_limit(fetch_fault, characters, expected):
    body = build_gemini_quota_error("PerMinute", "input_token_count, limit: 1000")
    assert (await fetch_fault(GEMINI, (429, body), shared="x" * characters)).cause is expected


@pytest.mark.parametrize(
    ("name", "response", "expected"),
    [
        (GEMINI, (429, GEMINI_MINUTE), 33),
        (ENDPOINT, (429, [GEMINI_MINUTE]), 33),
        (ENDPOINT, build_error("Please try again in 1m2.5s.", 429), 62.5),
        (ENDPOINT, build_error("Please try again in 250ms.", 429), 0.25),
        (ENDPOINT, build_error("Please retry after 20 seconds.", 429), 20),
        (ENDPOINT, (*build_error("Please try again in 9s.", 429), {"retry-after": "4"}), 4),
        (ENDPOINT, build_error("Please try again later.", 429), None),
    ],
)
async def test_a_retry_delay_is_read_from_the_body(fetch_fault, name, response, expected):
    assert (await fetch_fault(name, response)).retry_after == expected


async def test_openrouters_reset_time_is_a_retry_delay(fetch_fault, monkeypatch):
    now = int(time.time())
    monkeypatch.setattr(time, "time", lambda: now)
    metadata = {"headers": {"X-RateLimit-Reset": str((now + 40) * 1000)}}
    assert (await fetch_fault(OPENROUTER, build_error("Rate limit exceeded", 429, metadata=metadata))).retry_after == 40


def test_an_authentication_error_in_http_200_is_not_retried(cli, server):
    server.override = lambda seen: (200, {"error": {"message": "No auth credentials found", "code": 401}})
    output = cli("doctor", *server.flags("ok")).out
    assert "the key was refused" in output
    assert len(server.seen) == 1
