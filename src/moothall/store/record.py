"""Reads and writes decisions."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields
from functools import cache
from importlib import import_module
from pathlib import Path

import sqlalchemy as sa

from moothall.core import limits
from moothall.core.chain import Entry, digest
from moothall.core.errors import Contested, NotFound, RecordError
from moothall.core.events import Exhibited
from moothall.core.question import Evidence
from moothall.core.text import caseless, one_line
from moothall.core.verdict import Json
from moothall.store import codec
from moothall.store.database import connect, lock
from moothall.store.locks import KeyLocks
from moothall.store.outcome_index import index_outcome, read_texts
from moothall.store.tables import checks, decisions, events, text_uses, texts
from moothall.store.writer import Addition, Writer

NONE = "none"
EXCERPT_CHARS = 200
_EXCLUSIVE = 0x68616C6C
_OPEN, _ADD = decisions.insert(), events.insert()
_BY_ID, _BY_MATTER = (
    sa.select(decisions.c.id).where(decisions.c[key] == sa.bindparam("key")) for key in ("id", "matter")
)
_ORDER = (decisions.c.opened_at, decisions.c.id)
_LEVEL = (decisions.c.procedure, decisions.c.confidence)
_HELD = (
    sa.select(*_LEVEL, sa.func.count().filter(decisions.c.outcome == "confirmed"), sa.func.count())
    .where(decisions.c.confidence.is_not(None), decisions.c.outcome.in_(["confirmed", "revised", "reversed"]))
    .group_by(*_LEVEL)
    .order_by(*_LEVEL)
)
_HELD_AT_ONE_LEVEL = _HELD.where(decisions.c.confidence == sa.bindparam("level"))
_CLOSINGS = sa.select(sa.func.count()).where(events.c.decision == sa.bindparam("decision"), events.c.kind == "closed")
_ADVANCE = decisions.update().where(decisions.c.id == sa.bindparam("decision"))


@dataclass(frozen=True)
class Summary:
    id: str
    opened_at: str
    procedure: str
    question: str
    # None while the decision has no verdict.
    status: str | None = None
    choice: str | None = None
    confidence: str | None = None
    outcome: str | None = None


@dataclass(frozen=True, kw_only=True)
class Search:
    """What is empty matches every decision."""

    # Each must be in the question or the choice, or be the id.
    words: str = ""
    procedure: str = ""
    # `NONE` finds those that have no status, or no outcome, yet.
    status: str = ""
    outcome: str = ""
    # The id of the last decision on the page before.
    before: str = ""


@dataclass(frozen=True)
class Due:
    id: str
    question: str
    due: str
    check: str


@dataclass(frozen=True)
class Stored:
    id: str
    head: str
    entries: list[Entry]


class Record:
    def __init__(self, location: Path | str) -> None:
        self._name = str(location) if isinstance(location, Path) else "PostgreSQL"
        with self._errors():
            self._engine = connect(location)
        self.insert = import_module(f"sqlalchemy.dialects.{self._engine.dialect.name}").insert
        self._keep_text = self.insert(texts).on_conflict_do_nothing()
        self._use_text = self.insert(text_uses).on_conflict_do_nothing()
        self.writer = Writer(self.append)
        self.locks = KeyLocks(self._engine, location)

    def append(self, additions: Sequence[Addition]) -> None:
        """All or none."""
        rows, uses = [], []
        long: dict[str, str] = {}
        # Rows that set the same columns go in one statement.
        index: defaultdict[tuple[str, ...], list[Json]] = defaultdict(list)
        for decision, first, entries in additions:
            own: dict[str, str] = {}
            for seq, entry in enumerate(entries, first):
                rows.append(
                    {"decision": decision, "seq": seq, "body": codec.pack(entry.event or {}, own)}
                    | {name: getattr(entry, name) for name in ("at", "kind", "digest", "hash")}
                )
            long |= own
            uses += [{"decision": decision, "hash": key} for key in own]
            changes = _index_row(entries) | {"decision" if first else "id": decision}
            index[tuple(changes)].append(changes)
        with self.transaction() as connection:
            try:
                for columns, alike in index.items():
                    connection.execute(_OPEN if "id" in columns else _ADVANCE, alike)
                connection.execute(_ADD, rows)
            except sa.exc.IntegrityError as error:
                raise Contested(
                    f"Another process is resuming {additions[0].decision}, or has forgotten it."
                    if additions[0].first
                    else "Another process is deciding the same matter. Try again when it has finished."
                ) from error
            if long:
                connection.execute(self._keep_text, [{"hash": key, "text": long[key]} for key in sorted(long)])
                connection.execute(self._use_text, uses)
            _index_checks(connection, additions)

    def read(self, given: str) -> Stored:
        with self.transaction() as connection:
            decision = self._find(connection, given)
            # One query, so that the head and the events are of one moment even while the decision is running.
            with_head = sa.select(events, decisions.c.head).join(decisions).where(events.c.decision == decision)
            rows = connection.execute(with_head.order_by(events.c.seq)).all()
            long = read_texts(connection, decision)
        try:
            entries = [
                Entry(row.at, row.kind, dict(codec.unpack(row.body, long)), row.digest, row.hash) for row in rows
            ]
            return Stored(decision, rows[0].head, entries)
        except (ValueError, TypeError, LookupError) as error:
            raise RecordError(f"The record of {decision} is damaged: its events cannot be read.") from error

    def has(self, decision: str) -> bool:
        with self.transaction() as connection:
            return connection.scalar(_BY_ID, {"key": decision}) is not None

    def deciding(self, matter: str) -> str | None:
        """The id of the decision on this matter."""
        with self.transaction() as connection:
            return connection.scalars(_BY_MATTER, {"key": matter}).first()

    def get_head(self, deduplication_key: str) -> str | None:
        """The hash of that decision's last event."""
        query = sa.select(decisions.c.head).where(decisions.c.matter == deduplication_key)
        with self.transaction() as connection:
            return connection.scalars(query).first()

    def find_relatives(self, decision: str) -> list[str]:
        """The decisions that are linked to this one by any number of reopenings and escalations."""
        family, newest = {decision: None}, {decision}
        with self.transaction() as connection:
            while newest:
                linked = decisions.c.id.in_(newest) | decisions.c.parent.in_(newest)
                rows = connection.execute(sa.select(decisions.c.id, decisions.c.parent).where(linked))
                newest = {other for row in rows for other in row if other and other not in family}
                family |= dict.fromkeys(sorted(newest))
        return [other for other in family if other != decision and self.has(other)]

    def find_evidence_holders(self, evidence: Sequence[Evidence]) -> list[str]:
        """The decisions that have one of these parts, or a long one's text under another name."""
        long_texts: dict[str, str] = {}
        codec.pack({"evidence": [part.text for part in evidence]}, long_texts)
        digests = [digest(asdict(Exhibited(part.name, part.text))) for part in evidence]
        query = sa.union(
            sa.select(text_uses.c.decision).where(text_uses.c.hash.in_(long_texts)),
            sa.select(events.c.decision).where(events.c.digest.in_(digests)),
        )
        with self.transaction() as connection:
            return sorted(connection.scalars(query)) if evidence else []

    def latest(self, limit: int, search: Search | None = None) -> list[Summary]:
        query = sa.select(*(decisions.c[field.name] for field in fields(Summary)))
        wanted = _matching(search or Search(), self._engine.dialect.name)
        query = query.where(*wanted).order_by(*(column.desc() for column in _ORDER))
        with self.transaction() as connection:
            return [Summary(*row) for row in connection.execute(query.limit(limit))]

    def due(self, by: str, limit: int | None = None, offset: int = 0) -> list[Due]:
        query = sa.select(decisions.c.id, decisions.c.question, checks.c.due, checks.c.text).join(checks)
        query = query.where(checks.c.due <= by).order_by(checks.c.due, *checks.primary_key)
        with self.transaction() as connection:
            return [Due(*row) for row in connection.execute(query.limit(limit).offset(offset))]

    def count_due(self, by: str) -> int:
        with self.transaction() as connection:
            return connection.execute(sa.select(sa.func.count()).where(checks.c.due <= by)).scalar_one()

    def levels(self, confidence: str | None = None) -> dict[tuple[str, str], tuple[int, int]]:
        """By procedure and confidence level: how many verdicts were confirmed, of those with a clear outcome."""
        query = _HELD_AT_ONE_LEVEL if confidence else _HELD
        with self.transaction() as connection:
            return {(row[0], row[1]): (row[2], row[3]) for row in connection.execute(query, {"level": confidence})}

    def forget(self, given: str) -> str:
        """Remove a decision, and each text that no other decision uses."""
        with self._errors():
            with self._engine.begin() as connection:
                decision = self._find(connection, given)
                mine = text_uses.delete().where(text_uses.c.decision == decision).returning(text_uses.c.hash)
                freed = [{"freed": key} for key in connection.scalars(mine)]
                connection.execute(decisions.delete().where(decisions.c.id == decision))
                if freed:
                    unused = ~sa.exists().where(text_uses.c.hash == texts.c.hash)
                    connection.execute(texts.delete().where(texts.c.hash == sa.bindparam("freed"), unused), freed)
            if self._engine.dialect.name == "sqlite":
                with self._engine.connect() as connection:
                    # The write-ahead log still holds the old pages.
                    connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
        return decision

    def _find(self, connection: sa.Connection, given: str) -> str:
        wanted = as_id(given)
        if not (wanted.isalnum() and connection.scalar(_BY_ID, {"key": wanted})):
            raise NotFound(f"There is no decision {given!r}. `moothall list` shows the ids.")
        return wanted

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        with self._errors(), self._engine.begin() as connection:
            yield connection

    @contextmanager
    def exclusively(self) -> Iterator[sa.Connection]:
        """A transaction that waits for every other of its kind, in any process."""
        with self.transaction() as connection:
            lock(connection, _EXCLUSIVE)
            yield connection

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (sa.exc.SQLAlchemyError, OSError) as error:
            reason = one_line(str(getattr(error, "orig", error)))
            raise RecordError(f"The record in {self._name} cannot be used: {reason}") from error


