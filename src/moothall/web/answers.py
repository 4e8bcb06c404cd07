"""A page for a person, and the two forms of an error: a page, or JSON for a program."""

import logging
from datetime import datetime
from functools import cache
from http import HTTPStatus

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from jinja2 import Environment
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.responses import HTMLResponse, Response

from moothall.assembly.refusal import Refusal, invalid
from moothall.core.errors import BadInput, Contested, MoothallError, NotFound, RecordError
from moothall.core.language import Language
from moothall.render.html import environment
from moothall.store.record import EXCERPT_CHARS
from moothall.web.limits import refused

ERRORS = (MoothallError, RequestValidationError, HTTPException)
_FOR_AGENTS = ("a2a", "git", "health", "openapi.json")


def is_for_agents(path: str) -> bool:
    return path[1:].partition("/")[0] in _FOR_AGENTS


def page(request: Request, template: str, status: int = 200, /, **values: object) -> HTMLResponse:
    shared = {"request": request, "operator": request.app.state.door.is_operator(request), "problem": ""}
    return HTMLResponse(templates().get_template(f"{template}.html").render(shared | values), status)


def answer(request: Request, error: Exception) -> Response:
    path = request.scope["path"]
    is_page = not (is_for_agents(path) or path.startswith("/api/"))
    see = "Check the address or the form." if is_page else "See /openapi.json, and send JSON as application/json."
    refusal = refusal_of(error, see)
    response = refused(refusal)
    if is_page:
        rest = {name: value for name, value in response.headers.items() if not name.startswith("content-")}
        response = page(request, "error", refusal.status, refusal=refusal, title=HTTPStatus(refusal.status).phrase)
        response.headers.update(rest)
    if isinstance(error, HTTPException):
        response.headers.update(error.headers or {})
    return response


def refusal_of(error: Exception, see: str = "Correct it.") -> Refusal:
    match error:
        case Refusal():
            return error
        case RequestValidationError() | ValidationError():
            problem = error.errors()[0]
            return invalid(f"{'.'.join(map(str, problem['loc']))[:200]}: {problem['msg']}.", see)
        case HTTPException():
            name = HTTPStatus(error.status_code).name.lower()
            return Refusal(error.status_code, name, f"{error.detail.rstrip('.')}.", see)
        case NotFound():
            return _in_two(404, "not_found", error)
        case BadInput():
            return _in_two(422, "invalid_content", error)
        case Contested():
            return _in_two(409, "contested", error)
    # What went wrong may name a path or an account, and the caller may be anyone.
    logging.getLogger("moothall.assembly").error("%s", error)
    if isinstance(error, RecordError):
        return Refusal(503, "record_unavailable", "The hall cannot use its record.", "Send it again later.")
    return Refusal(503, "unavailable", "The hall could not do that, and has logged why.", "Send it again later.")


def _in_two(status: int, code: str, error: Exception) -> Refusal:
    """Our errors say what was wrong, and in their last sentence what to do."""
    problem, stop, fix = str(error).rpartition(". ")
    return Refusal(status, code, f"{problem}.", fix) if stop else Refusal(status, code, fix, "")


@cache
def templates() -> Environment:
    made = environment("moothall.web")
    made.globals |= {"say": Language("en").say, "excerpt_chars": EXCERPT_CHARS}
    made.filters["moment"] = lambda at: f"{datetime.fromisoformat(at):%Y-%m-%d %H:%M} UTC"
    return made
