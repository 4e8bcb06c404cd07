"""A decision round by round: where each seat stands in each, and who moved. It reads unfinished ones too."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

from moothall.core.events import Asked, Called, Cast, Failed, GivenUp, SeatEvent
from moothall.core.faults import explain
from moothall.core.language import Language
from moothall.core.minutes import Minutes
from moothall.core.text import is_placeholder
from moothall.core.verdict import Json

_STEPS_IN_CHINESE = {
    "framing": "界定问题",
    "reframing": "重新界定",
    "restatement": "重述问题",
    "blind": "盲评",
    "merge": "归并选项",
    "deliberation": "审议",
    "second deliberation": "第二轮审议",
    "cross-examination": "交叉质询",
    "repair": "补答",
    "final stance": "最终表态",
    "opening": "开场",
    "reply": "回应",
    "closing": "总结",
    "vote": "表决",
    "poll": "征询",
    "debate": "辩论",
    "second debate": "第二轮辩论",
    "verdict": "撰写裁决",
}
# The fields in which ballots give their main point, and then their reason for a change of mind: the best first.
_POINT = ("position", "reasoning", "reason", "arguments", "restatement", "answer", "explanation", "reading", "reasons")
_CHANGE = ("flip_reason", "own_flaw", "answer")


@dataclass
class Turn:
    """One seat in one round."""

    seat: str
    model: str
    state: Literal["queued", "thinking", "done", "absent"] = "queued"
    ballot: Json = field(default_factory=dict)
    # The last thing that went wrong.
    trouble: str = ""
    # Its choice in the last round that it had one, if this is another.
    left: str | None = None

    @property
    def choice(self) -> str | None:
        return self.ballot.get("choice")

    @property
    def confidence(self) -> str:
        return str(self.ballot.get("confidence", ""))

    @property
    def point(self) -> str:
        return _first(self.ballot, _POINT)

    @property
    def change(self) -> str:
        """Why it moved, if it said."""
        return _first(self.ballot, _CHANGE)


@dataclass(frozen=True)
class Round:
    title: str
    turns: dict[str, Turn]

    @property
    def awaited(self) -> list[str]:
        return [seat for seat, turn in self.turns.items() if turn.state in ("queued", "thinking")]


def step_title(step: str, language: Language) -> str:
    return language.say(step.capitalize(), _STEPS_IN_CHINESE.get(step, step))


def rounds_of(minutes: Minutes) -> list[Round]:
    """Of the last run. A step that calls its seats a few at a time is one round."""
    language, models = minutes.language, {seat.name: seat.model for seat in minutes.seats}
    rounds: dict[str, Round] = {}
    for event in minutes.last_run:
        if isinstance(event, Called):
            turns = rounds.setdefault(event.step, Round(step_title(event.step, language), {})).turns
            turns.update((seat, Turn(seat, models.get(seat, ""))) for seat in event.seats)
        elif isinstance(event, SeatEvent) and event.step in rounds and event.seat in rounds[event.step].turns:
            _enter(rounds[event.step].turns[event.seat], event, language)
    for seat in models:
        for before, after in pairwise(_stances(seat, list(rounds.values()))):
            after.left = None if before.choice == after.choice else before.choice
    return list(rounds.values())


def latest_turns(rounds: Sequence[Round]) -> list[Turn]:
    """Those of the last round, and then of the seats that dropped out before it."""
    last = {seat: turn for one in rounds for seat, turn in one.turns.items()}
    now = rounds[-1].turns if rounds else {}
    return [*now.values(), *(turn for seat, turn in last.items() if seat not in now and turn.state == "absent")]


def _stances(seat: str, rounds: Sequence[Round]) -> Iterator[Turn]:
    return (turn for one in rounds if (turn := one.turns.get(seat)) and turn.choice)


def _enter(turn: Turn, event: SeatEvent, language: Language) -> None:
    turn.model = event.model
    match event:
        case Asked():
            turn.state = "thinking"
        case Failed() | GivenUp():
            turn.trouble = explain(event.cause, event.detail, language)
            if isinstance(event, GivenUp) and not event.spare:
                turn.state = "absent"
        case Cast():
            turn.state, turn.ballot = "done", event.ballot


def _first(ballot: Json, names: Sequence[str]) -> str:
    texts = (" ".join(value) if isinstance(value := ballot.get(name), list) else value for name in names)
    return next((text for text in texts if not is_placeholder(text) and text), "")
