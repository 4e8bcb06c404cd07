"""Runs a hall: the wire and the pages on a socket, with its clerk, its clock and its residents behind it."""

import asyncio
import gc
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from urllib.parse import urlencode

import uvicorn

from moothall.core.errors import BadInput
from moothall.models.network import check_url
from moothall.services.bureau import Bureau
from moothall.services.halls import open_hall
from moothall.services.operator_token import operator_token
from moothall.services.terms import Terms
from moothall.web.app import application
from moothall.web.pages import warm_up


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The command line sees to signals."""
        yield


async def serve(
    terms: Terms,
    *,
    host: str,
    port: int,
    public_url: str | None,
    residents: int,
    open_admission: bool,
    tell: Callable[[str], None],
) -> None:
    if public_url:
        check_url(public_url)
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        raise BadInput(f"{host}:{port} cannot be listened on: {error.strerror}. Name another --port.") from error
    # asyncio sets this only on sockets that name their protocol, and each answer would wait 40 ms without it.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    reached = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    url = f"http://{f'[{reached}]' if ':' in reached else reached}:{listener.getsockname()[1]}"
    with listener:
        async with open_hall(terms, url, residents) as (porter, clerk):
            bureau = Bureau(terms)
            app = application(porter, clerk, open_admission=open_admission, url=public_url, host=host, bureau=bureau)
            server = _Server(
                uvicorn.Config(
                    app,
                    log_level="error",
                    access_log=False,
                    lifespan="off",
                    ws="none",
                    timeout_graceful_shutdown=1,
                    timeout_keep_alive=75,
                )
            )
            # All that is loaded by now stays. To search it for garbage would hold up a request for 200 ms.
            gc.freeze()
            gc.set_threshold(10_000)
            serving = asyncio.create_task(server.serve([listener]))
            tell(f"The hall is open at {public_url or url}")
            link = f"{(public_url or url).rstrip('/')}/?{urlencode({'token': operator_token()})}"
            tell(f"Your own pages, with the token that can spend your money: {link}")
            try:
                await asyncio.to_thread(warm_up)
                await asyncio.shield(serving)
            finally:
                server.should_exit = True
                porter.close()
                await serving
                await bureau.close()
