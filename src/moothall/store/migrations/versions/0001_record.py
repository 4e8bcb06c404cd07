"""Decisions, their events and long texts, and the track record."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "decisions",
        sa.Column("id", sa.String(16), primary_key=True),
        sa.Column("opened_at", sa.String(32), nullable=False, index=True),
        sa.Column("procedure", sa.String(32), nullable=False),
        sa.Column("question", sa.Text, nullable=False),
        sa.Column("status", sa.String(16)),
        sa.Column("choice", sa.Text),
        sa.Column("confidence", sa.String(16)),
        sa.Column("matter", sa.String(64), index=True, unique=True),
        sa.Column("head", sa.String(64), nullable=False),
        sa.Column("outcome", sa.String(16)),
        sa.Index("ix_decisions_held", "confidence", "procedure", "outcome"),
    )
    op.create_table(
        "events",
        sa.Column("decision", sa.String(16), sa.ForeignKey("decisions.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("seq", sa.Integer, primary_key=True),
        sa.Column("at", sa.String(32), nullable=False),
        sa.Column("kind", sa.String(16), nullable=False),
        sa.Column("body", sa.Text, nullable=False),
        sa.Column("digest", sa.String(64), nullable=False),
        sa.Column("hash", sa.String(64), nullable=False),
    )
    op.create_table(
        "texts",
        sa.Column("hash", sa.String(64), primary_key=True),
        sa.Column("text", sa.Text, nullable=False),
    )
    op.create_table(
        "text_uses",
        sa.Column("decision", sa.String(16), sa.ForeignKey("decisions.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("hash", sa.String(64), sa.ForeignKey("texts.hash"), primary_key=True, index=True),
    )
    op.create_table(
        "checks",
        sa.Column("decision", sa.String(16), sa.ForeignKey("decisions.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("due", sa.String(10), nullable=False, index=True),
        sa.Column("text", sa.Text, nullable=False),
    )
    op.create_table(
        "cases",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("key", sa.String(64), nullable=False, index=True, unique=True),
        sa.Column("decision", sa.String(16), sa.ForeignKey("decisions.id", ondelete="CASCADE"), index=True),
        sa.Column("topic", sa.Text, nullable=False),
        sa.Column("panel", sa.Text, nullable=False),
        sa.Column("item", sa.Text, nullable=False),
        sa.Column("truth", sa.Text, nullable=False),
        sa.Column("options", sa.Integer, nullable=False),
        sa.Column("answers", sa.Text, nullable=False),
        sa.Index("ix_cases_group", "topic", "panel"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "fits",
        sa.Column("key", sa.String(64), primary_key=True),
        sa.Column("stamp", sa.String(64), nullable=False),
        sa.Column("weights", sa.Text, nullable=False),
    )
