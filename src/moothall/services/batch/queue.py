"""Hands a batch's rows to workers through DBOS, a chunk at a time. The verdicts come back through the record.

DBOS does not notice a worker that has died. So a worker marks each chunk that it holds as alive every second, and a
chunk whose mark has stopped changing is cancelled and queued again. That repeats no work: a row is decided once, and
a reply that is in the record is not bought again.
"""

import asyncio
import secrets
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from dbos import DBOSClient, DBOSPortableJSONSerializer, WorkflowStatus, run_dbos_database_migrations

from moothall.core.errors import BadInput, MoothallError
from moothall.core.verdict import Json, Verdict
from moothall.services import home
from moothall.services.batch.run import recorded
from moothall.services.decide import Earlier
from moothall.services.docket import Docket
from moothall.store import codec
from moothall.store.durable import APPLICATION, POLL_SECONDS, VERSION

QUEUE, WORKFLOW, ALIVE = "moothall-batch", "batch-rows", "alive"
CHUNK = 4
SILENCE_SECONDS = 15.0
_MOST_ATTEMPTS = 5
_FINISHED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]


@dataclass
class _Chunk:
    """One with no rows was left by an earlier run of the same batch, and is only waited for."""

    rows: list[tuple[Docket, asyncio.Future[Sequence[Verdict]]]] = field(default_factory=list)
    attempt: int = 1
    mark: object = None
    marked_at: float | None = None


class Queue:
    def __init__(self, batch: str) -> None:
        """`batch` is the same for every run of the same batch."""
        self.workers = 0
        # The workers that cannot seat this batch's models, and when any other was last seen.
        self._unable: set[str | None] = set()
        self._able_at = time.monotonic()
        self._has_able = False
        self._prefix = f"batch-{batch}-"
        self._new: list[tuple[Docket, asyncio.Future[Sequence[Verdict]]]] = []
        self._chunks: dict[str, _Chunk] = {}
        self._client = _create_client()

    async def __aenter__(self) -> Self:
        await asyncio.to_thread(self._clear, "ENQUEUED")
        self._chunks = {found.workflow_id: _Chunk() for found in await asyncio.to_thread(self._list, None)}
        while self._chunks:
            await self._sweep()
        self._sweeping = asyncio.create_task(self._keep_sweeping())
        return self

    async def __aexit__(self, *_: object) -> None:
        self._sweeping.cancel()
        with suppress(asyncio.CancelledError):
            await self._sweeping
        await asyncio.to_thread(self._clear, None)
        await asyncio.to_thread(self._client.destroy)

    async def hold(self, docket: Docket, _: Earlier) -> Sequence[Verdict]:
        """The worker looks the matter up for itself, since a row may wait long in the queue."""
        answer: asyncio.Future[Sequence[Verdict]] = asyncio.get_running_loop().create_future()
        self._new.append((docket, answer))
        either: list[asyncio.Future[Any]] = [answer, self._sweeping]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if not answer.done():
            self._sweeping.result()
        return answer.result()

    async def _keep_sweeping(self) -> None:
        while True:
            while self._new:
                rows, self._new = self._new[:CHUNK], self._new[CHUNK:]
                await self._enqueue(secrets.token_hex(8), _Chunk(rows))
            await self._sweep()

    async def _enqueue(self, key: str, chunk: _Chunk) -> None:
        name = f"{self._prefix}{key}#{chunk.attempt}"
        self._chunks[name] = chunk
        await self._client.enqueue_async(
            {"workflow_name": WORKFLOW, "queue_name": QUEUE, "workflow_id": name, "app_version": VERSION},
            _packed([docket for docket, _ in chunk.rows]),
        )

    async def _sweep(self) -> None:
        await asyncio.sleep(POLL_SECONDS)
        begun = await asyncio.to_thread(self._list, ["PENDING", *_FINISHED])
        self.workers = len({found.executor_id for found in begun if found.status == "PENDING"})
        if any(found.executor_id not in self._unable for found in begun):
            self._able_at = time.monotonic()
        over = []
        for found in begun:
            name = found.workflow_id
            if name not in self._chunks or (found.status == "PENDING" and await self._is_alive(name)):
                continue
            over.append(name)
            chunk = self._chunks.pop(name)
            if isinstance(found.output, str):
                await self._take_back(chunk, found)
            elif found.status == "SUCCESS":
                self._has_able |= bool(chunk.rows)
                _collect(chunk, found.output or ())
            elif chunk.rows and (found.status == "ERROR" or chunk.attempt == _MOST_ATTEMPTS):
                raise MoothallError(f"A worker failed: {found.error or 'the same rows were dropped time after time'}")
            elif chunk.rows:
                await self._client.cancel_workflow_async(name)
                key = name.removeprefix(self._prefix).partition("#")[0]
                await self._enqueue(key, _Chunk(chunk.rows, chunk.attempt + 1))
        await asyncio.to_thread(self._drop, over)

    async def _take_back(self, chunk: _Chunk, found: WorkflowStatus) -> None:
        self._unable.add(found.executor_id)
        # Once any worker has decided rows, one that cannot only delays the rest.
        if not self._has_able and time.monotonic() - self._able_at > SILENCE_SECONDS:
            raise BadInput(f"No worker can seat these models. The one on {found.executor_id} says: {found.output}")
        if chunk.rows:
            await self._enqueue(secrets.token_hex(8), _Chunk(chunk.rows, chunk.attempt))

    async def _is_alive(self, name: str) -> bool:
        """Its clock starts when a worker takes it, so that a backlog is not mistaken for a death."""
        chunk, now = self._chunks[name], time.monotonic()
        chunk.marked_at = chunk.marked_at or now
        if now - chunk.marked_at < SILENCE_SECONDS:
            return True
        mark = await self._client.get_event_async(name, ALIVE, 0)
        is_alive, chunk.mark, chunk.marked_at = mark != chunk.mark, mark, now
        return bool(is_alive)

    def _list(self, status: str | list[str] | None) -> list[WorkflowStatus]:
        return self._client.list_workflows(workflow_id_prefix=self._prefix, status=status, load_input=False)

    def _clear(self, status: str | None) -> None:
        self._drop([found.workflow_id for found in self._list(status)])

    def _drop(self, names: list[str]) -> None:
        """Nothing else prunes them, and they hold the evidence."""
        if names:
            self._client.cancel_workflows(names)
            self._client.delete_workflows(names)


