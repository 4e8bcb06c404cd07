"""Takes chunks of rows from the queue, and decides them."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from itertools import count

from dbos import DBOS

from moothall.core.errors import BadInput
from moothall.core.verdict import Json
from moothall.services import home
from moothall.services.batch.queue import ALIVE, CHUNK, QUEUE, WORKFLOW
from moothall.services.batch.run import holding_in
from moothall.services.bench import Bench
from moothall.services.decide import Convener, heard_before
from moothall.services.docket import Docket
from moothall.services.terms import Terms, resolve
from moothall.store import codec, durable

_KEPT = timedelta(minutes=30)


async def work(calls: int, terms: Terms, tell: Callable[[str], None]) -> None:
    """Until it is cancelled."""
    url = home.postgresql_url()
    home.record()
    settings, _ = resolve(terms)
    durable.configure(url)
    async with Bench(calls=calls) as bench:
        hold, told = holding_in(Convener(bench)), set[str]()

        async def decide(docket: Docket) -> str | None:
            try:
                await hold(docket, heard_before(docket))
            except BadInput as error:
                return str(error)
            return None

        @DBOS.step()
        async def decide_all(chunk: Json) -> list[str | None] | str:
            """What is wrong with each row, if anything; or else why this worker must hand them all back."""
            limits = {name: chunk[name] for name in ("timeout", "deadline")}
            own = (replace(terms, once=True, **limits), replace(settings, **limits))
            dockets = [Docket(codec.typed(codec.unpack(e, chunk["texts"]) for e in row), *own) for row in chunk["rows"]]
            try:
                for docket in dockets:
                    bench.open(docket, docket.opened.all_models)
            except BadInput as error:
                if str(error) not in told:
                    told.add(str(error))
                    tell(f"Rows were handed back. {error}")
                # So that the workers that can seat them get most.
                await asyncio.sleep(1)
                return str(error)
            tasks = [asyncio.create_task(decide(docket)) for docket in dockets]
            try:
                for beat in count():
                    if not (await asyncio.wait(tasks, timeout=1))[1]:
                        break
                    # This raises if the chunk has been given to another worker, or its batch has stopped.
                    await DBOS.set_event_async(ALIVE, beat)
                return [task.result() for task in tasks]
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)

        @DBOS.workflow(name=WORKFLOW)
        async def rows(chunk: Json) -> list[str | None] | str:
            return await decide_all(chunk)

        # A batch that was killed leaves its finished chunks, and the evidence in them.
        async with durable.listening(QUEUE, WORKFLOW, kept=_KEPT, at_once=-(-calls // CHUNK) + 1):
            tell("The worker is ready for rows.")
            await asyncio.Event().wait()
