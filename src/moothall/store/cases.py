"""Reads and writes the track record: labelled cases, and the weights that were last fitted to them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from moothall.core.cases import Answer, Case
from moothall.core.chain import digest
from moothall.core.errors import BadInput
from moothall.core.text import fold
from moothall.store.record import Record
from moothall.store.tables import cases, fits

_GROUP = (cases.c.topic, cases.c.panel, cases.c.rubric)


@dataclass(frozen=True)
class Group:
    """The cases on one topic and rubric that the same models were asked."""

    topic: str
    models: tuple[str, ...]
    rubric_id: str
    count: int
    # Changes whenever a case is added or replaced.
    newest: int


class Cases:
    def __init__(self, record: Record) -> None:
        self._record = record

    def groups(self) -> list[Group]:
        query = sa.select(*_GROUP, sa.func.count(cases.c.item.distinct()), sa.func.max(cases.c.number))
        with self._record.transaction() as connection:
            rows = connection.execute(query.group_by(*_GROUP).order_by(*_GROUP))
            return [Group(topic, tuple(json.loads(panel)), rubric, *rest) for topic, panel, rubric, *rest in rows]

    def read(self, groups: Mapping[Group, Mapping[str, str]], most: int | None = None) -> list[Case]:
        """The newest cases, oldest first, and each question once. A group comes with its names for the models."""
        names = {(group.topic, json.dumps(group.models), group.rubric_id): columns for group, columns in groups.items()}
        query = sa.select(cases).where(sa.tuple_(*_GROUP).in_(names))
        found: dict[tuple[str, str, str], Case] = {}
        with self._record.transaction() as connection:
            for row in connection.execute(query.order_by(cases.c.number.desc()).limit(most)):
                stored = json.loads(row.answers)
                columns = names[row.topic, row.panel, row.rubric]
                answers = {model: Answer(*stored[name]) for model, name in columns.items()}
                scale = tuple(json.loads(row.scale))
                case = Case(row.item, row.truth, row.options, answers, row.topic, row.rubric, scale)
                found.setdefault((row.topic, row.rubric, row.item), case)
        return list(found.values())[::-1]

    def add(self, imported: Sequence[Case], *, replace: bool) -> int:
        """All or none. Returns how many were new or changed."""
        rows = {(case.topic, case.item): _row(case, None) for case in imported}
        same, changed = set(), []
        with self._record.transaction() as connection:
            for old in connection.execute(sa.select(cases).where(cases.c.topic.in_({topic for topic, _ in rows}))):
                if (new := rows.get((old.topic, old.item))) is None:
                    continue
                if old.key == new["key"] and _is_alike(old, new):
                    same.add(old.key)
                elif old.key != new["key"] and fold(old.truth) == fold(str(new["truth"])):
                    # Other models' votes on the same question can stand beside those on record.
                    continue
                elif replace:
                    changed.append({"changed": old.key})
                else:
                    raise BadInput(
                        f"The item {old.item!r} is on record with other votes or another truth. If it is another "
                        "question, give it another id or --topic. If this corrects it, give --replace."
                    )
            if changed:
                connection.execute(cases.delete().where(cases.c.key == sa.bindparam("changed")), changed)
            if added := [row for row in rows.values() if row["key"] not in same]:
                connection.execute(cases.insert(), added)
        return len(added)

    def set_for(self, decision: str, case: Case | None) -> None:
        """Replaces or removes the decision's own case. Of several cases on one question, `read` uses the newest."""
        new = _row(case, decision) if case else {}
        own = cases.c.decision == decision
        with self._record.exclusively() as connection:
            if not any(_is_alike(old, new) for old in connection.execute(sa.select(cases).where(own)).all()):
                connection.execute(cases.delete().where(own))
                if new:
                    connection.execute(cases.insert(), new)

    def forget(self, topic: str) -> int:
        with self._record.transaction() as connection:
            return connection.execute(cases.delete().where(cases.c.topic == topic)).rowcount

    def fitted(self, key: str, stamp: str) -> str | None:
        with self._record.transaction() as connection:
            return connection.scalars(sa.select(fits.c.weights).where(fits.c.key == key, fits.c.stamp == stamp)).first()

    def keep_fitted(self, key: str, stamp: str, weights: str) -> None:
        values = {"stamp": stamp, "weights": weights}
        upsert = self._record.insert(fits).on_conflict_do_update(index_elements=["key"], set_=values)
        with self._record.transaction() as connection:
            connection.execute(upsert, {"key": key, **values})


def _is_alike(old: sa.Row[Any], new: Mapping[str, object]) -> bool:
    return all(getattr(old, name) == new.get(name) for name in ("truth", "options", "answers"))


def _row(case: Case, decision: str | None) -> dict[str, object]:
    panel = json.dumps(sorted(case.answers))
    # Imported answers are compared as text, so the optional last field is left out where it is empty.
    answers = {model: answer if answer.substitute else answer[:3] for model, answer in case.answers.items()}
    return {
        "key": digest(decision or [case.topic, case.item, panel]),
        "decision": decision,
        "topic": case.topic,
        "panel": panel,
        "rubric": case.rubric_id,
        "scale": json.dumps(case.scale),
        "item": case.item,
        "truth": case.truth,
        "options": case.options,
        "answers": json.dumps(answers, sort_keys=True, separators=(",", ":")),
    }
