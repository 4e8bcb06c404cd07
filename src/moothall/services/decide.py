"""Holds decisions: new ones, and those that were left unfinished."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from moothall.chamber.journal import Journal, Watcher, blank
from moothall.chamber.usher import Replacement
from moothall.core.errors import BadInput
from moothall.core.events import Convened, GivenUp
from moothall.core.minutes import Minutes
from moothall.core.verdict import Status, Verdict
from moothall.models.backend import Backend
from moothall.services import home, rehearsal
from moothall.services.archive import load_whole
from moothall.services.bench import Bench
from moothall.services.deduplication import lock_decision
from moothall.services.docket import Docket, draw_up_next
from moothall.services.procedures import procedure
from moothall.services.resuming import plan_replacement
from moothall.services.sitting import Sitting
from moothall.services.terms import Terms, resolve
from moothall.store.record import Stored

# Gets the decision's id, and the sitting, which can be interrupted.
type OnStart = Callable[[str, Sitting], None]

# What the record has on the same matter, if anything.
type Earlier = tuple[Stored, Minutes] | None


async def decide(docket: Docket, on_start: OnStart | None = None) -> Verdict:
    async with lock_decision(docket.opened.matter, docket.settings.timeout), Bench() as bench:
        return (await Convener(bench, on_start).decide(docket))[-1]


async def check_models(docket: Docket) -> None:
    """Refuses a model that cannot be seated, or cannot read the material. No model is loaded or called."""
    async with Bench() as bench:
        await _open_checked(bench, docket)


async def store_question(docket: Docket) -> Stored:
    """Stores the opening events, for a server that returns the id before any model is ready."""
    record = await asyncio.to_thread(home.record)
    journal = Journal(record)
    journal.add(*docket.events)
    await journal.flush()
    return await asyncio.to_thread(record.read, journal.id)


async def run_stored(docket: Docket, stored: Stored, on_start: OnStart | None = None) -> Verdict:
    """Runs a decision that `store_question` stored."""
    async with Bench() as bench:
        convener = Convener(bench, on_start)
        return (await convener.escalated(docket, await convener.hold(docket, stored)))[-1]


async def resume(decision: str, terms: Terms, on_start: OnStart | None = None) -> Verdict:
    """Run the procedure again. What was paid for is answered from the record, and absent seats are asked afresh."""
    stored, minutes = load_whole(decision)
    if minutes.verdict and not (minutes.given_up or minutes.opened.escalation):
        return minutes.verdict
    settings, objects = resolve(terms)
    docket = Docket(minutes.events, terms, settings, objects)
    async with Bench() as bench:
        convener = Convener(bench, on_start)
        verdict = await convener.hold(docket, stored) if minutes.given_up or not minutes.verdict else minutes.verdict
        return (await convener.escalated(docket, verdict))[-1]


async def dry_run(docket: Docket) -> rehearsal.Estimate:
    async with Bench() as bench:
        return await rehearsal.estimate(docket, await _open_checked(bench, docket))


async def _open_checked(bench: Bench, docket: Docket) -> dict[str, Backend]:
    backends = bench.open(docket, docket.opened.all_models, priced=docket.opened.max_cost is not None)
    await rehearsal.check_fit(docket, backends)
    await rehearsal.check_cap(docket, backends)
    return backends


def heard_before(docket: Docket) -> Earlier:
    matter = docket.opened.matter
    return load_whole(earlier) if matter and (earlier := home.record().deciding(matter)) else None


def standing(minutes: Minutes) -> Verdict | None:
    """The verdict on a matter, unless there is none yet or an absent seat might still decide it."""
    verdict = minutes.verdict
    if minutes.opened.everyone:
        # To ask again only where it was undecided would put only the disputes in the track record.
        return None if minutes.had_outage and minutes.given_up else verdict
    return verdict if verdict and (verdict.status is Status.DECIDED or not minutes.given_up) else None


def escalates(docket: Docket, verdict: Verdict) -> bool:
    return bool(docket.opened.escalation) and verdict.status is Status.NO_CONSENSUS


@dataclass(frozen=True)
class Convener:
    bench: Bench
    on_start: OnStart | None = None

    async def decide(self, docket: Docket) -> list[Verdict]:
        """The verdict, followed by that of the procedure which it went on to, if it did."""
        return await self.take_up(docket, heard_before(docket))

    async def take_up(self, docket: Docket, earlier: Earlier) -> list[Verdict]:
        """As `decide`, for a caller that has just looked the matter up."""
        if earlier is None:
            return await self.escalated(docket, await self.hold(docket, blank(home.record())))
        # Its ballots stand, and only a seat that cast none may be asked.
        stored, minutes = earlier
        verdict = standing(minutes) or await self.hold(replace(docket, events=minutes.events), stored)
        if not docket.terms.once:
            notice = minutes.language.say(
                f"The same matter came before the same panel on {minutes.opened.date}, and those ballots stand. "
                f"To contest them: moothall reopen {stored.id} --objection TEXT",
                f"同一事项已于 {minutes.opened.date} 交由同一批模型表决，沿用当时的选票。"
                f"如有异议：moothall reopen {stored.id} --objection 理由",
            )
            verdict = replace(verdict, notices=(notice, *verdict.notices))
        return await self.escalated(docket, verdict)

    async def escalated(self, docket: Docket, verdict: Verdict) -> list[Verdict]:
        return [verdict, *(await self.decide(draw_up_next(docket, verdict)) if escalates(docket, verdict) else ())]

    async def hold(self, docket: Docket, stored: Stored) -> Verdict:
        opened, terms, settings = docket.opened, docket.terms, docket.settings
        if opened.rules != procedure(opened.procedure).rules:
            raise BadInput(f"{stored.id} was begun under other rules than this Moothall's. Ask the question again.")
        is_new = not stored.entries
        has_run = any(entry.kind == Convened.kind for entry in stored.entries)
        spares = opened.spares if is_new or not terms.spares else settings.spares
        max_cost = opened.max_cost if terms.max_cost is None else terms.max_cost
        record = home.record()
        replacement = Replacement() if is_new else plan_replacement(docket)
        backends, replacement = self._open_backends(docket, spares, replacement, is_priced=max_cost is not None)
        if is_new:
            await rehearsal.check_fit(docket, backends)
        if is_new and not (self.bench.budget or opened.escalated_from):
            await rehearsal.check_cap(docket, backends)
        for name in dict.fromkeys((*opened.models, *opened.pinned, *replacement.models)):
            if name in replacement.removed_models:
                continue
            known = backends[name].context
            backends[name] = await self.bench.prepared(name)
            if backends[name].context != known and not has_run:
                await rehearsal.check_fit(docket, backends)

        watchers: list[Watcher] = [terms.on_event] if terms.on_event else []
        if settings.tracing:
            from moothall.services.tracing import Tracer

            watchers.append(Tracer(opened.procedure))
        journal = Journal(record, stored, watchers)
        if is_new:
            journal.add(*docket.events)
        sitting = Sitting(
            docket,
            journal,
            backends,
            spares=spares,
            max_cost=max_cost,
            budget=self.bench.budget,
            replacement=replacement,
            clarifier=terms.clarifier,
            levels=record.levels,
        )
        # Someone else may be resuming it too. That shows here, before anything is paid for.
        await journal.flush()
        if self.on_start:
            self.on_start(journal.id, sitting)
        return await sitting.hold()

    def _open_backends(
        self, docket: Docket, spares: Sequence[str], replacement: Replacement, *, is_priced: bool
    ) -> tuple[dict[str, Backend], Replacement]:
        """An original model that cannot be opened is an error, unless this run has another model for its seats."""
        opened = docket.opened
        added = [*replacement.models, *(spare for spare in spares if spare not in opened.spares)]
        backends = self.bench.open(docket, added or opened.all_models, priced=is_priced)
        successors = [event.spare for event in Minutes(docket.events).ever(GivenUp) if event.spare]
        for name in dict.fromkeys([*opened.all_models, *successors]):
            backends[name], is_enabled = self.bench.open_or_disable(docket, name, priced=is_priced)
            if not is_enabled:
                replacement = replace(replacement, removed_models=replacement.removed_models | {name})
        return backends, replacement
