"""Refuses a body that is too large, and a caller who comes too often. Each server keeps its own count."""

import json
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import asdict

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from moothall.assembly.refusal import Refusal, too_often
from moothall.web.bodies import Correction, Error

_MOST_CALLERS = 100_000


def refused(refusal: Refusal) -> Response:
    wait = None if refusal.retry_after is None else max(round(1000 * refusal.retry_after), 1)
    body = asdict(Error(refusal.code, Correction(refusal.problem, refusal.fix), wait))
    headers = (
        {"Retry-After": str(-(-wait // 1000))}
        if wait
        else {"WWW-Authenticate": "Bearer"}
        if refusal.status == 401
        else {}
    )
    return Response(
        json.dumps({key: value for key, value in body.items() if value}), refusal.status, headers, "application/json"
    )


class Rate:
    """So many at once, and then as many again over the period."""

    def __init__(self, most: int, seconds: float, what: str, clock: Callable[[], float]) -> None:
        self._most, self._seconds, self._what, self._clock = most, seconds, what, clock
        self._used: OrderedDict[str, tuple[float, float]] = OrderedDict()

    def take(self, caller: str) -> None:
        now = self._clock()
        used, at = self._used.get(caller, (0, now))
        used = max(used - (now - at) * self._most / self._seconds, 0)
        if used + 1 > self._most:
            raise too_often(
                f"The limit is {self._most:,} {self._what}.", (used + 1 - self._most) * self._seconds / self._most
            )
        self._used[caller] = (used + 1, now)
        self._used.move_to_end(caller)
        if len(self._used) > _MOST_CALLERS:
            self._used.popitem(last=False)


def address(scope: Scope) -> str:
    return str((scope.get("client") or [""])[0])


class Limited:
    """Raises its refusals, for the guard around it to answer."""

    def __init__(self, app: ASGIApp, body_bytes: Callable[[Request], int], reads: Rate) -> None:
        self._app, self._body_bytes, self._reads = app, body_bytes, reads

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        if scope["method"] != "POST":
            self._reads.take(address(scope))
        request = Request(scope, receive)
        try:
            unread: list[Message] = [{"type": "http.request", "body": await _body(request, self._body_bytes(request))}]
        except ClientDisconnect:
            # Half a form is not to be acted on.
            return None

        async def again() -> Message:
            return unread.pop() if unread else await receive()

        return await self._app(scope, again, send)


async def _body(request: Request, most: int) -> bytes:
    too_large = Refusal(413, "body_too_large", f"A body may have {most:,} bytes.", "Send less.")
    if (declared := request.headers.get("content-length", "")).isdecimal() and float(declared) > most:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > most:
            raise too_large
    return bytes(body)
