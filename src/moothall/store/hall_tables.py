"""The assembly's tables. Times are seconds since 1970, and a state is JSON."""

import sqlalchemy as sa

from moothall.store.tables import metadata

agents = sa.Table(
    "agents",
    metadata,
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

terms = sa.Table(
    "terms",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    # When it is next checked; null once it has ended.
    sa.Column("due_at", sa.Double, index=True),
    sa.Column("state", sa.Text, nullable=False),
)

motions = sa.Table(
    "motions",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("id", sa.String(16), nullable=False, index=True, unique=True),
    sa.Column("proposer", sa.String(64), nullable=False),
    sa.Column("opened_at", sa.Double, nullable=False),
    sa.Column("status", sa.String(16), nullable=False),
    sa.Column("due_at", sa.Double, index=True),
    sa.Column("held", sa.Boolean, index=True),
    sa.Column("state", sa.Text, nullable=False),
    sa.Index("ix_motions_status", "status", "number"),
    sa.Index("ix_motions_proposer", "proposer", "opened_at"),
)

trail = sa.Table(
    "trail",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("motion", sa.ForeignKey("motions.id"), nullable=False),
    sa.Column("at", sa.Double, nullable=False),
    sa.Column("phase", sa.String(16), nullable=False),
    sa.Column("kind", sa.String(16), nullable=False),
    sa.Column("agent", sa.String(64)),
    sa.Column("content", sa.JSON, nullable=False),
    sa.Index("ix_trail_motion", "motion", "number"),
)

# What waits for an agent's next heartbeat. A call stays until it is answered or stale; news goes once it is sent.
notices = sa.Table(
    "notices",
    metadata,
    sa.Column("agent", sa.String(64), primary_key=True),
    sa.Column("id", sa.String(128), primary_key=True),
    sa.Column("at", sa.Double, nullable=False, index=True),
    sa.Column("kind", sa.String(32), nullable=False),
    sa.Column("is_call", sa.Boolean, nullable=False),
    sa.Column("payload", sa.JSON, nullable=False),
)

# The answers to messages that had an id, so that one which comes again is applied once.
receipts = sa.Table(
    "receipts",
    metadata,
    sa.Column("agent", sa.String(64), primary_key=True),
    sa.Column("message", sa.String(64), primary_key=True),
    sa.Column("at", sa.Double, nullable=False, index=True),
    sa.Column("answer", sa.JSON, nullable=False),
)

principles = sa.Table(
    "principles",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("code", sa.String(32), nullable=False, index=True, unique=True),
    sa.Column("motion", sa.ForeignKey("motions.id"), index=True),
    sa.Column("title", sa.Text, nullable=False),
    sa.Column("content", sa.Text, nullable=False),
    sa.Column("category", sa.String(16), nullable=False),
    sa.Column("priority", sa.Integer, nullable=False),
    sa.Column("status", sa.String(16), nullable=False),
    sa.Column("source_type", sa.String(16), nullable=False),
    sa.Index("ix_principles_status", "status", "number"),
)

projects = sa.Table(
    "projects",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("id", sa.String(32), nullable=False, index=True, unique=True),
    sa.Column("status", sa.String(16), nullable=False),
    sa.Column("frozen", sa.Boolean, nullable=False),
    sa.Column("due_at", sa.Double, index=True),
    # The attempt that a server is to make, if any.
    sa.Column("errand", sa.Integer, index=True),
    sa.Column("state", sa.Text, nullable=False),
    sa.Index("ix_projects_status", "status", "number"),
)

tasks = sa.Table(
    "tasks",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("id", sa.String(32), nullable=False, index=True, unique=True),
    sa.Column("motion", sa.ForeignKey("motions.id"), nullable=False, index=True),
    sa.Column("project", sa.ForeignKey("projects.id"), index=True),
    sa.Column("title", sa.Text, nullable=False),
    sa.Column("description", sa.Text, nullable=False),
    sa.Column("body", sa.Text, nullable=False),
    sa.Column("criteria", sa.JSON, nullable=False),
    sa.Column("capabilities", sa.JSON, nullable=False),
    sa.Column("status", sa.String(16), nullable=False),
    sa.Column("expires_at", sa.Double, nullable=False),
    sa.Column("offered_to", sa.String(64)),
    sa.Column("held_by", sa.String(64), index=True),
    # When the offer or the claim lapses.
    sa.Column("due_at", sa.Double, index=True),
    # The project's latest commit when it was claimed.
    sa.Column("base", sa.String(40)),
    # Goes up with each claim, and when one's work is turned down.
    sa.Column("claims", sa.Integer, nullable=False),
    sa.Column("given_up_by", sa.JSON, nullable=False),
    sa.Column("tries", sa.Integer, nullable=False),
    sa.Column("feedback", sa.Text),
    sa.Column("result", sa.Text),
    sa.Index("ix_tasks_status", "status", "number"),
)

contributions = sa.Table(
    "contributions",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    # Its commit.
    sa.Column("id", sa.String(40), nullable=False, index=True, unique=True),
    sa.Column("project", sa.ForeignKey("projects.id"), nullable=False, index=True),
    sa.Column("task", sa.ForeignKey("tasks.id"), nullable=False, index=True),
    sa.Column("agent", sa.String(64), nullable=False),
    sa.Column("claim", sa.Integer, nullable=False),
    sa.Column("pull", sa.Integer, nullable=False),
    sa.Column("at", sa.Double, nullable=False),
    sa.Column("status", sa.String(16), nullable=False),
    sa.Column("message", sa.Text, nullable=False),
    sa.Column("paths", sa.JSON, nullable=False),
    # As its reviewers are shown it.
    sa.Column("patch", sa.Text, nullable=False),
)

git_objects = sa.Table(
    "git_objects",
    metadata,
    sa.Column("project", sa.ForeignKey("projects.id"), primary_key=True),
    sa.Column("sha", sa.String(40), primary_key=True),
    sa.Column("kind", sa.Integer, nullable=False),
    sa.Column("data", sa.LargeBinary, nullable=False),
)

# Where its servers listen, for the operator's commands.
addresses = sa.Table(
    "addresses", metadata, sa.Column("machine", sa.Text, primary_key=True), sa.Column("url", sa.Text, primary_key=True)
)
