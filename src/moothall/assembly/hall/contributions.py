"""Takes in agents' work. A contribution is a commit once it is acknowledged, whatever the forge does."""

import stat
from collections.abc import Collection, Mapping

import sqlalchemy as sa

from moothall.assembly import commits, standing
from moothall.assembly.commits import Entry
from moothall.assembly.contribution import Contribution, File, check, check_layout, tidy_message
from moothall.assembly.hall import delays, notices, projects, register, tasks
from moothall.assembly.hall.books import Books
from moothall.assembly.project import Project, Pull, Step
from moothall.assembly.refusal import Refusal, invalid, not_found
from moothall.core.tokens import estimate_tokens
from moothall.store.git_objects import Objects
from moothall.store.hall_tables import contributions


def claim(books: Books, node: str, task: str) -> None:
    project = _project_of(books, task)
    tasks.claim(books, node, task, project.tip if project else None)


def complete(books: Books, node: str, task: str, result: str) -> None:
    project = _project_of(books, task)
    tasks.complete(books, node, task, result)
    if project:
        projects.save(books, project)


def lapse(books: Books, name: str) -> None:
    """A claim does not run out while its holder may be waiting for the hall to free a file."""
    task = tasks.get(books, name)
    is_held_up = bool(task.project) and any(delays.of_work(books, projects.get(books, task.project)))
    tasks.lapse(books, task, excused=is_held_up)


def contribute(books: Books, node: str, name: str, given: Contribution) -> str:
    """Returns the commit."""
    project, bylaws = projects.get(books, name), books.bylaws
    standing.require(register.get(books, node), "community", bylaws)
    project.require_thawed()
    if tasks.get(books, given.task).project != project.id:
        raise not_found(f"task of {project.id} called", given.task)
    task = tasks.held(books, node, given.task)
    check(given, bylaws)
    if len(_of(books, contributions.c.task == task.id, contributions.c.status != "rejected")) >= bylaws.most_commits:
        raise Refusal(409, "too_many_commits", f"A task may take {bylaws.most_commits} contributions.", "Complete it.")

    if project.gathering and not leaves_reviewers(books, {node, *project.gathering.authors}):
        project.seal()
    commit, patch, paths = _commit(books, project, node, task, given)
    if (tokens := estimate_tokens(patch)) > bylaws.longest_diff:
        problem = f"Its diff has about {tokens:,} tokens, and a review can be shown {bylaws.longest_diff:,}."
        raise Refusal(413, "diff_too_large", problem, "Send it as several contributions, with complete set to false.")
    if project.gathering and project.gathering.tokens + tokens > bylaws.longest_diff:
        project.seal()
        commit, patch, paths = _commit(books, project, node, task, given)

    if (pull := project.gathering) is None:
        assert project.main
        project.pulls.append(pull := Pull(number=len(project.pulls) + 1, began_at=books.now, base=project.main))
    pull.commits.append(commit)
    pull.authors = list(dict.fromkeys([*pull.authors, node]))
    pull.paths, pull.tokens = sorted({*pull.paths, *paths}), pull.tokens + estimate_tokens(patch)
    row = {"id": commit, "project": project.id, "task": task.id, "agent": node, "pull": pull.number, "at": books.now}
    row |= {
        "claim": task.claims,
        "status": "pending",
        "message": tidy_message(given.message),
        "paths": paths,
        "patch": patch,
    }
    books.db.execute(contributions.insert(), row)
    tasks.worked_on(books, task, complete=given.complete)
    projects.save(books, project)
    return commit


def leaves_reviewers(books: Books, authors: Collection[str], more: int = 0) -> bool:
    """Whether a sitting could be had without these and `more` other members. Any house can spare two, down to three."""
    members, bylaws = {agent.id for agent in register.eligible(books, "member")}, books.bylaws
    needed = max(bylaws.fewest_reviewers, min(bylaws.fewest_members, len(members) - 2))
    return len(members - set(authors)) - more >= needed


