"""Refuses a batch whose rows differ only in text that no model would see."""

import re
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import closing

from moothall.core.errors import BadInput
from moothall.intake.tables import Row

_METADATA_NAME = re.compile(r"(.*_)?(id|uuid|guid|row|index|timestamp|time|date)|.*_at")
# One ASCII token with a digit, such as a UUID, T-1001 or an ISO timestamp.
_IDENTIFIER = re.compile(r"(?=\D*\d)[\w.:/#@+-]+", re.ASCII)
_DATE_WORD = re.compile(
    r"\b(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|nov(ember)?"
    r"|dec(ember)?|(mon|tues?|wed(nes)?|thu(rs)?|fri|sat(ur)?|sun)(day)?|at|utc|gmt|[ecmp][sd]t|ces?t)\b"
    r"|(?<=\d) ?([ap]m|st|nd|rd|th)\b|[年月日时分秒]|[上下]午",
    re.IGNORECASE,
)
_LETTER = re.compile(r"[^\W\d_]")
_URL_OR_ADDRESS = re.compile(r"://|[/@][^/@]*[a-z]{2}|[a-z\d]\.[a-z]{2}", re.IGNORECASE)
_MAX_METADATA_CHARS = 200
_ALL_COLUMNS = ""
# In a group of rows with the same prompt, the repeats of the most common cell count as one row.
_DIFFERING_ROW_COUNTS = """
    WITH cell_counts AS (SELECT name, prompt, count(*) AS n FROM cells GROUP BY name, prompt, cell),
    group_counts AS (SELECT name, sum(n) - max(n) + 1 AS n FROM cell_counts GROUP BY name, prompt HAVING count(*) > 1)
    SELECT name, sum(n) FROM group_counts GROUP BY name ORDER BY sum(n) DESC, name
"""


def refuse_unsent_text(rows: Iterable[Row], sent_columns: Collection[str], unused_columns: Mapping[str, str]) -> None:
    """`unused_columns` maps each column's key to its spelling in the file."""
    candidates = {name for name in unused_columns if not _METADATA_NAME.fullmatch(name)}
    if not candidates:
        return
    row_count = 0

    def hash_cells() -> Iterator[tuple[str, int, int]]:
        nonlocal row_count
        for row in rows:
            row_count += 1
            prompt_hash = hash(tuple(map(row.text, sent_columns)))
            texts = {name: text for name in sorted(row.cells.keys() & candidates) if _is_text(text := row.text(name))}
            yield from ((name, prompt_hash, hash(text)) for name, text in texts.items())
            if texts:
                yield _ALL_COLUMNS, prompt_hash, hash(tuple(texts.items()))

    # A database with no path is a temporary file, so the count is exact and memory is bounded.
    with closing(sqlite3.connect("")) as database:
        database.execute("CREATE TABLE cells (name, prompt, cell)")
        database.executemany("INSERT INTO cells VALUES (?, ?, ?)", hash_cells())
        counts = dict(database.execute(_DIFFERING_ROW_COUNTS))
    # Rows can differ in one column each, such as `subject` in some and `body` in others.
    differing_count = counts.pop(_ALL_COLUMNS, 0)
    if differing_count * 2 > row_count:
        name = unused_columns[next(iter(counts), min(candidates))]
        raise BadInput(
            f"{differing_count:,} of {row_count:,} rows have the same question as another row and differ in the column "
            f"{name!r}, which no model would see. To send it, rename it to `evidence`, or put {{{name}}} in "
            f"--template. To leave it out, give --ignore-column {name!r}."
        )


def _is_text(cell: str) -> bool:
    """False for an empty cell, a number, a boolean, an identifier or a timestamp."""
    if len(cell) > _MAX_METADATA_CHARS or (_IDENTIFIER.fullmatch(cell) and _URL_OR_ADDRESS.search(cell)):
        return True
    if cell.lower() in ("true", "false") or _IDENTIFIER.fullmatch(cell):
        return False
    return bool(_LETTER.search(_DATE_WORD.sub("", cell)) if any(map(str.isdigit, cell)) else cell)
