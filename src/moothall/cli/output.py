"""Prints results, and gives the exit code. On a terminal they are styled and wrapped; in a pipe, plain."""

import json
import sys
from collections.abc import Sequence
from enum import IntEnum
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from moothall.core.language import Language
from moothall.core.text import UNPRINTABLE, match, printable
from moothall.core.verdict import Section, Status

if TYPE_CHECKING:
    from rich.console import Console

    from moothall.render.text import Row

AsJson = Annotated[bool, Parameter(name="--json", help="Print JSON, for programs.")]

# For a row's lead, and for its text.
_STYLES = {
    "": ("", ""),
    "titled": ("bold", ""),
    "headline": ("bold cyan", "bold cyan"),
    "notice": ("bold yellow", "yellow"),
    "faint": ("dim", "dim"),
}


class Exit(IntEnum):
    OK = 0
    NOT_AS_EXPECTED = 1
    BAD_INPUT = 2
    NO_CONSENSUS = 3
    NO_QUORUM = 4
    FAILED = 5
    INTERRUPTED = 130
    BROKEN_PIPE = 141


def exit_code(status: Status, choice: str | None, expect: str | None = None) -> Exit:
    if status is Status.NO_QUORUM:
        return Exit.NO_QUORUM
    if status is Status.NO_CONSENSUS:
        return Exit.NO_CONSENSUS
    if expect is not None and status is not Status.SKIPPED and not (choice and match(expect, [choice])):
        return Exit.NOT_AS_EXPECTED
    return Exit.OK


def complain(message: str) -> None:
    print(f"moothall: {printable(message)}", file=sys.stderr)


def print_json(value: object) -> None:
    text = json.dumps(value, ensure_ascii=not sys.stdout.encoding.lower().startswith("utf"), indent=2)
    # JSON escapes only some of the characters that a terminal would obey.
    print(UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text))


def print_result(value: object, sections: Sequence[Section], *, as_json: bool) -> None:
    if as_json:
        print_json(value)
    else:
        from moothall.render.text import section_rows

        print_rows(section_rows(sections, Language("en")))


def print_rows(rows: Sequence[Row], console: Console | None = None) -> None:
    """To standard output, unless a console is given."""
    from moothall.render.text import plain

    if not (console.is_terminal if console else sys.stdout.isatty()):
        print(plain(rows), file=console.file if console else sys.stdout, flush=True)
        return
    from rich.cells import cell_len
    from rich.console import Console
    from rich.text import Text

    console = console or Console()
    for row in rows:
        lead_style, style = _STYLES[row.style]
        indent = cell_len(row.lead)
        if indent > console.width * 2 // 3 or row.style == "titled":
            console.print(Text.assemble((row.lead, lead_style), (row.text, style)), width=min(console.width, 110))
            continue
        for index, line in enumerate(Text(row.text, style).wrap(console, min(console.width, 110) - indent)):
            line.rstrip()
            console.print(Text.assemble((" " * indent if index else row.lead, lead_style), line), soft_wrap=True)
