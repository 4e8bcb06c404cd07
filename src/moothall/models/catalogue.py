"""Turns the names that users give models into backends. Nothing is downloaded, loaded or called here."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from moothall.core.errors import BadInput
from moothall.core.events import Endpoint
from moothall.core.seat import EMBEDDED, HOST, provider_of
from moothall.core.tokens import Price
from moothall.models.backend import Backend
from moothall.models.network import check_url, http_client, is_loopback
from moothall.models.protocol import Model, Reply, Request
from moothall.models.relay import Relay
from moothall.models.slots import acquire_discovered_slot, acquire_slot, discover_slots


@dataclass(frozen=True)
class Catalogue:
    endpoints: Mapping[str, Endpoint] = field(default_factory=dict)
    # From the user's config, by model or by provider. They win over what is published.
    prices: Mapping[str, Price] = field(default_factory=dict)
    contexts: Mapping[str, int] = field(default_factory=dict)
    concurrency: Mapping[str, int] = field(default_factory=dict)
    # The models that the caller gave as objects.
    objects: Mapping[str, Model] = field(default_factory=dict)
    # The replies for the host's seats, if there is a host.
    relay: Relay | None = None
    progress: bool = False

    def backend(self, name: str) -> Backend:
        context = self.contexts.get(name) or self.contexts.get(provider_of(name))
        price = self.prices.get(name) or self.prices.get(provider_of(name))
        backend = self._published(name, context)
        backend = replace(backend, context=context or backend.context)
        if scope := next((key for key in (name, provider_of(name)) if key in self.concurrency), None):
            if provider_of(name) == EMBEDDED:
                raise BadInput("The embedded model answers one call at a time. Remove it from [concurrency].")
            backend = replace(backend, turn=partial(acquire_slot, scope, self.concurrency[scope]))
        if price is None:
            return backend
        return replace(backend, model=_Unpriced(backend.model), price=lambda _: price)

    def _published(self, name: str, context: int | None) -> Backend:
        if name in self.objects:
            model = self.objects[name]
            return Backend(name=name, model=model, account=f"object {id(model)}")
        if name == HOST:
            if self.relay is None:
                raise BadInput("Only a coding agent can fill a seat of `host`, through `moothall mcp`. Ask it there.")
            return self.relay.backend()
        provider, _, model_id = name.partition(":")
        if "@http" in name:
            model_id, url = name.partition("@http")[0], provider_of(name)
            # The key of a configured endpoint goes to that very address only.
            same = (endpoint for endpoint in self.endpoints.values() if endpoint.base_url.rstrip("/") == url)
            return _on_endpoint(name, model_id, next(same, Endpoint(url)))
        if provider == EMBEDDED:
            return self._embedded(name, context)
        if provider == "cli":
            from moothall.models.coding import adapter

            return adapter.backend(name)
        if not (provider and model_id):
            raise BadInput(
                f"{name!r} names no model. Use PROVIDER:MODEL, MODEL@URL (http or https), cli:NAME or local."
            )
        if provider in self.endpoints:
            return _on_endpoint(name, model_id, self.endpoints[provider])
        if provider == "ollama":
            from moothall.models import ollama

            url = ollama.address()
            variable = "OLLAMA_API_KEY" if os.getenv("OLLAMA_BASE_URL") and os.getenv("OLLAMA_API_KEY") else None
            return ollama.adapt(_on_endpoint(name, model_id, Endpoint(url, variable)), model_id, url)
        from moothall.models.providers import provider_model

        hosted = provider_model(name)
        return replace(hosted.backend(name, provider), price=hosted.price, context=hosted.model.context_window)

    def _embedded(self, name: str, context: int | None) -> Backend:
        from moothall.models.embedded.weights import Weights

        weights = Weights.named(name)
        from moothall.models.embedded.engine import CONTEXT, Embedded

        return Embedded(weights, context or CONTEXT, progress=self.progress).backend(name)


def _on_endpoint(name: str, model_id: str, endpoint: Endpoint) -> Backend:
    check_url(endpoint.base_url)
    if not model_id:
        raise BadInput(f"{name!r} names no model. Put the model's id before the @.")
    if endpoint.api_key_env and not re.fullmatch("[A-Z_][A-Z0-9_]*", endpoint.api_key_env):
        raise BadInput(f"The api_key_env of {name} must be the name of a variable, in capitals, and not the key.")
    key = os.environ.get(endpoint.api_key_env, "").strip() if endpoint.api_key_env else None
    if key == "":
        raise BadInput(f"{name} needs {endpoint.api_key_env}. Set that variable.")
    from moothall.models.ollama import Uncut
    from moothall.models.providers import endpoint_model

    url = endpoint.base_url
    client = http_client(url)
    hosted = endpoint_model(model_id, url, key, client)
    backend = hosted.backend(name, f"{url} {endpoint.api_key_env}")
    discover_slots(client, url, key)
    return replace(
        backend,
        model=Uncut(hosted, client, model_id, url),
        price=hosted.price,
        turn=partial(acquire_discovered_slot, url),
        # A server without TLS is self-hosted, and may have fewer slots than the panel has seats.
        may_queue=url.startswith("http://") or is_loopback(url),
    )


@dataclass(frozen=True)
class _Unpriced:
    """Drops a cost estimated from published prices, so that the configured price applies. A reported cost stays."""

    model: Model

    async def reply(self, request: Request) -> Reply | str:
        reply = await self.model.reply(request)
        return reply if isinstance(reply, str) or reply.is_cost_reported else replace(reply, cost_usd=None)
