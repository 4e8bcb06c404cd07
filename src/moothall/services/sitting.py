"""Runs a procedure once, from its opening events to its verdict."""

import asyncio
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from moothall.chamber.budget import Budget
from moothall.chamber.chamber import Chamber, Clarifier
from moothall.chamber.journal import Journal
from moothall.chamber.report import report
from moothall.chamber.usher import Replacement, Usher
from moothall.core.events import Adjourned, Asked, Closed, Convened, Failed, Outcome, OutcomeWithdrawn, Replied
from moothall.core.faults import Cause
from moothall.core.measures import share
from moothall.core.verdict import Count, Line, Status, Verdict
from moothall.models.backend import Backend
from moothall.models.relay import Awaited
from moothall.services.docket import Docket, keys_of
from moothall.services.procedures import procedure
from moothall.store.codec import codec_of

_FEWEST_OUTCOMES = 10
_ENTERED_ONCE = (Asked, Replied, Failed, Closed, Outcome, OutcomeWithdrawn)


class Sitting:
    def __init__(
        self,
        docket: Docket,
        journal: Journal,
        backends: Mapping[str, Backend],
        *,
        spares: Sequence[str] = (),
        max_cost: float | None = None,
        budget: Budget | None = None,
        replacement: Replacement | None = None,
        clarifier: Clarifier | None = None,
        levels: Callable[[str], Mapping[tuple[str, str], tuple[int, int]]] = lambda confidence: {},
    ) -> None:
        """`levels` says how often verdicts of a confidence level were confirmed, and of how many."""
        self._levels = levels
        self._is_routine = docket.terms.once
        opened, settings = docket.opened, docket.settings
        self._journal = journal
        self._deadline = settings.deadline
        self._began = journal.minutes.adjourned.began if journal.minutes.adjourned else time.time()
        self._usher = Usher(
            journal,
            backends,
            spares=spares,
            timeout=settings.timeout,
            max_cost=max_cost,
            budget=budget,
            efforts=docket.get_efforts(backends),
            replacement=replacement,
            keys=keys_of(opened, settings),
        )
        journal.add(Convened(tuple(name for name, backend in backends.items() if backend.small)))
        self.chamber = Chamber(f"moothall.procedures.{opened.procedure}", journal, self._usher, clarifier)

    def interrupt(self) -> None:
        """Stop asking, and count what is in."""
        self._usher.halt(Cause.INTERRUPTED)

    async def hold(self) -> Verdict:
        """Raises `Awaited` if the host has replies to bring."""
        minutes = self._journal.minutes
        rules = procedure(minutes.opened.procedure)
        setup = codec_of(rules.setup).validate_python(minutes.opened.setup)
        loop = asyncio.get_running_loop()
        timer = loop.call_later(self._deadline, self._usher.halt, Cause.DEADLINE) if self._deadline else None
        try:
            sections = await rules.hold(self.chamber, setup)
            if over := self._usher.budget.overrun:
                self.chamber.notice(
                    f"The cost is ${over:.4f} over the cap: a provider billed more than was reserved.",
                    f"费用超出上限 ${over:.4f}：有提供方的计费超过了预留的金额。",
                )
            # The outcome is counted from the record, so a procedure's wording has no way to differ from it.
            count = rules.count(minutes)
            seconds = max(0, time.time() - self._began)
            sections = [*sections, *self._held(count)]
            verdict = report(self._journal.id, minutes, count, sections, self.chamber.notices, seconds)
            # Nobody means to review each row of a batch.
            verdict = self._close(replace(verdict, checks=() if self._is_routine else tuple(self.chamber.checks)))
        except Awaited:
            self._journal.add(Adjourned(self._began))
            raise
        finally:
            if timer:
                timer.cancel()
            await self._journal.flush()
        return verdict

    def _held(self, count: Count) -> list[Line]:
        level, say = (self._journal.minutes.opened.procedure, count.confidence or ""), self.chamber.language.say
        held, total = self._levels(count.confidence).get(level, (0, 0)) if count.confidence else (0, 0)
        if total < _FEWEST_OUTCOMES:
            return []
        rate = share(held, total)
        text = say(
            f"{count.confidence} has held in {held} of your {total} outcomes: {rate.percent}",
            f"在你记录的 {total} 个后续结果中，{count.confidence} 级裁决有 {held} 个得到证实："
            f"{rate.value:.0%}（{rate.low:.0%} 至 {rate.high:.0%}）",
        )
        return [Line(say("Track record", "历史记录"), text)]

    def _close(self, verdict: Verdict) -> Verdict:
        """A resume may add to a verdict, but not replace it with one that lacks a seat which it had."""
        minutes, say = self._journal.minutes, self.chamber.language.say
        earlier = minutes.at_last_verdict
        before = earlier.verdict if earlier else None
        if earlier and before and before.status is not Status.NO_QUORUM:
            if lost := (minutes.given_up - earlier.given_up) & {seat.name for seat in earlier.seats}:
                names = self.chamber.language.join(sorted(lost))
                kept = say(
                    f"On resuming, {names} failed, so this verdict is unchanged.",
                    f"续审时 {names} 失败，裁决保持不变。",
                )
                verdict = replace(before, notices=tuple(dict.fromkeys((kept, *before.notices))), usage=verdict.usage)
                # Only the last run is counted, so the earlier one is entered again, without its calls.
                again = (event for event in earlier.last_run if not isinstance(event, _ENTERED_ONCE))
                self._journal.add(*again, Closed(verdict), watched=False)
                return verdict
            if before.choice != verdict.choice:
                was = before.choice or before.status
                changed = say(f"Before it was resumed, the outcome was {was}.", f"续审之前的结果是 {was}。")
                verdict = replace(verdict, notices=(changed, *verdict.notices))
        if before and before.choice != verdict.choice and (outcome := minutes.outcome):
            detached = say(
                f"The outcome recorded on {outcome.date} ({outcome.result}) judged the earlier verdict, not this one.",
                f"{outcome.date} 记录的后续结果（{outcome.result}）针对的是此前的裁决，不适用于本裁决。",
            )
            verdict = replace(verdict, notices=(*verdict.notices, detached))
        self._journal.add(Closed(verdict))
        return verdict
