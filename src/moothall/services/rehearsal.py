"""Foresees a decision's calls, tokens and cost by running the real procedure with made-up ballots, in memory.

So no procedure needs a formula of its own, and none can fall out of step with its prompts.
"""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from decimal import ROUND_CEILING, Context
from hashlib import shake_128
from typing import Literal

from moothall.chamber.caller import LEAST_ROOM
from moothall.chamber.journal import Journal
from moothall.core.errors import BadInput
from moothall.core.events import Called, Replied
from moothall.core.language import Language
from moothall.core.minutes import Minutes
from moothall.core.question import Question
from moothall.core.seat import ABSTAIN, Seat
from moothall.core.tokens import estimate_tokens
from moothall.core.verdict import Line, Section, Status, Table, Usage
from moothall.models.backend import Backend
from moothall.models.protocol import Reply, Request
from moothall.models.scripted import fill
from moothall.render.facts import dollars
from moothall.services.docket import Docket
from moothall.services.sitting import Sitting

# No procedure adds more than this to the user's material, so a context with this much to spare needs no check.
_MOST_OVERHEAD = 12_000
_CAP_TOLERANCE = 0.01
NOT_ESTIMATED = (
    "retries, further rounds, and the reasoning of a model that is not known to reason. --max-cost sets a cap."
)


@dataclass(frozen=True)
class Forecast:
    steps: int
    usage: Usage


@dataclass(frozen=True)
class Estimate:
    # The panel, and then any clerks.
    seats: tuple[Seat, ...]
    agreed: Forecast
    split: Forecast


class _SimulatedModel:
    def __init__(self, sides: int) -> None:
        self._sides = sides
        self._seats: dict[str, int] = {}

    async def reply(self, request: Request) -> Reply:
        ballot = fill(request.schema, f"{request.seat} {request.step}", _made_up_words)
        if "choice" in ballot:
            labels = sorted(set(request.schema["properties"]["choice"]["enum"]) - {ABSTAIN})
            side = self._seats.setdefault(request.seat, len(self._seats)) % self._sides
            ballot["choice"] = labels[side % len(labels)]
        if "risk" in ballot and self._sides > 1:
            # A screening that reports a risk convenes the other experts.
            ballot["risk"] = _made_up_words(request.seat, 400)
        text = json.dumps(ballot, ensure_ascii=False)
        read = request.shared + request.prompt + json.dumps(request.schema, ensure_ascii=False)
        return Reply(text, input_tokens=estimate_tokens(read), output_tokens=estimate_tokens(text))


@dataclass(frozen=True)
class _BilledModel:
    """Adds a real model's hidden reasoning and its price to the made-up replies."""

    simulated_model: _SimulatedModel
    backend: Backend
    reasoning_tokens: int

    async def reply(self, request: Request) -> Reply:
        reply = await self.simulated_model.reply(request)
        input_tokens, needed = reply.input_tokens or 0, (reply.output_tokens or 0) + self.reasoning_tokens
        output_tokens, price = min(needed, request.max_tokens), self.backend.price(input_tokens)
        cost = price.of_uncached_prompt(input_tokens) + price.of(0, output_tokens) if price else None
        finish: Literal["stop", "length"] = "length" if needed > output_tokens else "stop"
        return replace(reply, output_tokens=output_tokens, cost_usd=cost, finish=finish)


