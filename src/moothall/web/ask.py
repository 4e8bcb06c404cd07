"""The page on which a question is asked."""

import asyncio
import secrets
from typing import get_args

from fastapi import APIRouter, Request
from pydantic import BaseModel, ValidationError
from starlette.datastructures import FormData, UploadFile
from starlette.responses import RedirectResponse, Response

from moothall.core import limits
from moothall.core.errors import BadInput, unknown
from moothall.core.question import Evidence
from moothall.core.seat import EMBEDDED, Effort
from moothall.intake.evidence import Upload
from moothall.procedures.council.roster import load_roster
from moothall.procedures.vote.roster import DOMAINS, EXPERTS
from moothall.procedures.vote.tally import Mode
from moothall.services.bureau import Bureau, Order
from moothall.services.rehearsal import forecast_sections
from moothall.services.rules import Procedure, Rules
from moothall.services.terms import resolve
from moothall.web.answers import page, refusal_of


class _Limits(BaseModel):
    max_cost: float | None
    effort: Effort | None


def router(bureau: Bureau) -> APIRouter:
    routes = APIRouter()

    def form_page(request: Request, form: FormData, status: int = 200, /, **values: object) -> Response:
        settings, _ = resolve(bureau.terms)
        usual, permitted = bureau.models()
        menu = {
            "models": permitted,
            "chosen": form.getlist("models") or usual,
            "embedded": EMBEDDED in permitted,
            "roster": load_roster(settings.tables_of("council")),
            "experts": EXPERTS,
            "domains": DOMAINS,
            "modes": list(Mode),
            "spares": settings.spares,
            "cap": settings.max_cost,
            "limits": limits,
            "had_files": bool(_files(form)),
            "key": _text(form, "key") or secrets.token_urlsafe(12),
        }
        return page(request, "ask", status, form=form, **menu | {"estimate": None} | values)

    @routes.get("/")
    def blank(request: Request) -> Response:
        return form_page(request, FormData())

    @routes.post("/")
    async def ask(request: Request, estimate: bool = False) -> Response:
        # One more than the limit, so that it is the intake which says what the limit is.
        async with request.form(max_files=limits.EVIDENCE_PARTS + 1, max_part_size=limits.REQUEST_BYTES) as form:
            try:
                order = await _order(form)
                if not estimate:
                    return RedirectResponse(f"/decisions/{await bureau.open(order, _text(form, 'key'))}", 303)
                docket, found = await bureau.estimate(order)
            except (BadInput, ValidationError) as error:
                return await asyncio.to_thread(form_page, request, form, 422, problem=str(refusal_of(error)))
            values = {"estimate": found, "forecast": forecast_sections(found), "notices": docket.opened.notices}
            return await asyncio.to_thread(form_page, request, form, 200, **values)

    return routes


async def _order(form: FormData) -> Order:
    if (procedure := _text(form, "procedure")) not in get_args(Procedure):
        raise unknown("procedure", procedure, get_args(Procedure))
    if not (models := _lines(form, "models")):
        raise BadInput("No model is ticked. Tick at least one.")
    evidence: list[Evidence | Upload] = [Upload(file.filename or "", await file.read()) for file in _files(form)]
    notes = _text(form, "notes")
    return Order(
        procedure=procedure,
        question=_text(form, "question"),
        options=_lines(form, "options"),
        evidence=[*evidence, *[Evidence("notes", notes)] * bool(notes.strip())],
        rules=_rules(form, procedure),
        models=models,
        **dict(_Limits.model_validate({name: _text(form, name).strip() or None for name in _Limits.model_fields})),
    )


def _rules(form: FormData, procedure: str) -> Rules:
    """The fields `PROCEDURE.RULE`, and the choices `RULE=VALUE` of the field `PROCEDURE`. The rest are for others."""
    rules: dict[str, str | list[str]] = {}
    for name in form:
        if name.startswith(f"{procedure}.") and (given := _lines(form, name)):
            rules[name.partition(".")[2]] = given if len(given) > 1 else given[0]
    rules |= {rule: value for rule, _, value in (choice.partition("=") for choice in _lines(form, procedure))}
    return Rules.model_validate(rules)


def _files(form: FormData) -> list[UploadFile]:
    """A field for files that is left empty is sent as one with no name."""
    return [file for file in form.getlist("files") if isinstance(file, UploadFile) and file.filename]


def _text(form: FormData, name: str) -> str:
    return "\n".join(value for value in form.getlist(name) if isinstance(value, str)).replace("\r\n", "\n")


def _lines(form: FormData, name: str) -> list[str]:
    return [line.strip() for line in _text(form, name).split("\n") if line.strip()]
