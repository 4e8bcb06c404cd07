"""Holds decisions for a server's operator. None depends on the request that started it, and none is paid for twice."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from moothall.core import limits
from moothall.core.chain import digest
from moothall.core.errors import MoothallError
from moothall.core.minutes import Minutes
from moothall.core.question import Evidence
from moothall.core.seat import EMBEDDED, Effort
from moothall.intake.evidence import Upload
from moothall.services import archive, decide, home
from moothall.services.docket import Docket, draw_up
from moothall.services.rehearsal import Estimate
from moothall.services.rules import Rules
from moothall.services.sitting import Sitting
from moothall.services.terms import Terms, resolve
from moothall.store.record import Search, Stored, Summary, as_id

_FAILURES_KEPT, _COUNTING_SECONDS = 8, 5


@dataclass(frozen=True, kw_only=True)
class Order:
    """A question from afar. It has no way to name a path, and its models must be among the operator's."""

    procedure: str
    question: str
    options: Sequence[str] = ()
    evidence: Sequence[Evidence | Upload] = ()
    rules: Rules = field(default_factory=Rules)
    models: Sequence[str] = ()
    effort: Effort | None = None
    max_cost: float | None = None
    lang: str | None = None
    seed: int | None = None


@dataclass
class Hearing:
    """One run of one decision in this server."""

    task: asyncio.Task[None] = field(init=False)
    sitting: Sitting | None = None
    failure: str = ""


@dataclass(frozen=True)
class Standing:
    """Where a decision is at one moment."""

    stored: Stored
    minutes: Minutes
    running: bool
    # Why its last run in this server ended with no verdict.
    failure: str

    @property
    def status(self) -> str:
        verdict = self.minutes.verdict
        return "running" if self.running else verdict.status if verdict else "unfinished"


class Bureau:
    def __init__(self, terms: Terms) -> None:
        """`terms` holds what the server was started with."""
        self.terms = terms
        self._hearings: dict[str, Hearing] = {}
        self._starting = asyncio.Lock()

    def models(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Those that sit unless others are chosen, and all that may be chosen."""
        settings, _ = resolve(self.terms)
        usual = settings.models or (EMBEDDED,)
        return usual, tuple(dict.fromkeys((*usual, *settings.allowed)))

    async def estimate(self, order: Order) -> tuple[Docket, Estimate]:
        """Refuses whatever can be refused without a call. In a thread, so that no PDF holds up the hall."""

        def rehearse() -> tuple[Docket, Estimate]:
            terms = self._terms(
                order.models, effort=order.effort, max_cost=order.max_cost, lang=order.lang, seed=order.seed
            )
            params = order.rules.params(order.procedure)
            docket = draw_up(order.procedure, order.question, order.options, order.evidence, params, terms)
            return docket, asyncio.run(decide.dry_run(docket))

        return await asyncio.to_thread(rehearse)

    async def open(self, order: Order, key: str | None) -> str:
        """Returns its id. The same order under the same key is the same decision, also after a restart."""
        docket, _ = await self.estimate(order)
        async with self._starting:
            if key:
                asked = [asdict(Minutes(docket.events).question), order.rules.model_dump(), docket.opened.models]
                matter = digest(
                    [
                        key,
                        order.procedure,
                        *asked,
                        order.max_cost,
                        order.lang,
                        order.seed,
                        *filter(None, [order.effort]),
                    ]
                )
                docket = docket.amended(matter=matter)
                if earlier := await asyncio.to_thread(home.record().deciding, matter):
                    return earlier
            self._check_capacity()
            stored = await decide.store_question(docket)
            self._start(stored.id, lambda on_start: decide.run_stored(docket, stored, on_start))
        return stored.id

    async def resume(self, decision: str, *, head: str | None = None, spare: str = "", model: str = "") -> str:
        """Does nothing if it is running, or has moved on from the `head` that the caller saw. Returns its id."""
        async with self._starting:
            now = await self.standing(decision)
            stored = now.stored
            if now.running or head not in (None, stored.head):
                return stored.id
            terms = await asyncio.to_thread(self._terms, (), [spare] if spare else (), [model] if model else ())
            self._start(stored.id, lambda on_start: decide.resume(stored.id, terms, on_start))
            return stored.id

    async def stop(self, decision: str) -> Standing:
        """Asks no more, and counts what is in."""
        if (hearing := self._hearings.get(as_id(decision))) and not hearing.task.done():
            if hearing.sitting:
                hearing.sitting.interrupt()
            else:
                hearing.failure = "It was stopped before any model was asked."
                hearing.task.cancel()
        return await self.standing(decision, _COUNTING_SECONDS)

    async def standing(self, decision: str, wait: float = 0) -> Standing:
        decision = as_id(decision)
        if (hearing := self._hearings.get(decision)) and wait:
            await asyncio.wait([hearing.task], timeout=wait)
        # Before the record is read, or a run that ends in between would look stopped.
        running, failure = (not hearing.task.done(), hearing.failure) if hearing else (False, "")
        stored, minutes = await asyncio.to_thread(archive.load, decision)
        return Standing(stored, minutes, running, failure)

    async def latest(self, limit: int, search: Search) -> list[Summary]:
        """The newest first."""
        return await asyncio.to_thread(lambda: home.record().latest(limit, search))

    def running(self) -> set[str]:
        return {decision for decision, hearing in self._hearings.items() if not hearing.task.done()}

    async def close(self) -> None:
        """What was under way stays in the record, and can be resumed."""
        tasks = [hearing.task for hearing in self._hearings.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _terms(
        self, models: Sequence[str], spares: Sequence[str] = (), replacements: Sequence[str] = (), **given: Any
    ) -> Terms:
        own, objects = self.terms, resolve(self.terms)[1]
        default_models, permitted = self.models()
        return replace(
            own,
            models=[objects.get(name, name) for name in models] or own.models,
            spares=[objects.get(name, name) for name in spares] or own.spares,
            replacements=[objects.get(name, name) for name in replacements],
            permitted=permitted,
            is_server_default=tuple(models) in ((), default_models),
            **{name: value for name, value in given.items() if value is not None},
        )

    def _check_capacity(self) -> None:
        count = len(self.running()) + 1
        limits.at_most(limits.DECISIONS_AT_ONCE, count, "decisions under way", "Wait for one to finish.")

    def _start(self, decision: str, work: Callable[[decide.OnStart], Awaitable[object]]) -> None:
        self._check_capacity()
        running = self.running()
        for old in [other for other in self._hearings if other not in running][:-_FAILURES_KEPT]:
            del self._hearings[old]
        hearing = self._hearings[decision] = Hearing()

        def on_start(_: str, sitting: Sitting) -> None:
            hearing.sitting = sitting

        async def hear() -> None:
            try:
                await work(on_start)
                del self._hearings[decision]
            except MoothallError as error:
                hearing.failure = str(error)
            except Exception:
                logging.getLogger("moothall").exception("%s has stopped.", decision)
                hearing.failure = "It met an error in Moothall itself, which the server has logged."

        hearing.task = asyncio.create_task(hear())
