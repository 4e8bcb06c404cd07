"""Matches a truth cell to an option, and refuses a column that two formats would read differently."""

import re
from collections.abc import Sequence
from string import ascii_lowercase
from typing import Literal

from moothall.core.errors import BadInput
from moothall.core.question import Option, parse_options
from moothall.core.text import fold, match
from moothall.intake.tables import as_text, whole

TruthFormat = Literal["label", "text", "index", "letter"]

_DESCRIPTIONS: dict[TruthFormat, str] = {
    "label": "labels",
    "text": "option texts",
    "index": "indexes from 0",
    "letter": "positions from A",
}
_NUMBER = re.compile(r"[0-9]+(?:[.,][0-9]+)?")
_BOOLEANS = {"false": 0, "true": 1}
_LETTER_INDEXES = {letter: index for index, letter in enumerate(ascii_lowercase)}


class Truth:
    """One non-empty truth cell. An option in `drafts` has an empty label if the file gave it none."""

    def __init__(self, cell: object, drafts: Sequence[Option]) -> None:
        self.text = text = as_text(cell)
        options = parse_options(drafts)
        self.labels = labels = [option.label for option in options]
        self.is_json_integer = type(cell) is int
        self.integer = None if re.match(r"0\d", text) else _parse_integer(text)
        exact_label = match(text, labels)
        # The label that each format gives. An integer or a letter that is out of range gives None.
        self.readings: dict[TruthFormat, str | None] = {}
        if label := exact_label or _match_integer(self.integer, labels):
            self.readings["label"] = label
        if label := _match_text(text, options):
            self.readings["text"] = label
        # The only option with this integer in it, such as "2 stars".
        numbered = [str(option) for option in options if str(self.integer) in _NUMBER.findall(str(option))]
        self.numbered_label = next((o.label for o in options if [str(o)] == numbered), None)
        is_named = bool(self.readings)
        positions: dict[TruthFormat, int | None] = {"index": self.integer, "letter": _LETTER_INDEXES.get(fold(text))}
        for truth_format, index in positions.items():
            if index is not None:
                self.readings[truth_format] = labels[index] if 0 <= index < len(labels) else None

        # The format for which this cell is evidence, if any.
        self.implied_format: TruthFormat | None = None
        is_generated_label = bool(exact_label) and not drafts[labels.index(exact_label or "")].label
        if self.readings.get("index") and not (exact_label if self.is_json_integer else is_named):
            self.implied_format = "index"
        elif self.readings.get("letter") and (
            not is_named or (is_generated_label and self.readings["letter"] != exact_label)
        ):
            self.implied_format = "letter"
        elif ("label" in self.readings) != ("text" in self.readings):
            self.implied_format = "label" if "label" in self.readings else "text"

    @property
    def default_format(self) -> TruthFormat:
        if "label" in self.readings or "text" in self.readings:
            return "label" if "label" in self.readings else "text"
        return "index" if self.is_json_integer else "label"

    def get_label(self, truth_format: TruthFormat | None) -> str:
        if label := self.readings.get(truth_format or self.default_format):
            return label
        if truth_format == "label" and self.numbered_label:
            return self.numbered_label
        message = f"Its truth, {self.text[:60]!r}, matches no single option: {', '.join(self.labels) or 'it has none'}."
        if truth_format or self.is_json_integer:
            message += f" Truths are read as {_DESCRIPTIONS[truth_format or 'index']}."
        elif self.implied_format:
            message += f" For {_DESCRIPTIONS[self.implied_format]}, give --truth-as {self.implied_format}."
        raise BadInput(message)


class TruthColumnCheck:
    """Keeps one example of each finding, so its memory does not grow with the rows."""

    def __init__(self, column_name: str) -> None:
        self._column_name = column_name
        self._evidence: dict[TruthFormat, str] = {}
        self._conflicts: dict[TruthFormat, tuple[TruthFormat, str]] = {}
        self._has_default_index = False
        self._has_zero = False
        self._index_past_end: str | None = None
        # Whether each integer that would be read as an index is also the number in one option.
        self._are_indexes_numbered = True
        self._numbered_conflict: str | None = None

    @property
    def depends_on_other_rows(self) -> bool:
        """Whether a further row could show that one of those added so far is misread."""
        return bool(self._conflicts) or (self._has_default_index and not self._has_zero)

    def add(self, truth: Truth, location: str) -> None:
        example = f"{truth.text[:60]} on {location}"
        if truth.implied_format:
            self._evidence.setdefault(truth.implied_format, example)
        default_label = truth.readings.get(truth.default_format)
        for truth_format, label in truth.readings.items():
            if default_label and label != default_label and truth_format not in self._conflicts:
                conflict = f"{example} is the option {default_label!r} or {repr(label) if label else 'out of range'}"
                self._conflicts[truth_format] = truth.default_format, conflict
        self._has_zero |= truth.integer == 0
        if truth.default_format == "index":
            self._has_default_index |= bool(default_label)
            self._are_indexes_numbered &= bool(truth.numbered_label)
            if truth.numbered_label != default_label:
                conflict = f"{example} is the option {truth.numbered_label!r} or {default_label!r}"
                self._numbered_conflict = self._numbered_conflict or conflict
            if truth.integer == len(truth.labels):
                self._index_past_end = self._index_past_end or example

    def refuse_ambiguity(self) -> None:
        for other_format, (default_format, conflict) in self._conflicts.items():
            evidence = self._evidence.get(other_format)
            # Labels and texts are both read by default, so only the other rows can tell which of them is meant.
            if evidence or (other_format == "text" and "label" not in self._evidence):
                reason = f", and {evidence} suggests the latter" if evidence else ""
                raise BadInput(
                    f"The column {self._column_name!r} could hold {_DESCRIPTIONS[default_format]} or "
                    f"{_DESCRIPTIONS[other_format]}: {conflict}{reason}. "
                    f"Give --truth-as {default_format} or --truth-as {other_format}."
                )
        if self._are_indexes_numbered and self._numbered_conflict:
            raise BadInput(
                f"The column {self._column_name!r} could hold the numbers in the options or indexes from 0: "
                f"{self._numbered_conflict}. Give --truth-as label or --truth-as index."
            )
        if self._index_past_end and self._has_default_index and not self._has_zero:
            raise BadInput(
                f"The column {self._column_name!r} seems to count from 1: it has no 0, and {self._index_past_end} is "
                "one past the last index. Subtract 1 from each truth, or give --truth-as index if they count from 0."
            )


def _parse_integer(text: str) -> int | None:
    return int(digits) if re.fullmatch(r"[+-]?[0-9]{1,18}", digits := whole(fold(text))) else None


def _match_integer(integer: int | None, labels: Sequence[str]) -> str | None:
    """The only label with this value: 1 matches `1.0`, `01` or `true`."""
    if integer is None:
        return None
    matches = [label for label in labels if _BOOLEANS.get(fold(label), _parse_integer(label)) == integer]
    return matches[0] if len(matches) == 1 else None


def _match_text(text: str, options: Sequence[Option]) -> str | None:
    """The only option with this text. Case and spaces count if they alone tell two options apart."""
    spellings = {
        option.label: (option.text, f"{option.label}: {option.text}") if option.text else (option.label,)
        for option in options
    }
    folded_text = fold(text)
    matches = [label for label, texts in spellings.items() if folded_text in map(fold, texts)]
    if len(matches) > 1:
        matches = [label for label in matches if text in spellings[label]]
    return matches[0] if len(matches) == 1 else None
