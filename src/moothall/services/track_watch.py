"""Keeps the report on the track record for a server. Working it out takes seconds, which no reader waits for."""

import asyncio
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass

from moothall.core.errors import BadInput
from moothall.services import home
from moothall.services.track_report import Report, report
from moothall.store.cases import Cases, Group

_PAUSE, _KEPT = 0.05, 32


@dataclass
class _Entry:
    stamp: object = None
    work: asyncio.Task[Report | None] | None = None
    last: Report | None = None


@dataclass(frozen=True)
class Latest:
    groups: list[Group]
    # None until there is one, and if no case fits the models and the topic.
    report: Report | None
    # If not, a newer one is being worked out.
    fresh: bool


class TrackWatch:
    def __init__(self) -> None:
        self._entries: OrderedDict[object, _Entry] = OrderedDict()

    async def latest(self, models: Sequence[str], topic: str | None) -> Latest:
        record = home.record()
        groups, levels = await asyncio.gather(asyncio.to_thread(Cases(record).groups), asyncio.to_thread(record.levels))
        if not (groups or models or topic is not None):
            return Latest(groups, await asyncio.to_thread(report, (), None), fresh=True)
        key = (tuple(models), topic)
        entry = self._entries[key] = self._entries.pop(key, _Entry())
        if len(self._entries) > _KEPT:
            self._entries.popitem(last=False)
        # One run at a time, though a batch may add cases all the while.
        if entry.work is None and entry.stamp != (groups, levels):
            entry.stamp, entry.work = (groups, levels), asyncio.create_task(_worked_out(models, topic))
        if (work := entry.work) and work.done():
            entry.work = None
            if work.exception():
                entry.stamp = None
            entry.last = work.result()
        return Latest(groups, entry.last, entry.work is None and entry.stamp == (groups, levels))


async def _worked_out(models: Sequence[str], topic: str | None) -> Report | None:
    # The page that says it is coming goes out first, as the work keeps the interpreter busy.
    await asyncio.sleep(_PAUSE)
    try:
        return await asyncio.to_thread(report, models, topic)
    except BadInput:
        return None
