"""The pages of the operator's own decisions: the list, each one, and the track record."""

import asyncio
from dataclasses import asdict
from typing import Annotated, get_args

from fastapi import APIRouter, Form, Query, Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response

from moothall.core.errors import BadInput, NotFound
from moothall.core.limits import SEARCHED_CHARS
from moothall.core.verdict import Result, Status
from moothall.services import archive, home
from moothall.services.bureau import Bureau, Standing
from moothall.services.dates import due_by
from moothall.services.exports import Format, exported, page_values
from moothall.services.outcomes import record_outcome, withdraw_outcome
from moothall.services.rules import Procedure
from moothall.services.track_report import findings
from moothall.services.track_watch import TrackWatch
from moothall.store.record import Search, as_id
from moothall.web.answers import page
from moothall.web.api import LONGEST_SEARCH, Searching

_PAGE, _DUE_SHOWN = 50, 5
_ENDINGS = {"markdown": "md", "adr": "adr.md"}
_Field = Annotated[str, Form()]


def router(bureau: Bureau) -> APIRouter:
    routes, track = APIRouter(), TrackWatch()

    def decision_page(request: Request, now: Standing, status: int = 200, **values: object) -> Response:
        stored = now.stored
        shown = page_values(stored, now.minutes) | {"now": now, "results": get_args(Result)}
        shown["typed"] = asdict(now.minutes.outcome) if now.minutes.outcome else {}
        shown |= {"models": bureau.models()[1], "since": stored.entries[-1].at if stored.entries else None}
        return page(request, "watch" if now.running or not shown["verdict"] else "verdict", status, **shown | values)

    @routes.get("/decisions")
    async def listed(request: Request, search: Searching) -> Response:
        running, found = bureau.running(), await bureau.latest(_PAGE + 1, search)

        def render() -> Response:
            record, today = home.record(), due_by(0)
            return page(
                request,
                "decisions",
                found=found[:_PAGE],
                more=len(found) > _PAGE,
                search=search,
                narrowed=search != Search(),
                longest_search=LONGEST_SEARCH,
                searched=SEARCHED_CHARS,
                running=running,
                due=record.due(today, _DUE_SHOWN) if search == Search() else [],
                count_due=record.count_due(today),
                filters={"procedure": get_args(Procedure), "status": list(Status), "outcome": get_args(Result)},
            )

        return await asyncio.to_thread(render)

    @routes.get("/decisions/due")
    def due(
        request: Request,
        within: Annotated[int, Query(ge=0, le=36_500)] = 0,
        start: Annotated[int, Query(ge=0, le=10**9)] = 0,
    ) -> Response:
        record, by = home.record(), due_by(within)
        found, count = record.due(by, _PAGE, start), record.count_due(by)
        return page(request, "due", due=found, count_due=count, within=within, end=start + len(found))

    @routes.get("/decisions/{id}")
    async def decision(request: Request, id: str) -> Response:
        return await asyncio.to_thread(decision_page, request, await bureau.standing(id))

    @routes.get("/decisions/{id}/evidence/{number}")
    def evidence(id: str, number: int) -> Response:
        if not 0 < number <= len(material := archive.load(id)[1].question.material):
            raise NotFound(f"That decision has no part {number} of evidence. Its page lists them.")
        return PlainTextResponse(material[number - 1].text)

    @routes.get("/decisions/{id}/export")
    def export(id: str, format: Format = "html", evidence: bool = False) -> Response:
        text = exported(id, format, evidence=evidence)
        name = f"moothall-{''.join(filter(str.isalnum, id))}.{_ENDINGS.get(format, format)}"
        return PlainTextResponse(text, headers={"Content-Disposition": f'attachment; filename="{name}"'})

    @routes.post("/decisions/{id}/outcome")
    async def outcome(
        request: Request,
        id: str,
        result: Annotated[Result | None, Form()] = None,
        correct: _Field = "",
        note: _Field = "",
    ) -> Response:
        now = await bureau.standing(id)
        if (previous := now.minutes.outcome) and result != previous.result and correct == previous.correct:
            # The form preselects the previous correct option, which may contradict the new result.
            is_compatible = result == "revised" or (result == "reversed" and previous.result == "revised")
            correct = correct if is_compatible else ""
        try:
            await asyncio.to_thread(record_outcome, id, result, correct or None, note.replace("\r\n", "\n"))
        except BadInput as error:
            typed = {"result": result, "correct": correct, "note": note}
            return await asyncio.to_thread(decision_page, request, now, 422, problem=str(error), typed=typed)
        return _back_to(now.stored.id)

    @routes.post("/decisions/{id}/outcome/withdraw")
    def withdraw(id: str) -> Response:
        withdraw_outcome(id)
        return _back_to(as_id(id))

    @routes.post("/decisions/{id}/resume")
    async def resume(id: str, head: _Field, spare: _Field = "", model: _Field = "") -> Response:
        return _back_to(await bureau.resume(id, head=head, spare=spare, model=model))

    @routes.post("/decisions/{id}/stop")
    async def stop(id: str) -> Response:
        return _back_to((await bureau.stop(id)).stored.id)

    @routes.get("/track")
    async def track_record(request: Request, panel: str = "", topic: str = "*") -> Response:
        latest = await track.latest([name for name in panel.splitlines() if name], None if topic == "*" else topic)
        study = latest.report and latest.report.study
        shown = {"latest": latest, "panel": panel, "topic": topic, "findings": list(findings(study)) if study else []}
        return await asyncio.to_thread(page, request, "track", 200, **shown)

    return routes


def _back_to(decision: str) -> Response:
    return RedirectResponse(f"/decisions/{decision}", 303)
