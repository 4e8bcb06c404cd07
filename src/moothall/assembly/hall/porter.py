"""Lets a server's event loop use the hall without waiting on the database."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Concatenate

from moothall.assembly.hall import clock, project_views, register
from moothall.assembly.hall.books import Books, Hall
from moothall.assembly.hall.inbox import Inbox

_WORK_SHOWN = 5


class Porter:
    def __init__(self, hall: Hall) -> None:
        self.hall = hall
        self.available_work: list[project_views.Task] = []
        # One thread each: more would only wait for each other. Heartbeats never queue behind a page of history.
        self._writer, self._reader, self._postman = (ThreadPoolExecutor(1, "moothall-hall") for _ in range(3))
        self.inbox = Inbox(lambda work, *given: self._reading(self._postman, work, *given))
        self.is_closing = False
        self._seen: dict[str, float] = {}
        self._changed = asyncio.Event()

    async def read[**P, T](self, work: Callable[Concatenate[Books, P], T], *given: P.args, **named: P.kwargs) -> T:
        return await self._reading(self._reader, lambda books: work(books, *given, **named))

    async def write[**P, T](self, work: Callable[Concatenate[Books, P], T], *given: P.args, **named: P.kwargs) -> T:
        """When it returns, the change is stored. The heartbeats since the last change go with it."""
        seen, self._seen = self._seen, {}

        def run() -> T:
            with self.hall.writing() as books:
                register.seen(books, seen)
                return work(books, *given, **named)

        try:
            result = await asyncio.get_running_loop().run_in_executor(self._writer, run)
        except BaseException:
            self._seen = seen | self._seen
            raise
        if work is not _nothing:
            self._wake()
        return result

    def saw(self, node: str) -> None:
        self._seen[node] = self.hall.clock()

    async def flush(self) -> None:
        if self._seen:
            await self.write(_nothing)

    async def sweep(self) -> None:
        if await asyncio.get_running_loop().run_in_executor(self._writer, clock.sweep, self.hall):
            self._wake()
        self.available_work = await self.read(project_views.tasks_by, "open", _WORK_SHOWN)

    async def change(self, seconds: float) -> None:
        """Waits until this server changes something, or for so long: another server's changes are not announced."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._changed.wait()

    def close(self) -> None:
        """Sends home those who are waiting for a change."""
        self.is_closing = True
        self._wake()

    def _wake(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    async def _reading[T](self, thread: ThreadPoolExecutor, work: Callable[..., T], *given: object) -> T:
        def run() -> T:
            with self.hall.reading() as books:
                return work(books, *given)

        return await asyncio.get_running_loop().run_in_executor(thread, run)


def _nothing(books: Books) -> None:
    pass
