"""Reads the records of a CSV or TSV file."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice, tee
from typing import TextIO

from moothall.core import limits
from moothall.core.errors import BadInput
from moothall.intake.records import Record

# The first is for a file of one column, whose cells may contain any of the others unquoted.
DELIMITERS = "\x1f,;\t|"
_QUOTE_ADVICE = 'Close the quote, and write each quote inside a quoted cell as "".'


def read_records(file: TextIO, delimiter: str) -> Iterator[Record]:
    csv.field_size_limit(limits.MATERIAL_CHARS)
    file.seek(0)
    parsed_lines, raw_lines = tee(file)
    reader = csv.reader(parsed_lines, delimiter=delimiter, strict=True, skipinitialspace=True)
    while True:
        start = reader.line_num
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            cells = None
        lines = list(islice(raw_lines, reader.line_num - start))
        # With tabs, or with one column, a quote that does not enclose its cell is usually literal text.
        if cells is None and delimiter in "\t\x1f" and len(lines) == 1:
            cells = lines[0].rstrip("\r\n").split(delimiter)
        problem = f"A quote is misplaced or is not closed. {_QUOTE_ADVICE}" if cells is None else None
        yield Record(f"line {start + 1}", [cell.replace("\r\n", "\n") for cell in cells or ()], problem, lines)


def check_quotes(records: Iterable[Record], header: Record, delimiter: str, name: str) -> Iterator[Record]:
    """Yields `records`, and raises BadInput at one in which an unclosed quote has consumed other rows."""
    # In prose a space follows a comma. It follows a delimiter only if the header is written that way too.
    is_padded = delimiter == "\t" or f"{delimiter} " in header.source_lines[0]
    separator = re.compile(re.escape(delimiter) + ("" if is_padded else "(?! )"))
    for record in records:
        if len(record.source_lines) > 1 and (record.problem or _contains_rows(record, len(header.cells), separator)):
            raise BadInput(
                f"{name}, {record.location}: a quote is not closed, so {len(record.source_lines):,} lines would be "
                f"read as one row. {_QUOTE_ADVICE} If they are one row, save the table as xlsx or JSON Lines."
            )
        yield record


def _contains_rows(record: Record, column_count: int, separator: re.Pattern[str]) -> bool:
    """Two stray quotes are valid CSV for one multi-line cell. The difference is that most lines are complete rows."""
    cell_counts = [len(separator.findall(line)) + 1 for line in record.source_lines if line.strip()]
    # A cell is quoted because it contains delimiters. With two columns, too many real cells would match.
    if column_count > 2:
        cell_counts[0] = min(cell_counts[0], column_count)
    is_row = [count > 1 and count in (column_count, len(record.cells)) for count in cell_counts]
    # A line of prose often has one delimiter, so with two columns every line must match.
    return is_row[0] and is_row[-1] and (all(is_row) if column_count == 2 else 2 * sum(is_row) > len(is_row))
