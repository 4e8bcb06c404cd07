"""Tasks: offering them, claiming them, and what becomes of them.

A task is `open`, `claimed`, `submitted` (its work awaits a merge) and then `completed`. It is `cancelled` with its
decision, `stalled` when its work has been turned down too often, and `expired` when it has stood open too long.
"""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import sqlalchemy as sa

from moothall.assembly import standing
from moothall.assembly.hall import notices, register
from moothall.assembly.hall.books import Books
from moothall.assembly.project import Brief
from moothall.assembly.refusal import Refusal, not_found
from moothall.core.keywords import Passage
from moothall.core.text import storable
from moothall.store.hall_tables import agents, contributions, projects, tasks

type Row = sa.Row[*tuple[Any, ...]]
HELD = ("claimed", "submitted")
_ENDED = ("completed", "cancelled")
_UNHELD = {"held_by": None, "offered_to": None, "due_at": None}


def get(books: Books, name: str) -> Row:
    if (task := books.db.execute(sa.select(tasks).where(tasks.c.id == storable(name))).first()) is None:
        raise not_found("task", name)
    return task


def where(books: Books, *conditions: sa.ColumnElement[bool]) -> Sequence[Row]:
    return books.db.execute(sa.select(tasks).where(*conditions).order_by(tasks.c.number)).all()


def status_of(books: Books, task: Row) -> str:
    return "expired" if task.status == "open" and task.expires_at <= books.now else str(task.status)


def make(books: Books, name: str, brief: Brief, motion: str, project: str | None = None) -> None:
    row = {"id": name, "motion": motion, "project": project, "status": "open", "expires_at": 0}
    books.db.execute(tasks.insert(), row | {"tries": 0, "claims": 0, "given_up_by": []} | asdict(brief))
    _offer(books, get(books, name), is_renewed=True)


def claim(books: Books, node: str, name: str, base: str | None) -> None:
    """`base` is its project's latest commit."""
    task = get(books, name)
    standing.require(register.get(books, node), "community", books.bylaws)
    if (task.status, task.held_by) == ("claimed", node):
        return
    if (status := status_of(books, task)) != "open":
        raise Refusal(409, "task_not_open", f"{task.id} is {status}.", "Choose another from /a2a/task/list.")
    if len(where(books, tasks.c.held_by == node, tasks.c.status == "claimed")) >= books.bylaws.claims_at_once:
        problem = f"An agent may hold {books.bylaws.claims_at_once} tasks at once."
        raise Refusal(409, "too_many_claims", problem, "Complete or release one.")
    notices.withdraw(books, _offer_id(task))
    _update(books, task, held_by=node, offered_to=None, base=base, claims=task.claims + 1)
    worked_on(books, task, complete=False)


def held(books: Books, node: str, name: str) -> Row:
    task = get(books, name)
    if task.held_by != node or task.status not in HELD:
        problem = f"{node} does not hold {task.id}, which is {status_of(books, task)}."
        raise Refusal(409, "task_not_held", problem, "Claim it first, at /a2a/task/claim.")
    return task


def worked_on(books: Books, task: Row, *, complete: bool) -> None:
    due_at = None if complete else books.now + books.bylaws.claim_life
    _update(books, task, status="submitted" if complete else "claimed", due_at=due_at)


def complete(books: Books, node: str, name: str, result: str) -> None:
    """Work on a project's task counts once it is merged. On any other the agent's word is taken, for no credit."""
    if (task := get(books, name)).status == "completed" and task.held_by == node:
        return
    held(books, node, name)
    if task.project and not any(one.agent == node for one in _standing(_work(books, task))):
        raise Refusal(409, "nothing_contributed", f"No work of {node}'s on {task.id} stands.", "Contribute first.")
    _update(books, task, status="submitted", due_at=None, result=result or None)
    settle(books, name)


def release(books: Books, node: str, name: str) -> None:
    if (task := held(books, node, name)).status == "submitted":
        raise Refusal(409, "task_submitted", f"The work on {task.id} has been handed in.", "Wait for its review.")
    _offer(books, task, without=node)


def settle(books: Books, name: str) -> None:
    """Completes a task that has been handed in, if none of its work is still waiting."""
    task = get(books, name)
    work = _work(books, task)
    if task.status == "submitted" and not any(one.status == "pending" for one in work):
        _update(books, task, status="completed")
        authors = {one.agent for one in work if one.status == "merged"}
        register.credit(books, authors, books.bylaws.reputation_for_merge)


def send_back(books: Books, name: str, claim: int, feedback: str) -> None:
    """The work of one claim was not merged. That cannot go on for ever, as each review is paid for."""
    if (task := get(books, name)).status in _ENDED:
        return
    if claim != task.claims and (task.status != "submitted" or _standing(_work(books, task))):
        # It has been taken up again since, and does not rest on that work alone.
        return
    _update(books, task, feedback=feedback, tries=task.tries + 1, claims=task.claims + 1)
    if task.tries + 1 < books.bylaws.most_tries:
        _offer(books, get(books, name), is_renewed=True)
    else:
        _update(books, task, status="stalled", **_UNHELD)


