"""The commands that read, check, export and forget stored decisions."""

import re
import sys
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter, validators

from moothall.cli.flags import DecisionId
from moothall.cli.output import AsJson, Exit, print_json, print_result, print_rows
from moothall.core.errors import BadInput
from moothall.core.language import Language
from moothall.core.text import one_line
from moothall.core.verdict import Line, Result, Table

_ID = re.compile(r"\w{1,16}")


def list_(
    *,
    limit: Annotated[
        int, Parameter(name=["--limit", "-n"], help="How many (20).", validator=validators.Number(gt=0, lt=10**9))
    ] = 20,
    as_json: AsJson = False,
) -> None:
    """The latest decisions."""
    from moothall.services.home import record

    latest = record().latest(limit)
    rows = tuple(
        (
            summary.id,
            f"{datetime.fromisoformat(summary.opened_at).astimezone():%Y-%m-%d %H:%M}",
            summary.procedure,
            " ".join(filter(None, (summary.choice or summary.status or "unfinished", summary.confidence))),
            summary.question if len(summary.question) <= 60 else f"{summary.question[:59]}…",
        )
        for summary in latest
    )
    table = Table("", ("id", "opened", "procedure", "outcome", "question"), rows)
    empty = Line("No decisions yet. Try", 'moothall jury "Which hash for passwords?" -o argon2id -o bcrypt')
    print_result([asdict(summary) for summary in latest], [table if rows else empty], as_json=as_json)


def show(decision: DecisionId, /, *, as_json: AsJson = False) -> None:
    """A decision in full: the verdict, the sum and every ballot."""
    from moothall.render.facts import in_full
    from moothall.render.text import decision_rows
    from moothall.services.archive import load

    stored, minutes = load(decision)
    if as_json:
        print_json(in_full(stored.id, minutes))
    else:
        print_rows(decision_rows(stored.id, minutes))


def verify(
    source: Annotated[
        str, Parameter(name="ID_OR_FILE", allow_leading_hyphen=True, help="An id, an exported JSON file, or -.")
    ],
    /,
    *,
    as_json: AsJson = False,
) -> int:
    """Recount a decision's ballots and check its chain of events."""
    from moothall.services import archive

    audit = (
        archive.verify(source) if _ID.fullmatch(source) and not Path(source).is_file() else archive.verify_file(source)
    )
    if as_json:
        print_json({"ok": not audit.problems, **asdict(audit)})
    else:
        print("\n".join(map(one_line, [audit.finding(Language("en")), *audit.problems])))
    return Exit.NOT_AS_EXPECTED if audit.problems else Exit.OK


def export(
    decision: DecisionId,
    /,
    *,
    form: Annotated[
        Literal["markdown", "md", "html", "json", "adr"], Parameter(name="--format", help="markdown by default.")
    ] = "markdown",
    no_evidence: Annotated[bool, Parameter(help="Leave out the evidence, the prompts and the raw replies.")] = False,
    out: Annotated[Path | None, Parameter(help="A new file to write, instead of standard output.")] = None,
) -> None:
    """Write a decision as Markdown, as one web page, as JSON that can be verified, or as a decision record."""
    from moothall.services.exports import exported

    text = exported(decision, "markdown" if form == "md" else form, evidence=not no_evidence)
    if out is None:
        sys.stdout.buffer.write(text.encode())
        return
    try:
        with out.open("xb") as file:
            file.write(text.encode())
    except OSError as error:
        raise BadInput(f"{out} cannot be written: {error.strerror}. Name another file.") from error


def outcome(
    decision: DecisionId,
    result: Annotated[Result | None, Parameter(help="How the verdict fared.")] = None,
    /,
    *,
    correct: Annotated[
        str | None, Parameter(metavar="LABEL", help="The label of the option that proved right.")
    ] = None,
    note: Annotated[str, Parameter(help="What happened.")] = "",
    withdraw: Annotated[bool, Parameter(help="Remove the outcome that was recorded.")] = False,
    as_json: AsJson = False,
) -> None:
    """Record what came of a decision. Its verdict stays as it was."""
    from moothall.services.outcomes import update_outcome

    recorded, learned = update_outcome(decision, result, correct, note, withdraw=withdraw)
    if recorded is None:
        print_result({"withdrawn": True}, [Line("Withdrawn", f"{decision} has no outcome.")], as_json=as_json)
        return
    text = recorded.result + (f"; {recorded.correct} was right" if recorded.correct else "")
    text += ". Its ballots join the track record." * learned
    print_result(asdict(recorded) | {"learned": learned}, [Line("Recorded", text)], as_json=as_json)


def forget(decision: DecisionId, /) -> None:
    """Remove a decision and its evidence for good."""
    from moothall.services.forgetting import forget_decision

    result = forget_decision(decision)
    print(f"Forgot {' and '.join(result.removed)}.")
    if result.holders:
        print(f"These decisions still hold its question or evidence: {Language('en').some(result.holders)}.")
