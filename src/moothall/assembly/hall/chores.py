"""Does one of a project's chores, on its forge or with the clerk, and says how that went."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass

from moothall.assembly.asking import NoAnswer
from moothall.assembly.clerk import Clerk
from moothall.assembly.forges import steps
from moothall.assembly.forges.protocol import Blocked, Delayed, Forge
from moothall.assembly.hall import steward, views
from moothall.assembly.hall.books import Hall
from moothall.assembly.project import Failed, Opened, Project, Pushed, Split, Work
from moothall.assembly.refusal import Refusal
from moothall.core.markup import escape
from moothall.core.text import one_line
from moothall.store.git_objects import Objects

_LONGEST_PROBLEM = 400
_log = logging.getLogger("moothall.assembly")


@dataclass(frozen=True)
class Chores:
    hall: Hall
    clerk: Clerk
    # New repositories are made on the first.
    forges: Sequence[Forge]

    async def attempt(self, project: Project) -> steward.Answer:
        """None if it is no longer wanted."""
        if project.errand is None or project.errand not in project.chores():
            return None
        is_split = project.errand.work is Work.SPLIT
        try:
            return await (self._split(project) if is_split else asyncio.to_thread(self._on_forge, project))
        except Refusal:
            return None
        except Exception as error:
            is_foreseen = isinstance(error, Delayed | Blocked)
            problem = str(error) if is_foreseen else f"{type(error).__name__}: {error}"
            for forge in self.forges:
                problem = forge.without_secrets(problem)
            problem = one_line(problem)[:_LONGEST_PROBLEM]
            _log.warning("%s could not %s. %s", project.id, project.errand, problem)
            most_tries = 1 if isinstance(error, Blocked) else self.hall.bylaws.most_tries * is_split
            return Failed(problem, error.seconds if isinstance(error, Delayed) else 0, most_tries)

    async def _split(self, project: Project) -> Split:
        def motion() -> dict[str, object]:
            with self.hall.reading() as books:
                return views.as_on_the_wire(books, project.motion)

        try:
            briefs = await self.clerk.split(await asyncio.to_thread(motion))
        except NoAnswer as error:
            # Why is for the operator alone: it may name an endpoint or an account.
            _log.warning("%s", error)
            raise Delayed("The clerk gave no answer.") from None
        if not briefs:
            raise Delayed("The clerk gave no valid task.")
        return Split(briefs)

    def _on_forge(self, project: Project) -> steward.Answer:
        chore, repository = project.errand, project.repository
        assert chore and project.main
        with self.hall.reading() as books:
            store = Objects(books.db, project.id)
            if repository is None or chore.pull is None:
                return steps.create(self.forges[0], store, project.id, project.repo_name, project.main)
            if (forge := next((one for one in self.forges if one.name == repository.forge), None)) is None:
                raise Delayed(f"It is on {repository.forge}, which the config no longer names.")
            pull, name = project.pull(chore.pull), repository.name
            match chore.work:
                case Work.PUSH:
                    steps.push(forge, store, name, pull.branch, pull.commits)
                    return Pushed(pull.head)
                case Work.OPEN:
                    # Nothing of an agent's wording goes here, where a forge would act on a mention or a keyword.
                    body = f"Work by {', '.join(map(escape, pull.authors))} on {project.id}. The hall's council will "
                    body += f"review commit {pull.head}, and merge it if it approves. Leave its branch as it is."
                    return Opened(steps.open_pull(forge, name, pull, f"Bundle {pull.number} of {name}", body).url)
                case Work.MERGE:
                    trailers = f"Project: {project.id}\nCouncil-Session: {pull.reviews[-1]}"
                    words = f"Merge bundle {pull.number}, as the council approved it", trailers
                    return steps.merge(forge, store, name, pull, words, lambda: self._permit(project))
                case _:
                    return steps.close(forge, store, name, pull)

    def _permit(self, project: Project) -> None:
        with self.hall.writing() as books:
            steward.permit_merge(books, project.id, project.attempt)
