"""What a decision reports. Its body is a list of general sections, so that no renderer knows a procedure."""

from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any, Literal

from moothall.core.language import Language

Json = dict[str, Any]
# How a verdict fared.
Result = Literal["confirmed", "revised", "reversed", "inconclusive"]


class Status(StrEnum):
    DECIDED = "decided"
    NO_CONSENSUS = "no_consensus"
    ADVISORY = "advisory"
    SKIPPED = "skipped"
    NO_QUORUM = "no_quorum"


class SeatStatus(StrEnum):
    VOTED = "voted"
    ABSTAINED = "abstained"
    ABSENT = "absent"
    UNASKED = "unasked"


@dataclass(frozen=True)
class Line:
    title: str
    text: str
    # A detail is left out of the short form, which is what the terminal shows.
    detail: bool = False
    # Whether it gives the case against the verdict, which a page sets apart.
    dissent: bool = False
    kind: Literal["text"] = "text"


@dataclass(frozen=True)
class Items:
    title: str
    items: tuple[str, ...]
    numbered: bool = False
    detail: bool = False
    dissent: bool = False
    kind: Literal["list"] = "list"


@dataclass(frozen=True)
class Table:
    title: str
    columns: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    detail: bool = False
    kind: Literal["table"] = "table"


@dataclass(frozen=True)
class Score:
    label: str
    value: float
    # The terms of the sum, from which a reader can redo it.
    terms: tuple[str, ...]


@dataclass(frozen=True)
class Tally:
    title: str
    scores: tuple[Score, ...]
    summary: str
    total: float
    threshold: float | None = None
    detail: bool = False
    kind: Literal["tally"] = "tally"


Section = Line | Items | Table | Tally


def no_verdict(language: Language, why: str | None = None) -> Line:
    """The headline where there is no quorum."""
    say = language.say
    return Line(say("NO VERDICT", "没有裁决"), why or say("No quorum: half or more are absent.", "半数或以上缺席。"))


@dataclass(frozen=True)
class Count:
    """What the ballots come to. Code alone makes it, and `verify` makes it again."""

    status: Status
    choice: str | None = None
    confidence: str | None = None
    tally: Json = field(default_factory=dict)
    # The counted choice of each seat that was heard; None is an abstention.
    votes: dict[str, str | None] = field(default_factory=dict)
    probability: float | None = None


@dataclass(frozen=True)
class Check:
    """Something to look at by a date, which would show a verdict to be wrong."""

    due: str
    text: str


@dataclass(frozen=True)
class SeatReport:
    name: str
    model: str
    status: SeatStatus
    choice: str | None
    # The model that the provider says answered.
    answered_by: str | None = None


@dataclass(frozen=True)
class Usage:
    """Tokens and cost are None where a provider did not report them, or a price is unknown."""

    calls: int
    input_tokens: int | None
    output_tokens: int | None
    cached_tokens: int
    cost_usd: float | None
    seconds: float


@dataclass(frozen=True, kw_only=True)
class Verdict:
    id: str
    procedure: str
    question: str
    language: str
    status: Status
    choice: str | None
    confidence: str | None
    probability: float | None = None
    notices: tuple[str, ...]
    tally: Json
    seats: tuple[SeatReport, ...]
    usage: Usage
    sections: tuple[Section, ...]
    checks: tuple[Check, ...] = ()
    # The id of the decision that this one reopened.
    reopens: str | None = None

    @property
    def reason(self) -> str:
        """In a sentence or two: the first reason for the choice, or else why there is none."""
        why = (one for one in self.sections if one.title == Language(self.language).say("Why", "理由") and self.choice)
        section = next(why, self.sections[0])
        return section.text if isinstance(section, Line) else "".join(getattr(section, "items", ())[:1])

    def as_dict(self) -> Json:
        """The object that `--json` prints."""
        return asdict(self)
