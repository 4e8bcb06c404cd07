"""Lets anyone `git clone` the hall's own repositories. No one can push to them."""

import asyncio
import re
import zlib
from io import BytesIO

from dulwich.errors import GitProtocolError, NotGitRepository
from dulwich.protocol import ReceivableProtocol
from dulwich.repo import Repo
from dulwich.server import BackendRepo, DictBackend, UploadPackHandler
from fastapi import APIRouter, Request, Response

from moothall.assembly.bylaws import MINUTE
from moothall.assembly.forges.local import LocalForge
from moothall.assembly.hall.books import Hall
from moothall.assembly.refusal import Refusal, invalid, not_found
from moothall.web.limits import Rate, address

_SERVICE, _MOST_UNPACKED = "git-upload-pack", 1_000_000


def router(forge: LocalForge, hall: Hall) -> APIRouter:
    routes = APIRouter(include_in_schema=False)
    fetches = Rate(hall.bylaws.requests_a_minute, MINUTE, "fetches a minute from one address", hall.clock)

    @routes.get("/{name}/info/refs")
    async def refs(name: str, service: str = "") -> Response:
        if service != _SERVICE:
            raise Refusal(403, "read_only", "A repository here can only be fetched.", "Contribute through /a2a.")
        return await asyncio.to_thread(_answer, forge, name, None)

    @routes.post(f"/{{name}}/{_SERVICE}")
    async def pack(request: Request, name: str) -> Response:
        fetches.take(address(request.scope))
        body = await request.body()
        try:
            if request.headers.get("content-encoding") in ("gzip", "x-gzip"):
                body = zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(body, _MOST_UNPACKED)
            return await asyncio.to_thread(_answer, forge, name, body)
        except zlib.error, GitProtocolError, ValueError, KeyError, AssertionError:
            raise invalid("That is not a request that git would send.", "Use git clone or git fetch.") from None

    return routes


def _answer(forge: LocalForge, name: str, asked: bytes | None) -> Response:
    """With nothing asked, it lists the branches."""
    try:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}", name):
            raise NotGitRepository
        repo = Repo(forge.path_of(name.lower().removesuffix(".git")))
    except NotGitRepository:
        raise not_found("repository", name) from None
    with repo:
        answer = BytesIO()
        talk = ReceivableProtocol(BytesIO(asked or b"").read, answer.write)
        if asked is None:
            talk.write_pkt_line(f"# service={_SERVICE}\n".encode())
            talk.write_pkt_line(None)
        repos: dict[str, BackendRepo] = {"/": repo}
        UploadPackHandler(DictBackend(repos), ["/"], talk, True, advertise_refs=asked is None).handle()
    kind = f"application/x-{_SERVICE}-{'advertisement' if asked is None else 'result'}"
    return Response(answer.getvalue(), media_type=kind, headers={"Cache-Control": "no-cache"})
