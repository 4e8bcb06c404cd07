"""The commands `batch` and `worker`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter, validators

from moothall.cli.flags import AskAll, Asking, Criteria, MaxError, Ordered, Topic
from moothall.core import limits

_Calls = Annotated[
    int | None, Parameter(help="Calls in flight (8).", validator=validators.Number(gt=0, lte=limits.CALLS_AT_ONCE))
]
_CALLS, _QUEUED_ROWS = 8, 1000


def batch(
    source: Annotated[Path, Parameter(name="FILE", help="CSV, TSV, xlsx or JSON Lines, with a column `question`.")],
    /,
    *,
    out: Annotated[Path | None, Parameter(help="The answers, as .csv, .tsv or .jsonl.")] = None,
    overwrite: Annotated[
        bool, Parameter(help="Replace --out even if it was edited, or is another batch's output.")
    ] = False,
    procedure: Annotated[Literal["poll", "jury", "council", "vote"], Parameter(help="poll by default.")] = "poll",
    template: Annotated[str | None, Parameter(help="The question, with {column} for each row's cells.")] = None,
    rubric: Annotated[
        Path | None, Parameter(help="A file that says how to judge every row. It may have {column}.")
    ] = None,
    truth: Annotated[
        str | None, Parameter(metavar="COLUMN", help="The column of right answers, to score and learn from.")
    ] = None,
    truth_as: Annotated[
        Literal["label", "text", "index", "letter"] | None,
        Parameter(help="How a truth names its option. An index counts from 0, and a letter from A."),
    ] = None,
    ignore_column: Annotated[
        list[str] | None,
        Parameter(metavar="COLUMN", help="An unused column in which rows may differ; repeat it."),
    ] = None,
    limit: Annotated[
        int | None, Parameter(help="Only the first so many rows.", validator=validators.Number(gt=0))
    ] = None,
    concurrency: _Calls = None,
    queue: Annotated[
        bool, Parameter(help="Hand the rows to `moothall worker` processes, --concurrency at a time (1,000).")
    ] = False,
    topic: Topic = "",
    ask_all: AskAll = False,
    max_error: MaxError = None,
    ordered: Ordered = False,
    criteria: Criteria = None,
    escalate: Annotated[bool, Parameter(help="As for a poll or a vote.")] = False,
    size: Annotated[int | None, Parameter(help="As for a jury.")] = None,
    quick: Annotated[bool, Parameter(help="As for a council.")] = False,
    triad: Annotated[str | None, Parameter(help="As for a council.")] = None,
    domain: Annotated[str | None, Parameter(help="As for a vote.")] = None,
    mode: Annotated[str | None, Parameter(help="As for a vote.")] = None,
    flags: Asking | None = None,
) -> int:
    """A decision for each row of a file. Run again, it pays only for what is missing."""
    from moothall.cli.batch_session import run_batch
    from moothall.services.batch.rows import Order

    flags = flags or Asking()
    rules: dict[str, object] = {"topic": topic, "ask_all": ask_all, "ordered": ordered, "escalate": escalate}
    rules |= {"quick": quick, "triad": triad, "domain": domain, "mode": mode}
    numbers = {name: value for name, value in (("max_error", max_error), ("size", size)) if value is not None}
    order = Order(
        file=source,
        procedure=procedure,
        rules={name: value for name, value in rules.items() if value} | numbers,
        template=template,
        options=flags.option,
        option_files=flags.option_file,
        criteria=criteria or (),
        evidence=flags.file,
        rubric=rubric,
        truth=truth,
        truth_format=truth_as,
        ignored_columns=ignore_column or (),
        limit=limit,
    )
    concurrency = concurrency or (_QUEUED_ROWS if queue else _CALLS)
    return run_batch(order, out, flags, concurrency, queued=queue, overwrite=overwrite)


def worker(*, concurrency: _Calls = None) -> None:
    """Decide the rows of `batch --queue`, until it is stopped. It needs PostgreSQL."""
    from moothall.cli.output import complain
    from moothall.cli.stopping import run_until_stopped
    from moothall.services.batch.worker import work
    from moothall.services.terms import Terms

    run_until_stopped(work(concurrency or _CALLS, Terms(), complain))
