"""Keeps the seats filled: the time that each may take, spares for models that fail, and the order to stop."""

import asyncio
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from moothall.chamber.ballots import Ballot
from moothall.chamber.budget import Budget
from moothall.chamber.caller import Caller, Task
from moothall.chamber.journal import Journal
from moothall.chamber.replay import Replay
from moothall.chamber.timer import SeatTimer
from moothall.core.errors import MoothallError
from moothall.core.events import Cast, GivenUp, Replied
from moothall.core.faults import HOPELESS, Cause, Fault
from moothall.core.model_identity import get_model_identity, is_substitute
from moothall.core.seat import Effort, provider_of
from moothall.models.backend import Backend
from moothall.models.keys import Keys

# After one of these, a model is no use as a spare for the rest of the run.
_FATAL = (*HOPELESS, Cause.TIMEOUT)


@dataclass(frozen=True)
class Replacement:
    """On resuming, `models` take over these `seats`, and the seats of `removed_models`, which are not called."""

    models: tuple[str, ...] = ()
    seats: frozenset[str] = frozenset()
    removed_models: frozenset[str] = frozenset()
    # Whether `models` are corrected ids from the config, which take over only seats at their own provider.
    is_correction: bool = False
    # The model that an earlier resume gave each seat to.
    assignments: Mapping[str, str] = frozendict()


class Usher:
    def __init__(
        self,
        journal: Journal,
        backends: Mapping[str, Backend],
        *,
        spares: Sequence[str],
        timeout: float,
        max_cost: float | None,
        keys: Keys,
        budget: Budget | None = None,
        efforts: Mapping[str, Effort] = frozendict(),
        replacement: Replacement | None = None,
    ) -> None:
        """A `budget` is one that many decisions share, and takes the place of `max_cost`."""
        self._journal = journal
        self.backends = backends
        self._spares = spares
        self._timeout = timeout
        self._replay = Replay(journal.minutes)
        self.budget = budget or Budget(max_cost, self._replay.spent)
        self._caller = Caller(journal, self._replay, self.budget, keys, efforts)
        self._replacement = replacement or Replacement()
        self._halted: Cause | None = None
        self._waits: set[asyncio.Timeout] = set()
        self._dead: set[str] = set()
        self._taken_over: dict[str, str] = {}
        self.absent: set[str] = set()

    def halt(self, cause: Cause) -> None:
        """Give up on every call under way, and make no more. What is in will be counted."""
        self._halted = self._halted or cause
        for wait in self._waits:
            _expire_timeout(wait)

    def model_of(self, seat: str, dealt: str) -> str:
        return self._taken_over.get(seat, dealt)

    async def fetch[B: Ballot](self, task: Task[B], dealt: str) -> B | None:
        """The seat's ballot, from the record, its model or a spare. None if the seat is absent."""
        if paid := self._replay.ballot(task.step, task.seat, task.digest):
            self._journal.add(*paid)
            self._taken_over[task.seat] = paid[-1].model
            return task.form.model_validate(next(event.ballot for event in paid if isinstance(event, Cast)))
        tried: list[str] = []
        model: str | None = self._apply_replacement(task, self.model_of(task.seat, dealt))
        while model:
            tried.append(model)
            try:
                ballot, replied = await self._ask(task, self.backends[model])
            except Fault as fault:
                if fault.cause in _FATAL:
                    self._dead.add(model)
                spare = None if self._halted else self._select_model(self._spares, tried)
                self._reassign_seat(task, model, fault, spare)
                model = spare
            else:
                self._journal.add(_build_cast(task, ballot, replied))
                return ballot
        self.absent.add(task.seat)
        return None

    def _apply_replacement[B: Ballot](self, task: Task[B], model: str) -> str:
        """Returns the model to ask for the seat, and records the change if that is a replacement."""
        plan, seat = self._replacement, task.seat
        assigned = successor = model if seat in self._taken_over else plan.assignments.get(seat, model)
        if assigned in plan.removed_models or (seat in plan.seats and assigned not in plan.models):
            candidates = [
                name for name in plan.models if not plan.is_correction or provider_of(name) == provider_of(assigned)
            ]
            successor = self._select_model(candidates, [assigned]) or assigned
        if successor != (predecessor := model if successor == assigned else assigned):
            self._reassign_seat(task, predecessor, Fault(Cause.REPLACED), successor)
        return successor

    def _reassign_seat[B: Ballot](self, task: Task[B], model: str, fault: Fault, successor: str | None) -> None:
        """With no `successor`, the seat is absent."""
        detail = self._caller.tidy(fault.detail)
        self._journal.add(
            GivenUp(step=task.step, seat=task.seat, model=model, cause=fault.cause, detail=detail, spare=successor)
        )
        if successor:
            self._taken_over[task.seat] = successor

    async def _ask[B: Ballot](self, task: Task[B], backend: Backend) -> tuple[B, Replied]:
        if self._halted:
            raise Fault(self._halted)
        if gone := self._replay.given_up(task.step, task.seat, backend.name):
            raise Fault(gone.cause, gone.detail)
        wait = asyncio.timeout(None)
        try:
            async with wait:
                self._waits.add(wait)
                async with backend.turn():
                    if self._halted:
                        raise Fault(self._halted)
                    timer = SeatTimer(self._timeout, partial(_expire_timeout, wait))
                    try:
                        return await self._caller.get_ballot(task, backend, timer)
                    finally:
                        timer.cancel()
        except TimeoutError:
            raise (Fault(self._halted) if self._halted else Fault(Cause.TIMEOUT, f"{self._timeout:g} s")) from None
        except MoothallError as error:
            # A spare is loaded only when it is needed, which can fail.
            raise Fault(Cause.ERROR, str(error)) from error
        finally:
            self._waits.discard(wait)

    def _select_model(self, candidates: Sequence[str], tried: Sequence[str]) -> str | None:
        """The candidate that holds the fewest seats, so that the panel stays as varied as it can."""
        holding = Counter(self._taken_over.values())
        able = [model for model in candidates if model not in tried and model not in self._dead]
        return min(able, key=lambda model: holding[model], default=None)


def _expire_timeout(timeout: asyncio.Timeout) -> None:
    if not timeout.expired():
        timeout.reschedule(0)


def _build_cast[B: Ballot](task: Task[B], ballot: B, replied: Replied) -> Cast:
    answered_by = replied.answered_by
    return Cast(
        step=task.step,
        seat=task.seat,
        model=replied.model,
        task=task.digest,
        ballot=ballot.model_dump(mode="json"),
        answered_by=answered_by,
        answered_as=answered_by and get_model_identity(answered_by),
        is_substitute=bool(answered_by and is_substitute(replied.model, answered_by)),
    )
