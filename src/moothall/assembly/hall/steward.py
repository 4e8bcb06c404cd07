"""Moves projects along: seals bundles, calls reviews, hands out errands one at a time, and takes their answers."""

import sqlalchemy as sa

from moothall.assembly.content import Proposal
from moothall.assembly.forges.steps import Settled
from moothall.assembly.hall import contributions, projects, sittings, tasks
from moothall.assembly.hall.books import Books
from moothall.assembly.motion import Withdrawn
from moothall.assembly.project import Chore, Failed, Opened, Project, Pull, Pushed, Repository, Split, Stage, Step, Work
from moothall.assembly.refusal import Refusal
from moothall.store import hall_tables as tables
from moothall.store.git_objects import Objects

Answer = Repository | Split | Pushed | Opened | Settled | Failed | None


def tend(books: Books, name: str) -> None:
    project = projects.get(books, name)
    if project.main is None and Chore(Work.CREATE) in project.chores():
        projects.begin(books, project)
    deadlines = _gather(books, project)
    for review in (review for pull in project.pulls if pull.status is Step.CLOSING for review in pull.reviews[-1:]):
        sittings.happen(books, review, Withdrawn())
    for chore in list(project.chores()):
        if chore.work is Work.REVIEW and chore.pull and project.ready_at(chore) <= books.now:
            _call_review(books, project, project.pull(chore.pull))
    chores = list(project.chores())
    if not project.frozen:
        project.delays = {str(one): delay for one in chores if (delay := project.delays.get(str(one)))}
    if project.errand and project.errand_due <= books.now:
        # Its server has died. Another attempt begins, and only that one's answer will be taken.
        project.errand = None
    ready = (one for one in chores if one.work is not Work.REVIEW and project.ready_at(one) <= books.now)
    if project.errand is None and (errand := next(ready, None)):
        project.errand, project.attempt = errand, project.attempt + 1
        project.errand_due = books.now + books.bylaws.clerk_silence
    deadlines += [project.errand_due] * bool(project.errand)
    deadlines += [at for at in map(project.ready_at, chores) if books.now < at < float("inf")]
    projects.save(books, project, min(deadlines, default=None))


def errands_wanted(books: Books) -> list[tuple[str, int]]:
    table = tables.projects
    return [
        (name, attempt)
        for name, attempt in books.db.execute(sa.select(table.c.id, table.c.errand).where(table.c.errand > 0))
    ]


def still_at(books: Books, name: str, attempt: int) -> Project:
    """A sign of life from the server that is running the errand."""
    project = projects.get(books, name)
    if project.errand is None or project.attempt != attempt:
        raise Refusal(409, "stale_errand", "Another attempt has taken this one's place.", "Drop it.")
    project.errand_due = books.now + books.bylaws.clerk_silence
    projects.save(books, project)
    return project


def permit_merge(books: Books, name: str, attempt: int) -> None:
    """The last look before the forge is told. A veto or a freeze that is stored before this one stops the merge."""
    project = still_at(books, name, attempt)
    assert project.errand and project.errand.pull
    pull = project.pull(project.errand.pull)
    if project.errand not in project.chores() or not is_approved(books, pull):
        raise _not_approved(pull)
    if pull.status is Step.APPROVED:
        pull.move(Step.MERGING)
    pull.merge_was_sent = True
    projects.save(books, project)


def is_approved(books: Books, pull: Pull) -> bool:
    if not pull.reviews or pull.status not in (Step.APPROVED, Step.MERGING, Step.MERGED):
        return False
    review = books.motion(pull.reviews[-1])
    return (review.verdict, review.commit) == ("approve", pull.head) and review.held is None and review.vetoed is None


def answered(books: Books, name: str, attempt: int, answer: Answer) -> None:
    """What a forge has done is a fact, and is taken down even if the project has been stopped meanwhile."""
    project = still_at(books, name, attempt)
    chore, project.errand = project.errand, None
    assert chore
    pull = project.pull(chore.pull) if chore.pull else None
    match answer:
        case Failed():
            project.delay(chore, answer, books.now)
        case Repository():
            project.repository = answer
        case Split() if chore in project.chores():
            project.move(Stage.ACTIVE)
            for number, brief in enumerate(answer.briefs, 1):
                tasks.make(books, f"task-{project.motion}-{number}", brief, project.motion, project.id)
        case Pushed() if pull:
            pull.pushed = answer.commit
            project.delays.pop(str(chore), None)
        case Opened() if pull:
            pull.url = answer.url
            if pull.status is Step.OPENING:
                pull.move(Step.OPEN)
        case Settled() if pull:
            _settle(books, project, pull, answer)
    projects.save(books, project)
    tend(books, name)


