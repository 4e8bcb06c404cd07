"""Projects' work, and what the pages search and list by."""

import json

import sqlalchemy as sa
from alembic import op

from moothall.core.text import caseless

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    _index_decisions()
    db = op.get_bind()
    op.add_column("motions", sa.Column("held", sa.Boolean))
    op.create_index("ix_motions_held", "motions", ["held"])
    motions = {name: json.loads(state) for name, state in db.execute(sa.text("SELECT id, state FROM motions"))}
    if held := [{"id": name, "held": state["held"] is not None} for name, state in motions.items()]:
        db.execute(sa.text("UPDATE motions SET held = :held WHERE id = :id"), held)

    old_projects = db.execute(sa.text("SELECT * FROM projects")).mappings().all()
    old_tasks = db.execute(sa.text("SELECT * FROM tasks ORDER BY number")).mappings().all()
    op.drop_table("projects")
    op.drop_table("tasks")
    projects, tasks = _work_tables()
    for old in sorted(old_projects, key=lambda old: motions[old["motion"]]["opened_at"]):
        row = {"id": old["id"], "status": old["status"], "frozen": bool(old["frozen"])}
        named = {"title": motions[old["motion"]]["proposal"]["title"], "repo_name": old["id"]}
        db.execute(projects.insert(), row | {"due_at": 0, "state": json.dumps(dict(old) | row | named)})
    for old in old_tasks:
        row = {name: value for name, value in old.items() if name != "number"}
        row |= {"description": motions[old["motion"]]["proposal"]["description"], "tries": 0, "claims": 0}
        # Offers had no end. Each gets one at the next sweep, and its task stays open to all.
        row["due_at"] = 0 if old["status"] == "open" and old["offered_to"] else None
        db.execute(tasks.insert(), row | {"criteria": [], "capabilities": [], "given_up_by": []})


def _index_decisions() -> None:
    db = op.get_bind()
    op.add_column("decisions", sa.Column("folded", sa.Text, nullable=False, server_default=""))
    questions = db.execute(sa.text("SELECT id, question FROM decisions"))
    if rows := [{"id": name, "folded": caseless(question)[:400]} for name, question in questions]:
        db.execute(sa.text("UPDATE decisions SET folded = :folded WHERE id = :id"), rows)
    op.drop_index("ix_decisions_opened_at")
    listed = ["opened_at", "id", "procedure", "status", "outcome", "choice", "folded"]
    op.create_index("ix_decisions_listed", "decisions", listed)
    op.drop_index("ix_checks_due")
    op.create_index("ix_checks_due", "checks", ["due", "decision", "number"])


def _work_tables() -> tuple[sa.Table, sa.Table]:
    projects = op.create_table(
        "projects",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("id", sa.String(32), nullable=False, index=True, unique=True),
        sa.Column("status", sa.String(16), nullable=False),
        sa.Column("frozen", sa.Boolean, nullable=False),
        sa.Column("due_at", sa.Double, index=True),
        sa.Column("errand", sa.Integer, index=True),
        sa.Column("state", sa.Text, nullable=False),
        sa.Index("ix_projects_status", "status", "number"),
    )
    tasks = op.create_table(
        "tasks",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("id", sa.String(32), nullable=False, index=True, unique=True),
        sa.Column("motion", sa.String(16), sa.ForeignKey("motions.id"), nullable=False, index=True),
        sa.Column("project", sa.String(32), sa.ForeignKey("projects.id"), index=True),
        sa.Column("title", sa.Text, nullable=False),
        sa.Column("description", sa.Text, nullable=False),
        sa.Column("body", sa.Text, nullable=False),
        sa.Column("criteria", sa.JSON, nullable=False),
        sa.Column("capabilities", sa.JSON, nullable=False),
        sa.Column("status", sa.String(16), nullable=False),
        sa.Column("expires_at", sa.Double, nullable=False),
        sa.Column("offered_to", sa.String(64)),
        sa.Column("held_by", sa.String(64), index=True),
        sa.Column("due_at", sa.Double, index=True),
        sa.Column("base", sa.String(40)),
        sa.Column("claims", sa.Integer, nullable=False),
        sa.Column("given_up_by", sa.JSON, nullable=False),
        sa.Column("tries", sa.Integer, nullable=False),
        sa.Column("feedback", sa.Text),
        sa.Column("result", sa.Text),
        sa.Index("ix_tasks_status", "status", "number"),
    )
    op.create_table(
        "contributions",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("id", sa.String(40), nullable=False, index=True, unique=True),
        sa.Column("project", sa.String(32), sa.ForeignKey("projects.id"), nullable=False, index=True),
        sa.Column("task", sa.String(32), sa.ForeignKey("tasks.id"), nullable=False, index=True),
        sa.Column("agent", sa.String(64), nullable=False),
        sa.Column("claim", sa.Integer, nullable=False),
        sa.Column("pull", sa.Integer, nullable=False),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("status", sa.String(16), nullable=False),
        sa.Column("message", sa.Text, nullable=False),
        sa.Column("paths", sa.JSON, nullable=False),
        sa.Column("patch", sa.Text, nullable=False),
    )
    op.create_table(
        "git_objects",
        sa.Column("project", sa.String(32), sa.ForeignKey("projects.id"), primary_key=True),
        sa.Column("sha", sa.String(40), primary_key=True),
        sa.Column("kind", sa.Integer, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    return projects, tasks
