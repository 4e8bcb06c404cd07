"""Classifies a pydantic-ai exception as a `Fault`.

The caller waits out `Cause.RATE_LIMIT` for up to the whole timeout, so only a limit that resets soon has that cause.
"""

import re
import time
from collections.abc import Iterator, Mapping

import httpx2
from pydantic_ai import exceptions as errors

from moothall.core.faults import Cause, Fault
from moothall.models.transport import INFERRED_STATUS_HEADER

# Subclasses precede their base classes.
_CAUSE_BY_EXCEPTION: tuple[tuple[type[Exception], Cause], ...] = (
    (errors.ModelAuthenticationError, Cause.KEY),
    (errors.ModelQuotaExceededError, Cause.CREDIT),
    (errors.ModelNotFoundError, Cause.NOT_FOUND),
    (errors.ModelContextWindowExceededError, Cause.TOO_LARGE),
    (errors.ModelSchemaTooComplexError, Cause.SCHEMA),
    (errors.ModelFeatureUnsupportedError, Cause.SCHEMA),
    (errors.ModelRequestRejectedError, Cause.REJECTED),
    (errors.ModelRateLimitError, Cause.RATE_LIMIT),
    (errors.ContentFilterError, Cause.REFUSAL),
    (errors.ModelConnectionError, Cause.CONNECTION),
    (errors.UserError, Cause.REJECTED),
)
# Errors whose status or code implies another cause. The first match applies.
_CAUSE_BY_TEXT = (
    # DashScope, xAI, Moonshot, Z.ai and Gemini report exhausted credit with HTTP 400, 403 or 429.
    (r"Arrearage|free allocated quota exceeded|AllocationQuota\.FreeTierOnly", Cause.CREDIT),
    (r"used all available credits|exceeded_current_quota_error|insufficient balance", Cause.CREDIT),
    # Gemini's `limit: 0` means that the model has no free tier.
    (r"credits are depleted|spending cap|\blimit: 0\b", Cause.CREDIT),
    # DashScope's per-minute token limit has the code `insufficient_quota`.
    (r"#token-limit|allocated quota exceeded", Cause.RATE_LIMIT),
    # xAI and Gemini reject a key with HTTP 400, and Bedrock with HTTP 403.
    (r"(incorrect|invalid|pass a valid)[ _]api[ _-]?key|api key (not valid|expired|was reported)", Cause.KEY),
    (r"security token included in the request is (invalid|expired)", Cause.KEY),
    # Gemini rejects a region with HTTP 400.
    (r"location is not supported", Cause.FORBIDDEN),
    (r"range of input length|exceeds the available context|maximum prompt length", Cause.TOO_LARGE),
    (r"input token count .*exceeds|request too large", Cause.TOO_LARGE),
)
# These fields repeat the request or the model's output, which may contain any word.
_ECHOED_FIELDS = ("input", "failed_generation", "flagged_input")
_SECONDS_PER_UNIT = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


def classify_error(error: Exception, error_text: str) -> Fault:
    """`error_text` is the result of `extract_error_text`."""
    cause = next((cause for kind, cause in _CAUSE_BY_EXCEPTION if isinstance(error, kind)), Cause.SERVER)
    if isinstance(error, errors.ModelHTTPError):
        return _classify_http_error(error, cause, error_text)
    detail = _find_message(getattr(error, "body", None)) or str(error)
    # The SDKs' message is only "Connection error."
    transport_error = next((link for link in _iterate_causes(error) if isinstance(link, httpx2.TransportError)), None)
    if transport_error:
        detail = str(transport_error) or type(transport_error).__name__
    is_unsent = isinstance(error, errors.UserError) or isinstance(
        transport_error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError
    )
    return Fault(cause, detail, retry_after=getattr(error, "retry_after", None), may_be_billed=not is_unsent)


def extract_error_text(error: Exception, model_name: str) -> str:
    """Return the strings in the error body, without the model's name, which may contain a word such as "thinking"."""
    text = "\n".join(_iterate_strings(getattr(error, "body", None))) or str(error)
    return re.sub(rf"(?<![\w-]){re.escape(model_name)}(?![\w-])", "", text)


