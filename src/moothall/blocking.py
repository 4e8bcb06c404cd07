"""The library's plain functions, each of which waits for its coroutine in `moothall.aio`."""

import asyncio
import contextvars
import functools
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from moothall import aio


def _waiting[**P, T](function: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    @functools.wraps(function)
    def wait(*args: P.args, **kwargs: P.kwargs) -> T:
        # On a thread with a loop of its own, since a notebook's thread is already running one.
        runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        loop = runner.get_loop()
        task = loop.create_task(function(*args, **kwargs), context=contextvars.copy_context())

        def run() -> T:
            with runner:
                return loop.run_until_complete(task)

        thread = ThreadPoolExecutor(1, "moothall")
        try:
            return thread.submit(run).result()
        except KeyboardInterrupt:
            loop.call_soon_threadsafe(task.cancel)
            raise
        finally:
            thread.shutdown(wait=False)

    wait.__module__ = __name__
    return wait


jury = _waiting(aio.jury)
council = _waiting(aio.council)
vote = _waiting(aio.vote)
poll = _waiting(aio.poll)
outcome = aio.outcome
resume = _waiting(aio.resume)
reopen = _waiting(aio.reopen)
