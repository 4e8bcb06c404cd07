"""What a caller can ask of a poll."""

from dataclasses import dataclass

from moothall.core.weights import Learned


@dataclass(frozen=True, kw_only=True)
class PollParams:
    criteria: tuple[str, ...] = ()
    topic: str = ""
    ask_all: bool = False
    max_error: float | None = None
    ordered: bool = False
    escalate: bool = False


@dataclass(frozen=True, kw_only=True)
class PollSetup(PollParams):
    """With the track record as it stood, so that the count can be redone whatever is learned later."""

    learned: Learned
    # Stored because a batch row's own rubric has its cells filled in.
    rubric_id: str | None = None
