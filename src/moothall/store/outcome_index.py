"""Derives a decision's `outcome` column and its open checks from its events."""

from dataclasses import asdict

import sqlalchemy as sa

from moothall.core.events import Closed, Outcome, OutcomeWithdrawn
from moothall.core.minutes import Minutes
from moothall.store import codec
from moothall.store.tables import checks, decisions, events, text_uses, texts

_KINDS = (Closed.kind, Outcome.kind, OutcomeWithdrawn.kind)


def read_texts(connection: sa.Connection, decision: str) -> dict[str, str]:
    """The long texts of a decision, by hash."""
    query = sa.select(texts.c.hash, texts.c.text).join(text_uses).where(text_uses.c.decision == decision)
    return dict(connection.execute(query).all())


def index_outcome(connection: sa.Connection, decision: str) -> None:
    """The result depends only on the last verdict and its current outcome, never on an outcome that was replaced."""
    query = sa.select(events.c.body).where(events.c.decision == decision, events.c.kind.in_(_KINDS))
    long_texts = read_texts(connection, decision)
    bodies = connection.scalars(query.order_by(events.c.seq))
    minutes = Minutes(codec.typed(codec.unpack(body, long_texts) for body in bodies))
    outcome = minutes.outcome
    connection.execute(decisions.update().where(decisions.c.id == decision).values(outcome=outcome and outcome.result))
    connection.execute(checks.delete().where(checks.c.decision == decision))
    rows = [
        {"decision": decision, "number": number, **asdict(check)}
        for number, check in enumerate(minutes.ever(Closed)[-1].verdict.checks)
        # An inconclusive outcome answers only the checks that were due on its date.
        if outcome is None or (outcome.result == "inconclusive" and check.due > outcome.date)
    ]
    if rows:
        connection.execute(checks.insert(), rows)
