"""`moothall tally`: counts ballots from a file, with no model and no record."""

from collections.abc import Sequence
from typing import Annotated

from cyclopts import App, Parameter

from moothall.cli.output import AsJson, exit_code, print_result
from moothall.core.verdict import Count, Section
from moothall.intake.data import parse_data, read_data
from moothall.intake.files import name_of, read_text

app = App(name="tally", help="Count ballots that were gathered elsewhere.", sort_key=99)

_Input = Annotated[
    str, Parameter(name="--input", allow_leading_hyphen=True, metavar="PATH", help="A file; standard input by default.")
]


@app.command
def jury(*, source: _Input = "-", as_json: AsJson = False) -> int:
    """Count a jury's first and last ballots, with the flip audit."""
    from moothall.procedures.jury.offline import count_document

    return _print(*count_document(read_data(source)), as_json=as_json)


@app.command
def council(
    *,
    source: _Input = "-",
    domain_seat: Annotated[str | None, Parameter(help="The member whose vote weighs 1.5.")] = None,
    as_json: AsJson = False,
) -> int:
    """Count a council's stances, from JSON or from STANCE lines in a text."""
    from moothall.procedures.council.offline import count_text

    text = read_text(source)
    return _print(*count_text(text, domain_seat, lambda: parse_data(text, name_of(source))), as_json=as_json)


@app.command
def vote(*, source: _Input = "-", as_json: AsJson = False) -> int:
    """Count experts' weighted votes, from JSON or YAML."""
    from moothall.procedures.vote.offline import count_document

    return _print(*count_document(read_data(source)), as_json=as_json)


@app.command
def assembly(*, source: _Input = "-", as_json: AsJson = False) -> int:
    """Count the votes of an assembly's members and community."""
    from moothall.assembly.offline import count_document

    return _print(*count_document(read_data(source)), as_json=as_json)


def _print(count: Count, sections: Sequence[Section], *, as_json: bool) -> int:
    print_result(count.tally, sections, as_json=as_json)
    return exit_code(count.status, count.choice)
