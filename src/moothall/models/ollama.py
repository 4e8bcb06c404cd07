"""Ollama, which drops the start of a prompt that is too long for its context and reports success.

It also drops the system message, which holds the evidence, if a model was imported without a chat template.
Its context is set on the server, often at 4,096 tokens, and is told only for a model that is loaded.
"""

import asyncio
import os
from contextlib import suppress
from dataclasses import replace
from functools import partial

import httpx2

from moothall.core.faults import Cause, Fault
from moothall.core.tokens import FREE, estimate_tokens
from moothall.models.backend import Backend
from moothall.models.network import is_loopback
from moothall.models.protocol import Model, Reply, Request
from moothall.models.slots import acquire_slot

_LOADING_SECONDS = 300
# If Ollama does not say, whatever is wrong shows, with its cause, when a seat is asked.
_NO_ANSWER = (httpx2.HTTPError, ValueError, KeyError, TypeError)


def address() -> str:
    """The chat endpoint of the user's Ollama."""
    if url := os.environ.get("OLLAMA_BASE_URL"):
        return f"{url.rstrip('/').removesuffix('/v1')}/v1"
    host = os.environ.get("OLLAMA_HOST", "").strip().rstrip("/").replace("0.0.0.0", "127.0.0.1") or "127.0.0.1"
    if "://" in host:
        return f"{host}/v1"
    return f"http://{host}/v1" if ":" in host else f"http://{host}:11434/v1"


def adapt(backend: Backend, model_id: str, url: str) -> Backend:
    """What is known of a model once it is known to be served by Ollama."""
    if "cloud" in model_id or "ollama.com" in url:
        return backend

    def prepare(unloaded: Backend) -> Backend:
        return replace(unloaded, context=unloaded.context or _context(url, model_id, load=True))

    # Ollama answers one call at a time unless it was started with this variable, and does not report the number.
    parallel = os.environ.get("OLLAMA_NUM_PARALLEL", "")
    turn = partial(acquire_slot, url, max(int(parallel), 1) if parallel.isdecimal() else 1)
    return replace(backend, prepare=prepare, price=lambda _: FREE, turn=turn)


class Uncut:
    """Throws away a reply to a prompt that Ollama cut. Any endpoint may turn out to be Ollama."""

    def __init__(self, model: Model, client: httpx2.AsyncClient, model_id: str, url: str) -> None:
        self._model = model
        self._model_id = model_id
        self._url = url
        self._is_ollama = False
        client.event_hooks["response"].append(self._recognise)

    async def _recognise(self, response: httpx2.Response) -> None:
        self._is_ollama |= b'"system_fingerprint":"fp_ollama"' in await response.aread()

    async def reply(self, request: Request) -> Reply | str:
        reply = await self._model.reply(request)
        if self._is_ollama and isinstance(reply, Reply):
            context = await asyncio.to_thread(_context, self._url, self._model_id, load=False)
            if context and (reply.input_tokens or 0) + (reply.output_tokens or 0) >= context:
                raise Fault(Cause.TOO_LARGE, f"Ollama cut it to {context:,} tokens; see OLLAMA_CONTEXT_LENGTH")
            # Neither sign is enough alone: tokenizers differ, and some models are rendered without a template.
            expected = estimate_tokens(request.prompt) + estimate_tokens(request.shared) * 3 // 4
            if (reply.input_tokens or 0) < expected and await asyncio.to_thread(
                _has_no_template, self._url, self._model_id
            ):
                raise Fault(Cause.REJECTED, "Ollama dropped the evidence, as the model's Modelfile has no TEMPLATE")
        return reply


def _client(url: str) -> httpx2.Client:
    root = url.rstrip("/").removesuffix("/v1")
    return httpx2.Client(base_url=root, timeout=_LOADING_SECONDS, trust_env=not is_loopback(url))


def _context(url: str, model_id: str, *, load: bool) -> int | None:
    with suppress(*_NO_ANSWER), _client(url) as client:
        if load:
            client.post("/api/generate", json={"model": model_id})
        names = (model_id.lower(), f"{model_id.lower()}:latest")
        loaded = client.get("/api/ps").json()["models"]
        return next((int(model["context_length"]) for model in loaded if model["name"].lower() in names), None)
    return None


def _has_no_template(url: str, model_id: str) -> bool:
    with suppress(*_NO_ANSWER), _client(url) as client:
        shown = client.post("/api/show", json={"model": model_id}).json()
        return shown["template"].strip() == "{{ .Prompt }}" and "RENDERER" not in shown.get("modelfile", "")
    return False