def _made_up_words(place: str, most: int) -> str:
    """Real replies use about a third of a field's loose maximum."""
    return shake_128(place.encode()).digest(most // 8).hex(" ", 2)


async def _simulate_decision(
    docket: Docket, backends: Mapping[str, Backend], sides: int, *, cap: float | None = None, reasons: bool = True
) -> Minutes:
    simulated_model, efforts = _SimulatedModel(sides), docket.get_efforts(backends)
    simulated = {
        name: Backend(
            name=name,
            model=_BilledModel(simulated_model, real, real.get_reasoning_tokens(efforts) if reasons else 0),
            account="",
            room=real.room,
            reasons_by_default=real.reasons_by_default,
            price=real.price,
        )
        for name, real in backends.items()
    }
    journal = Journal(None)
    journal.add(*docket.events)
    without_deadline = replace(docket, settings=replace(docket.settings, deadline=None))
    await Sitting(without_deadline, journal, simulated, max_cost=cap).hold()
    return journal.minutes


async def estimate(docket: Docket, backends: Mapping[str, Backend]) -> Estimate:
    agreed, split = [await _simulate_decision(docket, backends, sides) for sides in (1, 2)]
    seats = {seat.name: seat for seat in split.seats}
    for reply in split.of(Replied):
        seats.setdefault(reply.seat, Seat(reply.seat, reply.model))
    return Estimate(tuple(seats.values()), _forecast(agreed), _forecast(split))


def _forecast(minutes: Minutes) -> Forecast:
    assert minutes.verdict
    return Forecast(len(minutes.of(Called)), replace(minutes.verdict.usage, seconds=0))


def forecast_sections(estimate: Estimate) -> list[Section]:
    rows = tuple(
        (
            name,
            str(case.usage.calls),
            str(case.steps),
            f"{case.usage.input_tokens or 0:,}",
            f"{case.usage.output_tokens or 0:,}",
            dollars(case.usage.cost_usd, Language("en")),
        )
        for name, case in (("agree", estimate.agreed), ("split and hold", estimate.split))
    )
    return [
        Table("Seats", ("seat", "model", "as"), tuple((seat.name, seat.model, seat.title) for seat in estimate.seats)),
        Table("Estimate", ("if the seats", "calls", "steps", "tokens in", "tokens out", "price"), rows),
        Line("Not included", NOT_ESTIMATED),
    ]


async def check_cap(docket: Docket, backends: Mapping[str, Backend]) -> None:
    """Refuse a cost cap under which even a panel that agrees would lose its quorum."""

    async def has_quorum(cap: float) -> bool:
        verdict = (await _simulate_decision(docket, backends, 1, cap=cap)).verdict
        return verdict is not None and verdict.status is not Status.NO_QUORUM

    if (cap := docket.opened.max_cost) is None or await has_quorum(cap):
        return
    agreed, split = [await _simulate_decision(docket, backends, sides) for sides in (1, 2)]
    low, full_cost = cap, _sum_costs(split)
    high = 2 * _sum_costs(agreed)
    while high - low > _CAP_TOLERANCE * high:
        middle = (low + high) / 2
        low, high = (low, middle) if await has_quorum(middle) else (middle, high)
    raise BadInput(
        f"A cost cap of ${cap:g} cannot cover a quorum. The least that can is about ${_round_up(high)}, "
        f"and ${_round_up(full_cost)} covers a panel that splits."
    )


def _sum_costs(minutes: Minutes) -> float:
    return sum(reply.cost_usd or 0 for reply in minutes.of(Replied))


def _round_up(cost: float) -> str:
    """To two significant digits."""
    return f"{Context(prec=2, rounding=ROUND_CEILING).create_decimal_from_float(cost):f}"


async def check_fit(docket: Docket, backends: Mapping[str, Backend]) -> None:
    """Refuse material that a model could not read whole."""
    contexts = {name: backend.context for name, backend in backends.items() if backend.context}
    if not contexts:
        return
    question = Minutes(docket.events).question
    material = sum(
        estimate_tokens(text)
        for text in (
            question.text,
            docket.opened.rubric,
            *(f"{p.name:48}{p.text}" for p in question.evidence),
            *(o.text for o in question.options),
        )
    )
    tight = {name: context for name, context in contexts.items() if context < material + _MOST_OVERHEAD}
    if not tight:
        return
    calls = (await _simulate_decision(docket, backends, 2, reasons=False)).of(Replied)
    for name, context in tight.items():
        # A spare may be handed any seat.
        mine = [call for call in calls if call.model == name or name in docket.opened.spares]
        needed = max(((call.input_tokens or 0) + max(call.output_tokens or 0, LEAST_ROOM) for call in mine), default=0)
        if needed > context:
            largest = _largest_parts(question)
            raise BadInput(
                f"{name} reads {context:,} tokens, and this needs about {needed:,}, of which {material:,} are your "
                f"material{f' (largest: {largest})' if largest else ''}. Nothing is cut to fit: give less, or seat "
                "a model with a larger context."
            )


def _largest_parts(question: Question) -> str:
    parts = {part.name: estimate_tokens(part.text) for part in question.evidence}
    parts |= {f"option {one.label}": estimate_tokens(one.text) for one in question.options if one.is_document}
    return ", ".join(f"{name} {tokens:,}" for name, tokens in Counter(parts).most_common(3))
