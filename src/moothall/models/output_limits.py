"""Learns a model's limits on output tokens from its error messages, and clamps later requests to them."""

import re
from dataclasses import dataclass

from moothall.core.faults import Cause

# The smallest output limit that fits a ballot.
_MIN_OUTPUT_TOKENS = 400
# A predicted prompt length never lowers the limit below this: a rejected request is free, and a truncated reply is not.
_MIN_PREDICTED_OUTPUT_TOKENS = 2048
# Covers prompts that have the same estimate but tokenize differently, such as shuffled options.
_MARGIN_TOKENS = 64
# The assumed length of a chat template, and the assumed error of `estimate_tokens`.
_TEMPLATE_TOKENS = 100
_ESTIMATE_ERROR = 1.15
# The balance falls with each call, so a limit of exactly the affordable amount would be rejected again.
_AFFORDABLE_FRACTION = 0.9

_MAX_OUTPUT_PATTERNS = (
    r"supports at most (\d+) completion tokens",  # OpenAI
    r"> (\d+), which is the maximum allowed number of output tokens",  # Anthropic
    r"range of max_\w*tokens (?:is|should be) \[\d+, ?(\d+)\]",  # DeepSeek, DashScope
    r"max_\w*tokens\W* must be (?:less than or equal to|<=) \W?(\d+)",  # Groq, TGI
    r"maxOutputTokens value of .*? to (\d+)",  # Gemini
)
_CONTEXT_PATTERNS = (
    r"maximum context length (?:is|of) (\d+)",  # vLLM, SGLang, OpenAI, OpenRouter, DeepSeek
    r"greater than max_model_len=(?:max_total_tokens=)?(\d+)",  # vLLM
    r"exceed context limit: \d+ \+ \d+ > (\d+)",  # Anthropic
    r"tokens \+ `max_new_tokens` must be <= (\d+)",  # TGI, Together
)
# Newer versions of vLLM give only a lower bound ("at least N input tokens"), which these patterns do not match.
_PROMPT_PATTERNS = (
    r"(?:request has|prompt contains|resulted in) (\d+) (?:input )?tokens",
    r"(\d+) (?:tokens in the messages|tokens from the input messages|`inputs` tokens)",
    r"exceed context limit: (\d+) \+",
)
_TOTAL_PATTERN = r"requested (?:about )?(\d+) tokens \(.*?(\d+) (?:in|for) the (?:completion|output)"
_OUTPUT_PARAMETER_PATTERN = r"max[_ ]?(?:completion|output|new)?[_ ]?tokens"
_TOO_LARGE_PATTERN = r"too (?:large|big|high)|exceed|range|less than|at most|maximum|illegal|tokens > \d"


@dataclass(frozen=True)
class RequestSize:
    # From `estimate_tokens`, so it differs from the provider's count.
    estimated_input_tokens: int
    max_tokens: int


