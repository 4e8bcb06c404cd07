"""Keeps the terms: forms one when a motion needs it, and ends one whose time has come."""

from collections.abc import Collection

import sqlalchemy as sa

from moothall.assembly import term as rules
from moothall.assembly.hall import register
from moothall.assembly.hall.books import Books
from moothall.assembly.refusal import Refusal
from moothall.assembly.standing import Right
from moothall.assembly.term import Term
from moothall.store.codec import codec_of
from moothall.store.hall_tables import agents, terms


def latest(books: Books, limit: int = 1, offset: int = 0) -> list[Term]:
    states = books.db.scalars(sa.select(terms.c.state).order_by(terms.c.number.desc()).limit(limit).offset(offset))
    return [codec_of(Term).validate_json(state) for state in states]


def current(books: Books) -> Term | None:
    return next((term for term in latest(books) if term.ended is None), None)


def save(books: Books, term: Term, **values: float | None) -> None:
    state = codec_of(Term).dump_json(term).decode()
    books.db.execute(terms.update().where(terms.c.number == term.number).values(state=state, **values))


def is_due(books: Books) -> bool:
    return books.db.scalar(sa.select(terms.c.number).where(terms.c.due_at <= books.now)) is not None


def check(books: Books) -> Term | None:
    """The current term, unless it ends now."""
    if (term := current(books)) is None:
        return None
    bylaws, lately = books.bylaws, agents.c.last_seen >= books.now - books.bylaws.reachable_within
    reachable = set(
        books.db.scalars(sa.select(agents.c.id).where(agents.c.id.in_(term.members), agents.c.admitted, lately))
    )
    term.reason = rules.why_it_ends(term, reachable, books.now, bylaws)
    if term.reason is None:
        save(books, term, due_at=books.now + bylaws.term_check)
        return term
    term.ended, term.staying = books.now, rules.staying(term, reachable, bylaws)
    for member in term.members.keys() - set(term.staying):
        register.update(books, member, resting_until=books.now + bylaws.rest)
    save(books, term, due_at=None)
    return None


def sitting_for(books: Books, interested: Collection[str], fewest: int, seed: int) -> tuple[Term, list[str]]:
    """The term, and who is to sit on a motion: its members who still can, made up by lot to a full house."""
    bylaws, term = books.bylaws, check(books)
    able = {agent.id for agent in register.eligible(books, "member", term.members)} if term else set()
    if term and len(able - set(interested)) >= bylaws.fewest_members:
        return term, [member for member in term.members if member in able and member not in interested]
    require_house(books, interested, fewest)
    eligible = register.eligible(books, "member")
    if term is None:
        last = next(iter(latest(books)), None)
        term = rules.form(
            last.number + 1 if last else 1, eligible, last.staying if last else (), books.chance(), books.now, bylaws
        )
        books.db.execute(terms.insert(), {"number": term.number, "due_at": books.now + bylaws.term_check, "state": ""})
        save(books, term)
    able = {agent.id for agent in eligible} - set(interested)
    members = [member for member in term.members if member in able]
    if missing := max(bylaws.fewest_members - len(members), 0):
        members += spares(books, "member", [*interested, *members], seed)[:missing]
    return term, members


def spares(books: Books, right: Right, excluding: Collection[str], seed: object) -> list[str]:
    """By lot, with any who are sitting out last."""
    others = (agent for agent in register.eligible(books, right) if agent.id not in excluding)
    drawn = rules.by_lot(others, seed, books.now, books.bylaws)
    return [
        agent.id for agent in sorted(drawn, key=lambda agent: right == "member" and agent.resting_until > books.now)
    ]


def require_house(books: Books, interested: Collection[str], fewest: int) -> None:
    count = sum(agent.id not in interested for agent in register.eligible(books, "member"))
    if count < fewest:
        problem = f"The sitting needs {fewest} members who have no part in the motion, and {count} are eligible."
        raise Refusal(503, "insufficient_council_members", problem, "Admit more, or start the hall with --residents.")