def as_id(given: str) -> str:
    return one_line(given).lower()


def excerpt(question: str) -> str:
    """As much as a list shows."""
    return one_line(question)[:EXCERPT_CHARS]


def _matching(search: Search, dialect: str) -> Iterator[sa.ColumnElement[bool]]:
    # SQLite's LIKE ignores case as it is, and lowering each choice first would add half again to a search's time.
    in_choice = decisions.c.choice.contains if dialect == "sqlite" else decisions.c.choice.icontains
    # A long word is the likeliest to rule a question out, after which the others are not looked for.
    for typed in sorted(dict.fromkeys(one_line(search.words).split()), key=len, reverse=True):
        word = caseless(typed)
        # A choice is stored unfolded, and a database may fold the case of ASCII alone.
        spellings = [word] if typed.isascii() else dict.fromkeys([word, typed, word.upper(), word.capitalize()])
        yield sa.or_(
            decisions.c.folded.contains(word, autoescape=True),
            *(in_choice(spelling, autoescape=True) for spelling in spellings),
            decisions.c.id == word,
        )
    for name in ("procedure", "status", "outcome"):
        if wanted := one_line(getattr(search, name)):
            yield decisions.c[name] == (None if wanted == NONE else wanted)
    if before := one_line(search.before):
        last = decisions.alias()
        opened_at = sa.select(last.c.opened_at).where(last.c.id == before).scalar_subquery()
        yield sa.tuple_(*_ORDER) < sa.tuple_(opened_at, sa.literal(before))


