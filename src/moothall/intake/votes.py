"""Reads a file of recorded votes: `item`, `truth`, and a column for each model."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from moothall.core import limits
from moothall.core.cases import Answer, Case
from moothall.core.confidence import parse_confidences
from moothall.core.errors import BadInput
from moothall.core.fields import Spellings
from moothall.core.question import parse_topic
from moothall.intake.tables import Row, Table, as_text, column, whole

_OWN_COLUMNS = ("item", "truth", "n_options", "topic", "question")
_CONFIDENCE = re.compile(r"[\s_]*:[\s_]*confidence$")
# As R, pandas, a database and Excel write an empty cell. "None" and "N/A" can be answers.
_MISSING = re.compile("|NA|NaN|nan|<NA>|NULL|#N/A")


@dataclass(frozen=True)
class Votes:
    name: str
    models: tuple[str, ...]
    cases: list[Case]
    # The columns in which nothing is any item's truth.
    ignored: tuple[str, ...]


def read_votes(path: Path, models: Sequence[str] = (), *, labelled: bool = True) -> Votes:
    """Of the named models, or of all. Each answer gets the spelling that it had first."""
    table, rows = Table(path, ["item", "truth"] if labelled else ["item"], _OWN_COLUMNS), []
    for row in table:
        if row.problem or not row.text("item"):
            raise BadInput(f"{table.name}, {row.place}: {row.problem or 'The item has no id. Give it one.'}")
        rows.append(row)
        limits.at_most(limits.VOTE_ROWS, len(rows), f"rows in {table.name}", "Split it.")
    stated = {_CONFIDENCE.sub("", key): key for key in table.columns if _CONFIDENCE.search(key)}
    reserved = {*_OWN_COLUMNS, *stated.values()}
    found = [name for key, name in table.columns.items() if key not in reserved]
    if missing := [model for model in models if column(model) not in map(column, found)]:
        raise BadInput(f"{table.name} has no column for {missing[0]!r}. It has: {', '.join(found)}.")
    if not (found and rows):
        raise BadInput(f"{table.name} has no votes. It needs a row for each item, and a column for each model.")
    spellings = Spellings()

    @lru_cache(4096)
    def label(text: str) -> str | None:
        return None if _MISSING.fullmatch(text) else spellings(whole(text))

    truths = [label(row.text("truth")) for row in rows]
    known, keys = set(truths) - {None}, {model: column(model) for model in models or found}
    choices = {model: [label(as_text(row.cells.get(key))) for row in rows] for model, key in keys.items()}
    # A column of remarks, say. With one truth all through, a model may simply never have given it.
    strays = [model for model, own in choices.items() if len(known) > 1 and not known & set(own)]
    if len(strays) == len(choices):
        raise BadInput(
            f"In {table.name} no vote is any item's truth, such as {min(map(str, known))!r}. Label both alike."
        )
    panel = tuple(model for model in keys if models or model not in strays)
    sure = {model: _confidences(table, rows, stated.get(keys[model])) for model in panel}

    # With no word on it, a few answers that recur are taken for the options, and many for open-ended ones.
    distinct = len(known.union(*(choices[model] for model in panel)) - {None})
    usual = max(distinct, 2) if distinct <= limits.OPTIONS else 0
    cases, seen = [], set()
    for index, row in enumerate(rows):
        said = {model: Answer(choices[model][index], sure[model][index]) for model in panel}
        item, topic = whole(row.text("item")), parse_topic(row.text("topic"))
        if labelled and (topic, item) in seen:
            raise BadInput(f"{table.name}, {row.place}: the item {item!r} is there twice. Keep one.")
        seen.add((topic, item))
        cases.append(Case(item, truths[index], _options(table, row, usual), said, topic))
    return Votes(table.name, panel, cases, tuple(model for model in keys if model not in panel))


def _options(table: Table, row: Row, usual: int) -> int:
    text = whole(row.text("n_options"))
    if _MISSING.fullmatch(text):
        return usual
    if not re.fullmatch("[0-9]{1,6}", text) or int(text) == 1:
        raise BadInput(f"{table.name}, {row.place}: n_options is {text!r}. Use 2 or more, or 0 for open-ended answers.")
    return int(text)


def _confidences(table: Table, rows: Sequence[Row], key: str | None) -> list[float | None]:
    texts = {index: as_text(row.cells.get(key)) for index, row in enumerate(rows)} if key else {}
    stated = {index: text for index, text in texts.items() if not _MISSING.fullmatch(text)}
    values = parse_confidences((f"{table.name}, {rows[index].place}", text) for index, text in stated.items())
    by_index = {index: round(float(value), 6) for index, value in zip(stated, values, strict=True)}
    return [by_index.get(index) for index in range(len(rows))]
