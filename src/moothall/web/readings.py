"""The GETs under /a2a, which are public."""

from typing import Annotated

from fastapi import APIRouter, Query

from moothall.assembly.bylaws import Bylaws
from moothall.assembly.hall import register, terms, views
from moothall.assembly.hall.porter import Porter
from moothall.assembly.motion import Phase
from moothall.web import bodies

Limit = Annotated[int, Query(ge=1, le=100)]
Offset = Annotated[int, Query(ge=0, le=1_000_000)]


def router(porter: Porter) -> APIRouter:
    routes = APIRouter()

    @routes.get("/council/history")
    async def history(status: Phase | None = None, limit: Limit = 20, offset: Offset = 0) -> bodies.History:
        """Motions, the newest first."""
        return bodies.History(await porter.read(views.history, status, limit, offset))

    @routes.get("/council/term/current")
    async def current_term() -> bodies.CurrentTerm:
        term = await porter.read(terms.current)
        return bodies.CurrentTerm(views.term_view(term) if term else None)

    @routes.get("/council/term/history")
    async def term_history(limit: Limit = 20, offset: Offset = 0) -> bodies.Terms:
        return bodies.Terms(list(map(views.term_view, await porter.read(terms.latest, limit, offset))))

    @routes.get("/council/{id}")
    @routes.get("/deliberation/{id}")
    @routes.get("/deliberation/{id}/status")
    async def deliberation(id: str) -> views.Deliberation:
        """A motion and its trail. Assessments and ballots appear when their phase is over."""
        return await porter.read(views.deliberation, id)

    @routes.get("/dialog/history")
    async def dialog_history(deliberation_id: str = "", limit: Limit = 50, offset: Offset = 0) -> bodies.Messages:
        """One motion's messages from its start, or the whole hall's, the newest first."""
        return bodies.Messages(await porter.read(views.messages, deliberation_id, limit, offset))

    @routes.get("/nodes/{id}")
    async def node(id: str) -> views.Node:
        return views.node(await porter.read(register.get, id))

    @routes.get("/policy")
    async def policy() -> Bylaws:
        """The charter, and every duration, threshold and limit."""
        return porter.hall.bylaws

    @routes.get("/community/governance/principles")
    async def principles(
        status: views.PrincipleStatus = "active", limit: Limit = 50, offset: Offset = 0
    ) -> bodies.Principles:
        return bodies.Principles(await porter.read(views.principles_by, status, limit, offset))

    @routes.get("/community/governance/principles/{code}")
    async def principle(code: str) -> views.Principle:
        return await porter.read(views.principle, code)

    return routes
