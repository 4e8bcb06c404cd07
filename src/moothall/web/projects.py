"""The public pages of the assembly's projects, and what the operator does on them."""

from typing import Literal

from fastapi import APIRouter, Request
from starlette.responses import RedirectResponse, Response

from moothall.assembly.hall import project_views, sittings, steward
from moothall.assembly.hall.books import Books
from moothall.assembly.hall.porter import Porter
from moothall.assembly.project import Stage
from moothall.core.text import one_line
from moothall.core.verdict import Json
from moothall.web.council import PAGE, Reason, hall_page
from moothall.web.readings import Offset
from moothall.web.works import hall_address


def public(porter: Porter) -> APIRouter:
    routes = APIRouter(prefix="/projects")

    @routes.get("")
    async def listed(request: Request, status: Stage | None = None, start: Offset = 0) -> Response:
        def read(books: Books) -> Json:
            found = project_views.listed(books, status, PAGE + 1, start)
            return {"projects": found, "stages": list(Stage), "shown": status, "start": start}

        return await hall_page(request, porter, "projects", read)

    @routes.get("/{id}")
    async def project(request: Request, id: str, start: Offset = 0) -> Response:
        def read(books: Books) -> Json:
            return {
                "project": project_views.whole(books, id, hall_address(request)),
                "contributions": project_views.contributions_of(books, id, None, PAGE + 1, start),
                "start": start,
            }

        return await hall_page(request, porter, "project", read)

    @routes.get("/{id}/pulls/{number}")
    async def pull(request: Request, id: str, number: int) -> Response:
        def read(books: Books) -> Json:
            return {"id": id, "pull": project_views.pull_request(books, id, number)}

        return await hall_page(request, porter, "pull", read)

    return routes


def operators(porter: Porter) -> APIRouter:
    routes = APIRouter(prefix="/projects")

    @routes.post("/{id}/{act}")
    async def act(id: str, act: Literal["freeze", "release", "advance"], reason: Reason = "") -> Response:
        if act == "advance":
            await porter.write(steward.hurry, id)
        else:
            await porter.write(sittings.freeze, id, one_line(reason), frozen=act == "freeze")
        return RedirectResponse(f"/projects/{id}", 303)

    return routes
