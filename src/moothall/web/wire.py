"""The routes that agents use."""

from fastapi import FastAPI

from moothall.assembly.bylaws import Bylaws
from moothall.assembly.clerk import Clerk
from moothall.assembly.hall.porter import Porter
from moothall.assembly.hall.project_views import CLONE_PATH
from moothall.services.forges import local_forge
from moothall.web import clone, readings, works
from moothall.web.acts import Acts
from moothall.web.bodies import ERRORS


def mount(app: FastAPI, porter: Porter, clerk: Clerk, *, open_admission: bool) -> None:
    acts = Acts(porter, clerk, open_admission=open_admission)
    projects = (works.agents(porter, acts), works.public(porter), works.operators(porter))
    for router in (acts.router(), readings.router(porter), *projects):
        app.include_router(router, prefix="/a2a", responses=ERRORS)
    app.include_router(clone.router(local_forge(), porter.hall), prefix=CLONE_PATH)


def body_limit(path: str, bylaws: Bylaws) -> int:
    return bylaws.contribution_bytes if path.endswith("/contribute") else bylaws.body_bytes
