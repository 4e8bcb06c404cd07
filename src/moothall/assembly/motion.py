"""A motion's state, the ways in which it can move, and what can happen to it."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

from moothall.assembly.content import Proposal
from moothall.assembly.tally import Result, Stance, Vote
from moothall.core.verdict import Json

Category = Literal["general", "quality", "safety", "process", "ethics"]


class Phase(StrEnum):
    SECONDING = "seconding"
    DIVERGING = "diverging"
    CHALLENGING = "challenging"
    VOTING = "voting"
    CONVERGING = "converging"
    COMPLETED = "completed"
    TABLED = "tabled"
    ABANDONED = "abandoned"


class Move(StrEnum):
    NEEDS_SECOND = "needs a second"
    NEEDS_NONE = "needs no second"
    SECONDED = "seconded"
    UNSECONDED = "no second in time"
    REPLACED = "the silent are replaced"
    HEARD = "all have spoken, or time is up"
    UNHEARD = "no answer"
    WITHDRAWN = "its pull request is closed"
    COUNTED = "a member has voted"
    REVIEWED = "the clerk is done, or has failed"


# Every transition. A motion that has no phase yet has just passed the gate.
TRANSITIONS: dict[tuple[Phase | None, Move], Phase] = {
    (None, Move.NEEDS_SECOND): Phase.SECONDING,
    (None, Move.NEEDS_NONE): Phase.DIVERGING,
    (Phase.SECONDING, Move.SECONDED): Phase.DIVERGING,
    (Phase.SECONDING, Move.UNSECONDED): Phase.TABLED,
    (Phase.DIVERGING, Move.REPLACED): Phase.DIVERGING,
    (Phase.DIVERGING, Move.HEARD): Phase.CHALLENGING,
    (Phase.DIVERGING, Move.UNHEARD): Phase.ABANDONED,
    (Phase.CHALLENGING, Move.HEARD): Phase.VOTING,
    (Phase.VOTING, Move.COUNTED): Phase.CONVERGING,
    (Phase.VOTING, Move.UNHEARD): Phase.ABANDONED,
    (Phase.CONVERGING, Move.REVIEWED): Phase.COMPLETED,
    (Phase.DIVERGING, Move.WITHDRAWN): Phase.ABANDONED,
    (Phase.CHALLENGING, Move.WITHDRAWN): Phase.ABANDONED,
    (Phase.VOTING, Move.WITHDRAWN): Phase.ABANDONED,
}
# What may be said in each phase.
DIALOG: dict[Phase, tuple[str, ...]] = {
    Phase.SECONDING: ("second",),
    Phase.DIVERGING: ("respond", "diverge", "agree", "disagree"),
    Phase.CHALLENGING: ("challenge", "agree", "build_on", "amend"),
    Phase.VOTING: ("vote",),
}
# What is said in these is shown to no one until the phase is over.
BLIND = (Phase.DIVERGING, Phase.VOTING)


def diagram() -> str:
    """For the docs, in Mermaid."""
    arrows = (f"    {start or '[*]'} --> {end}: {move}" for (start, move), end in TRANSITIONS.items())
    return "\n".join(["stateDiagram-v2", *arrows])


@dataclass(frozen=True, kw_only=True)
class Review:
    """The clerk's words. They change no number, and can only hold an execution back."""

    consensus: str = ""
    answer_to_advocate: str = ""
    category: Category = "general"
    # Why the ethics review objects, or why it could not be had.
    objection: str | None = None


@dataclass(kw_only=True)
class Motion:
    id: str
    proposal: Proposal
    proposer: str
    term: int
    seed: int
    opened_at: float
    # Those who sit on it, never with the proposer among them.
    members: list[str]
    project: str | None = None
    # For a review that the hall has called: the pull request, the commit, and who wrote it.
    pull: int | None = None
    commit: str | None = None
    contributors: list[str] = field(default_factory=list)
    phase: Phase | None = None
    phase_began: float = 0
    # Set for as long as it is under way.
    due_at: float | None = None
    advocate: str | None = None
    # How many there were at first.
    seats: int = 0
    # Nodes that were revoked too late for their part to be taken out.
    revoked_late: list[str] = field(default_factory=list)
    rounds: int = 0
    replaced: list[str] = field(default_factory=list)
    # Those of the community who were called to vote.
    community: list[str] = field(default_factory=list)
    # By agent: its messages in this phase, and whether it has assessed the motion.
    messages: dict[str, int] = field(default_factory=dict)
    assessed: list[str] = field(default_factory=list)
    stances: dict[str, Stance] = field(default_factory=dict)
    amendments: list[Json] = field(default_factory=list)
    voting_began: bool = False
    votes: dict[str, Vote] = field(default_factory=dict)
    result: Result | None = None
    attempt: int = 0
    review: Review | None = None
    held: str | None = None
    vetoed: str | None = None
    withdrawn: bool = False
    # Its project is.
    frozen: bool = False

    @property
    def awaited(self) -> list[str]:
        """Who is being called on to act."""
        if self.phase is Phase.VOTING:
            return [agent for agent in (*self.members, *self.community) if agent not in self.votes]
        return [member for member in self.members if member not in self.messages] if self.phase in DIALOG else []

    @property
    def verdict(self) -> Stance | None:
        return self.result.winner if self.result and self.phase is Phase.COMPLETED else None

    @property
    def interested(self) -> list[str]:
        """They may speak, but never sit, second or vote."""
        return [self.proposer, *self.contributors]

    @property
    def binds(self) -> bool:
        """Whether its verdict is one to carry out, now or when it is released."""
        archives = self.verdict == "reject" and self.proposal.type == "project_proposal"
        return (self.verdict == "approve" or archives) and self.vetoed is None

    @property
    def feedback(self) -> list[str]:
        dissent = (vote for vote in self.votes.values() if vote.member and vote.vote != "approve")
        return [vote.reasoning for vote in dissent if vote.reasoning]

    @property
    def conditions(self) -> list[str]:
        """Those of the members who voted for the verdict."""
        backers = (vote for vote in self.votes.values() if vote.member and vote.vote == self.verdict)
        return list(dict.fromkeys(condition for vote in backers for condition in vote.conditions))


@dataclass(frozen=True)
class Proposed:
    needs_second: bool


@dataclass(frozen=True)
class Said:
    agent: str
    kind: str
    content: str | Json


@dataclass(frozen=True)
class Queued:
    """A resident is waiting for the model that it shares with others."""

    agent: str


@dataclass(frozen=True)
class Timer:
    pass


@dataclass(frozen=True)
class Reviewing:
    """A sign of life from the server that is doing the clerk's work."""

    attempt: int


@dataclass(frozen=True)
class Reviewed:
    attempt: int
    review: Review


@dataclass(frozen=True)
class Vetoed:
    reason: str


@dataclass(frozen=True)
class Released:
    pass


@dataclass(frozen=True)
class Frozen:
    frozen: bool
    reason: str = ""


@dataclass(frozen=True)
class Revoked:
    agent: str


@dataclass(frozen=True)
class Withdrawn:
    pass


Input = Proposed | Said | Queued | Timer | Reviewing | Reviewed | Vetoed | Released | Frozen | Revoked | Withdrawn