class OutputLimits:
    """Each update is computed from the rejected request, so concurrent rejections lower a limit only once."""

    def __init__(self) -> None:
        self._max_output_tokens: int | None = None
        # The limit on input and output together.
        self._max_total_tokens: int | None = None
        # The provider's count of input tokens, by our estimate for the same prompt.
        self._input_tokens: dict[int, int] = {}
        # The `max_tokens` of the first request that exceeded a token rate, by estimate and by the provider's count.
        self._rate_rejections: dict[tuple[int, int], int] = {}

    def clamp_max_tokens(self, size: RequestSize) -> int:
        max_tokens = min(size.max_tokens, self._max_output_tokens or size.max_tokens)
        if self._max_total_tokens is None:
            return max_tokens
        estimate = size.estimated_input_tokens
        available = self._max_total_tokens - self._predict_input_tokens(estimate) - _MARGIN_TOKENS
        floor = _MIN_OUTPUT_TOKENS if estimate in self._input_tokens else _MIN_PREDICTED_OUTPUT_TOKENS
        return min(max_tokens, max(available, floor))

    def record_input_tokens(self, size: RequestSize, input_tokens: int | None) -> None:
        if input_tokens and self._max_total_tokens is not None:
            self._input_tokens[size.estimated_input_tokens] = input_tokens

    def learn_stated_limit(self, size: RequestSize, error_text: str) -> Cause | None:
        """Return PARAMETER if a smaller `max_tokens` can succeed, another cause if not, or None if none is stated."""
        if (affordable := _find_number(error_text, r"can only afford (\d+)")) is not None:
            if affordable < _MIN_OUTPUT_TOKENS or affordable >= size.max_tokens:
                return Cause.CREDIT
            return self._limit_output(max(int(affordable * _AFFORDABLE_FRACTION), _MIN_OUTPUT_TOKENS))
        if match := re.search(r"request too large.*?limit:? (\d+), requested:? (\d+)", error_text, re.I):
            return self._learn_token_rate_limit(size, limit=int(match[1]), requested=int(match[2]))
        # No delay helps a prompt that exceeds Gemini's whole per-minute input quota.
        input_quota = _find_number(error_text, r"input_token_count, limit: (\d+)")
        if input_quota and size.estimated_input_tokens > input_quota * _ESTIMATE_ERROR:
            return Cause.TOO_LARGE
        if context := _find_number(error_text, *_CONTEXT_PATTERNS):
            match = re.search(_TOTAL_PATTERN, error_text)
            input_tokens = int(match[1]) - int(match[2]) if match else _find_number(error_text, *_PROMPT_PATTERNS)
            return self._limit_total(size, context, input_tokens)
        if maximum := _find_number(error_text, *_MAX_OUTPUT_PATTERNS):
            maximum -= "(exclusive)" in error_text
            if maximum < size.max_tokens:
                return self._limit_output(maximum)
        return None

    def learn_unstated_limit(self, size: RequestSize, error_text: str, cause: Cause) -> Cause | None:
        """Like `learn_stated_limit`, for an error that blames the output limit and gives no recognized number."""
        if not re.search(rf"{_OUTPUT_PARAMETER_PATTERN}|messages or completion", error_text, re.I):
            return None
        if cause is Cause.TOO_LARGE:
            assumed_total = self._predict_input_tokens(size.estimated_input_tokens) + size.max_tokens // 3
            return self._limit_total(size, assumed_total, None)
        if cause is Cause.REJECTED and size.max_tokens > 1024 and re.search(_TOO_LARGE_PATTERN, error_text, re.I):
            return self._limit_output(size.max_tokens // 2)
        return None

    def _learn_token_rate_limit(self, size: RequestSize, *, limit: int, requested: int) -> Cause:
        """OpenAI counts the larger of the input and `max_tokens` against its token rate. Groq counts their sum."""
        if limit < _MIN_OUTPUT_TOKENS:
            return Cause.CREDIT
        if requested == size.max_tokens:
            return self._limit_output(limit)
        estimate, input_tokens = size.estimated_input_tokens, requested - size.max_tokens
        # `requested` is the input alone if a smaller `max_tokens` did not change it, or if it is nearer to our estimate
        # than `input_tokens` is, by ratio.
        first_max_tokens = self._rate_rejections.setdefault((estimate, requested), size.max_tokens)
        if size.max_tokens < first_max_tokens or estimate**2 > requested * input_tokens:
            return Cause.TOO_LARGE
        return self._limit_total(size, limit, input_tokens)

    def _limit_output(self, max_tokens: int) -> Cause:
        self._max_output_tokens = min(max_tokens, self._max_output_tokens or max_tokens)
        return Cause.PARAMETER

    def _limit_total(self, size: RequestSize, total_tokens: int, input_tokens: int | None) -> Cause:
        if size.max_tokens <= _MIN_OUTPUT_TOKENS or (input_tokens and input_tokens + _MIN_OUTPUT_TOKENS > total_tokens):
            return Cause.TOO_LARGE
        self._max_total_tokens = min(total_tokens, self._max_total_tokens or total_tokens)
        self.record_input_tokens(size, input_tokens)
        if self.clamp_max_tokens(size) == size.max_tokens:
            # The prediction was too low. Dividing by 3 reaches the minimum within the caller's 6 retries.
            self.record_input_tokens(size, self._max_total_tokens - size.max_tokens // 3)
        return Cause.PARAMETER

    def _predict_input_tokens(self, estimate: int) -> int:
        """Extrapolate the provider's count from the prompt with the nearest estimate."""
        nearest = min(self._input_tokens, key=lambda known: abs(known - estimate), default=0)
        count = self._input_tokens.get(nearest, _TEMPLATE_TOKENS)
        if estimate < nearest:
            return count * (estimate + _TEMPLATE_TOKENS) // (nearest + _TEMPLATE_TOKENS)
        ratio = max(count / (nearest + _TEMPLATE_TOKENS), 1) * _ESTIMATE_ERROR
        return count + round((estimate - nearest) * ratio)


def _find_number(text: str, *patterns: str) -> int | None:
    return next((int(match[1]) for pattern in patterns if (match := re.search(pattern, text, re.I))), None)
