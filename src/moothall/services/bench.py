"""The models, opened once for any number of decisions. What could only fail later is refused at once."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from typing import NoReturn, Self

from moothall.chamber.budget import Budget
from moothall.core.errors import BadInput
from moothall.core.faults import HOPELESS, Cause, Fault
from moothall.core.seat import HOST
from moothall.models.backend import Backend
from moothall.models.catalogue import Catalogue
from moothall.models.protocol import Model, Reply, Request
from moothall.models.scripted import Scripted
from moothall.services.docket import Docket
from moothall.services.home import config_path

_REST_SECONDS = 30


class Bench:
    def __init__(self, *, calls: int | None = None, max_cost: float | None = None) -> None:
        """For many decisions, `calls` is how many may be in flight, and `max_cost` caps them all together."""
        self.budget = None if max_cost is None else Budget(max_cost, 0)
        self._places = asyncio.Semaphore(calls) if calls else None
        self._backends: dict[str, Backend] = {}
        self._preparing = asyncio.Lock()
        self._closing = AsyncExitStack()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._closing.aclose()

    def open(self, docket: Docket, names: Sequence[str], *, priced: bool = False) -> dict[str, Backend]:
        opened, settings, permitted = docket.opened, docket.settings, docket.terms.permitted
        if missing := [name for name in names if name in opened.objects and name not in docket.objects]:
            raise BadInput(f"The model {missing[0]!r} was a Python object. Pass it again in `models`, from Python.")
        if permitted is not None and (refused := [name for name in names if name not in permitted]):
            raise BadInput(f"{refused[0]!r} is not among the user's models: {', '.join(permitted)}. Choose from those.")
        catalogue = Catalogue(
            endpoints={endpoint.base_url: endpoint for endpoint in opened.endpoints} | dict(settings.endpoints),
            prices=settings.prices,
            contexts=settings.context,
            concurrency=settings.concurrency,
            objects=docket.objects,
            relay=docket.terms.relay,
            progress=docket.terms.progress,
        )
        for name in names:
            if name not in self._backends:
                backend = catalogue.backend(name)
                self._closing.push_async_callback(backend.close)
                self._backends[name] = _shared(backend, self._places) if self._places else backend
            # What a host spends on its own sub-agents is not ours to cap.
            if priced and name != HOST and self._backends[name].price(1000) is None:
                raise BadInput(
                    f"A cost cap needs a price for {name}, and none is known. Add this to {config_path()}, in dollars "
                    f'for a million tokens: [prices."{name}"] input = ... output = ...'
                )
        return {name: self._backends[name] for name in names}

    def open_or_disable(self, docket: Docket, name: str, *, priced: bool) -> tuple[Backend, bool]:
        """Returns the backend and whether it can be called. One that cannot fails each seat with the reason."""
        try:
            return self.open(docket, [name], priced=priced)[name], True
        except BadInput as error:
            fault = Fault(Cause.ERROR, str(error))

        def refuse_turn() -> NoReturn:
            raise fault

        return Backend(name=name, model=Scripted(fault), account="", turn=refuse_turn), False

    async def prepared(self, name: str) -> Backend:
        async with self._preparing:
            if prepare := self._backends[name].prepare:
                ready = await asyncio.to_thread(prepare, self._backends[name])
                self._backends[name] = replace(ready, prepare=None)
        return self._backends[name]


def _shared(backend: Backend, places: asyncio.Semaphore) -> Backend:
    @asynccontextmanager
    async def turn() -> AsyncIterator[None]:
        async with backend.turn(), places:
            yield

    return replace(backend, turn=turn, model=_Rested(backend.model))


class _Rested:
    """A key that was refused for one decision is not tried again for each of the next thousand."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._fault: Fault | None = None
        self._until = 0.0

    async def reply(self, request: Request) -> Reply | str:
        if self._fault and time.monotonic() < self._until:
            raise Fault(self._fault.cause, self._fault.detail)
        try:
            return await self._model.reply(request)
        except Fault as fault:
            if fault.cause in HOPELESS:
                self._fault, self._until = fault, time.monotonic() + _REST_SECONDS
            raise
