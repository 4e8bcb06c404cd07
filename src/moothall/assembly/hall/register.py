"""The register of agents: joining, proving who one is, admission and reputation."""

import secrets
from collections.abc import Collection, Mapping
from dataclasses import asdict, fields, replace
from hashlib import sha256
from typing import Any

import sqlalchemy as sa

from moothall.assembly.hall.books import Books
from moothall.assembly.refusal import Refusal, invalid, not_found, too_often
from moothall.assembly.standing import HALL, OPERATOR, RESIDENT_PREFIX, Agent, Right, bar, tier_of
from moothall.core.text import storable
from moothall.store.hall_tables import agents

NODE_ID = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"
_RESIDENT_GONE = 120
COLUMNS = [agents.c[field.name] for field in fields(Agent)]
_SEEN = agents.update().where(agents.c.id == sa.bindparam("node"), agents.c.last_seen < sa.bindparam("at"))


def hashed(secret: str) -> str:
    """A secret is 256 random bits, so a slow hash would add nothing."""
    return sha256(secret.encode(errors="replace")).hexdigest()


def as_agent(row: Mapping[Any, Any]) -> Agent:
    values: dict[str, Any] = {column.name: row[column.name] for column in COLUMNS}
    values["capabilities"] = tuple(row["capabilities"])
    return Agent(**values)


def find(books: Books, node: str) -> Agent | None:
    row = books.db.execute(sa.select(*COLUMNS).where(agents.c.id == storable(node))).mappings().first()
    return as_agent(row) if row else None


def get(books: Books, node: str) -> Agent:
    if (agent := find(books, node)) is None:
        raise not_found("node", node)
    return agent


def listed(books: Books, limit: int | None = None, offset: int = 0, part_of_id: str = "") -> list[Agent]:
    query = sa.select(*COLUMNS).where(agents.c.id.icontains(part_of_id, autoescape=True))
    rows = books.db.execute(query.order_by(agents.c.admitted, agents.c.id).limit(limit).offset(offset))
    return list(map(as_agent, rows.mappings()))


def count_waiting(books: Books) -> int:
    return books.db.execute(sa.select(sa.func.count()).where(~agents.c.admitted)).scalar_one()


def join(books: Books, newcomer: Agent, *, open_admission: bool) -> str:
    """Returns its secret, which is kept only as a hash."""
    if newcomer.id.casefold() == HALL or newcomer.id.casefold().startswith((OPERATOR, RESIDENT_PREFIX)):
        raise invalid(f"The id {newcomer.id!r} could be taken for one of the hall's own.", "Choose another.")
    if find(books, newcomer.id):
        raise Refusal(409, "node_exists", f"{newcomer.id} has just been taken.", "Choose another id.")
    bylaws = books.bylaws
    if open_admission:
        newcomer = replace(
            newcomer, admitted=True, reputation=bylaws.open_reputation, tier=tier_of(newcomer.model, bylaws)
        )
    elif count_waiting(books) >= bylaws.most_unadmitted:
        raise too_often(f"{bylaws.most_unadmitted:,} nodes are waiting to be admitted.", bylaws.heartbeat)
    return enrol(books, newcomer)


def enrol(books: Books, agent: Agent) -> str:
    """Gives a node a new secret, and enters it if it is new. Nothing else about a known one changes."""
    secret = secrets.token_hex(32)
    if not update(books, agent.id, secret_hash=hashed(secret)):
        books.db.execute(agents.insert(), asdict(agent) | {"secret_hash": hashed(secret), "last_seen": books.now})
    return secret


def update(books: Books, node: str, /, **values: object) -> bool:
    return bool(books.db.execute(agents.update().where(agents.c.id == node).values(values)).rowcount)


def admit(books: Books, node: str, *, tier: int | None = None, reputation: int | None = None) -> Agent:
    """What is not given stays as it was, or is a member's usual if the node never had any."""
    agent = get(books, node)
    is_new = not (agent.admitted or agent.tier or agent.reputation)
    tier = (books.bylaws.member_tier if is_new else agent.tier) if tier is None else tier
    reputation = (books.bylaws.open_reputation if is_new else agent.reputation) if reputation is None else reputation
    if not (0 <= tier <= 5 and 0 <= reputation <= 100):
        raise invalid("A tier is 0 to 5, and a reputation 0 to 100.", "Correct it.")
    update(books, agent.id, admitted=True, tier=tier, reputation=reputation)
    return get(books, node)


def seen(books: Books, times: Mapping[str, float]) -> None:
    if times:
        rows = [{"node": node, "at": at} for node, at in times.items()]
        books.db.execute(_SEEN.values(last_seen=sa.bindparam("at")), rows)


def credit(books: Books, nodes: Collection[str], points: int) -> None:
    moved = agents.c.reputation + points
    bounded = sa.case((moved < 0, 0), (moved > 100, 100), else_=moved)
    # A resident is silent only when the operator's own model is down, which must not empty the house.
    liable = ~agents.c.resident if points < 0 else sa.true()
    books.db.execute(agents.update().where(agents.c.id.in_(nodes), liable).values(reputation=bounded))


def eligible(books: Books, right: Right, among: Collection[str] | None = None) -> list[Agent]:
    """Those who have the right and have been heard from, with only what a draw looks at."""
    bylaws, (reputation, tier) = books.bylaws, bar(right, books.bylaws)
    within = bylaws.community_within if right == "community" else bylaws.reachable_within
    query = sa.select(agents.c.id, agents.c.reputation, agents.c.last_active, agents.c.resting_until).where(
        agents.c.admitted,
        agents.c.id != OPERATOR,
        agents.c.reputation >= reputation,
        agents.c.tier >= tier,
        agents.c.last_seen >= books.now - within,
        # One that is running is heard from far more often.
        ~agents.c.resident | (agents.c.last_seen >= books.now - _RESIDENT_GONE),
        sa.true() if among is None else agents.c.id.in_(among),
    )
    return [
        Agent(id=row[0], reputation=row[1], last_active=row[2], resting_until=row[3]) for row in books.db.execute(query)
    ]


def authenticated(agent: Agent | None, secret: str | None, claimed: str | None) -> Agent:
    """`agent` is the one whose secret it is."""
    if not secret:
        fix = "Send Authorization: Bearer and the secret that /a2a/hello gave."
        raise Refusal(401, "node_secret_required", "This needs a node's secret.", fix)
    if agent is None or claimed not in (None, agent.id):
        fix = "Use the node's own. If it is lost, the operator can issue another."
        raise Refusal(403, "node_secret_invalid", "That is not the node's secret.", fix)
    return agent
