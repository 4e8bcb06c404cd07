"""Puts a hall together from the user's settings, and joins one that someone else runs."""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import replace
from itertools import cycle

from filelock import FileLock, Timeout

from moothall.assembly.asking import Asker
from moothall.assembly.clerk import Clerk
from moothall.assembly.client import HallClient
from moothall.assembly.hall import register
from moothall.assembly.hall.books import Books
from moothall.assembly.hall.chores import Chores
from moothall.assembly.hall.errands import Errands
from moothall.assembly.hall.porter import Porter
from moothall.assembly.member import CONCERNS, Member
from moothall.assembly.standing import RESIDENT_PREFIX, Agent
from moothall.core.chain import digest
from moothall.core.errors import BadInput, RecordError
from moothall.core.seat import EMBEDDED, id_of, provider_of
from moothall.procedures.jury.params import JuryParams
from moothall.services import home
from moothall.services.bench import Bench
from moothall.services.docket import draw_up, keys_of
from moothall.services.forges import forges
from moothall.services.membership import join
from moothall.services.operator import own_hall
from moothall.services.terms import Terms
from moothall.store.hall_tables import addresses

_CALLS, _SWEEP_SECONDS = 16, 0.25
_log = logging.getLogger("moothall.assembly")


@asynccontextmanager
async def askers(terms: Terms, *, at_once: bool = True) -> AsyncIterator[list[Asker]]:
    """One for each model, as a jury would seat them. Unless `at_once`, an embedded one is fetched at its first turn."""
    docket = draw_up("jury", "?", ["a", "b"], [], JuryParams(), terms)
    async with Bench(calls=_CALLS) as bench:
        keys, models = keys_of(docket.opened, docket.settings), bench.open(docket, docket.opened.models)
        for name in models:
            if at_once or provider_of(name) != EMBEDDED:
                models[name] = await bench.prepared(name)
        yield [Asker(backend, keys, docket.settings.timeout, docket.opened.efforts) for backend in models.values()]


@asynccontextmanager
async def open_hall(terms: Terms, url: str, residents: int) -> AsyncIterator[tuple[Porter, Clerk]]:
    """The first model is the clerk, and residents are dealt over them all."""
    hall = own_hall()
    async with AsyncExitStack() as stack:
        its_forges = stack.enter_context(forges())
        if residents and not home.is_shared():
            stack.enter_context(_only_residents())
        # Someone who has come to read the pages should not wait for a download.
        models = await stack.enter_async_context(askers(terms, at_once=residents > 0))
        # No work is taken in that the hall's own models could not review.
        readable = min([hall.bylaws.longest_diff, *(one.backend.context // 2 for one in models if one.backend.context)])
        porter, clerk = Porter(replace(hall, bylaws=replace(hall.bylaws, longest_diff=readable))), Clerk(models[0])
        errands = Errands(porter, clerk, Chores(porter.hall, clerk, its_forges))
        await stack.enter_async_context(errands.running(home.durable_url()))
        await porter.write(_announce, url)
        seated = _resident_names(url, residents)
        members = [
            await stack.enter_async_context(_resident(porter, url, name, asker, concern))
            for name, asker, concern in zip(seated, cycle(models), cycle(CONCERNS), strict=False)
        ]
        duties = [_keep_time(porter, errands), _keep_heartbeats(porter), *(member.serve() for member in members)]
        tasks = list(map(asyncio.create_task, duties))
        for task in tasks:
            task.add_done_callback(_report)
        try:
            yield porter, clerk
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            await porter.write(_leave, url, seated)


async def sit_as_member(terms: Terms, url: str, name: str, concern: str, tell: Callable[[str], None]) -> None:
    async with askers(terms) as (asker, *_), join(url, name, _public(asker)) as (client, node):
        standing = "" if node["admitted"] else f" To give it standing there: moothall assembly admit {node['node_id']}"
        tell(f"Joined as {node['node_id']}.{standing}")
        await Member(client, asker, node["node_id"], concern).serve()


def _resident_names(url: str, count: int) -> list[str]:
    """Servers that share a record each have residents of their own, and the same ones when they start again."""
    server = f"-{digest([socket.gethostname(), url])[:4]}" if home.is_shared() else ""
    return [f"{RESIDENT_PREFIX}{number}{server}" for number in range(1, count + 1)]


@asynccontextmanager
async def _resident(porter: Porter, url: str, name: str, asker: Asker, concern: str) -> AsyncIterator[Member]:
    bylaws = porter.hall.bylaws
    agent = Agent(
        id=name,
        name=concern,
        model=_public(asker),
        admitted=True,
        resident=True,
        tier=bylaws.member_tier,
        reputation=max(bylaws.open_reputation, bylaws.member_reputation),
    )
    patience = min(bylaws.silence, bylaws.challenging, bylaws.voting) / 5
    client = HallClient(url, await porter.write(register.enrol, agent))
    async with client.http:
        porter.saw(name)
        yield Member(client, asker, name, concern, patience=patience)


def _public(asker: Asker) -> str:
    """Without the address or the path of the model, which are the user's own affair."""
    return id_of(asker.backend.name).replace("\\", "/").rpartition("/")[2] or asker.backend.name


@contextmanager
def _only_residents() -> Iterator[None]:
    lock = FileLock(home.data_folder() / "residents.lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise BadInput("Another server is running this hall's residents. Stop it, or leave out --residents.") from None
    try:
        yield
    finally:
        lock.release()


def _announce(books: Books, url: str) -> None:
    _leave(books, url, ())
    books.db.execute(addresses.insert(), {"machine": socket.gethostname(), "url": url})


def _leave(books: Books, url: str, residents: Sequence[str]) -> None:
    books.db.execute(addresses.delete().where(addresses.c.machine == socket.gethostname(), addresses.c.url == url))
    for name in residents:
        register.update(books, name, last_seen=0)


def _report(duty: asyncio.Task[None]) -> None:
    if not duty.cancelled():
        _log.error("A resident has stopped: %s", duty.exception())


async def _keep_time(porter: Porter, errands: Errands) -> None:
    while True:
        try:
            await porter.sweep()
            await errands.queue_wanted()
        except Exception as error:
            # A database that is away for a moment must not stop the clock for good.
            _log.error("The deadlines could not be checked: %s", error)
            await asyncio.sleep(5)
        await asyncio.sleep(_SWEEP_SECONDS)


async def _keep_heartbeats(porter: Porter) -> None:
    while True:
        await asyncio.sleep(1)
        with suppress(RecordError):
            await porter.flush()
