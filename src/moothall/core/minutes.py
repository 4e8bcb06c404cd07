"""Reads a decision's events: who sat, and how each voted."""

from collections.abc import Iterable, Sequence
from typing import Any

from moothall.core.errors import RecordError
from moothall.core.events import (
    Adjourned,
    Cast,
    Closed,
    Convened,
    Event,
    Exhibited,
    Framed,
    GivenUp,
    Noted,
    Offered,
    Opened,
    Outcome,
    OutcomeWithdrawn,
    Seated,
)
from moothall.core.faults import BAD_REPLIES, Cause
from moothall.core.language import Language
from moothall.core.question import Evidence, Question
from moothall.core.seat import Seat
from moothall.core.verdict import Json, Verdict


class Minutes:
    def __init__(self, events: Sequence[Event]) -> None:
        """The events may be added to later."""
        self.events = events
        # How many there were when the last run was sorted by kind. One value, so that any thread may renew it.
        self._sorted: tuple[int, dict[type, list[Any]]] = (0, {})

    def ever[E](self, kind: type[E]) -> list[E]:
        """The events of one kind, from every run."""
        return [event for event in self.events if isinstance(event, kind)]

    @property
    def last_run(self) -> Sequence[Event]:
        start = max((index for index, event in enumerate(self.events) if isinstance(event, Convened)), default=0)
        return self.events[start:]

    def of[E: Event](self, kind: type[E]) -> list[E]:
        """The events of one kind, from the last run."""
        seen, kinds = self._sorted
        if (count := len(self.events)) != seen:
            kinds = {}
            for event in self.last_run:
                kinds.setdefault(type(event), []).append(event)
            self._sorted = count, kinds
        return list(kinds.get(kind, ()))

    @property
    def opened(self) -> Opened:
        if not (self.events and isinstance(self.events[0], Opened)):
            raise RecordError("The record is damaged: its first event is missing.")
        return self.events[0]

    @property
    def language(self) -> Language:
        return Language(self.opened.language)

    @property
    def question(self) -> Question:
        options = tuple(option for offered in self.ever(Offered) for option in offered.options)
        evidence = tuple(Evidence(part.name, part.text) for part in self.ever(Exhibited))
        return Question(self.opened.question, options, evidence)

    @property
    def frame(self) -> Framed:
        return (self.of(Framed) or [Framed(self.opened.question, (), ())])[-1]

    @property
    def labels(self) -> list[str]:
        return [option.label for option in self.frame.options]

    @property
    def seats(self) -> tuple[Seat, ...]:
        return tuple(seat for seated in self.of(Seated) for seat in seated.seats)

    @property
    def verdict(self) -> Verdict | None:
        """The last run's verdict, if it got that far."""
        return next((closed.verdict for closed in self.of(Closed)), None)

    @property
    def adjourned(self) -> Adjourned | None:
        """Set while the decision waits for the host."""
        return self.events[-1] if self.events and isinstance(self.events[-1], Adjourned) else None

    @property
    def outcome(self) -> Outcome | None:
        """The latest outcome, unless it was withdrawn, or a resume has since changed the choice that it judged."""
        outcome, choice = None, None
        for event in self.events:
            match event:
                case Outcome():
                    outcome = event
                case OutcomeWithdrawn():
                    outcome = None
                case Closed() if event.verdict.choice != choice:
                    outcome, choice = None, event.verdict.choice
        return outcome

    @property
    def at_last_verdict(self) -> Minutes | None:
        ends = [index + 1 for index, event in enumerate(self.events) if isinstance(event, Closed)]
        return Minutes(self.events[: ends[-1]]) if ends else None

    @property
    def given_up(self) -> set[str]:
        """The seats, clerks included, that failed in the last run and had no spare."""
        return {event.seat for event in self.of(GivenUp) if not event.spare}

    @property
    def replacements(self) -> list[GivenUp]:
        """Each time, in any run, that a resume gave a seat to another model."""
        return [event for event in self.ever(GivenUp) if event.cause is Cause.REPLACED]

    @property
    def final_models(self) -> list[str]:
        """The panel's models and their replacements, except a replaced model that cast no ballot in the last run."""
        active = {cast.model for cast in self.of(Cast)}
        models = list(self.opened.models)
        for event in self.replacements:
            if event.spare and event.spare not in models:
                models.append(event.spare)
        replaced = {event.model for event in self.replacements} - active
        return [model for model in models if model not in replaced] or models

    @property
    def had_outage(self) -> bool:
        """Whether a model was given up on through no fault of its reply, which says nothing of how good it is."""
        return any(event.cause not in BAD_REPLIES for event in self.of(GivenUp))

    def casts(self, step: str) -> dict[str, Cast]:
        """A step's ballots in the order of the seats, whatever the order in which they came."""
        casts = {cast.seat: cast for cast in self.of(Cast) if cast.step == step}
        return {seat.name: casts[seat.name] for seat in self.seats if seat.name in casts} | casts

    def get_identities(self, casts: Iterable[Cast]) -> list[str]:
        """Ballots with the same identity are not independent. One with none has that of its model's other ballots."""
        identities = {cast.model: cast.answered_as for cast in self.of(Cast) if cast.answered_as}
        return [cast.answered_as or identities.get(cast.model, cast.model) for cast in casts]

    def ballots(self, step: str) -> dict[str, Json]:
        return {seat: cast.ballot for seat, cast in self.casts(step).items()}

    def noted(self, name: str) -> Json:
        return next((note.facts for note in self.of(Noted) if note.name == name), {})

    def all_small(self, models: set[str]) -> bool:
        return bool(models) and models <= {model for run in self.of(Convened) for model in run.small_models}
