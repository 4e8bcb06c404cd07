"""A project's state, and what is next to be done on it. Time is an argument, and nothing here leaves the process.

Contributions gather, one commit on another, in a bundle that becomes a pull request. Once a bundle is sealed its head
never moves, so the commit that is reviewed is the one that is merged. What a forge or the clerk must still do is not
queued anywhere: `chores` reads it off the state, so a crash can lose none.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from moothall.assembly.refusal import Refusal, not_found

MAIN = "main"
_LONGEST_PAUSE = 300


class Stage(StrEnum):
    PROPOSED = "proposed"
    COUNCIL_REVIEW = "council_review"
    APPROVED = "approved"
    ACTIVE = "active"
    COMPLETED = "completed"
    ARCHIVED = "archived"


class Step(StrEnum):
    GATHERING = "gathering"
    OPENING = "opening"
    OPEN = "open"
    IN_REVIEW = "in_review"
    APPROVED = "approved"
    # The forge has been told to merge it, and has not yet been heard to.
    MERGING = "merging"
    MERGED = "merged"
    CLOSING = "closing"
    CLOSED = "closed"


# Every transition of a project, and of a pull request.
STAGES = {
    Stage.PROPOSED: (Stage.COUNCIL_REVIEW, Stage.ARCHIVED),
    Stage.COUNCIL_REVIEW: (Stage.PROPOSED, Stage.APPROVED, Stage.ARCHIVED),
    Stage.APPROVED: (Stage.ACTIVE, Stage.ARCHIVED),
    Stage.ACTIVE: (Stage.COMPLETED, Stage.ARCHIVED),
    Stage.COMPLETED: (Stage.ARCHIVED,),
}
STEPS = {
    Step.GATHERING: (Step.OPENING, Step.CLOSING),
    Step.OPENING: (Step.OPEN, Step.CLOSING),
    Step.OPEN: (Step.IN_REVIEW, Step.CLOSING),
    Step.IN_REVIEW: (Step.OPEN, Step.APPROVED, Step.CLOSING),
    Step.APPROVED: (Step.MERGING, Step.MERGED, Step.CLOSING),
    Step.MERGING: (Step.MERGED, Step.CLOSING),
    Step.CLOSING: (Step.CLOSED, Step.MERGED),
}


class Work(StrEnum):
    CREATE = "create the repository"
    SPLIT = "split the plan into tasks"
    PUSH = "push"
    OPEN = "open"
    REVIEW = "review"
    MERGE = "merge"
    CLOSE = "close"


_CHORE_AT = {
    Step.OPENING: Work.OPEN,
    Step.OPEN: Work.REVIEW,
    Step.APPROVED: Work.MERGE,
    Step.MERGING: Work.MERGE,
}


@dataclass(frozen=True)
class Chore:
    work: Work
    pull: int | None = None

    def __str__(self) -> str:
        return f"{self.work} pull request {self.pull}" if self.pull else self.work


@dataclass(frozen=True)
class Delay:
    problem: str
    since: float
    tries: int
    # None if it waits for the operator.
    until: float | None


@dataclass(kw_only=True)
class Pull:
    number: int
    began_at: float
    # The commit of main that it began from, and its own, in order.
    base: str
    commits: list[str] = field(default_factory=list)
    authors: list[str] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)
    # The size of its diff.
    tokens: int = 0
    status: Step = Step.GATHERING
    pushed: str | None = None
    url: str | None = None
    reviews: list[str] = field(default_factory=list)
    reviewers: list[str] = field(default_factory=list)
    merge_was_sent: bool = False
    # Why it was closed.
    reason: str | None = None

    @property
    def head(self) -> str:
        return self.commits[-1] if self.commits else self.base

    @property
    def branch(self) -> str:
        return f"work-{self.number}"

    def move(self, to: Step) -> None:
        if to not in STEPS.get(self.status, ()):
            raise Refusal(409, "wrong_status", f"Pull request {self.number} is {self.status}.", "Check its number.")
        self.status = to

    def close(self, reason: str) -> None:
        """It is closed only once the forge has been seen not to have merged it."""
        self.move(Step.CLOSING)
        self.reason = reason


@dataclass(frozen=True)
class Repository:
    name: str
    # Which forge it is on. That stays so if the config changes.
    forge: str
    # None on the hall's own forge, whose address is that of whichever server is asked.
    url: str | None = None


@dataclass(frozen=True)
class Brief:
    """A task, as it is set."""

    title: str
    description: str
    # All that its holder needs to know, as one text.
    body: str
    criteria: Sequence[str] = ()
    capabilities: Sequence[str] = ()


@dataclass(frozen=True)
class Split:
    briefs: Sequence[Brief]


@dataclass(frozen=True)
class Pushed:
    commit: str


@dataclass(frozen=True)
class Opened:
    url: str | None


@dataclass(frozen=True)
class Failed:
    problem: str
    # Seconds before the next try.
    at_least: float = 0
    # After so many it waits for the operator. With 0 it never does.
    most_tries: int = 0


@dataclass(kw_only=True)
class Project:
    id: str
    proposer: str
    # The latest motion that proposed it, and the name that it asks for.
    motion: str = ""
    title: str = ""
    repo_name: str = ""
    status: Stage = Stage.PROPOSED
    frozen: bool = False
    # Why it was archived.
    reason: str | None = None
    repository: Repository | None = None
    # As the hall last saw it.
    main: str | None = None
    pulls: list[Pull] = field(default_factory=list)
    delays: dict[str, Delay] = field(default_factory=dict)
    # The one chore that a server is to do or is doing, and when to give up on hearing from it.
    errand: Chore | None = None
    attempt: int = 0
    errand_due: float = 0

    @property
    def unsettled(self) -> list[Pull]:
        return [pull for pull in self.pulls if pull.status in STEPS]

    @property
    def gathering(self) -> Pull | None:
        return next((pull for pull in self.pulls[-1:] if pull.status is Step.GATHERING), None)

    @property
    def tip(self) -> str | None:
        """What the next contribution builds on."""
        return self.gathering.head if self.gathering else self.main

    def pull(self, number: int) -> Pull:
        if not 1 <= number <= len(self.pulls):
            raise not_found("pull request", str(number))
        return self.pulls[number - 1]

    def move(self, to: Stage) -> None:
        if to not in STAGES.get(self.status, ()):
            raise Refusal(409, "wrong_status", f"{self.id} is {self.status}.", "Check the id.")
        self.status = to

    def require_thawed(self) -> None:
        if self.frozen:
            raise Refusal(409, "frozen", f"{self.id} is frozen.", "Wait until the operator releases it.")

    def seal(self) -> None:
        if self.gathering:
            self.gathering.move(Step.OPENING)

    def archive(self, reason: str) -> None:
        self.move(Stage.ARCHIVED)
        self.reason = reason
        for pull in self.unsettled:
            if pull.status is not Step.CLOSING:
                pull.close(reason)

    def chores(self) -> Iterator[Chore]:
        """All that is left to do, the most pressing first. While it is frozen, that is nothing."""
        if self.frozen:
            return
        if self.status is Stage.APPROVED:
            yield Chore(Work.SPLIT if self.repository else Work.CREATE)
        for pull in self.unsettled:
            if pull.status is Step.CLOSING:
                yield Chore(Work.CLOSE, pull.number)
            elif pull.pushed != pull.head:
                yield Chore(Work.PUSH, pull.number)
            elif work := _CHORE_AT.get(pull.status):
                yield Chore(work, pull.number)

    def ready_at(self, chore: Chore) -> float:
        if (delay := self.delays.get(str(chore))) is None:
            return 0
        return float("inf") if delay.until is None else delay.until

    def delay(self, chore: Chore, failed: Failed, now: float) -> None:
        """Each pause is twice the last."""
        before = self.delays.get(str(chore), Delay("", now, 0, now))
        pause = max(min(2 ** min(before.tries, 10), _LONGEST_PAUSE), failed.at_least)
        until = None if 0 < failed.most_tries <= before.tries + 1 else now + pause
        self.delays[str(chore)] = Delay(failed.problem, before.since, before.tries + 1, until)
