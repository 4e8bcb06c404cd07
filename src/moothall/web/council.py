"""The assembly's public pages, and what its operator does on them."""

import asyncio
from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Form, Query, Request
from starlette.responses import RedirectResponse, Response

from moothall.assembly.hall import register, sittings, terms, views
from moothall.assembly.hall.books import Books
from moothall.assembly.hall.porter import Porter
from moothall.assembly.motion import BLIND
from moothall.assembly.speech import amendment_text
from moothall.core.text import one_line
from moothall.core.verdict import Json
from moothall.web.answers import page
from moothall.web.readings import Offset

PAGE = 20
Reason = Annotated[str, Form(max_length=1000)]
_Number = Annotated[int | None, Form()]
_PRINCIPLES_SHOWN = 5


async def hall_page(request: Request, porter: Porter, template: str, read: Callable[[Books], Json]) -> Response:
    """All that a page shows is read in one transaction."""
    values = await porter.read(read) | {"bylaws": porter.hall.bylaws, "size": PAGE}
    return await asyncio.to_thread(page, request, template, 200, **values)


def public(porter: Porter) -> APIRouter:
    routes = APIRouter(prefix="/council")

    @routes.get("")
    async def council(request: Request, start: Offset = 0) -> Response:
        def read(books: Books) -> Json:
            term = (current := terms.current(books)) and views.term_view(current)
            members = term.members if term else []
            return {
                "term": term,
                "members": [(views.node(register.get(books, one.node_id)), one.efficiency) for one in members],
                "open": views.awaiting(books, PAGE),
                "motions": views.history(books, None, PAGE + 1, start),
                "principles": views.principles_by(books, "active", _PRINCIPLES_SHOWN, 0),
                "waiting": register.count_waiting(books),
                "start": start,
            }

        return await hall_page(request, porter, "council", read)

    @routes.get("/nodes")
    async def nodes(request: Request, start: Offset = 0, q: Annotated[str, Query(max_length=64)] = "") -> Response:
        def read(books: Books) -> Json:
            found = register.listed(books, PAGE + 1, start, one_line(q))
            return {"nodes": list(map(views.node, found)), "start": start, "q": q}

        return await hall_page(request, porter, "nodes", read)

    @routes.get("/principles")
    async def principles(request: Request, status: views.PrincipleStatus = "active", start: Offset = 0) -> Response:
        def read(books: Books) -> Json:
            return {"principles": views.principles_by(books, status, PAGE + 1, start), "shown": status, "start": start}

        return await hall_page(request, porter, "principles", read)

    @routes.get("/{id}")
    async def motion(request: Request, id: str) -> Response:
        def read(books: Books) -> Json:
            return {"motion": views.deliberation(books, id), "blind": BLIND, "amendment_text": amendment_text}

        return await hall_page(request, porter, "motion", read)

    return routes


def operators(porter: Porter) -> APIRouter:
    routes = APIRouter()

    @routes.post("/council/nodes/{id}/admit")
    async def admit(id: str, tier: _Number = None, reputation: _Number = None) -> Response:
        agent = await porter.write(register.admit, id, tier=tier, reputation=reputation)
        return RedirectResponse(f"/council/nodes?q={agent.id}", 303)

    @routes.post("/council/{id}/veto")
    async def veto(id: str, reason: Reason = "") -> Response:
        await porter.write(sittings.veto, id, reason)
        return RedirectResponse(f"/council/{id}", 303)

    @routes.post("/council/{id}/release")
    async def release(id: str) -> Response:
        return RedirectResponse(f"/council/{await porter.write(sittings.release, id)}", 303)

    return routes
