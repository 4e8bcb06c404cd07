"""Everything that can happen in a decision. The record is a list of these, and all else derives from it."""

from dataclasses import dataclass, field
from typing import Literal

from moothall.core.faults import Cause
from moothall.core.question import Option
from moothall.core.seat import Effort, Seat
from moothall.core.verdict import Json, Result, Status, Verdict


@dataclass(frozen=True)
class Endpoint:
    """An OpenAI-compatible server. Only the name of its key's variable is ever kept."""

    base_url: str
    api_key_env: str | None = None


@dataclass(frozen=True)
class Reopening:
    """The decision that another one reopens, as it stood, and what is new. The names of evidence are private."""

    id: str
    status: Status
    choice: str | None
    confidence: str | None
    new_parts: int
    objection: bool


@dataclass(frozen=True, kw_only=True)
class Opened:
    """All that is needed, beside the evidence, to hold the decision again."""

    procedure: str
    rules: int
    question: str
    language: str
    seed: int
    date: str
    setup: Json
    # Seats are dealt over `models`. The setup ties the `pinned` ones to particular seats.
    models: tuple[str, ...]
    pinned: tuple[str, ...] = ()
    spares: tuple[str, ...] = ()
    # The models that were Python objects. A name alone cannot bring one back.
    objects: tuple[str, ...] = ()
    endpoints: tuple[Endpoint, ...] = ()
    notices: tuple[str, ...] = ()
    max_cost: float | None = None
    rubric: str = ""
    # The procedure that gets the question if this one reaches no consensus.
    escalation: str | None = None
    # The decision that this one took over.
    escalated_from: str | None = None
    # Whether every seat is to be heard, even once the outcome is clear.
    everyone: bool = False
    reopens: Reopening | None = None
    # Set where the same matter is to be decided only once, as by a gate. No two decisions share one.
    matter: str | None = None
    # The reasoning effort of each model that has one.
    efforts: dict[str, Effort] = field(default_factory=dict)
    # Whether `models` came from the user's settings, and were not named for this decision.
    is_default_panel: bool = False
    kind: Literal["opened"] = "opened"

    @property
    def all_models(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.models, *self.pinned, *self.spares)))


@dataclass(frozen=True)
class Exhibited:
    """A part of the evidence."""

    name: str
    text: str
    kind: Literal["exhibited"] = "exhibited"


@dataclass(frozen=True)
class Offered:
    """The options as the user gave them."""

    options: tuple[Option, ...]
    kind: Literal["offered"] = "offered"


@dataclass(frozen=True)
class Convened:
    """The start of a run of the procedure: the first, or one by `resume`. Only the last run is counted."""

    # The models that are too small to be trusted with more than low confidence.
    small_models: tuple[str, ...] = ()
    kind: Literal["convened"] = "convened"


@dataclass(frozen=True)
class Clarified:
    """The one question put back to the user, and the answer."""

    question: str
    answer: str
    kind: Literal["clarified"] = "clarified"


@dataclass(frozen=True)
class Framed:
    """What the seats are to decide. An option that is a whole document appears by its label alone."""

    reading: str
    options: tuple[Option, ...]
    criteria: tuple[str, ...]
    # Whether the options are a scale, which every seat sees in the same order.
    ordered: bool = False
    kind: Literal["framed"] = "framed"


@dataclass(frozen=True)
class Briefed:
    """The part of the prompt that all later calls share."""

    text: str
    kind: Literal["briefed"] = "briefed"


@dataclass(frozen=True)
class Seated:
    seats: tuple[Seat, ...]
    kind: Literal["seated"] = "seated"


@dataclass(frozen=True)
class Noted:
    """A fact that a procedure fixed along the way, such as a vote's domain or the result of a check."""

    name: str
    facts: Json
    kind: Literal["noted"] = "noted"


@dataclass(frozen=True)
class Called:
    """A step begins for these seats. Some may have to queue for their model."""

    step: str
    seats: tuple[str, ...]
    kind: Literal["called"] = "called"


@dataclass(frozen=True, kw_only=True)
class SeatEvent:
    step: str
    seat: str
    model: str


@dataclass(frozen=True, kw_only=True)
class Asked(SeatEvent):
    attempt: int
    prompt: str
    schema: str
    kind: Literal["asked"] = "asked"


@dataclass(frozen=True, kw_only=True)
class Replied(SeatEvent):
    attempt: int
    # A digest of the request, by which a later run finds the reply.
    request: str
    text: str
    reasoning: str
    finish: str
    input_tokens: int | None
    output_tokens: int | None
    cached_tokens: int
    cost_usd: float | None
    # Where the cost is unknown, the most that it may have been. It counts against the cap.
    at_risk_usd: float = 0
    # The model that the reply names.
    answered_by: str | None = None
    kind: Literal["replied"] = "replied"


@dataclass(frozen=True, kw_only=True)
class Failed(SeatEvent):
    """An attempt that gave no ballot. Another may follow."""

    attempt: int
    cause: Cause
    detail: str
    # What the attempt may have cost, though no reply says so. It counts against the cap.
    at_risk_usd: float = 0
    kind: Literal["failed"] = "failed"


@dataclass(frozen=True, kw_only=True)
class GivenUp(SeatEvent):
    """The seat's model is asked no more. A spare takes over, or else the seat is absent."""

    cause: Cause
    detail: str
    spare: str | None
    kind: Literal["given_up"] = "given_up"


@dataclass(frozen=True, kw_only=True)
class Cast(SeatEvent):
    """A valid ballot."""

    # A digest of what the seat was asked, by which a later run finds the ballot.
    task: str
    ballot: Json
    # The model that the reply names, its identity, and whether that is another model than the one asked for. The last
    # two are stored, so that a later release counts the same whatever it knows about model names.
    answered_by: str | None = None
    answered_as: str | None = None
    is_substitute: bool = False
    kind: Literal["cast"] = "cast"

    @property
    def substitute(self) -> str | None:
        return self.answered_as if self.is_substitute else None


@dataclass(frozen=True)
class Adjourned:
    """A run ends to wait for replies that the host is to bring. The next takes up where it left off."""

    # When the first of these runs began, in seconds since 1970.
    began: float
    kind: Literal["adjourned"] = "adjourned"


@dataclass(frozen=True)
class Closed:
    verdict: Verdict
    kind: Literal["closed"] = "closed"


@dataclass(frozen=True)
class Outcome:
    """What happened later. The verdict stays as it was, and a newer outcome takes the place of an older."""

    result: Result
    # The label of the option that proved right, if that is known.
    correct: str | None
    note: str
    date: str
    kind: Literal["outcome"] = "outcome"


@dataclass(frozen=True)
class OutcomeWithdrawn:
    """The decision has no outcome from here on."""

    date: str
    kind: Literal["withdrawn"] = "withdrawn"


Event = (
    Opened
    | Exhibited
    | Offered
    | Convened
    | Clarified
    | Framed
    | Briefed
    | Seated
    | Noted
    | Called
    | Asked
    | Replied
    | Failed
    | GivenUp
    | Cast
    | Adjourned
    | Closed
    | Outcome
    | OutcomeWithdrawn
)

# The kinds that hold or may quote the user's material. No count depends on them, so an export can withhold them.
PRIVATE_KINDS = frozenset({Exhibited.kind, Offered.kind, Briefed.kind, Asked.kind, Replied.kind})
