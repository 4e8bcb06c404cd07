"""What a procedure gives the rest of Moothall, and what it is given."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from moothall.chamber.chamber import Chamber
from moothall.core.cases import Case
from moothall.core.events import Endpoint
from moothall.core.language import Language
from moothall.core.minutes import Minutes
from moothall.core.question import Evidence, Question
from moothall.core.verdict import Count, Json, Section, Verdict
from moothall.core.weights import Learned, TrackQuery


@dataclass(frozen=True, kw_only=True)
class Venue:
    """Where a decision is about to be held."""

    # The models that the user chose for this decision. With none, the embedded model sits.
    models: tuple[str, ...]
    # Every model that the user has named or configured: all that a repository's file may choose among.
    allowed: tuple[str, ...]
    # This procedure's table from the user's config, then from the project's.
    tables: tuple[Json, ...]
    # Whether the caller named the models for this very decision, which no file may then change.
    named: bool
    # Whether an exit code hangs on the verdict.
    gate: bool
    # The folders whose files may set defaults, the nearest first; none when they are to be ignored.
    project: tuple[Path, ...]
    # The top of the repository that the caller is in, or else the caller's folder.
    root: Path
    read: Callable[[Path], object]
    language: Language
    # The user's rubric and criteria, before a batch row's cells are filled in.
    rubric: str
    criteria_templates: Sequence[str]
    # Whether redaction would withhold anything from this text.
    has_secret: Callable[[Evidence], bool]
    learn: Callable[[TrackQuery], Learned]


@dataclass(frozen=True)
class Plan[S]:
    # All that `hold` needs to know. It is stored, so that `resume` depends on no file.
    setup: S
    # The models to deal the seats over, if they are not the venue's.
    models: tuple[str, ...] = ()
    # Models that the setup ties to particular seats, and the endpoints that those need.
    pinned: tuple[str, ...] = ()
    endpoints: tuple[Endpoint, ...] = ()
    spares: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()
    # What to put to the panel, if not all that was given.
    question: Question | None = None
    # No one is to be asked, so no model is needed.
    idle: bool = False
    # The same matter is decided only once, and then gets its stored verdict.
    once: bool = False
    # The procedure that gets the question if there is no consensus.
    escalation: str | None = None
    # Every seat is to be heard, even once the outcome is clear.
    everyone: bool = False


@dataclass(frozen=True, kw_only=True)
class Procedure[P, S]:
    # The folder's name under `moothall.procedures`.
    name: str
    # Goes up when a change to `count` could give other results from the same ballots.
    rules: int
    setup: type[S]
    # Checks the caller's parameters, before any model is loaded.
    plan: Callable[[Question, P, Venue], Plan[S]]
    # Asks the seats, and words the verdict. Without quorum it returns only what an earlier vote established.
    hold: Callable[[Chamber, S], Awaitable[Sequence[Section]]]
    # The outcome, from the recorded ballots alone.
    count: Callable[[Minutes], Count]
    # Options that it adds to those given.
    implied: tuple[str, ...] = ()
    # The settings that make two decisions on the same question differ, for the deduplication key.
    get_identity: Callable[[Minutes], object] = lambda minutes: [minutes.opened.setup, minutes.opened.language]
    # Removes from a part of the evidence what that key ignores.
    normalize_evidence: Callable[[str], str] = str
    # Whether a stored verdict holds for evidence that is the same only after that.
    holds_after_normalization: Callable[[Verdict], bool] = lambda verdict: True
    # The setup with which to reopen a decision, including whatever its clerks settled.
    get_reopened_setup: Callable[[Minutes], Json] = lambda earlier: earlier.opened.setup
    # What the track record may learn from a decision whose right answer is known.
    case: Callable[[Minutes, str], Case | None] = lambda minutes, truth: None
