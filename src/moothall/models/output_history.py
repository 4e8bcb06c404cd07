"""How many output tokens to allow a model, from its effort and from its earlier replies in this run."""

from dataclasses import dataclass

from moothall.core.seat import Effort

# The hidden reasoning tokens that an estimate assumes for one call.
_REASONING_TOKENS: dict[Effort, int] = {"low": 2_000, "medium": 6_000, "high": 16_000}
GROWTH_FACTOR = 4
_MAX_TOKENS = 65_536
_MIN_TOKENS = 32
_BALLOT_TOKENS = 1_000
# Until a model has replied, it may turn out to reason.
_PREFERRED_AT_FIRST = 8_192


def estimate_reasoning_tokens(effort: Effort | None, *, reasons_by_default: bool) -> int:
    return _REASONING_TOKENS[effort or "medium"] if effort or reasons_by_default else 0


@dataclass(frozen=True)
class OutputRange:
    """A call is not worth making under `minimum`. It waits for other calls rather than take less than `preferred`."""

    minimum: int
    # What a complete reply probably needs.
    expected: int
    preferred: int
    maximum: int


class OutputHistory:
    def __init__(self) -> None:
        self._raised_limit = 0
        self._shortest: int | None = None
        self._longest: int | None = None

    def get_range(self, default_limit: int, reasoning_tokens: int) -> OutputRange:
        maximum = max(default_limit, self._raised_limit, 2 * reasoning_tokens)
        expected = min(max(self._longest or 0, reasoning_tokens) + _BALLOT_TOKENS, maximum)
        preferred = min(max(2 * expected, _PREFERRED_AT_FIRST if self._longest is None else 0), maximum)
        # With no complete reply so far, `_longest` is a limit that truncated one.
        minimum = self._shortest // 2 if self._shortest else self._longest or 0
        return OutputRange(min(max(minimum, _MIN_TOKENS), expected), expected, preferred, maximum)

    def record_reply(self, output_tokens: int) -> None:
        self._shortest = min(self._shortest or output_tokens, output_tokens)
        self._longest = max(self._longest or 0, output_tokens)

    def record_truncation(self, max_tokens: int) -> None:
        self._longest = max(self._longest or 0, max_tokens)
        self._raised_limit = max(self._raised_limit, min(GROWTH_FACTOR * max_tokens, _MAX_TOKENS))
