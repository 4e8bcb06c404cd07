"""Runs a batch for someone at a command line: progress, the summary and the exit code."""

import asyncio
import sys
import time
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import asdict
from pathlib import Path

from moothall.cli.flags import Asking
from moothall.cli.output import Exit, complain, print_result
from moothall.cli.session import terms_of
from moothall.cli.stopping import run_until_stopped
from moothall.core.errors import BadInput
from moothall.core.language import Language
from moothall.core.verdict import Line, Section, Status, Table
from moothall.render.facts import dollars
from moothall.services.batch.forecast import forecast
from moothall.services.batch.manifest import Manifest
from moothall.services.batch.output_guard import OutputGuard
from moothall.services.batch.rows import Items, Order
from moothall.services.batch.run import BAD_ROW, UNASKED, Run, Totals, holding_in
from moothall.services.batch.sheet import Sheet
from moothall.services.bench import Bench
from moothall.services.decide import Convener
from moothall.services.rehearsal import NOT_ESTIMATED, check_cap

_ENGLISH = Language("en")


def run_batch(order: Order, out: Path | None, flags: Asking, concurrency: int, *, queued: bool, overwrite: bool) -> int:
    if queued and flags.max_cost is not None:
        raise BadInput("Workers share no cost cap. Use --limit, or set max_cost in your config to cap each row.")
    items = Items(order, terms_of(flags))
    if flags.dry_run:
        return run_until_stopped(_dry_run(items, flags))
    if out is None:
        raise BadInput("Say where the answers go, with --out FILE.")
    sheet = Sheet(out, order.file, items.sample.opened.all_models, scored=bool(order.truth))
    started = time.monotonic()
    with sheet.claimed():
        guard = OutputGuard(sheet, items, overwrite=overwrite)
        try:
            totals = run_until_stopped(_run(items, sheet, guard.manifest, flags, concurrency, queued=queued))
        except KeyboardInterrupt:
            complain(f"Stopped, with the first answers in {sheet.part_path}. The same command goes on from here.")
            raise
        publish_error = guard.publish()
    output_path = sheet.part_path if publish_error else out
    _print_summary(totals, output_path, items.unused_columns, time.monotonic() - started, as_json=flags.as_json)
    exit_code = _exit_code(totals, expecting=flags.expect is not None)
    if publish_error:
        complain(publish_error)
        return exit_code if exit_code is Exit.NO_QUORUM else Exit.FAILED
    return exit_code


async def _run(
    items: Items, sheet: Sheet, manifest: Manifest, flags: Asking, concurrency: int, *, queued: bool
) -> Totals:
    async with AsyncExitStack() as stack:
        if queued:
            from moothall.services.batch.queue import Queue

            queue = await stack.enter_async_context(await asyncio.to_thread(Queue, sheet.key))
            run = Run(items, queue.hold, concurrency)
        else:
            bench = await stack.enter_async_context(Bench(calls=concurrency, max_cost=flags.max_cost))
            opened = items.sample.opened
            backends = bench.open(items.sample, opened.all_models, priced=opened.max_cost is not None)
            await check_cap(items.sample, backends)
            run = Run(
                items, holding_in(Convener(bench)), concurrency, lambda: bool(bench.budget and bench.budget.is_spent)
            )

        def state() -> str:
            workers = f" · {queue.workers or 'no'} `moothall worker` at work" if queued else ""
            return f"{run.totals.statuses.total():,} of {items.count:,} rows · {_spent(run.totals)}{workers}"

        if not flags.quiet:
            showing = asyncio.create_task(_show(state))
            stack.push_async_callback(asyncio.wait, [showing])
            stack.callback(showing.cancel)
        with sheet.open_part(manifest):
            await run.write_to(sheet)
        return run.totals


async def _show(state: Callable[[], str]) -> None:
    """One line that changes on a terminal, and in a log a line now and then."""
    if not sys.stderr.isatty():
        while True:
            print(state(), file=sys.stderr, flush=True)
            await asyncio.sleep(10)
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    with Live(console=Console(stderr=True), transient=True, auto_refresh=False) as live:
        while True:
            live.update(Text(state()), refresh=True)
            await asyncio.sleep(0.25)


def _spent(totals: Totals) -> str:
    return f"{totals.calls:,} calls · {dollars(totals.cost_usd, _ENGLISH)}"


def _print_summary(
    totals: Totals, output_path: Path, unused_columns: list[str], seconds: float, *, as_json: bool
) -> None:
    counts = ", ".join(f"{count:,} {status.replace('_', ' ')}" for status, count in totals.statuses.most_common())
    lines = [Line("Stopped early", totals.stopped)] if totals.stopped and totals.statuses[UNASKED] else []
    lines += [Line("Rows", f"{counts}; in {output_path}"), *_describe_unused_columns(unused_columns)]
    lines += [Line("From the record", f"{totals.from_record:,} rows, at no cost")] * bool(totals.from_record)
    if accuracy := totals.accuracy:
        lines += [Line("Right", f"{totals.right:,} of {totals.labelled:,}: {accuracy.percent}, with its 95% interval")]
        lines += [Line("In the track record", f"{totals.learned:,} cases")] * bool(totals.learned)
    if totals.unlearned:
        advice = "as a model could not be reached. See their notices, and run it again"
        lines += [Line("Not learned from", f"{totals.unlearned:,} labelled rows, {advice}")]
    lines += [Line("This run", f"{_spent(totals)} · {seconds:.1f} s")]
    summary = vars(totals) | {"accuracy": accuracy and asdict(accuracy), "seconds": round(seconds, 3)}
    summary |= {"output": str(output_path), "unused_columns": unused_columns}
    print_result(summary, lines, as_json=as_json)


def _describe_unused_columns(names: list[str]) -> list[Line]:
    return [Line("Unused columns", f"{', '.join(names)} (not sent to the models)")] if names else []


def _exit_code(totals: Totals, *, expecting: bool) -> Exit:
    bad = totals.statuses[BAD_ROW]
    if bad == totals.rows or (bad and expecting):
        return Exit.BAD_INPUT
    if totals.statuses[Status.NO_QUORUM] or totals.statuses[UNASKED]:
        return Exit.NO_QUORUM
    return Exit.NOT_AS_EXPECTED if totals.unexpected else Exit.OK


async def _dry_run(items: Items, flags: Asking) -> int:
    async with Bench() as bench:
        found = await forecast(items, bench)
    rows = tuple(
        (
            name,
            *(f"{n or 0:,}" for n in (use.calls, use.input_tokens, use.output_tokens)),
            dollars(use.cost_usd, _ENGLISH),
        )
        for name, use in (("agree", found.agreed), ("split", found.split))
    )
    sections: list[Section] = [
        Line("Rows", f"{found.rows:,}, of which {found.in_record:,} are in the record and {found.bad:,} are bad"),
        *_describe_unused_columns(found.unused_columns),
        Table("Estimate for the rest", ("if the seats", "calls", "tokens in", "tokens out", "price"), rows),
        Line("Not included", NOT_ESTIMATED),
    ]
    print_result(asdict(found), sections, as_json=flags.as_json)
    return Exit.OK
