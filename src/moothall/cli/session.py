"""Holds a decision for someone at a command line: progress, Ctrl-C, the verdict and the exit code."""

import asyncio
import signal
import threading
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from moothall.cli.flags import Asking, Running, Seating, Starting
from moothall.cli.output import Exit, complain, exit_code, print_json, print_result, print_rows
from moothall.cli.progress import Progress
from moothall.cli.starting import offer_setup
from moothall.cli.stopping import run_until_stopped
from moothall.core.events import Closed
from moothall.core.minutes import Minutes
from moothall.core.question import Option, parse_options
from moothall.core.seat import EMBEDDED
from moothall.core.verdict import Line, Verdict
from moothall.intake.documents import read_document
from moothall.procedures.vote.params import VoteParams
from moothall.render import markdown
from moothall.render.addresses import remove_addresses
from moothall.render.text import verdict_rows
from moothall.services import decide, gate
from moothall.services.docket import Docket, draw_up
from moothall.services.rehearsal import forecast_sections
from moothall.services.reopening import reopening
from moothall.services.saving import append_text
from moothall.services.sitting import Sitting
from moothall.services.terms import Terms


def ask(procedure: str, question: str, params: object, flags: Asking, *, seats_only: bool = False) -> int:
    options = options_of(flags)
    progress = Progress(quiet=flags.quiet)
    docket = draw_up(procedure, question, options, flags.file, params, terms_of(flags, progress))
    unchosen = docket.opened.models == (EMBEDDED,) and not docket.settings.models
    if unchosen and progress.interactive and not (flags.dry_run or seats_only) and offer_setup():
        docket = draw_up(procedure, question, options, flags.file, params, terms_of(flags, progress))
    return _hold(docket, flags, progress, seats_only=seats_only)


def options_of(flags: Asking) -> tuple[Option, ...]:
    candidates = [Option("", read_document(path), source=path) for path in flags.option_file]
    return parse_options([*flags.option, *candidates])


def ask_again(decision: str, objection: str | None, flags: Starting) -> int:
    progress = Progress(quiet=flags.quiet)
    return _hold(reopening(decision, flags.file, objection, terms_of(flags, progress)), flags, progress)


def judge_change(base: str | None, head: str, summary: Path | None, params: VoteParams, flags: Seating) -> int:
    progress = Progress(quiet=flags.quiet)
    docket = gate.draw_up_change(base, head, params, terms_of(flags, progress))
    if docket is None:
        complain("Nothing is staged or being pushed, so there is nothing to judge. For a branch, give --base.")
        return Exit.OK
    return _hold(docket, flags, progress, summary=summary)


def go_on(decision: str, replacements: Sequence[str], flags: Running) -> int:
    progress = Progress(quiet=flags.quiet)
    terms = replace(terms_of(flags, progress), replacements=replacements)
    verdict = _watch(lambda on_start: decide.resume(decision, terms, on_start), flags, progress)
    return exit_code(verdict.status, verdict.choice)


def terms_of(flags: Running, progress: Progress | None = None) -> Terms:
    terms = Terms(
        spares=flags.spare,
        timeout=flags.timeout,
        deadline=flags.deadline,
        max_cost=flags.max_cost,
        effort=flags.effort,
        on_event=progress.on_event if progress else None,
        clarifier=progress.clarify if progress and progress.interactive and not flags.as_json else None,
        progress=not flags.quiet,
    )
    if isinstance(flags, Seating):
        terms = replace(terms, models=flags.model, lang=flags.lang, seed=flags.seed)
    return replace(terms, config=flags.config, expect=flags.expect) if isinstance(flags, Starting) else terms


def _hold(
    docket: Docket, flags: Seating, progress: Progress, *, seats_only: bool = False, summary: Path | None = None
) -> int:
    if flags.dry_run or seats_only:
        estimate = asyncio.run(decide.dry_run(docket))
        notices = docket.opened.notices
        forecast = forecast_sections(estimate)[: 1 if seats_only else None]
        sections = [*(Line("Notice", notice) for notice in notices), *forecast]
        print_result(asdict(estimate) | {"notices": notices}, sections, as_json=flags.as_json)
        return 0
    verdict = _watch(lambda on_start: decide.decide(docket, on_start), flags, progress)
    if summary:
        # A job's summary may be public.
        shown = remove_addresses(Minutes([*docket.events, Closed(verdict)]))
        append_text(summary, markdown.summary(shown.verdict or verdict, shown))
    return exit_code(verdict.status, verdict.choice, docket.terms.expect)


def _watch(
    hold: Callable[[decide.OnStart], Coroutine[Any, Any, Verdict]], flags: Running, progress: Progress
) -> Verdict:
    def on_start(decision: str, sitting: Sitting) -> None:
        loop = asyncio.get_running_loop()

        def count_what_is_in(*_: object) -> None:
            signal.signal(signal.SIGINT, signal.default_int_handler)
            loop.call_soon_threadsafe(sitting.interrupt)
            loop.call_soon_threadsafe(progress.stop_asking)

        started.append(decision)
        progress.announce(decision, sitting.chamber.minutes)
        if threading.current_thread() is threading.main_thread() and callable(signal.getsignal(signal.SIGINT)):
            signal.signal(signal.SIGINT, count_what_is_in)

    started: list[str] = []
    try:
        with progress:
            verdict = run_until_stopped(hold(on_start))
    except KeyboardInterrupt:
        complain(f"Stopped. `moothall resume {started[-1]}` goes on from here." if started else "Stopped.")
        raise
    if flags.as_json:
        print_json(verdict.as_dict())
    else:
        print_rows(verdict_rows(verdict, details=False))
    return verdict