def _classify_http_error(error: errors.ModelHTTPError, cause: Cause, error_text: str) -> Fault:
    status = error.status_code
    is_status_inferred = INFERRED_STATUS_HEADER in (error.headers or {})
    retry_after = error.retry_after or _parse_retry_delay(error, error_text)
    if status == 413:
        cause = Cause.TOO_LARGE
    elif status == 451 or (status == 403 and cause is Cause.KEY):
        cause = Cause.FORBIDDEN
    elif status < 500 and cause is Cause.SERVER:
        cause = Cause.REJECTED
    if status < 500 or is_status_inferred:
        cause = next((cause for pattern, cause in _CAUSE_BY_TEXT if re.search(pattern, error_text, re.I)), cause)

    summary = "error in HTTP 200" if is_status_inferred else f"HTTP {status}"
    if status == 402 and error.retry_after:
        # OpenRouter reserves credit for the requests in flight, and releases it when they finish.
        cause = Cause.RATE_LIMIT
    elif status == 429 and cause is not Cause.TOO_LARGE and _is_daily_quota(error_text, retry_after):
        cause = Cause.DAILY_QUOTA
    return Fault(
        cause,
        f"{summary}: {_find_message(error.body)}".removesuffix(": "),
        retry_after=retry_after,
        may_be_billed=is_status_inferred and cause is Cause.SERVER,
    )


def _is_daily_quota(error_text: str, retry_after: float | None) -> bool:
    # Gemini and OpenRouter reset once a day, although Gemini's RetryInfo suggests a delay of seconds.
    if re.search(r"PerDay|per-day", error_text):
        return True
    # OpenAI and Groq refill a daily quota continuously, so a short delay is accurate.
    return "per day" in error_text and (retry_after is None or retry_after > 60)


def _parse_retry_delay(error: errors.ModelHTTPError, error_text: str) -> float | None:
    """Return the delay in seconds from a response that has no Retry-After header."""
    if error.status_code != 429:
        return None
    body = str(error.body)
    # Gemini's RetryInfo, or a sentence such as "try again in 1m2.5s" or "retry after 20 seconds".
    duration = r"((?:\d+(?:\.\d+)? ?(?:ms|[smh]))+)"
    if match := re.search(rf"retryDelay\W+{duration}", body) or re.search(
        rf"(?:try again|retry) (?:in|after) {duration}", error_text, re.I
    ):
        parts = re.findall(r"([\d.]+) ?(ms|[smh])", match[1].lower())
        return sum(float(amount) * _SECONDS_PER_UNIT[unit] for amount, unit in parts)
    # OpenRouter's reset time is in milliseconds since the epoch.
    if match := re.search(r"x-ratelimit-reset\W+(\d{13})\b", f"{error.headers} {body}", re.I):
        return max(int(match[1]) / 1000 - time.time(), 0) or None
    return None


def _iterate_causes(error: BaseException) -> Iterator[BaseException]:
    while error.__cause__:
        yield (error := error.__cause__)


def _iterate_strings(body: object) -> Iterator[str]:
    if isinstance(body, Mapping):
        body = [value for field, value in body.items() if field not in _ECHOED_FIELDS]
    if isinstance(body, list):
        for item in body:
            yield from _iterate_strings(item)
    elif isinstance(body, str):
        yield body


def _find_message(body: object) -> str:
    """Return the human-readable message, which providers nest under one of a few fields."""
    if isinstance(body, Mapping):
        # OpenRouter's own message is only "Provider returned error".
        if isinstance(body.get("metadata"), Mapping) and (raw := body["metadata"].get("raw")):
            return _find_message(raw)
        fields = ("error", "message", "detail", "msg", "code")
        return next((_find_message(body[field]) for field in fields if body.get(field)), "")
    if isinstance(body, list) and body:
        return _find_message(body[0])
    return "" if body is None else str(body)
