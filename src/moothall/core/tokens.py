"""Token counts and prices, before any provider has been asked."""

from dataclasses import astuple, dataclass


def estimate_tokens(text: str) -> int:
    """About four ASCII characters make a token, and any other character makes one."""
    plain = len(text.encode("ascii", "ignore"))
    return -(-plain // 4) + len(text) - plain


@dataclass(frozen=True)
class Price:
    """US dollars for a million tokens."""

    input: float
    output: float
    cached_input: float | None = None
    # For a prompt's shared prefix, where the provider charges more to write it to its cache.
    cache_write: float | None = None

    def of(self, input_tokens: int, output_tokens: int, cached_tokens: int = 0) -> float:
        cached = self.input if self.cached_input is None else self.cached_input
        return (
            (input_tokens - cached_tokens) * self.input + cached_tokens * cached + output_tokens * self.output
        ) / 1e6

    def scale(self, factor: float) -> Price:
        return Price(*(rate and rate * factor for rate in astuple(self)))

    def of_uncached_prompt(self, input_tokens: int) -> float:
        """The most that a prompt costs, which is when it is written to the provider's cache."""
        return input_tokens * max(self.input, self.cache_write or 0) / 1e6


FREE = Price(0, 0)
