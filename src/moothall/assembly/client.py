"""Speaks to a hall as one node, through its public API alone."""

import asyncio
import secrets
from typing import Any
from urllib.parse import quote

import httpx2

from moothall.assembly.refusal import Refusal
from moothall.core.errors import MoothallError
from moothall.core.text import one_line
from moothall.core.verdict import Json
from moothall.models.network import check_url, http_client

# A proposal waits for the clerk, who may have to queue.
_SECONDS = 900
_TRIES = 3


class Unreachable(MoothallError):
    pass


class HallClient:
    def __init__(self, url: str, secret: str | None = None) -> None:
        check_url(url)
        self.url = url.rstrip("/").removesuffix("/a2a")
        self.secret = secret
        self.http = http_client(url)

    async def get(self, *path: str, **query: Any) -> Json:
        return await self._send("GET", "/".join(quote(part, safe="") for part in path), params=query)

    async def post(self, path: str, **body: object) -> Json:
        """It has an id, so that sending it again does no harm."""
        headers = {"Authorization": f"Bearer {self.secret}"} if self.secret else {}
        return await self._send("POST", path, json={"message_id": secrets.token_hex(12), **body}, headers=headers)

    async def _send(self, method: str, path: str, **request: Any) -> Json:
        for tries in range(1, _TRIES + 1):
            try:
                response = await self.http.request(method, f"{self.url}/a2a/{path}", timeout=_SECONDS, **request)
                return _read(response)
            except httpx2.TransportError as error:
                if tries == _TRIES:
                    reason = str(error) or type(error).__name__
                    raise Unreachable(
                        f"No hall answers at {self.url} ({reason}). Is `moothall serve` running?"
                    ) from None
                await asyncio.sleep(tries / 2)
        raise AssertionError


def _read(response: httpx2.Response) -> Json:
    try:
        body = dict(response.json())
        if response.is_success:
            return body
        problem, fix = (one_line(str(body["correction"][part])) for part in ("problem", "fix"))
        raise Refusal(
            response.status_code, str(body["error"]), problem, fix, retry_after=body.get("retry_after_ms", 0) / 1000
        )
    except Refusal:
        raise
    except ValueError, TypeError, KeyError:
        raise Unreachable(f"{response.url} answered {response.status_code}, and not as a hall does.") from None
