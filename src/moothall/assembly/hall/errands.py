"""Has the work that leaves the database done, through DBOS, by whichever server takes it: the clerk's, and the forge's.

A motion's or a project's own state is the outbox: its current attempt is queued, and queueing the same attempt again
does nothing. The server that runs it renews its deadline. If that server dies the deadline passes, the rules begin
another attempt, and only the current attempt's answer is taken.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from datetime import timedelta
from functools import partial

from dbos import DBOS, SetWorkflowID

from moothall.assembly.clerk import Clerk
from moothall.assembly.hall import projects, sittings, steward, views
from moothall.assembly.hall.books import Books
from moothall.assembly.hall.chores import Chores
from moothall.assembly.hall.porter import Porter
from moothall.assembly.motion import Reviewed, Reviewing
from moothall.assembly.refusal import Refusal
from moothall.store import durable

_QUEUE, _WORKFLOW = "moothall-assembly", "run-errand"


async def review(porter: Porter, clerk: Clerk, name: str, attempt: int) -> None:
    alive = partial(porter.write, sittings.happen, name, Reviewing(attempt))
    with suppress(Refusal):
        motion = await alive()
        assert motion.result and motion.result.winner
        work = clerk.review(await porter.read(views.as_on_the_wire, name), motion.result.winner)
        await porter.write(sittings.happen, name, Reviewed(attempt, await _attended(porter, work, alive)))


async def do_chore(porter: Porter, chores: Chores, name: str, attempt: int) -> None:
    alive = partial(porter.write, steward.still_at, name, attempt)
    with suppress(Refusal):
        answer = await _attended(porter, chores.attempt(await alive()), alive)
        await porter.write(steward.answered, name, attempt, answer)


async def _attended[T](porter: Porter, work: Coroutine[None, None, T], alive: Callable[[], Awaitable[object]]) -> T:
    task = asyncio.create_task(work)
    try:
        while (await asyncio.wait([task], timeout=porter.hall.bylaws.clerk_silence / 3))[1]:
            await alive()
        return task.result()
    finally:
        task.cancel()


def _wanted(books: Books) -> set[tuple[str, int]]:
    return {*sittings.reviews_wanted(books), *steward.errands_wanted(books)}


class Errands:
    def __init__(self, porter: Porter, clerk: Clerk, chores: Chores) -> None:
        self._porter, self._clerk, self._chores = porter, clerk, chores
        self._queued: set[tuple[str, int]] = set()

    @asynccontextmanager
    async def running(self, url: str) -> AsyncIterator[None]:
        durable.configure(url)

        @DBOS.step()
        async def work(name: str, attempt: int) -> None:
            if name.startswith(projects.PREFIX):
                await do_chore(self._porter, self._chores, name, attempt)
            else:
                await review(self._porter, self._clerk, name, attempt)

        @DBOS.workflow(name=_WORKFLOW)
        async def workflow(name: str, attempt: int) -> None:
            await work(name, attempt)

        self._workflow = workflow
        async with durable.listening(_QUEUE, _WORKFLOW, kept=timedelta(days=1)) as self._queue:
            yield

    async def queue_wanted(self) -> None:
        wanted = await self._porter.read(_wanted)
        for name, attempt in wanted - self._queued:
            with SetWorkflowID(f"{name}#{attempt}"):
                await self._queue.enqueue_async(self._workflow, name, attempt)
        self._queued = wanted
