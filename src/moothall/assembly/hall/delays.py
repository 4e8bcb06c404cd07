"""All that a project is waiting for, other than agents' work and sittings, and what would end each wait."""

from collections.abc import Iterator
from dataclasses import dataclass

from moothall.assembly.hall import tasks
from moothall.assembly.hall.books import Books
from moothall.assembly.hall.notices import moment
from moothall.assembly.project import Chore, Project, Stage, Step, Work
from moothall.store.hall_tables import tasks as table


@dataclass(frozen=True)
class Delay:
    what: str
    problem: str
    # What the operator can do, if the hall will not try again by itself.
    fix: str | None
    next_try: str | None = None
    since: str | None = None
    tries: int = 0


def of_work(books: Books, project: Project) -> Iterator[Delay]:
    """What holds up the work that has been done."""
    advance = f"`moothall assembly advance {project.id}` tries again"
    numbers = {str(chore): chore.pull for chore in project.chores()}
    for what, one in project.delays.items():
        close = f", and `moothall assembly close {project.id} {numbers[what]}` gives it up" if numbers.get(what) else ""
        fix = None if one.until else f"{advance}{close}."
        yield Delay(what, one.problem, fix, moment(one.until), moment(one.since), one.tries)
    waiting = {
        str(Chore(Work.MERGE, one.number)): one.reviews[-1] for one in project.pulls if one.status is Step.IN_REVIEW
    }
    waiting |= {"begin": project.motion} if project.status is Stage.COUNCIL_REVIEW else {}
    for what, motion in waiting.items():
        if held := books.motion(motion).held:
            fix = f"`moothall assembly release {motion}` carries the decision out, and `veto` ends it."
            yield Delay(what, f"The decision is held. {held}", fix)


def of_tasks(books: Books, project: Project) -> Iterator[Delay]:
    for task in tasks.where(books, table.c.project == project.id, table.c.status.in_(["open", "stalled"])):
        given_up = task.given_up_by and not task.offered_to and f"{', '.join(task.given_up_by)} gave it up."
        problems = {"expired": "It has expired.", "stalled": "Its work has been turned down too often."}
        if problem := problems.get(tasks.status_of(books, task), given_up):
            fix = f"`moothall assembly advance {project.id}` offers it afresh, and `cancel {task.id}` drops it."
            yield Delay(f"do {task.id}", problem, fix)
