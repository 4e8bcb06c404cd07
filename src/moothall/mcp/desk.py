"""Keeps decisions going between tool calls, and answers each call before a client gives up on it."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from moothall.chamber.journal import Watcher
from moothall.core import limits
from moothall.core.events import Called, Cast, Event, GivenUp
from moothall.core.verdict import Json
from moothall.mcp.handout import Handouts
from moothall.models.relay import Awaited

# Is given the watcher of its events, and returns the tool's result.
type Work = Callable[[Watcher], Awaitable[Json]]
type Report = Callable[[float, None, str], Awaitable[None]]

HEARTBEAT_SECONDS = 5
_RELAY = (
    "For each seat, start a new sub-agent, all at once, and tell it only: 'Read all of <prompt_file> and do what it "
    "says.' Then pass each one's reply, unchanged, to `relay`. Do not read the files or answer for a seat yourself. "
    "A seat that is listed again gave no valid ballot, and has a new file."
)


@dataclass
class _Hearing:
    """One run of one decision."""

    task: asyncio.Task[Json] | None = None
    step: str = ""
    awaited: list[str] = field(default_factory=list)
    changed: asyncio.Event = field(default_factory=asyncio.Event)

    def on_event(self, event: Event) -> None:
        match event:
            case Called():
                self.step, self.awaited = event.step, list(event.seats)
            case Cast() | GivenUp(spare=None) if event.seat in self.awaited:
                self.awaited.remove(event.seat)
            case _:
                return
        self.changed.set()

    def __str__(self) -> str:
        if not self.step:
            return "getting the models ready"
        return f"{self.step}: waiting for {', '.join(self.awaited)}" if self.awaited else f"{self.step}: done"


class Desk:
    def __init__(self, root: Path | None, patience: float) -> None:
        self._handouts = Handouts(root)
        self._patience = patience
        self._hearings: dict[str, _Hearing] = {}

    def has(self, decision: str) -> bool:
        return decision in self._hearings

    def check_capacity(self) -> None:
        running = sum(not hearing.task.done() for hearing in self._hearings.values() if hearing.task)
        limits.at_most(limits.DECISIONS_AT_ONCE, running + 1, "decisions under way", "Wait for one to finish.")

    def start(self, decision: str, work: Work, *, hidden_from_git: bool) -> None:
        """Runs of one decision follow one another, and none depends on the call that started it."""
        self.check_capacity()
        earlier, hearing = self._hearings.get(decision), _Hearing()

        async def hear() -> Json:
            if earlier and earlier.task:
                await asyncio.wait([earlier.task])
            try:
                result = await work(hearing.on_event)
            except Awaited as wait:
                seats = self._handouts.write(decision, wait.requests, hidden_from_git=hidden_from_git)
                step = wait.requests[0].step
                return {"id": decision, "status": "awaiting_ballots", "step": step, "seats": seats, "next": _RELAY}
            self._handouts.remove(decision)
            return result

        hearing.task = asyncio.create_task(hear())
        hearing.task.add_done_callback(lambda _: hearing.changed.set())
        self._hearings[decision] = hearing

    async def wait(self, decision: str, report: Report) -> Json:
        """The result of the decision's latest run, or word that it is still running."""
        hearing = self._hearings[decision]
        assert hearing.task
        reports = 0
        with suppress(TimeoutError):
            async with asyncio.timeout(self._patience):
                while not hearing.task.done():
                    hearing.changed.clear()
                    await report(reports := reports + 1, None, f"{decision}: {hearing}")
                    with suppress(TimeoutError):
                        await asyncio.wait_for(hearing.changed.wait(), HEARTBEAT_SECONDS)
        if not hearing.task.done():
            return {"id": decision, "status": "running", "progress": str(hearing), "next": "Call `wait` with this id."}
        if self._hearings.get(decision) is hearing:
            del self._hearings[decision]
        return hearing.task.result()

    async def close(self) -> None:
        """What was under way stays in the record, and can be resumed."""
        tasks = [hearing.task for hearing in self._hearings.values() if hearing.task]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        self._handouts.remove_all()
