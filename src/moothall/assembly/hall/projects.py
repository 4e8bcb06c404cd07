"""Keeps projects, and does to them what their motions decide."""

import re

import sqlalchemy as sa

from moothall.assembly import commits
from moothall.assembly.content import Proposal
from moothall.assembly.hall import tasks
from moothall.assembly.hall.books import Books
from moothall.assembly.motion import Motion
from moothall.assembly.project import Chore, Failed, Project, Pull, Stage, Step, Work
from moothall.assembly.refusal import Refusal, not_found
from moothall.core.markup import escape
from moothall.core.text import storable
from moothall.store.codec import codec_of
from moothall.store.git_objects import Objects
from moothall.store.hall_tables import contributions, projects

PREFIX = "project-"


def find(books: Books, name: str) -> Project | None:
    state = books.db.scalar(sa.select(projects.c.state).where(projects.c.id == storable(name)))
    return codec_of(Project).validate_json(state) if state else None


def get(books: Books, name: str) -> Project:
    if (project := find(books, name)) is None:
        raise not_found("project", name)
    return project


def save(books: Books, project: Project, due_at: float | None = 0) -> None:
    """The steward looks at it again at `due_at`, which is at once unless the steward itself says otherwise."""
    row = {
        "status": project.status,
        "frozen": project.frozen,
        "due_at": due_at,
        "errand": project.attempt if project.errand else None,
        "state": codec_of(Project).dump_json(project).decode(),
    }
    if not books.db.execute(projects.update().where(projects.c.id == project.id).values(row)).rowcount:
        books.db.execute(projects.insert(), row | {"id": project.id})


def work_in(name: str, number: int) -> sa.ColumnElement[bool]:
    """Picks out a pull request's contributions."""
    return (contributions.c.project == name) & (contributions.c.pull == number)


def brought_again(books: Books, node: str, proposal: Proposal) -> Project | None:
    if proposal.type != "project_proposal" or not (name := proposal.payload.get("project_id")):
        return None
    project = find(books, str(name))
    if not project or (project.proposer, project.status, project.frozen) != (node, Stage.PROPOSED, False):
        problem = f"{str(name)[:80]!r} is not a project of {node}'s that is back at proposed, and not frozen."
        raise Refusal(409, "project_not_open", problem, "Leave out payload.project_id to propose a new one.")
    return project


def take_up(books: Books, node: str, proposal: Proposal, motion: str) -> str:
    project = brought_again(books, node, proposal) or Project(id=f"{PREFIX}{motion}", proposer=node)
    from_title = "-".join(re.findall("[a-z0-9]+", proposal.title.lower())[:6])[:50].rstrip("-")
    project.repo_name = str(proposal.payload.get("repo_name") or from_title or project.id).lower()
    project.motion, project.title = motion, proposal.title
    project.move(Stage.COUNCIL_REVIEW)
    save(books, project)
    return project.id


def on_end(books: Books, motion: Motion) -> None:
    project, pull = _concerned(books, motion)
    if project and pull:
        pull.reviewers = [node for node, vote in motion.votes.items() if not vote.inferred]
        if not motion.binds:
            _return(books, project, pull, motion)
    elif project and not motion.binds:
        project.move(Stage.PROPOSED)
    if project:
        save(books, project)


def on_execution(books: Books, motion: Motion) -> None:
    project, pull = _concerned(books, motion)
    if project and pull:
        pull.move(Step.APPROVED)
    elif project and motion.verdict == "approve":
        project.move(Stage.APPROVED)
    elif project:
        project.archive("The council rejected it.")
    if project:
        save(books, project)


def begin(books: Books, project: Project) -> None:
    """Makes its first commit."""
    store, motion = Objects(books.db, project.id), books.motion(project.motion)
    readme = commits.written(store, {}, {"README.md": _readme(project, motion)})
    message = f"Begin the project\n\nProject: {project.id}\nCouncil-Session: {motion.id}"
    project.main = commits.commit(store, readme, [], message, books.now)


def on_veto(books: Books, motion: Motion) -> None:
    project, pull = _concerned(books, motion)
    if project and not pull and project.status in (Stage.APPROVED, Stage.ACTIVE, Stage.COMPLETED):
        archive(books, project.id, f"Its approval was vetoed: {motion.vetoed}")
    elif project and project.status is not Stage.PROPOSED:
        on_end(books, motion)


def on_revocation(books: Books, node: str) -> None:
    """Its work that is still to be judged will be held. What has been approved can only be stopped."""
    unmerged = (contributions.c.agent == node, contributions.c.status == "pending")
    for name, number in books.db.execute(
        sa.select(contributions.c.project, contributions.c.pull).where(*unmerged)
    ).all():
        if get(books, name).pull(number).status in (Step.APPROVED, Step.MERGING):
            close_pull(books, name, number, f"{node} had a part in it, and has been revoked.")


def cancel_task(books: Books, name: str, reason: str) -> None:
    """Its project can then be completed without it."""
    if (task := tasks.get(books, name)).status == "completed":
        raise Refusal(409, "wrong_status", f"{task.id} is completed.", "Check the id.")
    tasks.cancel(books, task.id, reason)
    if task.project:
        save(books, get(books, task.project))


def archive(books: Books, name: str, reason: str) -> None:
    project = get(books, name)
    project.archive(reason)
    tasks.cancel(books, project.motion, reason)
    save(books, project)


def close_pull(books: Books, name: str, number: int, reason: str) -> None:
    project = get(books, name)
    project.pull(number).close(reason)
    save(books, project)


def _concerned(books: Books, motion: Motion) -> tuple[Project | None, Pull | None]:
    """Nothing, if a later motion has taken its place or its matter has been settled some other way."""
    if motion.project is None:
        return None, None
    project = get(books, motion.project)
    if motion.pull is None:
        return project if project.motion == motion.id and project.status is not Stage.ARCHIVED else None, None
    pull = project.pull(motion.pull)
    is_live = pull.reviews[-1] == motion.id and pull.status in (Step.IN_REVIEW, Step.APPROVED, Step.MERGING)
    return (project, pull) if is_live else (None, None)


def _return(books: Books, project: Project, pull: Pull, motion: Motion) -> None:
    if motion.vetoed is not None:
        pull.close(f"Its review was vetoed: {motion.vetoed}")
    elif motion.verdict:
        pull.close(" ".join([f"The review's verdict was {motion.verdict}.", *motion.feedback]))
    else:
        # Each sitting that a member misses costs it reputation, so the next is not called at once.
        pull.move(Step.OPEN)
        is_last = len(pull.reviews) >= books.bylaws.most_tries
        failed = Failed(f"Its review, {motion.id}, was abandoned.", books.bylaws.longest_phase, most_tries=is_last)
        project.delay(Chore(Work.REVIEW, pull.number), failed, books.now)


def _readme(project: Project, motion: Motion) -> str:
    facts = {"Project": project.id, "Proposed by": project.proposer, "Council session": motion.id}
    lines = "".join(f"- {name}: `{value}`\n" for name, value in facts.items())
    return f"# {escape(project.title)}\n\n{escape(motion.proposal.description)}\n\n{lines}"
