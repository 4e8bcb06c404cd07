"""Parses the `{column}` placeholders of a template, an option, a criterion or a rubric, and fills them in one pass."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Self

from moothall.core.errors import BadInput
from moothall.intake.tables import Row, column

_BRACES = re.compile(r'(?P<escape>\\)?(?P<braces>\{(?P<double>\{)?(?P<name>[^{}\n"]+)(?(double)\})\})')
_NAME = re.compile(r"[^\W\d][\w .-]*( \([\w ]+\))?")
# The text before a brace that belongs to a shell variable, a LaTeX command or a Python f-string.
_CODE_PREFIX = re.compile(r"""(\$|\\[a-zA-Z]+(\{[^{}]*\})*|\bf"[^"\n]*|\bf'[^'\n]*)\Z""")
_CODE_PREFIX_CHARS = 200


@dataclass(frozen=True)
class Template:
    """`literals` surround `names`, so there is one more of them."""

    literals: tuple[str, ...]
    names: tuple[str, ...]

    @classmethod
    def parse(cls, text: str, columns: Collection[str], source_name: str, *, allow_code: bool = True) -> Self:
        """Braces that name none of `columns` are refused, unless they are escaped or, with `allow_code`, are code."""
        literals, names, offset = [""], list[str](), 0
        for found in _BRACES.finditer(text):
            literals[-1] += text[offset : found.start()]
            name, offset = found["name"].strip(), found.end()
            if column(name) not in columns and (allow_code or not name) and _is_code(found):
                literals[-1] += found[0]
            elif found["escape"]:
                literals[-1] += found["braces"]
            elif column(name) in columns:
                names.append(name)
                literals.append("")
            else:
                raise BadInput(
                    f"The placeholder {found[0]} in {source_name} names no column: the file has no {name!r}. "
                    f"Correct the name, or write \\{found[0]} for literal braces."
                )
        literals[-1] += text[offset:]
        return cls(tuple(literals), tuple(names))

    def fill(self, row: Row, quote: Callable[[str, str], str] = lambda text, name: text) -> str:
        """`quote` gets each cell's text and its column's name."""
        if missing := [name for name in self.names if column(name) not in row.cells]:
            raise BadInput(f"It has no {missing[0]!r}.")
        cells = [*(quote(row.text(name), name) for name in self.names), ""]
        return "".join(literal + cell for literal, cell in zip(self.literals, cells, strict=True))

    def is_empty_in(self, row: Row) -> bool:
        return bool(self.names) and not any(map(row.text, self.names))


def find_names(text: str, *, include_code: bool) -> list[str]:
    """The column names that `text` may refer to, before the file's header is known."""
    matches = (found for found in _BRACES.finditer(text) if not found["escape"] and found["name"].strip())
    return [found["name"].strip() for found in matches if include_code or not _is_code(found)]


def _is_code(found: re.Match[str]) -> bool:
    name = found["name"].strip() if found["double"] else found["name"]
    prefix = found.string[max(found.start() - _CODE_PREFIX_CHARS, 0) : found.start()]
    return not _NAME.fullmatch(name) or bool(_CODE_PREFIX.search(prefix))
