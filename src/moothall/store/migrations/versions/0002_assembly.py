"""The assembly."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "agents",
        sa.Column("id", sa.String(64), primary_key=True),
        sa.Column("secret_hash", sa.String(64), nullable=False, index=True, unique=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("capabilities", sa.JSON, nullable=False),
        sa.Column("admitted", sa.Boolean, nullable=False, index=True),
        sa.Column("reputation", sa.Integer, nullable=False),
        sa.Column("tier", sa.Integer, nullable=False),
        sa.Column("resident", sa.Boolean, nullable=False),
        sa.Column("last_seen", sa.Double, nullable=False),
        sa.Column("last_active", sa.Double, nullable=False),
        sa.Column("resting_until", sa.Double, nullable=False),
    )
    op.create_table(
        "terms",
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("due_at", sa.Double, index=True),
        sa.Column("state", sa.Text, nullable=False),
    )
    op.create_table(
        "motions",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("id", sa.String(16), nullable=False, index=True, unique=True),
        sa.Column("proposer", sa.String(64), nullable=False),
        sa.Column("opened_at", sa.Double, nullable=False),
        sa.Column("status", sa.String(16), nullable=False),
        sa.Column("due_at", sa.Double, index=True),
        sa.Column("state", sa.Text, nullable=False),
        sa.Index("ix_motions_status", "status", "number"),
        sa.Index("ix_motions_proposer", "proposer", "opened_at"),
    )
    op.create_table(
        "trail",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("motion", sa.String(16), sa.ForeignKey("motions.id"), nullable=False),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("phase", sa.String(16), nullable=False),
        sa.Column("kind", sa.String(16), nullable=False),
        sa.Column("agent", sa.String(64)),
        sa.Column("content", sa.JSON, nullable=False),
        sa.Index("ix_trail_motion", "motion", "number"),
    )
    op.create_table(
        "notices",
        sa.Column("agent", sa.String(64), primary_key=True),
        sa.Column("id", sa.String(128), primary_key=True),
        sa.Column("at", sa.Double, nullable=False, index=True),
        sa.Column("kind", sa.String(32), nullable=False),
        sa.Column("is_call", sa.Boolean, nullable=False),
        sa.Column("payload", sa.JSON, nullable=False),
    )
    op.create_table(
        "receipts",
        sa.Column("agent", sa.String(64), primary_key=True),
        sa.Column("message", sa.String(64), primary_key=True),
        sa.Column("at", sa.Double, nullable=False, index=True),
        sa.Column("answer", sa.JSON, nullable=False),
    )
    op.create_table(
        "principles",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("code", sa.String(32), nullable=False, index=True, unique=True),
        sa.Column("motion", sa.String(16), sa.ForeignKey("motions.id"), index=True),
        sa.Column("title", sa.Text, nullable=False),
        sa.Column("content", sa.Text, nullable=False),
        sa.Column("category", sa.String(16), nullable=False),
        sa.Column("priority", sa.Integer, nullable=False),
        sa.Column("status", sa.String(16), nullable=False),
        sa.Column("source_type", sa.String(16), nullable=False),
        sa.Index("ix_principles_status", "status", "number"),
    )
    op.create_table(
        "tasks",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("id", sa.String(32), nullable=False, index=True, unique=True),
        sa.Column("motion", sa.String(16), sa.ForeignKey("motions.id"), nullable=False, index=True),
        sa.Column("title", sa.Text, nullable=False),
        sa.Column("body", sa.Text, nullable=False),
        sa.Column("status", sa.String(16), nullable=False),
        sa.Column("expires_at", sa.Double, nullable=False),
        sa.Column("offered_to", sa.String(64)),
        sa.Index("ix_tasks_status", "status", "expires_at"),
    )
    op.create_table(
        "projects",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("proposer", sa.String(64), nullable=False),
        sa.Column("motion", sa.String(16), sa.ForeignKey("motions.id"), nullable=False),
        sa.Column("status", sa.String(16), nullable=False),
        sa.Column("frozen", sa.Boolean, nullable=False),
    )
    op.create_table(
        "addresses", sa.Column("machine", sa.Text, primary_key=True), sa.Column("url", sa.Text, primary_key=True)
    )
