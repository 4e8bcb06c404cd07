"""Estimates an account's rate limit from its refusals, and spaces requests to stay just under it.

Requests are not spaced until one is refused. Each refusal pauses the account, and the rate is then set from what the
provider accepted. The rate grows again over time, slowly at first and without bound once refusals have stopped. The
time is an argument, so this module does no I/O.
"""

from collections import deque
from dataclasses import dataclass
from math import exp, inf

# The share of the estimated limit that is used.
_HEADROOM = 0.96
# After this many seconds the rate has grown by a tenth, on a cubic curve.
_GROWTH_SECONDS = 30
# The relative growth each second of a rate that may be well below the limit, and of one that is only a guess.
_SEARCH_GROWTH, _STARTUP_GROWTH = 0.025, 0.5
_MAX_GROWTH_SECONDS = 1000
_MIN_RATE = 0.5
# A late request may be followed sooner by this much, or timer resolution would limit a high rate.
_CATCH_UP_SECONDS = 0.02
_HISTORY_SECONDS = 60


@dataclass(frozen=True)
class _Schedule:
    """The rate, in requests a second, from the end of one pause."""

    started_at: float = -inf
    base_rate: float = inf
    growth: float = 0

    def get_rate(self, now: float) -> float:
        elapsed = min(max(now - self.started_at, 0), _MAX_GROWTH_SECONDS)
        return self.base_rate * (exp(self.growth * elapsed) + 0.1 * (elapsed / _GROWTH_SECONDS) ** 3)


class Pacer:
    def __init__(self) -> None:
        self._schedule = _Schedule()
        # The send times of the requests since the last pause, less those that were refused.
        self._accepted: deque[float] = deque()
        self._paused_until = self._next_send = -inf
        self._longest_pause = 0.0
        # The send time of the first refused request since the last pause, and of the one that began that pause.
        self._refused_at: float | None = None
        self._previous_refusal = -inf
        # The start and the size of the last run of accepted requests.
        self._last_run = (-inf, 0)
        self._peak_limit = 0.0

    def get_pause(self, now: float) -> float:
        return max(self._paused_until - now, 0)

    def get_delay(self, now: float) -> float:
        """Seconds until the next request may be sent."""
        return max(self._paused_until - now, self._next_send - now, 0)

    def record_send(self, now: float) -> None:
        # Not at the refusal itself, when the others of its burst are still to arrive.
        if self._refused_at is not None:
            self._update_schedule(self._refused_at)
        self._accepted.append(now)
        while self._accepted[0] < now - _HISTORY_SECONDS:
            self._accepted.popleft()
        self._next_send = max(self._next_send, now - _CATCH_UP_SECONDS) + 1 / self._schedule.get_rate(now)

    def record_refusal(self, sent_at: float, now: float, pause: float) -> None:
        self._paused_until = max(self._paused_until, now + pause)
        self._longest_pause = max(self._longest_pause, pause)
        if sent_at in self._accepted:
            self._accepted.remove(sent_at)
            self._refused_at = sent_at if self._refused_at is None else self._refused_at

    def _update_schedule(self, refused_at: float) -> None:
        limit, growth = self._estimate_limit(refused_at)
        self._peak_limit = max(self._peak_limit, limit)
        if limit < self._peak_limit / 3:
            # An overloaded provider refuses at random, which would otherwise drive the rate to its minimum.
            growth = max(growth, _SEARCH_GROWTH)
        self._schedule = _Schedule(self._paused_until, max(limit * _HEADROOM, _MIN_RATE), growth)
        if self._accepted:
            self._last_run = (self._accepted[0], len(self._accepted))
        self._previous_refusal, self._refused_at = refused_at, None
        self._longest_pause = 0
        self._accepted.clear()

    def _estimate_limit(self, refused_at: float) -> tuple[float, float]:
        """Returns the limit in requests a second, and how fast the rate may grow from there."""
        schedule, window = self._schedule, max(self._longest_pause, 1)
        if not self._accepted:
            # The provider's window is longer than the pauses so far.
            started_at, count = self._last_run
            return count / (self._paused_until - started_at), 0 if count > 1 else _STARTUP_GROWTH
        recent_rate = sum(sent_at > refused_at - window for sent_at in self._accepted) / window
        # A provider notices an excess up to one window late.
        rate = schedule.get_rate(refused_at - window)
        if rate > 2 * recent_rate + 1 and refused_at - self._previous_refusal > 5 * window:
            # The schedule was not what limited the requests.
            return recent_rate, 0 if recent_rate * window > 1 else _STARTUP_GROWTH
        if refused_at - schedule.started_at > 3 * window:
            return rate * _HEADROOM, 0
        # The last estimate was too high. The throughput between two refusals is a lower bound.
        throughput = len(self._accepted) / (refused_at - self._previous_refusal)
        return 0.45 * min(throughput, rate) + 0.55 * min(rate, 2 * max(recent_rate, throughput)), _SEARCH_GROWTH
