"""Calls the provider adapter directly, with every provider's URL set to the stand-in server."""

import pytest

from moothall.core.faults import Cause, Fault
from moothall.models.network import http_client
from moothall.models.protocol import Request
from moothall.models.providers import endpoint_model, provider_model

BALLOT = '{"answer":"a"}'
SCHEMA = {"type": "object", "properties": {"answer": {"type": "string"}}, "required": ["answer"]}
MAX_PARAMETER_RETRIES = 6


@pytest.fixture
async def create_model(server, monkeypatch):
    """Return a factory for `PROVIDER:MODEL`, or for an endpoint's model if the name has no provider."""
    for provider in ("OPENAI", "ANTHROPIC", "GOOGLE", "OPENROUTER", "DEEPSEEK", "XAI"):
        monkeypatch.setenv(f"{provider}_API_KEY", f"test-key-{provider}")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.root)
    monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", server.root)
    models = []

    def create(name="endpoint-model", **options):
        if ":" in name:
            hosted = provider_model(name)
        else:
            hosted = endpoint_model(name, server.url, None, http_client(server.url), **options)
        if name.startswith(("openrouter:", "deepseek:", "xai:")):
            # These providers have no variable for their URL.
            hosted.model.client.base_url = server.url
        models.append(hosted)
        return hosted

    yield create
    for hosted in models:
        await hosted.close()


def build_request(**fields):
    defaults = {"shared": "Evidence.", "prompt": "Vote.", "schema": SCHEMA, "max_tokens": 16_384}
    return Request(step="blind", seat="first", **defaults | fields)


def build_completion(choice=(), **fields):
    message = {"role": "assistant", "content": BALLOT}
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1_790_000_000,
        "model": "served-model",
        "choices": [{"index": 0, "message": message, "finish_reason": "stop", **dict(choice)}],
        "usage": {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100},
        **fields,
    }


def build_error(message, status=400, /, **fields):
    return status, {"error": {"message": message, "type": "invalid_request_error", **fields}}


async def request_with_retries(hosted, **fields):
    """Retry after `Cause.PARAMETER`, as the caller does."""
    for _ in range(MAX_PARAMETER_RETRIES):
        try:
            return await hosted.reply(build_request(**fields))
        except Fault as fault:
            if fault.cause is not Cause.PARAMETER:
                raise
    return await hosted.reply(build_request(**fields))


async def capture_fault(hosted, **fields):
    with pytest.raises(Fault) as raised:
        await request_with_retries(hosted, **fields)
    return raised.value
