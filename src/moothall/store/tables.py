"""The tables as they are now. A change here needs a migration, and `REVISION` names the newest."""

import sqlalchemy as sa

REVISION = "0004"

metadata = sa.MetaData()

# An index of the events, for listing. Nothing is read from here to show or to count a decision.
decisions = sa.Table(
    "decisions",
    metadata,
    sa.Column("id", sa.String(16), primary_key=True),
    sa.Column("opened_at", sa.String(32), nullable=False),
    sa.Column("procedure", sa.String(32), nullable=False),
    sa.Column("question", sa.Text, nullable=False),
    sa.Column("status", sa.String(16)),
    sa.Column("choice", sa.Text),
    sa.Column("confidence", sa.String(16)),
    sa.Column("matter", sa.String(64), index=True, unique=True),
    # The hash of the last event, without which a chain could lose its end unnoticed.
    sa.Column("head", sa.String(64), nullable=False),
    sa.Column("outcome", sa.String(16)),
    # The start of the question, folded for searching: SQLite folds the case of ASCII alone.
    sa.Column("folded", sa.Text, nullable=False),
    # The decision that this one reopened or was escalated from. It may have been forgotten.
    sa.Column("parent", sa.String(16), index=True),
    # It holds all that a search looks at, so that one with no hit need not visit each row.
    sa.Index("ix_decisions_listed", "opened_at", "id", "procedure", "status", "outcome", "choice", "folded"),
    sa.Index("ix_decisions_held", "confidence", "procedure", "outcome"),
)

events = sa.Table(
    "events",
    metadata,
    sa.Column("decision", sa.ForeignKey("decisions.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("seq", sa.Integer, primary_key=True),
    sa.Column("at", sa.String(32), nullable=False),
    sa.Column("kind", sa.String(16), nullable=False),
    sa.Column("body", sa.Text, nullable=False),
    sa.Column("digest", sa.String(64), nullable=False),
    sa.Column("hash", sa.String(64), nullable=False),
)

texts = sa.Table(
    "texts",
    metadata,
    sa.Column("hash", sa.String(64), primary_key=True),
    sa.Column("text", sa.Text, nullable=False),
)

# Which decisions use a text, so that it is forgotten with the last of them.
text_uses = sa.Table(
    "text_uses",
    metadata,
    sa.Column("decision", sa.ForeignKey("decisions.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("hash", sa.ForeignKey("texts.hash"), primary_key=True, index=True),
)

# The dated checks of verdicts that have no outcome yet.
checks = sa.Table(
    "checks",
    metadata,
    sa.Column("decision", sa.ForeignKey("decisions.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("due", sa.String(10), nullable=False),
    sa.Column("text", sa.Text, nullable=False),
    sa.Index("ix_checks_due", "due", "decision", "number"),
)

# The track record. A case is imported, or comes from a decision and is forgotten with it.
cases = sa.Table(
    "cases",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("key", sa.String(64), nullable=False, index=True, unique=True),
    sa.Column("decision", sa.ForeignKey("decisions.id", ondelete="CASCADE"), index=True),
    sa.Column("topic", sa.Text, nullable=False),
    sa.Column("panel", sa.Text, nullable=False),
    sa.Column("item", sa.Text, nullable=False),
    sa.Column("truth", sa.Text, nullable=False),
    sa.Column("options", sa.Integer, nullable=False),
    sa.Column("answers", sa.Text, nullable=False),
    sa.Column("rubric", sa.String(64), nullable=False),
    sa.Column("scale", sa.Text, nullable=False),
    sa.Index("ix_cases_group", "topic", "panel", "rubric", "item"),
    # No number is used twice, so the highest shows whether weights are out of date.
    sqlite_autoincrement=True,
)

# The weights last fitted for a panel and a topic. They can always be made again from the cases.
fits = sa.Table(
    "fits",
    metadata,
    sa.Column("key", sa.String(64), primary_key=True),
    sa.Column("stamp", sa.String(64), nullable=False),
    sa.Column("weights", sa.Text, nullable=False),
)
