"""The library, as coroutines. The functions in `moothall` itself wrap these."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypedDict, Unpack

from moothall.core.errors import BadInput
from moothall.core.events import Event
from moothall.core.question import Evidence, Option
from moothall.core.seat import Effort
from moothall.core.verdict import Result, Verdict
from moothall.intake.files import is_file
from moothall.models.protocol import Model
from moothall.procedures.council.params import CouncilParams
from moothall.procedures.jury.params import JuryParams
from moothall.procedures.poll.params import PollParams
from moothall.procedures.vote.params import VoteParams
from moothall.services import decide
from moothall.services.docket import draw_up
from moothall.services.outcomes import update_outcome
from moothall.services.reopening import reopening
from moothall.services.terms import Terms

# A path (a file, a folder or a glob), the text itself, or a text with a name.
type Source = os.PathLike[str] | str | Evidence


class Limits(TypedDict, total=False):
    """What every function takes. Whatever is left out comes from the settings."""

    models: Sequence[str | Model]
    spares: Sequence[str | Model]
    effort: Effort | None
    timeout: float | None
    deadline: float | None
    max_cost: float | None
    on_event: Callable[[Event], None] | None
    progress: bool


class Shared(Limits, total=False):
    """What every function takes that starts a decision."""

    lang: str | None
    seed: int | None
    config: Path | None


async def jury(
    question: str,
    options: Sequence[str | Option] = (),
    *,
    evidence: Sequence[Source] = (),
    criteria: Sequence[str] = (),
    size: int | None = None,
    thorough: bool = False,
    **shared: Unpack[Shared],
) -> Verdict:
    """Three to five jurors vote blind, deliberate if they differ, and always decide."""
    params = JuryParams(_many(criteria), size, thorough)
    return await _decide("jury", question, options, evidence, params, shared)


async def council(
    question: str,
    options: Sequence[str | Option] = (),
    *,
    evidence: Sequence[Source] = (),
    quick: bool = False,
    duo: bool = False,
    full: bool = False,
    triad: str | None = None,
    members: Sequence[str] = (),
    profile: str | None = None,
    domain_seat: str | None = None,
    chairman: str | None = None,
    seat_map: str | os.PathLike[str] | None = None,
    auto_route: bool | None = None,
    **shared: Unpack[Shared],
) -> Verdict:
    """Up to 18 ways of reasoning examine one another. An option needs two thirds, or the split is reported."""
    params = CouncilParams(
        quick=quick,
        duo=duo,
        full=full,
        triad=triad,
        members=_many(members),
        profile=profile,
        domain_seat=domain_seat,
        chairman=chairman,
        seat_map=Path(seat_map) if seat_map else None,
        auto_route=auto_route,
    )
    return await _decide("council", question, options, evidence, params, shared)


async def vote(
    question: str,
    options: Sequence[str | Option] = (),
    *,
    evidence: Sequence[Source] = (),
    domain: str | None = None,
    experts: Sequence[str] = (),
    mode: str = "supermajority",
    require: Sequence[str] = (),
    criteria: Sequence[str] = (),
    escalate: bool = False,
    only_if_risky: bool = False,
    risky_paths: Sequence[str] = (),
    exclude: Sequence[str] = (),
    **shared: Unpack[Shared],
) -> Verdict:
    """Experts vote once, blind, each weighted by how well it knows the domain. `reject` is always an option."""
    params = VoteParams(
        domain=domain,
        experts=_many(experts),
        mode=mode,
        require=_many(require),
        criteria=_many(criteria),
        escalate=escalate,
        only_if_risky=only_if_risky,
        risky_paths=_many(risky_paths),
        exclude=_many(exclude),
    )
    return await _decide("vote", question, options, evidence, params, shared)


async def poll(
    question: str,
    options: Sequence[str | Option] = (),
    *,
    evidence: Sequence[Source] = (),
    criteria: Sequence[str] = (),
    topic: str = "",
    ask_all: bool = False,
    max_error: float | None = None,
    ordered: bool = False,
    escalate: bool = False,
    **shared: Unpack[Shared],
) -> Verdict:
    """Each model is one seat, and no more are asked than the answer needs. A track record gives it a probability."""
    params = PollParams(
        criteria=_many(criteria), topic=topic, ask_all=ask_all, max_error=max_error, ordered=ordered, escalate=escalate
    )
    return await _decide("poll", question, options, evidence, params, shared)


def outcome(
    decision: str, result: Result | None = None, *, correct: str | None = None, note: str = "", withdraw: bool = False
) -> None:
    """Record what came of a decision, or withdraw that. It calls no model, so it is no coroutine."""
    update_outcome(decision, result, correct, note, withdraw=withdraw)


async def resume(decision: str, *, replacements: Sequence[str | Model] = (), **limits: Unpack[Limits]) -> Verdict:
    """Go on with a decision that was stopped or had absent seats. No stored reply is paid for again.

    `replacements` are models that take over the absent seats.
    """
    return await decide.resume(decision, replace(_terms(limits), replacements=_many(replacements)))


async def reopen(
    decision: str, *, evidence: Sequence[Source] = (), objection: str | None = None, **shared: Unpack[Shared]
) -> Verdict:
    """Hold a decision again, blind, with new evidence or an objection. The new one is linked to the old."""
    return await decide.decide(reopening(decision, _sources(evidence), objection, _terms(shared)))


async def _decide(
    name: str,
    question: str,
    options: Sequence[str | Option],
    evidence: Sequence[Source],
    params: object,
    shared: Shared,
) -> Verdict:
    return await decide.decide(draw_up(name, question, _many(options), _sources(evidence), params, _terms(shared)))


def _terms(given: Limits) -> Terms:
    values: dict[str, Any] = dict(given)
    values.update(models=_many(given.get("models")), spares=_many(given.get("spares")))
    return Terms(**values)


def _many[T](items: Iterable[T] | None) -> tuple[T, ...]:
    """A lone string is one item, and not a list of its letters."""
    if items is None:
        return ()
    lone: Any = items
    return (lone,) if isinstance(items, str) or not isinstance(items, Iterable) else tuple(items)


def _sources(evidence: Sequence[Source]) -> list[Path | Evidence]:
    sources: list[Path | Evidence] = []
    for number, given in enumerate(_many(evidence), 1):
        if not isinstance(given, str):
            sources.append(given if isinstance(given, Evidence) else Path(given))
        elif is_file(given):
            # Reading it would let any text that reaches a caller pull in a file, and not reading it would mislead.
            raise BadInput(f"The evidence {given!r} names a file. Pass Path(...) to read it, or Evidence(name, text).")
        else:
            sources.append(Evidence(f"evidence {number}", given))
    return sources