def _index_row(entries: Sequence[Entry]) -> Json:
    row: Json = {"head": entries[-1].hash}
    for entry in entries:
        event = entry.event or {}
        if entry.kind == "opened":
            row |= {"opened_at": entry.at, "question": excerpt(event["question"])}
            row["folded"] = caseless(one_line(event["question"]))[: limits.SEARCHED_CHARS]
            row |= {name: event[name] for name in ("procedure", "matter")}
            row["parent"] = event["escalated_from"] or (event["reopens"] or {}).get("id")
        elif entry.kind in ("convened", "closed"):
            row |= {name: event.get("verdict", {}).get(name) for name in ("status", "choice", "confidence")}
    return row


def _index_checks(connection: sa.Connection, additions: Sequence[Addition]) -> None:
    """Updates the open checks and the outcome of each decision that got a verdict or an outcome."""
    for decision, _, entries in additions:
        kinds = {entry.kind: entry.event or {} for entry in entries}
        if "outcome" in kinds or "withdrawn" in kinds:
            index_outcome(connection, decision)
        elif "closed" in kinds:
            if connection.execute(_CLOSINGS, {"decision": decision}).scalar_one() > 1:
                index_outcome(connection, decision)
            elif new_checks := kinds["closed"]["verdict"]["checks"]:
                rows = [{"decision": decision, "number": number, **check} for number, check in enumerate(new_checks)]
                connection.execute(checks.insert(), rows)


open_record = cache(Record)
if hasattr(os, "register_at_fork"):
    # Neither the writer's thread nor a connection survives a fork.
    os.register_at_fork(after_in_child=open_record.cache_clear)