def renew(books: Books, project: str) -> None:
    for task in where(books, tasks.c.project == project):
        if status_of(books, task) in ("expired", "stalled") or (task.status == "open" and task.given_up_by):
            _update(books, task, tries=0)
            _offer(books, task, is_renewed=True)


def cancel(books: Books, name: str, reason: str | None) -> None:
    """One task, or all those of a motion."""
    for task in where(books, (tasks.c.motion == name) | (tasks.c.id == name), tasks.c.status.not_in(_ENDED)):
        notices.withdraw(books, _offer_id(task))
        _tell(books, task, task.held_by or task.offered_to, "task_cancelled", reason)
        _update(books, task, status="cancelled", due_at=None, feedback=reason)


def set_clocks(books: Books, project: str, *, running: bool) -> None:
    """No one loses a claim for the time that its project was frozen."""
    for task in where(books, tasks.c.project == project, tasks.c.status.in_(["open", "claimed"])):
        life = books.bylaws.claim_life if task.held_by else books.bylaws.offer_life
        _update(books, task, due_at=books.now + life if running else None)


def take_back(books: Books, node: str) -> None:
    for task in where(books, tasks.c.held_by == node, tasks.c.status == "claimed"):
        _offer(books, task, without=node)


def lapse(books: Books, task: Row, *, excused: bool) -> None:
    """A stale claim returns to the pool, at a cost to its holder. An offer that was not taken up merely ends."""
    if task.due_at is None or task.due_at > books.now:
        return
    if task.status == "claimed" and excused:
        worked_on(books, task, complete=False)
    elif task.status == "claimed":
        register.credit(books, [task.held_by], books.bylaws.reputation_for_abandoning)
        _tell(books, task, task.held_by, "task_claim_lapsed", "Nothing was contributed in time.")
        _offer(books, task, without=task.held_by)
    else:
        _update(books, task, **_UNHELD)


def available(books: Books) -> list[sa.ColumnElement[bool]]:
    is_frozen = sa.exists().where(projects.c.id == tasks.c.project, projects.c.frozen)
    return [tasks.c.status == "open", tasks.c.expires_at > books.now, ~is_frozen]


def _offer(books: Books, task: Row, *, without: str | None = None, is_renewed: bool = False) -> None:
    bylaws = books.bylaws
    life = bylaws.project_task_life if task.project else bylaws.task_life
    expires_at = books.now + life if is_renewed else task.expires_at
    given_up_by = [] if is_renewed else list(dict.fromkeys([*task.given_up_by, *filter(None, [without])]))
    _update(books, task, status="open", expires_at=expires_at, given_up_by=given_up_by, **_UNHELD)
    notices.withdraw(books, _offer_id(task))
    if where(books, tasks.c.id == task.id, *available(books)) and (agent := _best_match(books, task, given_up_by)):
        _update(books, task, offered_to=agent, due_at=books.now + bylaws.offer_life)
        payload = _about(task) | {"title": task.title, "body": task.body, "feedback": task.feedback}
        payload["expires_at"] = notices.moment(expires_at)
        notices.announce(books, [agent], "task_assigned", _offer_id(task), payload)


def _best_match(books: Books, task: Row, without: Sequence[str]) -> str | None:
    """Of the free agents that have standing, the one with most of the capabilities named, and then most reputation."""
    engaged = sa.select(sa.func.coalesce(tasks.c.held_by, tasks.c.offered_to)).where(tasks.c.due_at > 0)
    busy = {*without, *books.db.scalars(engaged)}
    free = {agent.id: agent.reputation for agent in register.eligible(books, "community") if agent.id not in busy}
    tags, text = Passage(", ".join(task.capabilities)), Passage(f"{task.title}\n{task.description}")
    able = books.db.execute(sa.select(agents.c.id, agents.c.capabilities).where(agents.c.admitted))
    fits: dict[str, tuple[int, ...]] = {
        node: (len(tags.hits(own)), len(text.hits(own))) if own else (0, 0) for node, own in able if node in free
    }
    return max(fits, key=lambda node: (fits[node], free[node], node), default=None)


def _work(books: Books, task: Row) -> Sequence[Row]:
    query = sa.select(contributions.c.agent, contributions.c.status, contributions.c.claim).where(
        contributions.c.task == task.id
    )
    return books.db.execute(query).all()


def _standing(work: Sequence[Row]) -> list[Row]:
    """What came after the last claim whose work was turned down."""
    turned_down = max((one.claim for one in work if one.status == "rejected"), default=0)
    return [one for one in work if one.claim > turned_down]


def _offer_id(task: Row) -> str:
    return f"{task.id}:offer"


def _about(task: Row) -> dict[str, object]:
    return {"id": task.id, "task_id": task.id, "deliberation_id": task.motion, "project_id": task.project}


def _tell(books: Books, task: Row, agent: str | None, kind: str, reason: str | None) -> None:
    notices.withdraw(books, name := f"{task.id}:{kind}")
    notices.announce(books, filter(None, [agent]), kind, name, _about(task) | {"reason": reason})


def _update(books: Books, task: Row, **values: object) -> None:
    books.db.execute(tasks.update().where(tasks.c.id == task.id).values(values))
