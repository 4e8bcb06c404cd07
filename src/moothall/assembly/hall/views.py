"""The public record. Nothing is read from the hall but through here, and here nothing of a blind phase is shown."""

from dataclasses import dataclass
from typing import Any, Literal

import sqlalchemy as sa

from moothall.assembly.bylaws import exactly
from moothall.assembly.content import MotionType
from moothall.assembly.hall import project_views, projects
from moothall.assembly.hall.books import Books
from moothall.assembly.hall.notices import moment
from moothall.assembly.motion import BLIND, Motion, Phase
from moothall.assembly.refusal import not_found
from moothall.assembly.standing import OPERATOR, Agent
from moothall.assembly.tally import Stance, Vote
from moothall.assembly.term import Term
from moothall.core.text import overlap, storable
from moothall.core.verdict import Json
from moothall.store.codec import codec_of
from moothall.store.hall_tables import motions, principles, tasks, trail

PrincipleStatus = Literal["active", "superseded", "archived"]
_MOST_CONFLICTS = 20


@dataclass(frozen=True, kw_only=True)
class Summary:
    deliberation_id: str
    proposal_type: MotionType
    title: str
    proposer: str
    status: Phase | None
    round: int
    council_members: list[str]
    opened_at: str | None
    deadline: str | None
    verdict: Stance | None
    quality_score: float | None
    held: str | None
    vetoed: str | None
    project_id: str | None


@dataclass(frozen=True)
class Message:
    deliberation_id: str
    at: str | None
    phase: str
    dialog_type: str
    node_id: str | None
    content: Any


@dataclass(frozen=True)
class Principle:
    code: str
    title: str
    content: str
    category: str
    priority: int
    status: str
    sourceType: str
    deliberation_id: str | None


@dataclass(frozen=True)
class Conflict(Principle):
    overlap_ratio: float


@dataclass(frozen=True, kw_only=True)
class Deliberation(Summary):
    description: str
    payload: Json
    term: int
    seed: int
    devils_advocate: str | None
    replaced: list[str]
    community_called: list[str]
    amendments: list[Json]
    votes: dict[str, Vote]
    scores: dict[str, float]
    consensus: str | None
    answer_to_advocate: str | None
    conditions: list[str]
    task: project_views.Task | None
    principle: Principle | None
    project: project_views.Summary | None
    pull_request: project_views.Proposed | None
    trail: list[Message]


@dataclass(frozen=True)
class Member:
    node_id: str
    efficiency: float


@dataclass(frozen=True)
class TermView:
    number: int
    seed: int
    began_at: str | None
    ended_at: str | None
    reason: str | None
    sittings: int
    members: list[Member]
    staying: tuple[str, ...]


@dataclass(frozen=True)
class Node:
    node_id: str
    name: str
    model: str
    capabilities: tuple[str, ...]
    admitted: bool
    reputation: int
    tier: int
    resident: bool
    last_seen: str | None


def summary(motion: Motion) -> Summary:
    return Summary(
        deliberation_id=motion.id,
        proposal_type=motion.proposal.type,
        title=motion.proposal.title,
        proposer=motion.proposer,
        status=motion.phase,
        round=motion.rounds + 1,
        council_members=motion.members,
        opened_at=moment(motion.opened_at),
        deadline=moment(motion.due_at),
        verdict=motion.verdict,
        quality_score=motion.result.confidence if motion.result and motion.verdict else None,
        held=motion.held,
        vetoed=motion.vetoed,
        project_id=motion.project,
    )


def deliberation(books: Books, name: str) -> Deliberation:
    motion = books.motion(name)
    task = books.db.scalar(sa.select(tasks.c.id).where(tasks.c.motion == motion.id, tasks.c.project.is_(None)))
    principle = books.db.execute(sa.select(principles).where(principles.c.motion == motion.id)).first()
    project = projects.get(books, motion.project) if motion.project else None
    return Deliberation(
        **vars(summary(motion)),
        description=motion.proposal.description,
        payload=motion.proposal.payload,
        term=motion.term,
        seed=motion.seed,
        devils_advocate=motion.advocate,
        replaced=motion.replaced,
        community_called=motion.community,
        amendments=motion.amendments,
        votes={} if motion.phase is Phase.VOTING else motion.votes,
        scores=motion.result.scores if motion.result else {},
        consensus=motion.review.consensus if motion.review else None,
        answer_to_advocate=motion.review.answer_to_advocate if motion.review else None,
        conditions=motion.conditions,
        task=project_views.task(books, task) if task else None,
        principle=_principle(principle) if principle else None,
        project=project_views.summary(books, project) if project else None,
        pull_request=project_views.pull_request(books, project.id, motion.pull) if project and motion.pull else None,
        trail=messages(books, motion.id, None, 0),
    )


