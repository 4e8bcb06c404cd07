"""A seat's timeout, which does not count time spent in a queue."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

_MIN_RECHECK_SECONDS = 0.05


class SeatTimer:
    def __init__(self, seconds: float, on_expiry: Callable[[], None]) -> None:
        self.seconds = seconds
        self._on_expiry = on_expiry
        self._deadline = time.monotonic() + seconds
        self._get_excluded: Callable[[], float] = float
        self._handle = asyncio.get_running_loop().call_later(seconds, self._check_deadline)

    @property
    def remaining(self) -> float:
        return self._deadline + self._get_excluded() - time.monotonic()

    @contextmanager
    def exclude_time(self, get_seconds: Callable[[], float]) -> Iterator[None]:
        """`get_seconds` returns how much of the time in this block has been spent in a queue so far."""
        self._get_excluded = get_seconds
        try:
            yield
        finally:
            self._deadline += get_seconds()
            self._get_excluded = float

    def pause(self) -> AbstractContextManager[None]:
        paused_at = time.monotonic()
        return self.exclude_time(lambda: time.monotonic() - paused_at)

    def cancel(self) -> None:
        self._handle.cancel()

    def _check_deadline(self) -> None:
        if (remaining := self.remaining) <= 0:
            self._on_expiry()
        else:
            delay = max(remaining, _MIN_RECHECK_SECONDS)
            self._handle = asyncio.get_running_loop().call_later(delay, self._check_deadline)
