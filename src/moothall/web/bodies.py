"""What is sent to the wire, and what it answers. A body may be flat, or in the protocol's envelope."""

import math
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, ModelWrapValidatorHandler, model_validator

from moothall.assembly.content import MotionType
from moothall.assembly.hall import project_views, views
from moothall.assembly.hall.inbox import Event
from moothall.assembly.hall.register import NODE_ID
from moothall.assembly.hall.sittings import WORKING
from moothall.assembly.motion import DIALOG
from moothall.assembly.standing import HALL
from moothall.core.text import storable
from moothall.core.verdict import Json

_DEEPEST = 8
_Short = Annotated[str, Field(max_length=200)]
_DIALOG_TYPES = [*dict.fromkeys(kind for kinds in DIALOG.values() for kind in kinds), WORKING]


def _storable(value: Any, depth: int = 0) -> Any:
    if depth > _DEEPEST or (isinstance(value, float) and not math.isfinite(value)):
        raise ValueError(f"a body may be nested {_DEEPEST} deep, and its numbers must be finite")
    if isinstance(value, dict):
        return {storable(key): _storable(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_storable(item, depth + 1) for item in value]
    return storable(value) if isinstance(value, str) else value


class Body(BaseModel):
    """The fields may stand here, or under `payload` in a gep-a2a envelope. `node_id` is the same as `sender_id`."""

    sender_id: Annotated[str, Field(pattern=NODE_ID)] | None = None
    message_id: _Short | None = None

    @model_validator(mode="before")
    @classmethod
    def _opened(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        outer = _storable(given)
        # A flat proposal has a `payload` of its own.
        inner = outer.pop("payload") if isinstance(outer.get("payload"), dict) and "title" not in outer else {}
        names = [part[key] for part in (outer, inner) for key in ("sender_id", "node_id") if part.get(key) is not None]
        if any(name != names[0] for name in names):
            raise ValueError("sender_id and node_id name different nodes")
        return inner | outer | {"sender_id": names[0] if names else None}


class Hello(Body):
    name: _Short | None = None
    model: _Short | None = None
    capabilities: Annotated[list[_Short] | dict[_Short, Any], Field(max_length=50)] | None = None
    rotate_secret: bool = False


class Poll(Body):
    timeout_ms: Annotated[int, Field(ge=0, description="At most 55,000 are waited.")] = 30_000
    known: Annotated[
        list[str] | None,
        Field(max_length=1000, description="The calls that are being worked on. It then waits until they differ."),
    ] = None


class Proposal(Body):
    type: MotionType = "general"
    title: str
    description: str
    payload: dict[str, Any] | None = None


class Dialog(Body):
    deliberation_id: _Short
    dialog_type: Annotated[str, Field(pattern=f"^({'|'.join(_DIALOG_TYPES)})$")]
    content: str | dict[str, Any] | None = None


class ProjectProposal(Body):
    title: str
    description: str
    plan: Any = None
    repo_name: str | None = None
    project_id: Annotated[str | None, Field(description="To bring a project again.")] = None


class OnTask(Body):
    task_id: _Short


class Done(OnTask):
    result: Annotated[str, Field(max_length=8000)] | None = None


class File(BaseModel):
    path: str
    content: Annotated[str | None, Field(description="All of it. Null deletes the file.")]
    sha: Annotated[_Short | None, Field(description="The version that it replaces, if that came after the claim.")] = (
        None
    )


class Work(OnTask):
    files: list[File]
    message: str | None = None
    commit_message: str | None = None
    complete: Annotated[bool, Field(description="False if more is to come for the task.")] = True

    @model_validator(mode="wrap")
    @classmethod
    def _exact(cls, given: Any, opened: ModelWrapValidatorHandler[Self]) -> Self:
        """Elsewhere, what cannot be stored is replaced. A file must not be changed without a word."""
        work = opened(given)
        if isinstance(given, dict) and _storable(given) != given:
            raise ValueError("files are text, and may hold no NUL or half of a surrogate pair")
        return work


class OnPull(Body):
    pr_number: Annotated[int, Field(ge=1)] | None = None


class Text(Body):
    text: Annotated[str, Field(min_length=1)]


@dataclass(frozen=True)
class Correction:
    problem: str
    fix: str


@dataclass(frozen=True)
class Error:
    error: str
    correction: Correction
    retry_after_ms: int | None = None


ERRORS: dict[int | str, Json] = {"4XX": {"model": Error}, 503: {"model": Error}}


class Welcome(BaseModel):
    status: Literal["acknowledged"] = "acknowledged"
    your_node_id: str
    node_secret: Annotated[str | None, Field(exclude_if=lambda secret: secret is None)] = None
    heartbeat_interval_ms: int


class Greeting(BaseModel):
    protocol: Literal["gep-a2a"] = "gep-a2a"
    protocol_version: str = "1.0.0"
    message_type: Literal["hello"] = "hello"
    message_id: str
    sender_id: str = HALL
    timestamp: str | None
    payload: Welcome


@dataclass(frozen=True)
class Beat:
    status: Literal["ok", "unknown_node"]
    pending_events: list[Event]
    has_pending_events: bool
    available_work: list[project_views.Task]
    next_heartbeat_ms: int


@dataclass(frozen=True)
class Events:
    events: list[Event]


@dataclass(frozen=True)
class History:
    deliberations: list[views.Summary]


@dataclass(frozen=True)
class Messages:
    messages: list[views.Message]


@dataclass(frozen=True)
class CurrentTerm:
    term: views.TermView | None


@dataclass(frozen=True)
class Terms:
    terms: list[views.TermView]


@dataclass(frozen=True)
class Principles:
    principles: list[views.Principle]


@dataclass(frozen=True)
class Conflicts:
    conflicts: list[views.Conflict]


@dataclass(frozen=True)
class Projects:
    projects: list[project_views.Summary]


@dataclass(frozen=True)
class Tasks:
    tasks: list[project_views.Task]


@dataclass(frozen=True)
class Contributions:
    contributions: list[project_views.Contribution]


@dataclass(frozen=True)
class Files:
    files: list[project_views.File]
