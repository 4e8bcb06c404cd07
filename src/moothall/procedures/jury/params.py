"""What a caller can ask of a jury."""

from dataclasses import dataclass

from moothall.core.verdict import Json


@dataclass(frozen=True)
class JuryParams:
    criteria: tuple[str, ...] = ()
    size: int | None = None
    thorough: bool = False


@dataclass(frozen=True)
class JurySetup(JuryParams):
    # The framer's ballot from the decision that this one reopens.
    framing: Json | None = None
