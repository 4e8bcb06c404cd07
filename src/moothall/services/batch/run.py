"""Runs a batch: many rows at once, written in their order, and with nothing kept of a row once it is written."""

import asyncio
from collections import Counter, deque
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

from moothall.core.errors import BadInput, Contested
from moothall.core.measures import Figure, share
from moothall.core.text import match
from moothall.core.verdict import Json, Status, Verdict
from moothall.services.archive import load
from moothall.services.batch.rows import Item, Items
from moothall.services.batch.sheet import Sheet, answer_row
from moothall.services.decide import Convener, Earlier, escalates, heard_before, standing
from moothall.services.deduplication import lock_decision
from moothall.services.docket import Docket, draw_up_next
from moothall.services.outcomes import LABELLED, record_outcome

# Holds a row's decision, here or on a worker, and any that it is escalated to.
type Hold = Callable[[Docket, Earlier], Awaitable[Sequence[Verdict]]]

BAD_ROW, UNASKED = "bad_input", "unasked"
# Finished rows that may wait behind a slow one.
_WINDOW = 5000
# After so many rows in a row lost to failed calls, something is down, and the rest would only fail too.
_MOST_FAILURES = 50
_TRIES = 5


@dataclass
class Totals:
    """The calls and the cost are this run's."""

    rows: int
    statuses: Counter[str] = field(default_factory=Counter)
    from_record: int = 0
    calls: int = 0
    cost_usd: float | None = 0
    labelled: int = 0
    right: int = 0
    learned: int = 0
    # Labelled, but with a model that could not be reached.
    unlearned: int = 0
    unexpected: int = 0
    # Why rows were left unasked.
    stopped: str | None = None

    @property
    def accuracy(self) -> Figure | None:
        """A row that was not decided counts as wrong."""
        return share(self.right, self.labelled) if self.labelled else None


def recorded(docket: Docket) -> tuple[list[Verdict], bool]:
    """The verdicts that the record has for a row, and whether that is the end of it."""
    return _verdicts(docket, heard_before(docket))


def _verdicts(docket: Docket, earlier: Earlier) -> tuple[list[Verdict], bool]:
    verdict = standing(earlier[1]) if earlier else None
    if verdict is None:
        return [last] if earlier and (last := earlier[1].verdict) else [], False
    following, is_final = recorded(draw_up_next(docket, verdict)) if escalates(docket, verdict) else ([], True)
    return [verdict, *following], is_final


def holding_in(convener: Convener) -> Hold:
    async def hold(docket: Docket, earlier: Earlier) -> Sequence[Verdict]:
        for tries in range(1, _TRIES):
            try:
                return await convener.take_up(docket, earlier)
            except Contested:
                await asyncio.sleep(2**tries)
                earlier = heard_before(docket)
        return await convener.take_up(docket, earlier)

    return hold


class Run:
    def __init__(self, items: Items, hold: Hold, at_once: int, is_spent: Callable[[], bool] = bool) -> None:
        self.totals = Totals(items.count)
        self._items = items
        self._hold = hold
        self._places = asyncio.Semaphore(at_once)
        self._is_spent = is_spent
        self._failures = 0

    async def write_to(self, sheet: Sheet) -> None:
        waiting: deque[asyncio.Task[Json]] = deque()

        try:
            for item in self._items:
                await self._places.acquire()
                waiting.append(asyncio.create_task(self._answer(item)))
                while waiting and (len(waiting) >= _WINDOW or waiting[0].done()):
                    sheet.write(await waiting.popleft())
            while waiting:
                sheet.write(await waiting.popleft())
        finally:
            for task in waiting:
                task.cancel()
            await asyncio.gather(*waiting, return_exceptions=True)

    async def _answer(self, item: Item) -> Json:
        try:
            row = await self._row(item)
        except BadInput as error:
            row = {"id": item.id, "status": BAD_ROW, "reason": str(error)}
        finally:
            self._places.release()
        self.totals.statuses[str(row["status"])] += 1
        return row

    async def _row(self, item: Item) -> Json:
        if item.docket is None:
            raise BadInput(item.problem)
        # A row that this batch or another is already deciding waits, and then finds its verdict in the record.
        async with lock_decision(item.docket.opened.matter, item.docket.settings.timeout):
            return await self._decided(item, item.docket)

    async def _decided(self, item: Item, docket: Docket) -> Json:
        totals, earlier = self.totals, heard_before(docket)
        before, is_final = _verdicts(docket, earlier)
        totals.from_record += is_final
        if not is_final and totals.stopped:
            return {"id": item.id, "status": UNASKED, "reason": totals.stopped}
        verdicts = before if is_final else await self._hold(docket, earlier)
        is_outage = verdicts[-1].status is Status.NO_QUORUM and load(verdicts[-1].id)[1].had_outage
        self._failures = self._failures + 1 if is_outage else 0
        if not is_final:
            self._account(before, verdicts)
        row, choice, expect = answer_row(item.id, verdicts), verdicts[-1].choice, docket.terms.expect
        totals.unexpected += expect is not None and not (choice and match(expect, [choice]))
        is_learned = False
        if item.truth and not is_outage:
            _, is_learned = await asyncio.to_thread(record_outcome, verdicts[-1].id, None, item.truth, LABELLED)
            totals.labelled += 1
            totals.right += choice == item.truth
            row["correct"] = choice == item.truth
        totals.learned += is_learned
        totals.unlearned += bool(item.truth) and docket.opened.everyone and not is_learned
        return row | {"truth": item.truth}

    def _account(self, before: Sequence[Verdict], after: Sequence[Verdict]) -> None:
        totals = self.totals
        totals.calls += sum(one.usage.calls for one in after) - sum(one.usage.calls for one in before)
        if totals.cost_usd is None or any(one.usage.cost_usd is None and _was_answered(one) for one in after):
            totals.cost_usd = None
        else:
            totals.cost_usd += _known_cost(after) - _known_cost(before)
        if self._is_spent():
            totals.stopped = "The cost cap was reached. Run it again to go on."
        elif self._failures >= _MOST_FAILURES:
            totals.stopped = f"{_MOST_FAILURES} rows in a row had no quorum. {' '.join(after[-1].notices)}"


def _known_cost(verdicts: Sequence[Verdict]) -> float:
    return sum(verdict.usage.cost_usd or 0 for verdict in verdicts)


def _was_answered(verdict: Verdict) -> bool:
    return verdict.usage.input_tokens != 0
