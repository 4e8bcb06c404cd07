"""The routes that people use, and the API that does the same for the operator's programs."""

from contextlib import suppress

from fastapi import APIRouter, Depends, FastAPI
from starlette.staticfiles import StaticFiles

from moothall.assembly.hall.porter import Porter
from moothall.core.errors import RecordError
from moothall.procedures.council.roster import load_roster
from moothall.services import home
from moothall.services.bureau import Bureau
from moothall.store.record import Search
from moothall.web import api, ask, council, decisions, projects
from moothall.web.answers import templates
from moothall.web.bodies import ERRORS
from moothall.web.guard import Door, operator_only


def mount(app: FastAPI, porter: Porter, bureau: Bureau, door: Door) -> None:
    private, leaving = [Depends(operator_only)], APIRouter()
    leaving.post("/sign-out")(door.sign_out)
    for routes in (council.public(porter), projects.public(porter)):
        app.include_router(routes, include_in_schema=False)
    own = (ask.router(bureau), decisions.router(bureau), council.operators(porter), projects.operators(porter))
    for routes in (*own, leaving):
        app.include_router(routes, include_in_schema=False, dependencies=private)
    app.include_router(api.router(bureau), prefix="/api", dependencies=private, responses=ERRORS)
    app.mount("/static", StaticFiles(packages=[("moothall.web", "static"), ("moothall.render", "static")]))


def warm_up() -> None:
    """Loads what the first reader of a page would otherwise wait for."""
    load_roster(())
    for name in templates().list_templates():
        templates().get_template(name)
    # A search with no hit reads its whole index, which takes ten times as long from the disk as from memory.
    with suppress(RecordError):
        home.record().latest(1, Search(procedure="no such procedure"))
