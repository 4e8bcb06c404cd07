"""The public record of projects and tasks."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa

from moothall.assembly import commits
from moothall.assembly.hall import delays, projects, tasks
from moothall.assembly.hall.books import Books
from moothall.assembly.hall.delays import Delay
from moothall.assembly.hall.notices import moment
from moothall.assembly.project import STEPS, Project, Pull, Stage, Step
from moothall.assembly.refusal import not_found
from moothall.core.text import storable
from moothall.store import hall_tables as tables
from moothall.store.codec import codec_of
from moothall.store.git_objects import Objects

TaskStatus = Literal["open", "claimed", "submitted", "completed", "cancelled", "stalled", "expired"]
WorkStatus = Literal["pending", "merged", "rejected"]
CLONE_PATH = "/git"
_MOST_CONTENT = 1_000_000
_work = tables.contributions


@dataclass(frozen=True, kw_only=True)
class Task:
    id: str
    deliberation_id: str
    project_id: str | None
    title: str
    description: str
    body: str
    acceptance_criteria: list[str]
    capabilities: list[str]
    executionMode: Literal["swarm"] = "swarm"
    status: str
    expires_at: str | None
    offered_to: str | None
    claimed_by: str | None
    claim_lapses_at: str | None
    given_up_by: list[str]
    # Why its last work was not merged, or why it was cancelled.
    feedback: str | None
    result: str | None


@dataclass(frozen=True, kw_only=True)
class Contribution:
    """Its id is its commit."""

    id: str
    project_id: str
    task_id: str
    node_id: str
    status: str
    pr_number: int
    message: str
    paths: list[str]
    at: str | None


@dataclass(frozen=True, kw_only=True)
class PullRequest:
    pr_number: int
    status: Step
    branch: str
    commit: str
    url: str | None
    contributors: list[str]
    paths: list[str]
    # Its latest review.
    deliberation_id: str | None
    reason: str | None
    # The forge has been told to merge it, and what it did is not yet known.
    may_have_merged: bool


@dataclass(frozen=True)
class Proposed(PullRequest):
    # Each commit's message and diff, whole.
    diff: str


@dataclass(frozen=True)
class Credit:
    node_id: str
    role: Literal["proposer", "contributor", "reviewer"]
    # Contributions that were merged, or pull requests that were reviewed.
    count: int


@dataclass(frozen=True, kw_only=True)
class Summary:
    id: str
    title: str
    status: Stage
    frozen: bool
    reason: str | None
    proposer: str
    deliberation_id: str
    repo_name: str
    repo_url: str | None
    clone_url: str | None
    delays: list[Delay]


@dataclass(frozen=True, kw_only=True)
class Whole(Summary):
    description: str
    main: str | None
    tasks: list[Task]
    pull_requests: list[PullRequest]
    credits: list[Credit]


@dataclass(frozen=True)
class File:
    path: str
    sha: str
    # None if it is not text, or there is too much to send: ask for it by `path`.
    content: str | None
    # The pull request that must be settled before it can be changed again. This is the version under review.
    in_review: int | None


def summary(books: Books, project: Project, address: str = "") -> Summary:
    """`address` is the hall's, from which its own repositories are cloned."""
    repository = project.repository
    place = repository and (repository.url or f"{address.rstrip('/')}{CLONE_PATH}/{repository.name}")
    return Summary(
        id=project.id,
        title=project.title,
        status=project.status,
        frozen=project.frozen,
        reason=project.reason,
        proposer=project.proposer,
        deliberation_id=project.motion,
        repo_name=repository.name if repository else project.repo_name,
        repo_url=repository.url if repository else None,
        clone_url=f"{place}.git" if place else None,
        delays=[*delays.of_work(books, project), *delays.of_tasks(books, project)],
    )


def listed(books: Books, status: Stage | None, limit: int, offset: int, address: str = "") -> list[Summary]:
    table = tables.projects
    query = sa.select(table.c.state).where(table.c.status == status if status else sa.true())
    states = books.db.scalars(query.order_by(table.c.number.desc()).limit(limit).offset(offset))
    return [summary(books, codec_of(Project).validate_json(state), address) for state in states]


def whole(books: Books, name: str, address: str = "") -> Whole:
    project = projects.get(books, name)
    merged = Counter(
        books.db.scalars(sa.select(_work.c.agent).where(_work.c.project == name, _work.c.status == "merged"))
    )
    authors = dict.fromkeys(node for pull in project.pulls for node in pull.authors)
    reviewed = Counter(node for pull in project.pulls for node in pull.reviewers)
    return Whole(
        **vars(summary(books, project, address)),
        description=books.motion(project.motion).proposal.description,
        main=project.main,
        tasks=tasks_of(books, name, None, None, 0),
        pull_requests=list(map(_pull, project.pulls)),
        credits=[
            Credit(project.proposer, "proposer", 1),
            *(Credit(node, "contributor", merged[node]) for node in authors),
            *(Credit(node, "reviewer", count) for node, count in reviewed.items()),
        ],
    )


