"""An HTTP transport that normalizes a provider's response before the SDK validates it.

Gateways and self-hosted servers send null in required fields, and errors with HTTP 200. The SDKs reject both as
malformed, which loses a usable ballot or retries a request that cannot succeed.
"""

import json
from typing import Any

import httpx2

from moothall.core.verdict import Json
from moothall.models.usage import normalize_chat_usage

# Marks a response whose status code was inferred from an error in an HTTP 200 body.
INFERRED_STATUS_HEADER = "x-moothall-inferred-status"
# The caller enforces each seat's timeout, so only connecting is limited here.
_TIMEOUT = httpx2.Timeout(None, connect=30)
_GENERATION_PATHS = ("/chat/completions", "/responses", "/messages", ":generateContent")
# The error codes and types of OpenAI and Anthropic. `invalid_request_error` is a generic type, so it is last.
_STATUS_BY_ERROR_NAME = {
    "invalid_api_key": 401,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "unsupported_country_region_territory": 403,
    "model_not_found": 404,
    "not_found_error": 404,
    "request_too_large": 413,
    "insufficient_quota": 429,
    "rate_limit_exceeded": 429,
    "rate_limit_error": 429,
    "context_length_exceeded": 400,
    "invalid_prompt": 400,
    "invalid_request_error": 400,
}


def create_normalizing_client(client: httpx2.AsyncClient) -> httpx2.AsyncClient:
    """Return a client for an SDK. It sends requests through `client`, and closes `client` when it is closed."""
    return httpx2.AsyncClient(transport=_NormalizingTransport(client), timeout=_TIMEOUT, trust_env=False)


class _NormalizingTransport(httpx2.AsyncBaseTransport):
    def __init__(self, client: httpx2.AsyncClient) -> None:
        self._client = client

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        request.extensions["timeout"] = _TIMEOUT.as_dict()
        response = await self._client.send(request)
        # The content is already decoded, so these headers no longer describe it.
        headers = response.headers.copy()
        for name in ("content-encoding", "content-length", "transfer-encoding"):
            headers.pop(name, None)
        body = _parse_json_object(response.content)
        if response.status_code != 200 or body is None or not request.url.path.endswith(_GENERATION_PATHS):
            return httpx2.Response(response.status_code, headers=headers, content=response.content)

        status = 200
        if error := _find_error(body):
            status, body = _infer_status(error), {"error": error}
            headers[INFERRED_STATUS_HEADER] = "true"
        elif isinstance(body.get("choices"), list):
            _normalize_chat_completion(body, json.loads(request.content))
        elif request.url.path.endswith(("/responses", "/messages")):
            usage = body.get("usage") or {}
            body["usage"] = usage | {name: usage.get(name) or 0 for name in ("input_tokens", "output_tokens")}
        headers["content-type"] = "application/json"
        return httpx2.Response(status, headers=headers, content=json.dumps(body))

    async def aclose(self) -> None:
        await self._client.aclose()


def _parse_json_object(content: bytes) -> Json | None:
    try:
        body = json.loads(content)
    except ValueError:
        return None
    # Gemini's OpenAI-compatible endpoint wraps an error in an array.
    body = body[0] if isinstance(body, list) and body else body
    return body if isinstance(body, dict) else None


def _list_objects(value: Any) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _find_error(body: Json) -> Json | None:
    choices = _list_objects(body.get("choices"))
    # OpenRouter reports an upstream failure inside the choice.
    for container in (body, *choices):
        match container.get("error"):
            case str(message) if message:
                return {"message": message, "code": container.get("code")}
            # Some gateways add an error object with empty fields to every response.
            case dict(error) if error.get("message") or error.get("code"):
                return error
    # Older versions of vLLM, and some gateways, put the error's fields at the top level.
    return body if not choices and body.get("code") and (body.get("message") or body.get("msg")) else None


def _infer_status(error: Json) -> int:
    identifiers = [str(error.get(field)) for field in ("code", "status", "type")]
    numeric = (int(value) for value in identifiers if value.isdecimal() and 400 <= int(value) < 600)
    named = (status for name, status in _STATUS_BY_ERROR_NAME.items() if name in identifiers)
    return next(numeric, None) or next(named, 502)


def _normalize_chat_completion(body: Json, request_body: Json) -> None:
    usage = normalize_chat_usage(body["usage"]) if isinstance(body.get("usage"), dict) else None
    body.update(
        id=str(body.get("id") or ""),
        object="chat.completion",
        # Unused, and sent as null, a float or milliseconds by various servers.
        created=0,
        model=body.get("model") or request_body["model"],
        # Required by pydantic-ai's OpenRouter model.
        provider=body.get("provider") or "",
        usage=usage,
        error=None,
    )
    max_tokens = request_body.get("max_tokens") or request_body.get("max_completion_tokens")
    is_truncated = usage and max_tokens and usage["completion_tokens"] >= max_tokens
    for index, choice in enumerate(_list_objects(body["choices"])):
        choice.update(index=index, finish_reason=choice.get("finish_reason") or ("length" if is_truncated else "stop"))
        if not isinstance(message := choice.get("message"), dict):
            continue
        message["role"] = "assistant"
        for call in _list_objects(message.get("tool_calls")):
            call.update(id=call.get("id") or "call", type=call.get("type") or "function")
            match call:
                case {"function": {"arguments": dict(arguments)} as function}:
                    function["arguments"] = json.dumps(arguments, ensure_ascii=False)
