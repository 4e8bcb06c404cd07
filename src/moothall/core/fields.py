"""Reads the fields of a file that someone wrote by hand, with errors that name the place."""

import re
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction

from moothall.core.errors import BadInput
from moothall.core.text import fold, normalize_answer, one_line

YES_OR_NO = {"yes": True, "no": False, "true": True, "false": False, "on": True, "off": False, "1": True, "0": False}


def field_name(key: object) -> str:
    """A key as the docs spell it, whatever its case or separator."""
    return re.sub(r"[\s-]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", str(key).strip())).lower()


class Fields:
    """One object of such a file. `where` names it in errors."""

    def __init__(self, value: object, where: str) -> None:
        if not isinstance(value, Mapping):
            raise BadInput(f"{where} must be an object with named fields.")
        self.where = where
        self._values: dict[str, object] = {field_name(key): item for key, item in value.items()}
        if len(self._values) < len(value):
            raise BadInput(f"{where} has one field twice, spelled in two ways. Keep one.")

    def __contains__(self, name: str) -> bool:
        return name in self._values

    def get(self, name: str) -> object:
        return self._values.get(name)

    def optional(self, name: str) -> str | None:
        value = self._values.get(name)
        if isinstance(value, Mapping | list):
            raise BadInput(f"{self.where}: {name} must be a single value.")
        if isinstance(value, bool):
            return str(value).lower()
        return None if value is None else one_line(str(value)) or None

    def text(self, name: str) -> str:
        if (value := self.optional(name)) is None:
            raise BadInput(f"{self.where}: {name} is missing. Add it.")
        return value

    def nullable(self, name: str) -> str | None:
        """For a field in which null has a meaning, which a misspelled field must not be given."""
        return self.optional(name) if name in self else self.text(name)

    def allow_only(self, names: Sequence[str]) -> None:
        if extra := [name for name in self._values if name not in names]:
            raise BadInput(f"{self.where} sets {extra[0]!r}, and may set only {', '.join(names)}.")

    def table(self, name: str, noun: str) -> dict[str, Fields]:
        """The objects of a field that lists them by name."""
        entries = self._values.get(name)
        if not isinstance(entries, Mapping):
            raise BadInput(f"{self.where}: {name} must have an entry for each {noun}, under its name.")
        return {str(key): Fields(entry, f"{self.where}: the {noun} {key}") for key, entry in entries.items()}

    def pick[T](self, name: str, choices: Mapping[str, T], default: T | None = None) -> T:
        """The choice that the field names or starts with, so that `A (strong)` is `A`."""
        if default is not None and self.optional(name) is None:
            return default
        given = self.text(name)
        known = {fold(field_name(key)): choice for key, choice in choices.items()}
        for form in (given, re.split(r"[\s,;:.(（，—–]|(?<=\w\w)-", given)[0]):
            if (key := fold(field_name(form.lower()))) in known:
                return known[key]
        raise BadInput(f"{self.where}: {name} is {given!r}. Use one of: {', '.join(choices)}.")

    def number(self, name: str, most: int) -> Fraction:
        given = self.text(name)
        found = re.fullmatch(r"(\d{1,9}(?:\.\d{1,20})?)%?", fold(given))
        if not found or Fraction(found[1]) > most:
            raise BadInput(f"{self.where}: {name} is {given!r}. Use a number from 0 to {most}.")
        return Fraction(found[1])

    def rows(self, name: str, noun: str, *, named_by: str) -> list[Fields]:
        """The objects of a list, each called by its name in errors."""
        items = self._values.get(name)
        if not isinstance(items, list):
            raise BadInput(f"{self.where}: {name} must be a list, with an object for each {noun}.")
        rows = [Fields(item, f"{noun.capitalize()} {index}") for index, item in enumerate(items, 1)]
        for row in rows:
            if called := row.optional(named_by):
                row.where += f" ({called})"
        return rows


class Spellings:
    """Gives every spelling of a label the one that was met first."""

    def __init__(self, known: Iterable[str] = ()) -> None:
        self._first = {normalize_answer(label): label for label in known}

    def __call__(self, label: str) -> str:
        return self._first.setdefault(normalize_answer(label), label)
