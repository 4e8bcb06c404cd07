"""The tools. Each one's docstring is what the host reads about it."""

import asyncio
import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

from mcp.server.mcpserver import Context
from pydantic import Field

from moothall.chamber.journal import Watcher
from moothall.core import limits
from moothall.core.errors import BadInput
from moothall.core.language import Language
from moothall.core.question import Evidence, Option
from moothall.core.seat import HOST, Effort
from moothall.core.verdict import Json, Result, Verdict
from moothall.intake.evidence import gather
from moothall.mcp.arguments import Files, Models, Notes, Options, Relayed
from moothall.mcp.desk import HEARTBEAT_SECONDS, Desk, Work
from moothall.models.relay import Relay
from moothall.render.text import decision_rows, plain, verdict_rows
from moothall.services import archive, decide
from moothall.services.docket import Docket, draw_up
from moothall.services.outcomes import update_outcome
from moothall.services.reopening import reopening
from moothall.services.rules import Procedure, Rules, Texts
from moothall.services.terms import Terms, resolve
from moothall.store.record import Stored

_CONTRACT = ("id", "procedure", "status", "choice", "confidence", "probability", "notices", "tally", "seats", "usage")


class Tools:
    def __init__(self, desk: Desk, root: Path | None, terms: Terms) -> None:
        """With no root, no file is read. `terms` holds what the server was started with."""
        self._desk = desk
        self._root = root
        self._own = terms

    async def decide(
        self,
        ctx: Context,
        procedure: Procedure,
        question: str,
        options: Options = (),
        files: Files = (),
        notes: Notes = "",
        option_files: Annotated[Texts, Field(description="Options that are whole files.")] = (),
        rules: Rules | None = None,
        models: Models = (),
        effort: Effort | None = None,
        dry_run: Annotated[bool, Field(description="Only give the seats, calls and price.")] = False,
    ) -> Json:
        """Put a hard decision to a panel of models. jury: one choice that must be made; always decides. council: a
        question seen from several sides; needs 2/3, or reports the split. vote: experts judge a change to auth,
        security or sensitive data, and can reject it. poll: a routine question, cheaply. Not for what a test or a
        lookup would settle. Seats see only the evidence that you give. If the result has `next`, do that; else show
        the user its `verdict` unchanged."""

        params = (rules or Rules()).params(procedure)

        def docket() -> Docket:
            terms = replace(self._terms(None, models=models), effort=effort)
            found = gather(self._sources(option_files, ""), self._root)
            if left_out := found.notices(Language("en")):
                raise BadInput(f"Not every option could be read. {'. '.join(left_out)}.")
            candidates = [Option("", part.text, source=part.name) for part in found.parts]
            sources = self._sources(files, notes)
            return draw_up(procedure, question, [*options, *candidates], sources, params, terms)

        if dry_run:
            return asdict(await decide.dry_run(await asyncio.to_thread(docket)))
        return await self._open(ctx, docket)

    async def wait(self, ctx: Context, id: str, resume: bool = False, models: Texts = ()) -> Json:
        """Wait for a decision. With `resume`, go on with one that was stopped, and ask its absent seats again, on
        `models` if given."""
        resume = resume or bool(models)
        if not self._desk.has(id):
            stored, minutes = await asyncio.to_thread(archive.load, id)
            id = stored.id
            if minutes.verdict and not resume:
                return _result(minutes.verdict)
            if not (resume or minutes.adjourned):
                advice = "It was stopped, or another process holds it. If it was stopped, call `wait` with `resume`."
                return {"id": id, "status": "unfinished", "next": advice}

            async def work(watcher: Watcher) -> Json:
                return _result(
                    await decide.resume(id, replace(self._terms(watcher, is_resuming=True), replacements=models))
                )

            self._start(ctx, id, work)
        return await self._desk.wait(id, ctx.report_progress)

    async def relay(self, ctx: Context, id: str, replies: Annotated[list[Relayed], Field(max_length=100)]) -> Json:
        """Hand in your sub-agents' replies for the seats that a decision is awaiting."""
        texts = {
            one.ticket.strip(): json.dumps(one.reply) if isinstance(one.reply, dict) else one.reply for one in replies
        }
        if len(texts) < len(replies):
            raise BadInput("One ticket is given twice. Give each seat's reply under its own.")
        longest = max((len(text or "") for text in texts.values()), default=0)
        limits.at_most(limits.REPLY_CHARS, longest, "characters in a reply", "Relay only the seat's answer.")
        id = (await asyncio.to_thread(archive.load, id))[0].id
        relay = Relay(texts)

        async def work(watcher: Watcher) -> Json:
            # Replies that come again after the verdict must not reopen it.
            verdict = archive.load(id)[1].verdict
            return _result(verdict or await decide.resume(id, self._terms(watcher, relay=relay)))

        self._start(ctx, id, work)
        result = await self._desk.wait(id, ctx.report_progress)
        unused = [] if result["status"] == "running" else sorted(texts.keys() - relay.used)
        return result | ({"not_counted": f"No seat was awaiting these tickets: {', '.join(unused)}."} if unused else {})

    async def reopen(self, ctx: Context, id: str, objection: str = "", files: Files = (), notes: Notes = "") -> Json:
        """Hold a decision again, with the user's objection or new evidence."""

        def docket() -> Docket:
            return reopening(id, self._sources(files, notes), objection, self._terms(None))

        return await self._open(ctx, docket)

    def show(self, id: str) -> Json:
        """Read a decision in full: the verdict, the sum and every ballot."""
        stored, minutes = archive.load(id)
        status = minutes.verdict.status if minutes.verdict else "unfinished"
        return {"id": stored.id, "status": status, "record": plain(decision_rows(stored.id, minutes))}

    def outcome(
        self, id: str, result: Result | None = None, correct: str = "", note: str = "", withdraw: bool = False
    ) -> Json:
        """Record how a decision turned out, once that is known. `correct` is the label that proved right."""
        recorded, _ = update_outcome(id, result, correct or None, note, withdraw=withdraw)
        return asdict(recorded) if recorded else {"withdrawn": True}

    async def _open(self, ctx: Context, docket: Callable[[], Docket]) -> Json:
        self._desk.check_capacity()
        preparation = asyncio.ensure_future(_prepare(docket))
        # A client extends its timeout on progress, and a large document can take longer than that to read.
        while not (await asyncio.wait([preparation], timeout=HEARTBEAT_SECONDS))[0]:
            await ctx.report_progress(0, None, "reading the evidence")
        prepared, stored = preparation.result()

        async def work(watcher: Watcher) -> Json:
            watched = replace(prepared, terms=replace(prepared.terms, on_event=watcher))
            return _result(await decide.run_stored(watched, stored))

        self._start(ctx, stored.id, work)
        return await self._desk.wait(stored.id, ctx.report_progress)

    def _start(self, ctx: Context, decision: str, work: Work) -> None:
        client = ctx.session.client_params
        # Gemini CLI will not read a file that git ignores.
        self._desk.start(decision, work, hidden_from_git=not (client and "gemini" in client.client_info.name.lower()))

    def _terms(
        self,
        watcher: Watcher | None,
        *,
        models: Sequence[str] | None = None,
        is_resuming: bool = False,
        relay: Relay | None = None,
    ) -> Terms:
        """`models` is for a new question, where none means the user's panel, or else the host's own sub-agents."""
        settings, _ = resolve(self._own)
        default = self._own.models or (() if settings.models else (HOST,))
        return replace(
            self._own,
            models=(self._own.models if is_resuming else ()) if models is None else models or default,
            is_server_default=not models and HOST not in default,
            on_event=watcher,
            relay=relay or Relay({}),
            within=self._root,
            permitted=tuple(dict.fromkeys((*settings.allowed, HOST))),
        )

    def _sources(self, files: Sequence[str], notes: str) -> list[Path | Evidence]:
        if files and self._root is None:
            raise BadInput("This server was not started in a project, so it reads no file. Give the text as `notes`.")
        if not all(name.strip() and "\0" not in name for name in files):
            raise BadInput("The path of some evidence is empty, or is no path. Correct it.")
        return [*map(Path, files), *[Evidence("notes", notes)] * bool(notes.strip())]


async def _prepare(build_docket: Callable[[], Docket]) -> tuple[Docket, Stored]:
    docket = await asyncio.to_thread(build_docket)
    await asyncio.to_thread(asyncio.run, decide.check_models(docket))
    return docket, await decide.store_question(docket)


def _result(verdict: Verdict) -> Json:
    fields = verdict.as_dict()
    return {name: fields[name] for name in _CONTRACT} | {"verdict": plain(verdict_rows(verdict, details=False))}
