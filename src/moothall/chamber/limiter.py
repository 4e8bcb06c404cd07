"""One rate limiter for each account, shared by all the decisions, threads and event loops of this process."""

import asyncio
import threading
import time
from collections import deque
from dataclasses import dataclass
from functools import cache

lazy import aiologic

from moothall.chamber.pacing import Pacer
from moothall.core.faults import Cause, Fault

# The pause after a 429 with no Retry-After. It doubles while nothing is accepted.
FIRST_PAUSE_SECONDS, _MAX_PAUSE_SECONDS = 1.0, 8.0
# A model that has not been refused for this long, beyond its pause, gets a new timeout.
_OUTAGE_GAP_SECONDS = 60
# Requests that are sent this close together may reach the server in either order.
_ARRIVAL_JITTER_SECONDS = 1


@dataclass
class _Outage:
    """An unbroken series of refusals of one model."""

    started_at: float
    expires_at: float = 0


class AccountLimiter:
    """All times are from `time.monotonic`."""

    def __init__(self) -> None:
        self._pacer = Pacer()
        self._mutex = threading.Lock()
        # Created at the first wait, since most runs never need it and its import is slow.
        self._queue: aiologic.Lock | None = None
        self._waiter_count = 0
        self._outages: dict[str, _Outage] = {}
        self._next_pause = 0.0
        # When each recent request that got a reply was sent, and when it was answered.
        self._replies: deque[tuple[float, float]] = deque(maxlen=1000)

    async def acquire(self, max_pause: float) -> float:
        """Waits, in order of arrival, until a request may be sent. Returns the time at which it may."""
        with self._mutex:
            if not (self._waiter_count or self._pacer.get_delay(now := time.monotonic())):
                self._pacer.record_send(now)
                return now
            self._check_pause(max_pause)
            queue = self._queue = aiologic.Lock() if self._queue is None else self._queue
            self._waiter_count += 1
        try:
            async with queue:
                while True:
                    with self._mutex:
                        self._check_pause(max_pause)
                        if not (delay := self._pacer.get_delay(now := time.monotonic())):
                            self._pacer.record_send(now)
                            return now
                    await asyncio.sleep(delay)
        finally:
            with self._mutex:
                self._waiter_count -= 1

    def record_reply(self, model: str, sent_at: float) -> None:
        with self._mutex:
            self._outages.pop(model, None)
            self._next_pause = 0
            self._replies.append((sent_at, time.monotonic()))

    def record_refusal(self, model: str, sent_at: float, retry_after: float | None, timeout: float) -> float | None:
        """Pauses the account. Returns the pause, or None if the model has been refused for all of `timeout`."""
        with self._mutex:
            now, outage = time.monotonic(), self._outages.get(model)
            if outage is None or now > outage.expires_at:
                outage = self._outages[model] = _Outage(now)
            # The other refusals of one burst do not lengthen its pause.
            if not (pause := retry_after or self._pacer.get_pause(now)):
                self._next_pause = min(2 * self._next_pause or FIRST_PAUSE_SECONDS, _MAX_PAUSE_SECONDS)
                pause = min(self._next_pause, timeout / 2)
            outage.expires_at = now + pause + _OUTAGE_GAP_SECONDS
            if now - outage.started_at > timeout:
                # That model's seats now fail at once, and no longer slow the account's other models.
                return None
            self._pacer.record_refusal(sent_at, now, pause)
            return pause

    def get_queue_time(self, sent_at: float) -> float:
        """How long a request may have waited in the server's queue: until the last reply to one sent before it."""
        with self._mutex:
            latest = sent_at + _ARRIVAL_JITTER_SECONDS
            answered_at = next((end for start, end in reversed(self._replies) if start <= latest), sent_at)
        return max(answered_at - sent_at, 0)

    def _check_pause(self, max_pause: float) -> None:
        if (pause := self._pacer.get_pause(time.monotonic())) > max_pause:
            detail = f"HTTP 429: told to wait {pause:.0f} s, which is past the timeout"
            raise Fault(Cause.RATE_LIMIT, detail, retry_after=pause)


@cache
def get_limiter(account: str) -> AccountLimiter:
    return AccountLimiter()
