"""The application: the wire, the pages, their description, and what every request passes through."""

from importlib.metadata import version

from fastapi import FastAPI, Request
from starlette.responses import Response

from moothall.assembly.bylaws import MINUTE
from moothall.assembly.clerk import Clerk
from moothall.assembly.hall.porter import Porter
from moothall.core.limits import REQUEST_BYTES
from moothall.core.verdict import Json
from moothall.services.bureau import Bureau
from moothall.services.operator_token import operator_token
from moothall.services.terms import Terms
from moothall.web import pages, wire
from moothall.web.answers import ERRORS, answer, is_for_agents
from moothall.web.guard import Door, Guarded
from moothall.web.limits import Limited, Rate


def application(
    porter: Porter,
    clerk: Clerk,
    *,
    open_admission: bool = False,
    url: str | None = None,
    host: str | None = None,
    bureau: Bureau | None = None,
) -> FastAPI:
    """`url` is its address behind a proxy, and `host` the name that it listens on."""
    # The pages that show the description would load their scripts from elsewhere.
    app = FastAPI(
        title="Moothall",
        version=version("moothall"),
        docs_url=None,
        redoc_url=None,
        # A trace would hold the address of each request, and so the token in the operator's link.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        servers=[{"url": url}] if url else None,
    )
    door = app.state.door = Door(operator_token(), host, url)
    wire.mount(app, porter, clerk, open_admission=open_admission)
    pages.mount(app, porter, bureau or Bureau(Terms()), door)

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    async def on_error(request: Request, error: Exception) -> Response:
        return answer(request, error)

    def body_limit(request: Request) -> int:
        # The guard lets no one but the operator send anything to the pages or the API.
        is_operators = request.method == "POST" and not is_for_agents(request.scope["path"])
        return REQUEST_BYTES if is_operators else wire.body_limit(request.scope["path"], bylaws)

    for kind in ERRORS:
        app.add_exception_handler(kind, on_error)
    bylaws = porter.hall.bylaws
    reads = Rate(bylaws.reads_a_minute, MINUTE, "reads a minute from one address", porter.hall.clock)
    app.add_middleware(Limited, body_bytes=body_limit, reads=reads)
    app.add_middleware(Guarded, door=door)
    # It is a good part of the time that the application takes to make, and most servers are never asked for it.
    plain = app.openapi
    app.openapi = lambda: _secured(plain())  # type: ignore[method-assign]
    return app


def _secured(described: Json) -> Json:
    bearer = {"type": "http", "scheme": "bearer"}
    described["components"]["securitySchemes"] = {"node_secret": bearer, "operator_token": bearer}
    for operations in (found for path, found in described["paths"].items() if not is_for_agents(path)):
        for operation in operations.values():
            operation["security"] = [{"operator_token": []}]
    return described