def delete_finished_chunks(key: str) -> None:
    """Deletes the chunks that a killed batch left behind, and that hold the row with this deduplication key."""
    client = _create_client()
    try:
        chunks = client.list_workflows(name=WORKFLOW, status=_FINISHED)
        if names := [chunk.workflow_id for chunk in chunks if key in str(chunk.input)]:
            # A batch that is still running must collect them first.
            time.sleep(10 * POLL_SECONDS)
            client.delete_workflows(names)
    finally:
        client.destroy()


def _create_client() -> DBOSClient:
    url = home.postgresql_url()
    home.record()
    run_dbos_database_migrations(url)
    return DBOSClient(system_database_url=url, serializer=DBOSPortableJSONSerializer(), application_name=APPLICATION)


def _collect(chunk: _Chunk, problems: Sequence[str | None]) -> None:
    for (docket, answer), problem in zip(chunk.rows, problems, strict=False):
        if problem:
            answer.set_exception(BadInput(problem))
        else:
            answer.set_result(recorded(docket)[0])


def _packed(dockets: Sequence[Docket]) -> Json:
    """Names of models and no key: each worker has its own keys and endpoints."""
    texts: dict[str, str] = {}
    rows = [[codec.pack(asdict(event), texts) for event in docket.events] for docket in dockets]
    settings = dockets[0].settings
    return {"rows": rows, "texts": texts, "timeout": settings.timeout, "deadline": settings.deadline}
