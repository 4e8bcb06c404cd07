"""Reads the rows of a CSV, TSV, xlsx or JSON Lines file, one at a time."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

from moothall.core.errors import BadInput
from moothall.core.fields import field_name
from moothall.core.text import one_line, storable
from moothall.intake import delimited
from moothall.intake.files import expanded, name_of, open_text, reading
from moothall.intake.records import Record
lazy from moothall.intake import workbook

# A title and notes may precede the header.
_HEADER_SEARCH_ROWS = 50
# An empty row, or a Markdown code fence around a table that was copied from a chat.
_BLANK_OR_FENCE = re.compile(r"\s*+(```\w*\s*)?")
_NO_HEADER = Record("")


@dataclass(frozen=True)
class Row:
    place: str
    # By `column(name)`. A cell is text, except in JSON Lines.
    cells: Mapping[str, object] = field(default_factory=dict)
    problem: str | None = None

    def text(self, name: str) -> str:
        return as_text(self.cells.get(column(name)))


def column(name: str) -> str:
    return field_name(one_line(name).casefold())


def whole(text: str) -> str:
    """pandas writes 1 as 1.0 in any column that has an empty cell. 1,000 is another matter."""
    return re.sub(r"^(-?[0-9]+)[.,]00?$", r"\1", text)


def as_text(value: object) -> str:
    if value is None or isinstance(value, str):
        return storable(value or "").strip()
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, float):
        return f"{value:.15g}"
    return storable(json.dumps(value, ensure_ascii=False)) if isinstance(value, bool | list | dict) else str(value)


class Table:
    """The header is the row near the top with every `needed` column, and most `known` ones."""

    def __init__(self, path: Path, needed: Sequence[str], known: Sequence[str] = ()) -> None:
        self.name = name_of(path)
        # As the file spells them, by `column(name)`. In JSON Lines, those read so far.
        self.columns: dict[str, str] = {}
        self._path = expanded(path)
        self._required_columns = set(map(column, needed))
        self._required_description = " and ".join(map(repr, needed))
        self._known_columns = set(known)

    def __iter__(self) -> Iterator[Row]:
        with reading(self._path), self._path.open("rb") as file:
            signature = file.read(4)
        if signature == b"PK\3\4":
            yield from self._read_workbook()
            return
        with open_text(self._path) as file:
            first = next(filter(None, (file.readline(4096).strip() for _ in range(_HEADER_SEARCH_ROWS))), "")
            file.seek(0)
            suffix = self._path.suffix.lower()
            if first.startswith("[") and suffix.startswith(".json"):
                raise BadInput(f"{self.name} is one JSON list. Write it as JSON Lines, with an object on each line.")
            is_json = suffix in (".jsonl", ".ndjson") or first.startswith('{"' if suffix in (".csv", ".tsv") else "{")
            yield from self._read_json_lines(file) if is_json else self._read_delimited(file)

    def _find_header(self, records: Iterator[Record]) -> tuple[Record, Iterator[Record]]:
        """Returns the header, or `_NO_HEADER`, and the records after it."""
        leading = list(islice(records, _HEADER_SEARCH_ROWS))
        scores = {
            index: len(self._known_columns & names)
            for index, record in enumerate(leading)
            if self._required_columns <= (names := set(map(column, record.cells)))
        }
        if not scores:
            return _NO_HEADER, iter(())
        index = max(scores, key=scores.__getitem__)
        return leading[index], chain(leading[index + 1 :], records)

    def _build_rows(self, header: Record, records: Iterable[Record]) -> Iterator[Row]:
        names = list(map(column, header.cells))
        if duplicates := [name for name, count in Counter(names).items() if name and count > 1]:
            raise BadInput(f"{self.name} has two columns called {duplicates[0]!r}. Rename one.")
        self.columns = {name: one_line(spelled) for name, spelled in zip(names, header.cells, strict=True) if name}
        width = max(index for index, name in enumerate(names, 1) if name)
        header_cells = list(map(str.strip, header.cells))
        for record in records:
            cells, problem = record.cells, record.problem
            if not problem and (
                _BLANK_OR_FENCE.fullmatch("".join(cells)) or list(map(str.strip, cells)) == header_cells
            ):
                continue
            if not problem and any(cell.strip() for cell in cells[width:]):
                problem = "It has more cells than the header. Name that column, or quote the cell."
            yield Row(record.location, dict(zip(names, cells, strict=False)), problem)

    def _build_header_error(self) -> BadInput:
        return BadInput(f"{self.name} has no header with {self._required_description}. Name its columns.")

    def _read_delimited(self, file: TextIO) -> Iterator[Row]:
        def count_columns(delimiter: str) -> int:
            return len(self._find_header(delimited.read_records(file, delimiter))[0].cells)

        delimiter = max(delimited.DELIMITERS, key=count_columns)
        header, records = self._find_header(delimited.read_records(file, delimiter))
        if header is _NO_HEADER:
            raise self._build_header_error()
        yield from self._build_rows(header, delimited.check_quotes(records, header, delimiter, self.name))

    def _read_workbook(self) -> Iterator[Row]:
        try:
            with self._path.open("rb") as file:
                sheets = [
                    sheet
                    for sheet in workbook.list_visible_sheets(file, self.name)
                    if self._find_header(workbook.read_records(sheet, fill_merged=False))[0] is not _NO_HEADER
                ]
                if not sheets:
                    raise self._build_header_error()
                if len(sheets) > 1:
                    raise BadInput(
                        f"{self.name} has two such sheets, {sheets[0].title!r} and {sheets[1].title!r}. Hide one."
                    )
                for row in self._build_rows(*self._find_header(workbook.read_records(sheets[0]))):
                    # A workbook does not store a row's trailing empty cells.
                    yield replace(row, cells={**dict.fromkeys(self._required_columns, ""), **row.cells})
        except BadInput:
            raise
        except Exception as error:
            # openpyxl raises many exception types for a damaged file.
            raise BadInput(f"{self.name} cannot be read ({error}). Save it again as xlsx or CSV.") from error

    def _read_json_lines(self, file: TextIO) -> Iterator[Row]:
        for number, line in enumerate(file, 1):
            if _BLANK_OR_FENCE.fullmatch(line):
                continue
            try:
                # A decimal stays as it is written, so that the label 1.10 is not 1.1.
                fields = json.loads(line.lstrip("\ufeff"), parse_float=str).items()
            except ValueError, RecursionError, AttributeError:
                yield Row(f"line {number}", problem="It is not one JSON object. Write each on a line of its own.")
            else:
                self.columns |= {column(name): one_line(name) for name, _ in fields}
                yield Row(f"line {number}", {column(name): value for name, value in fields})
        if not self._required_columns <= self.columns.keys():
            raise BadInput(f"No line of {self.name} is an object with {self._required_description}.")
