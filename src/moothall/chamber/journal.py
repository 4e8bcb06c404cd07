"""One decision's events, written to the record as they happen."""

import asyncio
import secrets
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import asdict
from datetime import UTC, datetime

from moothall.core.chain import Entry
from moothall.core.events import Event
from moothall.core.minutes import Minutes
from moothall.store.codec import read_events
from moothall.store.record import Record, Stored
from moothall.store.writer import Pen

type Watcher = Callable[[Event], None]

# No letters that are read as digits.
_ID_LETTERS = "23456789abcdefghjkmnpqrstuvwxyz"


class Journal:
    """With no record, as in a dry run, the events are kept in memory only."""

    def __init__(self, record: Record | None, stored: Stored | None = None, watchers: Sequence[Watcher] = ()) -> None:
        stored = stored or blank(record)
        self.id = stored.id
        self._events = read_events(stored.entries) if stored.entries else []
        self.minutes = Minutes(self._events)
        self._record = record
        self._watchers = watchers
        self._head = stored.head
        self._pen = Pen(self.id, len(self._events))
        self._writing: Future[None] | None = None

    def add(self, *events: Event, watched: bool = True) -> None:
        """Events that are added together are stored together, or not at all. Unwatched, only the last is told."""
        self._events.extend(events)
        if self._record:
            at = datetime.now(UTC).isoformat(timespec="microseconds")
            entries = []
            for event in events:
                entries.append(Entry.after(self._head, at, asdict(event)))
                self._head = entries[-1].hash
            self._writing = self._record.writer.write(self._pen, entries)
        for event in events if watched else events[-1:]:
            for watcher in self._watchers:
                watcher(event)

    async def flush(self) -> None:
        """Wait until all is stored. Raises if anything could not be, so that nothing more is paid for."""
        if self._writing and not self._writing.done():
            await asyncio.shield(asyncio.wrap_future(self._writing))
        self.flush_now()

    def flush_now(self) -> None:
        """As `flush`, for a caller with no event loop."""
        if self._writing:
            self._writing.result()
        if self._pen.failure:
            raise self._pen.failure


def blank(record: Record | None) -> Stored:
    """A decision that has an id, and no event yet."""
    while True:
        decision = "".join(secrets.choice(_ID_LETTERS) for _ in range(6))
        if not (record and record.has(decision)):
            return Stored(decision, decision, [])