def pull_request(books: Books, name: str, number: int) -> Proposed:
    pull = projects.get(books, name).pull(number)
    patches = sa.select(_work.c.patch).where(projects.work_in(name, number)).order_by(_work.c.number)
    return Proposed(**vars(_pull(pull)), diff="\n".join(books.db.scalars(patches)))


def task(books: Books, name: str) -> Task:
    return _task(books, tasks.get(books, name))


def tasks_of(books: Books, project: str, status: TaskStatus | None, limit: int | None, offset: int) -> list[Task]:
    own = tasks.where(books, tables.tasks.c.project == projects.get(books, project).id)
    return [_task(books, row) for row in own if status in (None, tasks.status_of(books, row))][offset:][:limit]


def tasks_by(books: Books, status: TaskStatus, limit: int, offset: int = 0) -> list[Task]:
    """The newest first. One that is open is not shown while its project is frozen."""
    table = tables.tasks
    expired = [table.c.status == "open", table.c.expires_at <= books.now]
    conditions = {"open": tasks.available(books), "expired": expired}.get(status, [table.c.status == status])
    query = sa.select(table).where(*conditions).order_by(table.c.number.desc()).limit(limit).offset(offset)
    return [_task(books, row) for row in books.db.execute(query)]


def tasks_held(books: Books, node: str) -> list[Task]:
    held = tasks.where(books, tables.tasks.c.held_by == storable(node), tables.tasks.c.status.in_(tasks.HELD))
    return [_task(books, row) for row in held]


def contribution(books: Books, commit: str) -> Contribution:
    return _contributions(books, [_work.c.id == commit], 1, 0)[0]


def contributions_of(books: Books, name: str, status: WorkStatus | None, limit: int, offset: int) -> list[Contribution]:
    own = _work.c.project == projects.get(books, name).id
    return _contributions(books, [own, _work.c.status == status if status else sa.true()], limit, offset)


def files(books: Books, name: str, path: str | None) -> list[File]:
    """What the next contribution builds on, with the work that is under review in place."""
    project = projects.get(books, name)
    store, room = Objects(books.db, project.id), _MOST_CONTENT
    entries: dict[str, tuple[commits.Entry, int | None]] = {}
    if project.tip:
        entries = {at: (entry, None) for at, entry in commits.listing(store, project.tip).items()}
    for pull in project.unsettled:
        if pull is not project.gathering:
            theirs = commits.listing(store, pull.head)
            entries |= {at: (theirs[at], pull.number) for at in pull.paths if at in theirs}
    if path is not None and path not in entries:
        raise not_found("file", path)
    found = []
    for at in sorted(entries) if path is None else [path]:
        entry, review = entries[at]
        content = commits.read(store, entry) if room > 0 else None
        room -= len(content or "")
        found.append(File(storable(at), entry.sha, content, review))
    return found


def _pull(pull: Pull) -> PullRequest:
    return PullRequest(
        pr_number=pull.number,
        status=pull.status,
        branch=pull.branch,
        commit=pull.head,
        url=pull.url,
        contributors=pull.authors,
        paths=pull.paths,
        deliberation_id=next(reversed(pull.reviews), None),
        reason=pull.reason,
        may_have_merged=pull.merge_was_sent and pull.status in STEPS,
    )


def _task(books: Books, row: tasks.Row) -> Task:
    return Task(
        id=row.id,
        deliberation_id=row.motion,
        project_id=row.project,
        title=row.title,
        description=row.description,
        body=row.body,
        acceptance_criteria=row.criteria,
        capabilities=row.capabilities,
        status=tasks.status_of(books, row),
        expires_at=moment(row.expires_at),
        offered_to=row.offered_to,
        claimed_by=row.held_by,
        claim_lapses_at=moment(row.due_at) if row.held_by else None,
        given_up_by=row.given_up_by,
        feedback=row.feedback,
        result=row.result,
    )


def _contributions(books: Books, where: list[sa.ColumnElement[bool]], limit: int, offset: int) -> list[Contribution]:
    query = sa.select(*(column for column in _work.c if column.name != "patch")).where(*where)
    return [
        Contribution(
            id=row.id,
            project_id=row.project,
            task_id=row.task,
            node_id=row.agent,
            status=row.status,
            pr_number=row.pull,
            message=row.message,
            paths=row.paths,
            at=moment(row.at),
        )
        for row in books.db.execute(query.order_by(_work.c.number).limit(limit).offset(offset))
    ]
