"""The errors that Moothall raises. Each says whose fault it is."""

from collections.abc import Iterable
from difflib import get_close_matches


class MoothallError(Exception):
    """Something stopped the work. The message says what, and what to do next."""


class BadInput(MoothallError, ValueError):
    """What the caller gave cannot be used."""


class NotFound(BadInput):
    """What the caller named is not in the record."""


class RecordError(MoothallError):
    """The record could not be read or written."""


class Contested(RecordError):
    """Another process wrote to the same decision first."""


def unknown(kind: str, name: object, known: Iterable[str]) -> BadInput:
    """The error for a name that is not one of the known ones."""
    names = list(known)
    close = get_close_matches(str(name).casefold(), names, n=1)
    advice = f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(names)}."
    return BadInput(f"Unknown {kind} {name!r}. {advice}")
