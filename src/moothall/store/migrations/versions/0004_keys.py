"""Deduplication keys that cover the names and order of evidence, rubrics in the track record, and links to parents.

The keys are computed here from the stored JSON, so that later changes to the product cannot change this migration.
"""

import json
import re
from collections.abc import Callable
from typing import Any

import sqlalchemy as sa
from alembic import op

from moothall.core.chain import digest
from moothall.store.codec import unpack
from moothall.store.outcome_index import index_outcome, read_texts

revision = "0004"
down_revision = "0003"

_DIFF = re.compile(r"^(diff --git |@@+ .*@@|--- .*\n\+\+\+ )", re.MULTILINE)
_POSITION = re.compile(r"^(index [0-9a-f]+\.\.[0-9a-f]+|@@ [-+, \d]+ @@)", re.MULTILINE)
_FIELDS = {
    "jury": ("criteria", "size", "thorough"),
    "poll": ("criteria", "topic", "ask_all", "max_error", "ordered"),
    "vote": ("domain", "experts", "mode", "require", "criteria", "escalate", "only_if_risky"),
}


def upgrade() -> None:
    db = op.get_bind()
    op.add_column("decisions", sa.Column("parent", sa.String(16)))
    op.create_index("ix_decisions_parent", "decisions", ["parent"])
    op.add_column("cases", sa.Column("rubric", sa.String(64), nullable=False, server_default=""))
    op.add_column("cases", sa.Column("scale", sa.Text, nullable=False, server_default="[]"))
    op.drop_index("ix_cases_group")
    op.create_index("ix_cases_group", "cases", ["topic", "panel", "rubric", "item"])

    bodies = db.execute(sa.text("SELECT decision, body FROM events WHERE seq = 0"))
    parents = ((decision, _get_parent(body)) for decision, body in bodies)
    if rows := [{"id": decision, "parent": parent} for decision, parent in parents if parent]:
        db.execute(sa.text("UPDATE decisions SET parent = :parent WHERE id = :id"), rows)
    _update_keys(db)
    _update_cases(db)
    # Only an outcome that is not the event after the first verdict can have left the index wrong.
    repeated = "SELECT decision FROM events WHERE kind IN ('closed', 'outcome') GROUP BY decision HAVING count(*) > 2"
    for decision in db.scalars(sa.text(repeated)).all():
        index_outcome(db, decision)


def _get_parent(body: str) -> str | None:
    try:
        opened = json.loads(body)
        parent: str | None = opened["escalated_from"] or (opened["reopens"] or {}).get("id")
    except ValueError, KeyError, TypeError:
        return None
    return parent


class _StoredQuestion:
    """The events from which a decision's prompts are made."""

    def __init__(self, db: sa.Connection, decision: str) -> None:
        kinds = "('opened', 'offered', 'exhibited')"
        query = sa.text(f"SELECT body FROM events WHERE decision = :id AND kind IN {kinds} ORDER BY seq")
        texts = read_texts(db, decision)
        self.opened, offered, *self.evidence = (unpack(body, texts) for body in db.scalars(query, {"id": decision}))
        self.setup = self.opened["setup"]
        self.options = offered["options"]
        self.scale = [option["label"] for option in self.options if self.setup.get("ordered")]

    def get_content(self, normalize: Callable[[str], str]) -> list[Any]:
        options = sorted((option["label"], option["text"], option["source"]) for option in self.options)
        return [self.opened["question"], options, [(part["name"], normalize(part["text"])) for part in self.evidence]]

    def compute_keys(self) -> tuple[str, str]:
        """The deduplication key of version 1, and that of version 2."""
        opened, setup, name = self.opened, self.setup, self.opened["procedure"]
        fields = {field: setup[field] for field in _FIELDS.get(name, setup)}
        old_identity, identity = setup, [fields, opened["language"]]
        if name == "vote":
            identity = [fields, False]
        elif name == "poll":
            is_bounded = not setup["ask_all"] and (setup["learned"]["weights"] or {}).get("threshold") is not None
            old_identity = [fields | {"escalate": False}, is_bounded, self.scale]
            identity += [is_bounded, self.scale]
        content, models = self.get_content(_remove_positions if name == "vote" else str), sorted(opened["models"])
        old_content = [content[0], [option[:2] for option in content[1]], sorted(text for _, text in content[2])]
        return (
            digest([[name, opened["rules"], old_identity, opened["rubric"]], old_content, models]),
            digest([2, name, opened["rules"], identity, opened["rubric"], content, models]),
        )


def _remove_positions(text: str) -> str:
    return _POSITION.sub("", text) if _DIFF.search(re.sub(r"\x1b\[[\d;]*m", "", text)) else text


def _update_keys(db: sa.Connection) -> None:
    """Other values of the column, which are idempotency keys and the keys of escalations, are unchanged."""
    rows: dict[str, dict[str, str]] = {}
    query = sa.text("SELECT id, matter FROM decisions WHERE matter IS NOT NULL ORDER BY opened_at")
    for decision, stored_key in db.execute(query).all():
        try:
            old_key, key = _StoredQuestion(db, decision).compute_keys()
        except ValueError, KeyError, TypeError:
            # One damaged decision must not keep the others from question.
            continue
        if old_key == stored_key:
            rows.setdefault(key, {"id": decision, "key": key})
    if rows:
        db.execute(sa.text("UPDATE decisions SET matter = :key WHERE id = :id"), list(rows.values()))


def _update_cases(db: sa.Connection) -> None:
    rows = []
    for decision in db.scalars(sa.text("SELECT decision FROM cases WHERE decision IS NOT NULL")).all():
        try:
            question = _StoredQuestion(db, decision)
            rubric = question.opened["rubric"]
            rubric_id = digest([rubric.split(), sorted(question.setup["criteria"])])
        except ValueError, KeyError, TypeError:
            continue
        item, scale = digest([question.get_content(str), rubric]), json.dumps(question.scale)
        rows.append({"id": decision, "key": digest(decision), "item": item, "rubric": rubric_id, "scale": scale})
    if rows:
        columns = "key = :key, item = :item, rubric = :rubric, scale = :scale"
        db.execute(sa.text(f"UPDATE cases SET {columns} WHERE decision = :id"), rows)
