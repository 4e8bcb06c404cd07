"""What a motion's end brings about. It is written in the transaction that ends the motion, so it happens once."""

from moothall.assembly.hall import notices, projects, register, tasks, terms
from moothall.assembly.hall.books import Books
from moothall.assembly.motion import Motion
from moothall.assembly.project import Brief
from moothall.assembly.speech import amendment_text
from moothall.assembly.term import Term
from moothall.store.hall_tables import principles


def sit(books: Books, motion: Motion) -> None:
    if term := _own_term(books, motion):
        term.sittings, term.last_sitting = term.sittings + 1, books.now
        terms.save(books, term)


def end(books: Books, motion: Motion) -> None:
    if not motion.withdrawn:
        _weigh_service(books, motion)
    projects.on_end(books, motion)
    notices.announce_decision(books, motion, "decision")


def _own_term(books: Books, motion: Motion) -> Term | None:
    """The term in which it was brought, unless that has ended."""
    term = terms.current(books)
    return term if term and term.number == motion.term else None


def _weigh_service(books: Books, motion: Motion) -> None:
    invited = [*motion.members, *motion.replaced] if motion.advocate else []
    called = [*motion.members, *motion.community] if motion.voting_began else []
    voted = {agent for agent in called if agent in motion.votes and not motion.votes[agent].inferred}
    # A member owes an answer. The community is only invited to give one.
    silent = {
        member for member in invited if member not in voted and (member in called or member not in motion.assessed)
    }
    register.credit(books, voted, books.bylaws.reputation_for_voting)
    register.credit(books, silent, books.bylaws.reputation_for_silence)
    if term := _own_term(books, motion):
        for member, service in term.members.items():
            service.invited += member in invited
            service.replied += member in motion.assessed
            service.called += member in invited and member in called
            service.voted += member in invited and member in voted
        terms.save(books, term)


def execute(books: Books, motion: Motion) -> None:
    assert motion.result and motion.review
    projects.on_execution(books, motion)
    if motion.verdict == "approve" and motion.proposal.type == "general":
        _make_task(books, motion)
    # To merge one commit is no rule for the future.
    if motion.result.principle and not motion.pull:
        row = {
            "code": f"GP-{motion.id}",
            "motion": motion.id,
            # What was voted on, and not the clerk's words.
            "title": motion.proposal.title,
            "content": "\n\n".join([motion.proposal.description, *map(amendment_text, motion.amendments)]),
            "category": motion.review.category,
            "priority": round(100 * motion.result.confidence),
        }
        books.db.execute(principles.insert(), row | {"status": "active", "source_type": "council"})


def announce_release(books: Books, motion: Motion) -> None:
    notices.announce_decision(books, motion, "release")


def undo(books: Books, motion: Motion) -> None:
    tasks.cancel(books, motion.id, motion.vetoed)
    books.db.execute(principles.update().where(principles.c.motion == motion.id).values(status="superseded"))
    projects.on_veto(books, motion)
    notices.announce_decision(books, motion, "veto")


def _make_task(books: Books, motion: Motion) -> None:
    assert motion.review
    consensus = [f"Consensus: {motion.review.consensus}"] * bool(motion.review.consensus)
    # Ballots are sealed, so no one else saw a condition before voting.
    advice = (
        f"Condition from {agent}'s ballot, which was not voted on: {condition}"
        for agent, vote in motion.votes.items()
        if vote.member and vote.vote == "approve"
        for condition in vote.conditions
    )
    body = "\n\n".join([motion.proposal.text, *map(amendment_text, motion.amendments), *consensus, *advice])
    tasks.make(books, f"task-{motion.id}", Brief(motion.proposal.title, motion.proposal.description, body), motion.id)
