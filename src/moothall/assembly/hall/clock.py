"""Acts on every deadline that has passed. Any number of servers may do it at once."""

import logging
from collections.abc import Callable

import sqlalchemy as sa

from moothall.assembly.bylaws import DAY
from moothall.assembly.hall import contributions, sittings, steward, terms
from moothall.assembly.hall.books import Books, Hall
from moothall.assembly.motion import Timer
from moothall.store import hall_tables as tables

_RECEIPTS_KEPT, _NEWS_KEPT = 7 * DAY, 30 * DAY
_TIMED: dict[sa.Table, Callable[[Books, str], object]] = {
    tables.motions: lambda books, name: sittings.happen(books, name, Timer()),
    tables.tasks: contributions.lapse,
    tables.projects: steward.tend,
}


def sweep(hall: Hall) -> bool:
    """Says whether any had passed."""
    with hall.reading() as books:
        due = [
            (act, name)
            for table, act in _TIMED.items()
            for name in books.db.scalars(sa.select(table.c.id).where(table.c.due_at <= books.now).order_by("due_at"))
        ]
        term_is_due = terms.is_due(books)
    for act, name in due:
        try:
            with hall.writing() as books:
                act(books, name)
        except Exception:
            # A fault in one must not stop the clock for the others.
            logging.getLogger("moothall.assembly").exception("The deadline of %s could not be acted on.", name)
    if term_is_due:
        with hall.writing() as books:
            terms.check(books)
            books.db.execute(tables.receipts.delete().where(tables.receipts.c.at < books.now - _RECEIPTS_KEPT))
            books.db.execute(tables.notices.delete().where(tables.notices.c.at < books.now - _NEWS_KEPT))
    return bool(due)