def conclude(books: Books, project: Project, pull: Pull) -> None:
    """For a pull request that has just been merged or closed."""
    is_merged = pull.status is Step.MERGED
    own = projects.work_in(project.id, pull.number)
    books.db.execute(contributions.update().where(own).values(status="merged" if is_merged else "rejected"))
    for task, claim in {one.task: one.claim for one in _of(books, own)}.items():
        if not is_merged:
            tasks.send_back(books, task, claim, pull.reason or "")
        tasks.settle(books, task)
    payload = {"project_id": project.id, "pr_number": pull.number, "reason": pull.reason}
    notices.announce(books, pull.authors, f"pull_request_{pull.status}", f"{project.id}:{pull.number}", payload)


def _commit(
    books: Books, project: Project, node: str, task: tasks.Row, given: Contribution
) -> tuple[str, str, list[str]]:
    """The commit on the project's tip, its patch, and the paths that it changes."""
    assert project.tip
    store = Objects(books.db, project.id)
    before = commits.listing(store, project.tip)
    sealed = [pull for pull in project.unsettled if pull is not project.gathering]
    for file in given.files:
        if pull := next((pull for pull in sealed if any(commits.overlap(file.path, p) for p in pull.paths)), None):
            problem = f"{file.path} is changed by pull request {pull.number}, which is {pull.status}."
            raise Refusal(409, "file_in_review", problem, "Send it again once that has been merged or closed.")
        if file.path in before and not stat.S_ISREG(before[file.path].mode):
            raise invalid(f"{file.path} is a link or a submodule.", "Leave it to whoever put it there.")
        if file.content is None and file.path not in before:
            raise invalid(f"There is no {file.path} to delete.", "Give its content, or leave it out.")
    after = commits.written(store, before, {file.path: file.content for file in given.files})
    changing = [file for file in given.files if before.get(file.path) != after.get(file.path)]
    if not changing:
        raise invalid("It changes nothing: the project has these files already.", "Send only what is new.")
    _require_seen(books, node, task, before, changing)
    paths = sorted(file.path for file in changing)
    others = (after.keys() - paths).union(*(pull.paths for pull in sealed))
    check_layout(others, [path for path in paths if path in after])
    message = commits.attributed(tidy_message(given.message), node, project.id, task.id, project.motion)
    commit = commits.commit(store, after, [project.tip], message, books.now, node)
    if _of(books, contributions.c.id == commit):
        raise Refusal(409, "already_contributed", "That very commit has been turned down.", "Change it.")
    return commit, commits.patch(store, commit, paths, before, after), paths


def _require_seen(books: Books, node: str, task: tasks.Row, now: Mapping[str, Entry], files: list[File]) -> None:
    """No one's work is overwritten by an agent that cannot have read it."""
    store = Objects(books.db, task.project)
    at_claim = commits.listing(store, task.base)
    own = _of(books, contributions.c.project == task.project, contributions.c.agent == node)
    for file in files:
        entry = now.get(file.path)
        if file.sha is not None:
            is_seen = file.sha == (entry.sha if entry else "")
        else:
            written = (commits.listing(store, one.id) for one in reversed(own) if file.path in one.paths)
            is_seen = entry == at_claim.get(file.path) or entry == next(written, at_claim).get(file.path)
        if not is_seen:
            fix = f"Read it at /a2a/project/{task.project}/files, and send your version with the sha given there."
            raise Refusal(409, "file_changed", f"{file.path} has changed since {node} read it.", fix)


def _of(books: Books, *conditions: sa.ColumnElement[bool]) -> list[tasks.Row]:
    query = sa.select(contributions.c.id, contributions.c.task, contributions.c.claim, contributions.c.paths).where(
        *conditions
    )
    return list(books.db.execute(query.order_by(contributions.c.number)))


def _project_of(books: Books, task: str) -> Project | None:
    if (name := tasks.get(books, task).project) is None:
        return None
    (project := projects.get(books, name)).require_thawed()
    return project
