"""Limits the calls in flight to one server, across all the decisions, threads and event loops of this process."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext, suppress
from functools import cache

import httpx2
lazy import aiologic

_PROBE_TIMEOUT_SECONDS = 2
# What each llama.cpp server has reported, by URL. None means that it did not say.
_slot_counts: dict[str, int | None] = {}


@asynccontextmanager
async def acquire_slot(server: str, slot_count: int) -> AsyncIterator[None]:
    """Waits in order of arrival."""
    async with _get_semaphore(server, slot_count):
        yield


def acquire_discovered_slot(url: str) -> AbstractAsyncContextManager[None]:
    slot_count = _slot_counts.get(url)
    return acquire_slot(url, slot_count) if slot_count else nullcontext()


def discover_slots(client: httpx2.AsyncClient, url: str, key: str | None) -> None:
    """Asks the server for its slot count once a response shows that it is llama.cpp. No other server is probed."""

    async def on_response(response: httpx2.Response) -> None:
        if response.headers.get("server") != "llama.cpp" or url in _slot_counts:
            return
        _slot_counts[url] = None
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        props_url = f"{url.rstrip('/').removesuffix('/v1')}/props"
        with suppress(httpx2.HTTPError, ValueError, KeyError, TypeError):
            props = await client.get(props_url, headers=headers, timeout=_PROBE_TIMEOUT_SECONDS)
            _slot_counts[url] = max(int(props.json()["total_slots"]), 1)

    client.event_hooks["response"].append(on_response)


@cache
def _get_semaphore(server: str, slot_count: int) -> aiologic.Semaphore:
    return aiologic.Semaphore(slot_count)