def hurry(books: Books, name: str, work: Work | None = None, number: int | None = None) -> int | None:
    """The operator wants done now what would fall due later, or has failed. Returns the pull request concerned."""
    project = projects.get(books, name)
    project.require_thawed()
    project.delays = {}
    if project.status not in (Stage.APPROVED, Stage.ACTIVE) and work not in (None, Work.MERGE):
        raise Refusal(409, "wrong_status", f"{project.id} is {project.status}.", "Check the id.")
    if work in (None, Work.SPLIT):
        tasks.renew(books, project.id)
    if work in (None, Work.OPEN):
        project.seal()
    pull = None
    if work in (Work.OPEN, Work.REVIEW, Work.MERGE):
        if number is None and not project.unsettled:
            raise Refusal(409, "nothing_contributed", f"No work on {project.id} is waiting.", "Wait for some.")
        pull = project.pull(number) if number is not None else project.unsettled[-1 if work is Work.OPEN else 0]
        if work is Work.MERGE and not is_approved(books, pull):
            raise _not_approved(pull)
        if work is Work.REVIEW and pull is project.gathering:
            project.seal()
    projects.save(books, project)
    return pull.number if pull else None


def _not_approved(pull: Pull) -> Refusal:
    problem = f"Pull request {pull.number} is {pull.status}, with no approval of {pull.head} that stands."
    return Refusal(409, "not_approved", problem, "Only a review can approve it.")


def _gather(books: Books, project: Project) -> list[float]:
    """Seals the bundle, or completes the project, if it is time. Returns when the bundle will have waited enough."""
    if project.frozen or project.status is not Stage.ACTIVE:
        return []
    left = {task.status for task in tasks.where(books, tables.tasks.c.project == project.id)}
    if left - {"cancelled"} == {"completed"} and not project.unsettled:
        project.move(Stage.COMPLETED)
    if (pull := project.gathering) is None:
        return []
    until = pull.began_at + books.bylaws.bundle_wait
    if until > books.now and left & {"open", "claimed"} and contributions.leaves_reviewers(books, pull.authors, 1):
        return [until]
    project.seal()
    return []


def _call_review(books: Books, project: Project, pull: Pull) -> None:
    chore, limit = Chore(Work.REVIEW, pull.number), books.bylaws.longest_diff
    if pull.tokens > limit:
        problem = f"Its diff has about {pull.tokens:,} tokens, and members can now be shown only {limit:,}."
        project.delay(chore, Failed(problem, most_tries=1), books.now)
        return
    own = projects.work_in(project.id, pull.number)
    done = tasks.where(books, tables.tasks.c.id.in_(sa.select(tables.contributions.c.task).where(own)))
    aim = f"Merge commit {pull.head} into main of the project: {project.title}\n\nIt is work on these tasks."
    proposal = Proposal(
        "code_review",
        f"Merge pull request {pull.number} of {project.repo_name}",
        "\n\n".join([aim, *(f"{task.title}\n{task.body}" for task in done)]),
    )
    try:
        motion = sittings.convene(books, proposal, project.id, pull)
    except Refusal as refusal:
        project.delay(chore, Failed(refusal.problem), books.now)
        return
    pull.reviews.append(motion.id)
    pull.move(Step.IN_REVIEW)


def _settle(books: Books, project: Project, pull: Pull, settled: Settled) -> None:
    Objects(books.db, project.id).add_objects([(one, None) for one in settled.objects])
    if settled.main and settled.main != project.main:
        # What is gathering began from the old main, and what comes next must see the new one.
        project.seal()
        project.main = settled.main
    if settled.is_merged and pull.reason:
        late = (
            "The forge had already been told to merge it" if pull.merge_was_sent else "Someone merged it on the forge"
        )
        pull.reason = f"{pull.reason} {late}."
    pull.move(Step.MERGED if settled.is_merged else Step.CLOSED)
    contributions.conclude(books, project, pull)
