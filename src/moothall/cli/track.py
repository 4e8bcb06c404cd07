"""`moothall track` and `moothall due`: the track record, and what is waiting to be added to it."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter, validators

from moothall.cli.flags import MaxError
from moothall.cli.output import AsJson, complain, print_result
from moothall.core.verdict import Line, Section, Table

app = App(name="track", help="The track record, from which a poll learns whom to trust.", sort_key=98)

_Models = Annotated[
    list[str] | None, Parameter(name=["--model", "-m"], metavar="NAME", help="One of the panel; repeat it.")
]


@app.default
@app.command
def report(
    *,
    model: _Models = None,
    topic: Annotated[str | None, Parameter(help="Only this one, instead of all together.")] = None,
    as_json: AsJson = False,
) -> None:
    """Each model's accuracy and cost, how alike they err, and the cheapest panel that does as well."""
    from moothall.services import track_report

    found = track_report.report(model or (), topic)
    print_result(asdict(found), list(track_report.sections(found)), as_json=as_json)


@app.command(name="import")
def import_(
    file: Annotated[Path, Parameter(help="With item, truth, and a column for each model.")],
    /,
    *,
    topic: Annotated[str | None, Parameter(help="For every row, instead of the file's own.")] = None,
    replace: Annotated[bool, Parameter(help="Let it correct items that are already on record.")] = False,
    as_json: AsJson = False,
) -> None:
    """Add recorded votes whose right answers are known."""
    from moothall.services.track import import_votes

    done = import_votes(file, topic, replacing=replace)
    passed = [(done.already_there, "already on record"), (done.without_truth, "left out for want of a truth")]
    sections: list[Section] = [
        Line("Added", "; ".join([f"{done.added:,} cases", *(f"{count:,} {why}" for count, why in passed if count)])),
        Line("Models", ", ".join(done.models)),
        *[Line("Taken for no model, as they hold no truth", ", ".join(done.ignored))] * bool(done.ignored),
        Line("Topics", ", ".join(f"{name or '(no topic)'} {count:,}" for name, count in done.topics.items())),
    ]
    print_result(asdict(done), sections, as_json=as_json)


@app.command
def backtest(
    train: Annotated[Path, Parameter(help="Votes to learn from.")],
    test: Annotated[Path, Parameter(help="Votes to replay.")],
    /,
    *,
    model: _Models = None,
    ask_all: Annotated[bool, Parameter(name="--all", help="Ask every seat, instead of stopping early.")] = False,
    max_error: MaxError = None,
    as_json: Annotated[bool, Parameter(name="--json", help="Print a line of JSON for each item.")] = False,
) -> None:
    """Replay recorded votes through the poll. No model is called, and nothing is stored."""
    from moothall.core.weights import FEWEST_CASES
    from moothall.services import backtest as testing

    run = testing.backtest(train, test, model or (), ask_all=ask_all, max_error=max_error)
    if run.learned_from < FEWEST_CASES:
        complain(f"{run.learned_from} labelled cases are under the {FEWEST_CASES} that weights need, so none are used.")
    if as_json:
        print("\n".join(json.dumps(asdict(one)) for one in run.replayed))
        return
    if (scores := testing.compare(run.cases, run.replayed, run.models)) is None:
        rows = tuple((r.item, r.choice or "", f"{r.probability or ''}", str(r.calls)) for r in run.replayed)
        print_result(None, [Table("", ("item", "choice", "probability", "calls"), rows)], as_json=False)
        return
    columns = (scores.poll, scores.majority, scores.best)
    measures = (
        ("decided", *(f"{one.decided.value:.1%}" for one in columns)),
        ("accuracy", *(one.accuracy.percent for one in columns)),
        ("wrong, of decided", *(one.error.percent if one.error else "" for one in columns)),
        ("Brier score", *(one.brier.plain(3) if one.brier else "" for one in columns)),
        ("ECE", *("" if one.ece is None else f"{one.ece:.3f}" for one in columns)),
        ("calls", *(f"{one.calls.value:.2f}" for one in columns)),
    )
    sections: list[Section] = [
        Line("Cases", f"{run.learned_from:,} to learn from, {scores.poll.calls.count:,} scored"),
        Table("", ("", "poll", "majority", "best model"), measures),
        Line("Best model", f"{scores.best_model}, chosen with hindsight, at a flat confidence"),
        Line("In brackets", "95% intervals"),
    ]
    print_result(None, sections, as_json=False)


@app.command
def forget(topic: Annotated[str, Parameter(help='"" for the cases that have none.')], /) -> None:
    """Remove a topic's cases. The decisions that they came from stay."""
    from moothall.services.track import forget_topic

    print(f"Forgot {forget_topic(topic):,} cases.")


def due(
    *,
    within: Annotated[
        int,
        Parameter(
            metavar="DAYS", help="Also those due in this many days.", validator=validators.Number(gte=0, lte=36_500)
        ),
    ] = 0,
    as_json: AsJson = False,
) -> None:
    """The tests and kill criteria whose dates have come."""
    from moothall.services.dates import due_by
    from moothall.services.home import record

    found = record().due(due_by(within))
    table = Table("", ("id", "due", "check"), tuple((one.id, one.due, f"{one.question} {one.check}") for one in found))
    advice = Line("Then", "moothall outcome ID confirmed, revised, reversed or inconclusive")
    sections: list[Section] = [table, advice] if found else [Line("Due", "nothing")]
    print_result([asdict(one) for one in found], sections, as_json=as_json)
