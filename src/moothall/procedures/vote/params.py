"""What a caller can ask of an expert vote."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class VoteParams:
    domain: str | None = None
    # Their names, or the one word "all".
    experts: tuple[str, ...] = ()
    mode: str = "supermajority"
    require: tuple[str, ...] = ()
    criteria: tuple[str, ...] = ()
    escalate: bool = False
    only_if_risky: bool = False
    # Patterns, as in .gitignore.
    risky_paths: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class VoteSetup:
    """The parameters once they are checked, with what the gate made of the evidence."""

    domain: str | None
    experts: tuple[str, ...]
    mode: str
    require: tuple[str, ...]
    criteria: tuple[str, ...]
    escalate: bool
    only_if_risky: bool
    # Why no one is convened: all the evidence was "excluded", or it is "inert" and cannot run.
    skipped: str | None
    # The words and files for which they are.
    risks: tuple[str, ...]
    # The expert who reads a change with no such word or file first, and can pass it alone.
    screener: str | None = None
