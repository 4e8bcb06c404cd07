"""One transaction on the hall's tables, at one moment."""

import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import sqlalchemy as sa

from moothall.assembly.bylaws import Bylaws
from moothall.assembly.motion import Motion
from moothall.assembly.refusal import not_found
from moothall.core.text import storable
from moothall.store.codec import codec_of
from moothall.store.hall_tables import motions
from moothall.store.record import Record


@dataclass(frozen=True)
class Books:
    db: sa.Connection
    now: float
    bylaws: Bylaws
    # Gives the seed of a draw.
    chance: Callable[[], int]

    def motion(self, name: str) -> Motion:
        state = self.db.scalar(sa.select(motions.c.state).where(motions.c.id == storable(name)))
        if state is None:
            raise not_found("motion", name)
        return codec_of(Motion).validate_json(state)


@dataclass(frozen=True)
class Hall:
    """Time and chance are given to it."""

    record: Record
    bylaws: Bylaws
    clock: Callable[[], float] = time.time
    chance: Callable[[], int] = lambda: secrets.randbits(48)

    @contextmanager
    def writing(self) -> Iterator[Books]:
        """One at a time, across all the hall's servers. So no rule has a race to think of."""
        with self.record.exclusively() as connection:
            yield Books(connection, self.clock(), self.bylaws, self.chance)

    @contextmanager
    def reading(self) -> Iterator[Books]:
        with self.record.transaction() as connection:
            yield Books(connection, self.clock(), self.bylaws, self.chance)
