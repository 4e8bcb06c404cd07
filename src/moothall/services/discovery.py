"""Finds the models that this machine can use, and proposes a panel. Each key goes only to its own provider."""

import asyncio
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import httpx2

from moothall.core.events import Endpoint
from moothall.core.tokens import Price
from moothall.models import ollama
from moothall.models.coding import adapter, gemini
from moothall.models.coding.environment import get_inherited_environment
from moothall.services.install import jsonc
from moothall.services.model_listing import fetch_models
from moothall.services.model_ranking import TABLE, rank_models

_PANEL_SIZE = 3
_PROVIDER_TIMEOUT_SECONDS = 10
_OLLAMA_TIMEOUT_SECONDS = 2
# OSError: a certificate variable names a missing file. ValueError: a proxy URL or the response is malformed.
_LISTING_ERRORS = (httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError)
_GEMINI_LOGIN_PROBLEM = (
    "not proposed: Gemini CLI does not serve individual Google accounts, and no Google Cloud project or stored key "
    "was found. Set GEMINI_API_KEY to use google:MODEL."
)


@dataclass(frozen=True)
class Offer:
    provider: str
    # The variable that holds its key, or its address.
    found_by: str
    # None for a coding CLI, which is not asked for a list.
    model_count: int | None = None
    # The model to propose for each family.
    best: Mapping[str, str] = field(default_factory=dict)
    # The listed or published prices, by model name.
    prices: Mapping[str, Price] = field(default_factory=dict)
    endpoint: Endpoint | None = None
    problem: str = ""

    def __str__(self) -> str:
        if self.problem:
            return self.problem
        if self.model_count is None:
            return f"{', '.join(self.best.values())}, if logged in"
        return f"{self.model_count} models; {', '.join(map(self._describe_model, self.best.values())) or 'none fits'}"

    def _describe_model(self, model: str) -> str:
        if price := self.prices.get(model):
            return f"{model} (${price.input:.2f} in, ${price.output:.2f} out)"
        return model if self.provider == "ollama" else f"{model} (price unknown)"


@dataclass(frozen=True)
class Proposal:
    models: list[str]
    spares: list[str]
    endpoints: dict[str, Endpoint]
    prices: dict[str, Price]


def find_keys() -> dict[str, str]:
    """The variable that holds each provider's key. Nothing is contacted."""
    found = ((name, key) for name, row in TABLE["providers"].items() for key in reversed(row["keys"]))
    return {name: key for name, key in found if os.environ.get(key, "").strip()}


def find_cli_offers() -> list[Offer]:
    """No CLI is run, so only `doctor` can confirm its login."""
    return [
        Offer(name, "PATH", problem=_GEMINI_LOGIN_PROBLEM)
        if name == "gemini" and not _can_gemini_authenticate()
        else Offer(name, "PATH", best={TABLE["cli_families"].get(name, name): f"cli:{name}"})
        for name in adapter.installed()
    ]


async def fetch_ollama_offer() -> Offer | None:
    url = ollama.address()
    try:
        models = await fetch_models(f"{url}/models", {}, timeout_seconds=_OLLAMA_TIMEOUT_SECONDS)
    except _LISTING_ERRORS:
        return None
    best: dict[str, str] = {}
    for model in rank_models(models):
        best.setdefault(re.split(r"[\d:.-]", model.id.rpartition("/")[2])[0], f"ollama:{model.id}")
    return Offer("ollama", url, len(models), best)


async def fetch_offers() -> list[Offer]:
    *hosted, local = await asyncio.gather(
        *(_fetch_offer(*found) for found in find_keys().items()), fetch_ollama_offer()
    )
    # A CLI's model is stronger than most that Ollama runs, and slower than the same one through a key.
    return [offer for offer in (*hosted, *find_cli_offers(), local) if offer]


def propose_panel(offers: Sequence[Offer]) -> Proposal:
    """One model from each family: three for the panel, and a fourth as the spare."""
    families: dict[str, str] = {}
    for offer in offers:
        for family, model in offer.best.items():
            families.setdefault(family, model)
    models = list(families.values())
    return Proposal(
        models=models[:_PANEL_SIZE],
        spares=models[_PANEL_SIZE : _PANEL_SIZE + 1],
        endpoints={offer.provider: offer.endpoint for offer in offers if offer.endpoint},
        prices={model: price for offer in offers for model, price in offer.prices.items()},
    )


def _can_gemini_authenticate() -> bool:
    """Whether the auth type in Gemini CLI's settings can work with the variables that a seat inherits."""
    auth_type = None
    with suppress(OSError, ValueError, LookupError, TypeError):
        settings = jsonc.loads((gemini.get_state_directory() / "settings.json").read_text("utf-8"))
        auth_type = settings["security"]["auth"]["selectedType"]
    variables = get_inherited_environment("gemini").keys()
    match auth_type:
        case "oauth-personal" | "compute-default-credentials":
            # A Code Assist Standard or Enterprise licence belongs to a project.
            return not variables.isdisjoint(("GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_PROJECT_ID"))
        case "vertex-ai":
            return variables >= {"GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION"}
        case "gemini-api-key":
            # A seat does not inherit GEMINI_API_KEY. If that is unset, the CLI uses a key that it has stored.
            return not os.environ.get("GEMINI_API_KEY", "").strip()
    return False


async def _fetch_offer(provider: str, variable: str) -> Offer:
    row = TABLE["providers"][provider]
    key = os.environ[variable].strip()
    headers = {
        name: value.format(key=key) for name, value in row.get("headers", {"Authorization": "Bearer {key}"}).items()
    }
    custom_url = os.environ.get(row.get("url_env", ""), "").strip()
    problem = ""
    for url in [custom_url] if custom_url else row["urls"]:
        try:
            models = await fetch_models(
                url.rstrip("/") + row.get("path", "/models"),
                headers,
                timeout_seconds=_PROVIDER_TIMEOUT_SECONDS,
                price_provider=row.get("price_provider"),
            )
        except httpx2.HTTPStatusError as error:
            status = error.response.status_code
            problem = f"HTTP {status}" + (": the key was refused" if status in (400, 401, 403) else "")
        except _LISTING_ERRORS as error:
            problem = f"it could not be reached, or gave no list ({type(error).__name__})"
        else:
            best = {
                family: f"{provider}:{ranked[0].id}"
                for family, pattern in row["families"].items()
                if (ranked := rank_models([model for model in models if re.search(pattern, model.id)]))
            }
            prices = {f"{provider}:{model.id}": model.price for model in models if model.price}
            endpoint = Endpoint(url, variable) if row.get("endpoint") else None
            return Offer(provider, variable, len(models), best, prices, endpoint)
    return Offer(provider, variable, problem=problem)
