"""The unit that the readers of table formats yield, before a header gives names to its cells."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Record:
    # "line 3" or "row 3".
    location: str
    cells: Sequence[str] = ()
    # Why the record cannot be used as a row.
    problem: str | None = None
    # In a delimited file, the lines that the record was parsed from.
    source_lines: Sequence[str] = ()
