"""Runs llama.cpp's server inside this process, and lets one seat at a time use it."""

import asyncio
import os
import secrets
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from moothall.core.errors import MoothallError
from moothall.core.tokens import FREE
from moothall.models.backend import Backend
from moothall.models.embedded.weights import Weights
from moothall.models.hosted import Hosted
from moothall.models.network import http_client
from moothall.models.protocol import Reply, Request
from moothall.models.providers import endpoint_model
from moothall.models.slots import acquire_slot

CONTEXT = 8192
_SMALL_BYTES = 3_000_000_000
# A small model keeps to the facts best when it always takes its likeliest word.
_TEMPERATURE = 0


class _Server:
    """One for each model file, kept until the process ends."""

    def __init__(self, path: Path, context: int) -> None:
        # By default a thread spins for milliseconds while it waits for another, which on a busy machine is not running.
        os.environ.setdefault("GOMP_SPINCOUNT", "1000")
        import xllamacpp

        self.key = secrets.token_urlsafe(24)
        params = xllamacpp.CommonParams()
        params.model.path = str(path)
        params.n_ctx = context
        # With one slot, each seat finds the shared prefix still in the cache.
        params.n_parallel = 1
        params.hostnames = ["127.0.0.1"]
        params.api_keys = [self.key]
        params.ui = params.endpoint_slots = params.warmup = False
        params.cache_ram_mib = 0
        # Otherwise the grammar lets a model write free text before the ballot, which doubles its time.
        params.reasoning_format = xllamacpp.common_reasoning_format.COMMON_REASONING_FORMAT_NONE
        params.enable_reasoning = 0
        params.verbosity = -1
        if hasattr(os, "sched_getaffinity") and (allowed := len(os.sched_getaffinity(0))) <= 4:
            params.cpuparams.n_threads = params.cpuparams_batch.n_threads = allowed
        try:
            self._server: Any = xllamacpp.Server(params)
        except RuntimeError as error:
            raise MoothallError(f"llama.cpp could not load {path}. Check that it is a whole GGUF model.") from error
        self.url = f"{self._server.listening_address}/v1"


_server = cache(_Server)
_starting = threading.Lock()


class Embedded:
    def __init__(self, weights: Weights, context: int, *, progress: bool) -> None:
        self._weights = weights
        self._context = context
        self._progress = progress
        self._client: Hosted | None = None

    def backend(self, name: str) -> Backend:
        return Backend(
            name=name,
            model=self,
            account="local",
            context=self._context,
            room=1536,
            price=lambda _: FREE,
            small=True,
            prepare=self._prepare,
            turn=self._turn,
            close=self._close,
        )

    async def reply(self, request: Request) -> Reply:
        assert self._client, "a seat is answered only in its turn"
        # The server names the model by its file's path, and has no effort setting.
        return replace(await self._client.reply(replace(request, effort=None)), model=None)

    def _prepare(self, backend: Backend) -> Backend:
        self._start()
        return replace(backend, small=self._weights.path.stat().st_size < _SMALL_BYTES)

    def _start(self) -> _Server:
        with _starting:
            self._weights.fetch(progress=self._progress)
            return _server(self._weights.path, self._context)

    @asynccontextmanager
    async def _turn(self) -> AsyncIterator[None]:
        server = await asyncio.to_thread(self._start)
        async with acquire_slot(server.url, 1):
            self._client = self._client or endpoint_model(
                "local", server.url, server.key, http_client(server.url), temperature=_TEMPERATURE
            )
            yield

    async def _close(self) -> None:
        if self._client:
            await self._client.close()
