"""Shows a decision as it happens, on standard error: the frame, then each seat's state and time."""

import asyncio
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from rich.cells import cell_len, set_cell_size
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.text import Text

from moothall.cli.output import print_rows
from moothall.core.events import Asked, Called, Cast, Closed, Event, Failed, Framed, GivenUp, SeatEvent
from moothall.core.faults import Cause
from moothall.core.minutes import Minutes
from moothall.core.text import one_line
from moothall.render.facts import frame_sections
from moothall.render.rounds import step_title
from moothall.render.text import Row, section_rows

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_MARKS = {"waiting": ("·", "dim"), "done": ("✓", "green"), "gone": ("✗", "red")}


@dataclass
class _Seat:
    model: str
    title: str
    state: str = "waiting"
    note: str = ""
    started: float | None = None
    ended: float | None = None

    @property
    def seconds(self) -> str:
        return "" if self.started is None else f"{(self.ended or time.monotonic()) - self.started:.1f} s"


class Progress:
    def __init__(self, *, quiet: bool) -> None:
        self._quiet = quiet
        self._console = Console(stderr=True)
        self._minutes = Minutes(())
        self._step = ""
        self._seats: dict[str, _Seat] = {}
        self._live: Live | None = None
        self._answer: asyncio.Future[str] | None = None
        self.interactive = bool(sys.stdin and sys.stdin.isatty()) and self._console.is_terminal

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        self._end_step()

    def announce(self, decision: str, minutes: Minutes) -> None:
        self._minutes = minutes
        if not self._quiet:
            self._print([Row("", f"{self._minutes.opened.procedure} {decision}", "faint")])

    def on_event(self, event: Event) -> None:
        if self._quiet:
            return
        match event:
            case Framed():
                self._end_step()
                self._print([*section_rows(frame_sections(self._minutes), self._minutes.language), Row()])
            case Called():
                self._begin_step(event)
            case Asked() | Failed() | GivenUp() | Cast():
                self._update(event)
            case Closed():
                self._end_step()

    async def clarify(self, question: str) -> str:
        self._end_step()
        self._print([Row("? ", one_line(question), "notice")])
        loop = asyncio.get_running_loop()
        self._answer = loop.create_future()

        def listen() -> None:
            line = sys.stdin.readline()
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(self.stop_asking, line)

        # A daemon, so that Ctrl-C need not wait for a line that never comes.
        threading.Thread(target=listen, daemon=True).start()
        return await self._answer

    def stop_asking(self, answer: str = "") -> None:
        if self._answer and not self._answer.done():
            self._answer.set_result(answer)

    def _begin_step(self, called: Called) -> None:
        self._end_step()
        language = self._minutes.language
        self._step = step_title(called.step, language)
        panel = {seat.name: _Seat(seat.model, seat.title) for seat in self._minutes.seats}
        self._seats = {name: panel.get(name) or _Seat("", "") for name in called.seats}
        if self._console.is_terminal:
            self._print([Row(self._step, "", "titled")])
            self._live = Live(console=self._console, get_renderable=self._table, refresh_per_second=8)
            self._live.start()
        else:
            self._print([Row(f"{self._step}: ", language.join(called.seats))])

    def _end_step(self) -> None:
        if self._live:
            self._live.stop()
            self._live = None
        if self._seats:
            self._seats = {}
            self._print([Row()])

    def _update(self, event: SeatEvent) -> None:
        say = self._minutes.language.say
        seat = self._seats[event.seat]
        seat.model = event.model
        match event:
            case Asked():
                seat.state, seat.started = "thinking", seat.started or time.monotonic()
            case Failed() if event.cause is not Cause.TIMEOUT:
                seat.note = f"{event.cause.replace('_', ' ')} {event.detail}"
            case GivenUp(spare=None):
                seat.state, seat.ended = "gone", time.monotonic()
                seat.note = f"{say('absent', '缺席')}: {event.cause.replace('_', ' ')}"
            case GivenUp():
                seat.note = f"{say('spare', '备用')}: {event.spare}"
            case Cast():
                seat.state, seat.ended = "done", time.monotonic()
                stance = [str(event.ballot[name]) for name in ("choice", "confidence") if name in event.ballot]
                seat.note = ", ".join(stance) or say("done", "完成")
        if not self._live and not isinstance(event, Asked) and seat.note:
            awaited = [name for name, other in self._seats.items() if other.state in ("waiting", "thinking")]
            tail = f"; {say('waiting for', '等待')} {', '.join(awaited)}" if awaited else ""
            self._print(
                [Row("  ", one_line(f"{event.seat}: {seat.note} ({seat.seconds or say('stored', '已有记录')}){tail}"))]
            )

    def _table(self) -> RenderableType:
        say = self._minutes.language.say
        seats = list(self._seats.items())
        lines = []
        for name, seat in seats:
            frame = _SPINNER[int(time.monotonic() * 8) % len(_SPINNER)]
            note = seat.note or (say("queued", "排队中") if seat.state == "waiting" else say("thinking", "思考中"))
            line = Text.assemble(
                _MARKS.get(seat.state, (frame, "cyan")),
                f" {name:{max(len(other) for other, _ in seats)}} {seat.seconds:>8}  ",
                set_cell_size(one_line(note), max(24, cell_len(note))),
                (f"  {one_line(seat.model)}  {one_line(seat.title)}", "dim"),
            )
            # Short of the edge, so that the ^C which a terminal echoes does not wrap the line.
            line.truncate(self._console.width - 3, overflow="ellipsis")
            lines.append(line)
        return Group(*lines)

    def _print(self, rows: Sequence[Row]) -> None:
        print_rows(rows, self._console)
