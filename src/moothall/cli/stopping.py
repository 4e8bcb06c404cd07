"""Runs a coroutine so that being told to stop lets it clean up: end its CLIs, and remove its files."""

import asyncio
import signal
import threading
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any


def run_until_stopped[T](work: Coroutine[Any, Any, T]) -> T:
    """Raises `KeyboardInterrupt` if it was stopped. A second signal does not wait."""
    # Not asyncio.run, which would then wait for a thread that is downloading a model.
    loop = asyncio.new_event_loop()
    task = loop.create_task(work)

    def stop(number: int, _: object) -> None:
        signal.signal(number, signal.default_int_handler)
        loop.call_soon_threadsafe(task.cancel)

    names = ("SIGINT", "SIGTERM", "SIGHUP") if threading.current_thread() is threading.main_thread() else ()
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    # One that is ignored, as under nohup, stays so.
    before = {number: signal.signal(number, stop) for number in numbers if signal.getsignal(number) != signal.SIG_IGN}
    try:
        with suppress(asyncio.CancelledError):
            return loop.run_until_complete(task)
        raise KeyboardInterrupt
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        loop.close()
