"""Takes motions through their steps: each is one transaction, with its trail, its calls and its effects."""

from collections.abc import Callable, Collection
from dataclasses import asdict
from functools import partial

import sqlalchemy as sa

from moothall.assembly import content, standing
from moothall.assembly.bylaws import HOUR
from moothall.assembly.content import Proposal
from moothall.assembly.floor import Effect, step
from moothall.assembly.hall import execution, notices, projects, register, tasks, terms
from moothall.assembly.hall.books import Books
from moothall.assembly.motion import Frozen, Input, Motion, Phase, Proposed, Queued, Released, Revoked, Said, Vetoed
from moothall.assembly.project import Pull
from moothall.assembly.refusal import Refusal
from moothall.assembly.term import Term
from moothall.core.chain import digest
from moothall.core.text import one_line
from moothall.core.verdict import Json
from moothall.store import hall_tables as tables
from moothall.store.codec import codec_of
from moothall.store.hall_tables import motions, receipts

WORKING = "working"
_EFFECTS = {
    Effect.SIT: execution.sit,
    Effect.END: execution.end,
    Effect.EXECUTE: execution.execute,
    Effect.RELEASE: execution.announce_release,
    Effect.UNDO: execution.undo,
}


def apply(books: Books, motion: Motion, happened: Input) -> Motion:
    done = step(motion, happened, books.now, books.bylaws, partial(terms.spares, books))
    after = done.motion
    state = codec_of(Motion).dump_json(after).decode()
    row = {"status": after.phase, "due_at": after.due_at, "held": after.held is not None, "state": state}
    books.db.execute(motions.update().where(motions.c.id == after.id).values(row))
    if done.trail:
        books.db.execute(
            tables.trail.insert(), [asdict(entry) | {"motion": after.id, "at": books.now} for entry in done.trail]
        )
    notices.update_calls(books, motion, after)
    for effect in done.effects:
        _EFFECTS[effect](books, after)
    return after


def admissible(books: Books, node: str, proposal: Proposal) -> None:
    """All of the gate but the clerk, who is paid only for what passes this."""
    standing.require(register.get(books, node), "propose", books.bylaws)
    own = sa.select(motions.c.opened_at).where(motions.c.proposer == node, motions.c.opened_at > books.now - HOUR)
    pending = sum(
        proposer == node for proposer in books.db.scalars(sa.select(motions.c.proposer).where(motions.c.due_at > 0))
    )
    standing.require_room(books.db.scalars(own).all(), pending, books.now, books.bylaws)
    content.check(proposal, books.bylaws)
    projects.brought_again(books, node, proposal)
    terms.require_house(books, [node], books.bylaws.fewest_members)


def propose(books: Books, node: str, proposal: Proposal) -> Motion:
    """For a proposal that the clerk has passed."""
    admissible(books, node, proposal)
    term, motion = _open(books, node, proposal, [], books.bylaws.fewest_members)
    if proposal.type == "project_proposal":
        motion.project = projects.take_up(books, node, proposal, motion.id)
    register.update(books, node, last_active=books.now)
    is_trusted = node in term.members or register.get(books, node).reputation >= books.bylaws.unseconded_reputation
    return apply(books, motion, Proposed(needs_second=not is_trusted))


def convene(books: Books, proposal: Proposal, project: str, pull: Pull) -> Motion:
    """A review, which is the hall's own motion. No other can lead to a merge."""
    _, motion = _open(books, standing.HALL, proposal, pull.authors, books.bylaws.fewest_reviewers)
    motion.project, motion.pull, motion.commit, motion.contributors = project, pull.number, pull.head, pull.authors
    motion.revoked_late = [node for node in pull.authors if not register.get(books, node).admitted]
    return apply(books, motion, Proposed(needs_second=False))


def _open(books: Books, node: str, proposal: Proposal, recused: Collection[str], fewest: int) -> tuple[Term, Motion]:
    seed = books.chance()
    term, members = terms.sitting_for(books, [node, *recused], fewest, seed)
    row: Json = {"id": digest([seed, node, books.now])[:12], "proposer": node, "opened_at": books.now}
    books.db.execute(motions.insert(), row | {"status": "", "state": ""})
    return term, Motion(**row, proposal=proposal, term=term.number, seed=seed, members=members)


def say(books: Books, name: str, said: Said) -> Motion:
    agent, motion = register.get(books, said.agent), books.motion(name)
    if said.kind == WORKING:
        if not agent.resident:
            raise Refusal(403, "not_a_resident", "Only the hall's own residents may ask for time.", "Answer in time.")
        return apply(books, motion, Queued(agent.id))
    # A sitting keeps its members and its proposer, whatever becomes of their reputation meanwhile.
    if not (agent.admitted and agent.id in (*motion.interested, *motion.members)):
        standing.require(agent, "community", books.bylaws)
    register.update(books, agent.id, last_active=books.now)
    return apply(books, motion, said)


def happen(books: Books, name: str, happened: Input) -> Motion:
    return apply(books, books.motion(name), happened)


def veto(books: Books, name: str, reason: str) -> None:
    happen(books, name, Vetoed(one_line(reason) or "No reason was given."))


def release(books: Books, name: str) -> str:
    """A decision that is held, or a project that is frozen. Returns the motion's id."""
    if name.startswith(projects.PREFIX):
        return freeze(books, name, "", frozen=False)
    return happen(books, name, Released()).id


def freeze(books: Books, name: str, reason: str, *, frozen: bool) -> str:
    project = projects.get(books, name)
    project.frozen = frozen
    projects.save(books, project)
    tasks.set_clocks(books, project.id, running=not frozen)
    for review in (review for pull in project.unsettled for review in pull.reviews[-1:]):
        happen(books, review, Frozen(frozen, reason))
    return happen(books, project.motion, Frozen(frozen, reason)).id


def revoke(books: Books, node: str) -> None:
    register.update(books, register.get(books, node).id, admitted=False)
    tasks.take_back(books, node)
    projects.on_revocation(books, node)
    for name in books.db.scalars(sa.select(motions.c.id).where(motions.c.due_at > 0)).all():
        happen(books, name, Revoked(node))


def receipt(books: Books, node: str, message: str | None, kind: type) -> Json | None:
    if message is None:
        return None
    same = (receipts.c.agent == node, receipts.c.message == digest([kind.__name__, message]))
    return books.db.scalars(sa.select(receipts.c.answer).where(*same)).first()


def once[T](books: Books, node: str, message: str | None, kind: type[T], act: Callable[[Books], T]) -> T:
    """A message that comes again gets the answer that it got before."""
    if before := receipt(books, node, message, kind):
        return codec_of(kind).validate_python(before)
    answer = act(books)
    if message is not None:
        row = {"agent": node, "message": digest([kind.__name__, message]), "at": books.now}
        books.db.execute(receipts.insert(), row | {"answer": codec_of(kind).dump_python(answer, mode="json")})
    return answer


def reviews_wanted(books: Books) -> list[tuple[str, int]]:
    """Each motion that waits for the clerk, and the number of the attempt."""
    names = books.db.scalars(sa.select(motions.c.id).where(motions.c.status == Phase.CONVERGING)).all()
    return [(name, books.motion(name).attempt) for name in names]
