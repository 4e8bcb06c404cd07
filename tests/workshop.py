"""A project in a hall that the test plays, with the errands run in the test's own time."""

import asyncio
from contextlib import ExitStack

from house import House
from support import eventually

from moothall import Scripted
from moothall.assembly.asking import Asker
from moothall.assembly.clerk import Clerk
from moothall.assembly.contribution import Contribution, File
from moothall.assembly.forges.gitea import Gitea
from moothall.assembly.hall import contributions, project_views, steward
from moothall.assembly.hall.chores import Chores
from moothall.models.backend import Backend
from moothall.models.keys import Keys
from moothall.services.forges import forges

PROJECT = {
    "title": "A word counter",
    "description": "A small library that counts the words in a text, with its tests and its manual.",
    "plan": "Write the library, its tests and its manual.",
    "repo_name": "counter",
}
TASKS = [
    {"title": f"Write the {part}", "description": f"Write {part}.txt.", "acceptance_criteria": ["It is there."]}
    | {"capabilities": [skill]}
    for part, skill in (("library", "python"), ("tests", "pytest"), ("manual", "writing"))
]


class Workshop(House):
    """Its contributors, `a` and `b`, never sit or are called."""

    def __init__(self, *splits, **bylaws):
        super().__init__(**bylaws)
        for name in "ab":
            self.join(name, seen=False)
        self.model, self.stack = Scripted(*splits or [{"tasks": TASKS}]), ExitStack()
        clerk = Clerk(Asker(Backend(name="clerk", model=self.model, account=""), Keys(), 30))
        self.forges = self.stack.enter_context(forges())
        self.forges[0].pause = 0
        self.chores = Chores(self.hall, clerk, self.forges)

    def approve(self, **given):
        self.id = self.decide(kind="project_proposal", **PROJECT | given).project_id
        return self

    def begin(self, **given):
        self.approve(**given).work()
        return self

    def errand(self):
        """Does the next one, if any is due, and gives its answer without storing it."""
        self.wait(0)
        for name, attempt in self.read(steward.errands_wanted):
            return name, attempt, asyncio.run(self.chores.attempt(self.write(steward.still_at, name, attempt)))
        return None

    def work(self):
        while done := self.errand():
            self.write(steward.answered, *done)
        return self.project

    def until(self, condition):
        """For a real forge, which takes a moment to take in a push, or to find that a pull request can be merged."""
        eventually(lambda: condition(self.work()) or self.wait(10))

    @property
    def project(self):
        return self.read(project_views.whole, self.id)

    @property
    def pull(self):
        return self.project.pull_requests[-1]

    def task(self, number):
        return self.project.tasks[number]

    def claim(self, agent, number):
        self.write(contributions.claim, agent, self.task(number).id)

    def send(self, agent, number, files, message="Add it", *, complete=True, sha=None):
        work = Contribution(self.task(number).id, tuple(File(*one, sha) for one in files.items()), message, complete)
        return self.write(contributions.contribute, agent, self.id, work)

    def contribute(self, agent, number, files=None, **rest):
        self.claim(agent, number)
        return self.send(agent, number, files or {f"part{number}.txt": f"Part {number}\n"}, **rest)

    def to_review(self):
        self.write(steward.hurry, self.id)
        self.work()
        if isinstance(self.forges[0], Gitea):
            self.until(lambda project: not project.delays)
        return self.pull.deliberation_id

    def judge(self, motion, vote="approve", **review):
        self.all_say(motion, "respond")
        self.all_say(motion, "agree")
        return self.count(motion, vote, review=review)
