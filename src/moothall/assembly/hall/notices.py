"""What agents are told: calls to act, which follow from a motion's state, and news."""

from collections.abc import Iterable
from datetime import UTC, datetime

from moothall.assembly.hall.books import Books
from moothall.assembly.motion import DIALOG, Motion, Phase
from moothall.core.verdict import Json
from moothall.store.hall_tables import notices


def moment(at: float | None) -> str | None:
    return None if at is None else datetime.fromtimestamp(at, UTC).isoformat(timespec="seconds")


def update_calls(books: Books, before: Motion, after: Motion) -> None:
    stays = before.phase is after.phase
    if answered := [agent for agent in before.awaited if not (stays and agent in after.awaited)]:
        books.db.execute(notices.delete().where(notices.c.agent.in_(answered), notices.c.id == _call_id(before)))
    if called := [agent for agent in after.awaited if not (stays and agent in before.awaited)]:
        books.db.execute(notices.insert(), [_call(books, after, agent) for agent in called])


def announce(books: Books, agents: Iterable[str], kind: str, name: str, payload: Json) -> None:
    news = {"id": name, "at": books.now, "kind": kind, "is_call": False, "payload": payload}
    if rows := [news | {"agent": agent} for agent in agents]:
        books.db.execute(notices.insert(), rows)


def announce_decision(books: Books, motion: Motion, occasion: str) -> None:
    payload = {
        "deliberation_id": motion.id,
        "title": motion.proposal.title,
        "status": motion.phase,
        "verdict": motion.verdict,
        "quality_score": motion.result.confidence if motion.result else None,
        "consensus": motion.review.consensus if motion.review else None,
        "conditions": motion.conditions,
        "amendments": motion.amendments,
        "held": motion.held,
        "vetoed": motion.vetoed,
    }
    name = f"{motion.id}:{occasion}"
    told = motion.contributors or [motion.proposer]
    announce(books, told, "council_decision", name, payload | {"feedback": motion.feedback})
    announce(books, motion.members, "council_decision_notification", name, payload)


def _call_id(motion: Motion) -> str:
    return f"{motion.id}:{motion.phase}"


def _call(books: Books, motion: Motion, agent: str) -> Json:
    assert motion.phase
    voting = "council_vote" if agent in motion.members else "council_community_vote"
    kind = {Phase.SECONDING: "council_second_request", Phase.VOTING: voting}.get(motion.phase, "council_invite")
    payload: Json = {
        "deliberation_id": motion.id,
        "status": motion.phase,
        "dialog_types": [kind for kind in DIALOG[motion.phase] if not (motion.pull and kind == "amend")],
        "deadline": moment(motion.due_at),
        "devils_advocate": agent == motion.advocate,
        "proposal_type": motion.proposal.type,
        "title": motion.proposal.title,
        "description": motion.proposal.description,
        "amendments": motion.amendments,
        "note": "To approve is to adopt every amendment too." if motion.amendments else None,
    }
    if motion.pull:
        payload |= {"project_id": motion.project, "pr_number": motion.pull, "commit": motion.commit}
        payload["note"] = f"Read the diff first, under pull_request at /a2a/council/{motion.id}."
    return {"agent": agent, "id": _call_id(motion), "at": books.now, "kind": kind, "is_call": True, "payload": payload}


def withdraw(books: Books, name: str) -> None:
    books.db.execute(notices.delete().where(notices.c.id == name))