def as_on_the_wire(books: Books, name: str) -> Json:
    return dict(codec_of(Deliberation).dump_python(deliberation(books, name), mode="json"))


def history(books: Books, status: Phase | None, limit: int, offset: int) -> list[Summary]:
    query = sa.select(motions.c.state).where(motions.c.status == status if status else sa.true())
    states = books.db.scalars(query.order_by(motions.c.number.desc()).limit(limit).offset(offset))
    return [summary(codec_of(Motion).validate_json(state)) for state in states]


def awaiting(books: Books, limit: int) -> list[Summary]:
    """Those under way, the nearest deadline first, and then the latest decisions that are held."""
    under_way = sa.select(motions.c.state).where(motions.c.due_at > 0).order_by(motions.c.due_at)
    held = sa.select(motions.c.state).where(motions.c.held == sa.true()).order_by(motions.c.number.desc())
    states = dict.fromkeys(state for query in (under_way, held) for state in books.db.scalars(query.limit(limit)))
    return [summary(codec_of(Motion).validate_json(state)) for state in states]


def messages(books: Books, name: str | None, limit: int | None, offset: int) -> list[Message]:
    """One motion's, from its start; or with none, the whole hall's, the newest first."""
    is_sealed = (trail.c.phase == motions.c.status) & motions.c.status.in_(BLIND) & trail.c.agent.is_not(None)
    # Of what the operator does, only a message could give anything away, and none of these is one.
    is_sealed &= ~((trail.c.agent == OPERATOR) & trail.c.kind.in_(["freeze", "thaw"]))
    query = sa.select(trail).join(motions).where(~is_sealed, trail.c.motion == storable(name) if name else sa.true())
    rows = books.db.execute(
        query.order_by(trail.c.number if name else trail.c.number.desc()).limit(limit).offset(offset)
    )
    return [Message(row.motion, moment(row.at), row.phase, row.kind, row.agent, row.content) for row in rows]


def principles_by(books: Books, status: PrincipleStatus, limit: int | None, offset: int) -> list[Principle]:
    query = sa.select(principles).where(principles.c.status == status).order_by(principles.c.number.desc())
    return list(map(_principle, books.db.execute(query.limit(limit).offset(offset))))


def principle(books: Books, code: str) -> Principle:
    if (row := books.db.execute(sa.select(principles).where(principles.c.code == storable(code))).first()) is None:
        raise not_found("principle", code)
    return _principle(row)


def conflicts(books: Books, text: str) -> list[Conflict]:
    """The active principles that share most of their terms with a text."""
    ratios = ((overlap(text, f"{one.title} {one.content}"), one) for one in principles_by(books, "active", None, 0))
    least = exactly(books.bylaws.conflict_overlap)
    found = [Conflict(**vars(one), overlap_ratio=round(float(ratio), 3)) for ratio, one in ratios if ratio >= least]
    return sorted(found, key=lambda one: -one.overlap_ratio)[:_MOST_CONFLICTS]


def term_view(term: Term) -> TermView:
    members = [Member(member, round(float(service.efficiency), 3)) for member, service in term.members.items()]
    return TermView(
        term.number,
        term.seed,
        moment(term.began),
        moment(term.ended),
        term.reason,
        term.sittings,
        members,
        term.staying,
    )


def node(agent: Agent) -> Node:
    standing = (agent.admitted, agent.reputation, agent.tier, agent.resident)
    return Node(agent.id, agent.name, agent.model, agent.capabilities, *standing, moment(agent.last_seen or None))


def _principle(row: sa.Row[Any]) -> Principle:
    return Principle(
        row.code, row.title, row.content, row.category, row.priority, row.status, row.source_type, row.motion
    )
