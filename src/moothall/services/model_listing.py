"""Fetches a provider's list of models, with their release dates and published prices."""

from contextlib import suppress
from datetime import datetime

lazy import genai_prices

from moothall.core.text import one_line
from moothall.core.tokens import Price
from moothall.core.verdict import Json
from moothall.models.network import http_client
from moothall.services.model_ranking import ListedModel

# Below every provider's threshold for long-context prices.
_SAMPLE_TOKEN_COUNT = 1000


async def fetch_models(
    url: str, headers: dict[str, str], *, timeout_seconds: float, price_provider: str | None = None
) -> list[ListedModel]:
    """`price_provider` is the provider's id in genai-prices. Raises ValueError if the body is not a list of models."""
    async with http_client(url) as client:
        body = (await client.get(url, headers=headers, timeout=timeout_seconds)).raise_for_status().json()
    try:
        return [_parse_model(entry, price_provider) for entry in body.get("data") or body.get("models") or []]
    except (AttributeError, KeyError, TypeError) as error:
        raise ValueError("The response is not a list of models.") from error


def _parse_model(entry: Json, price_provider: str | None) -> ListedModel:
    model_id = one_line(entry.get("id") or entry["name"]).removeprefix("models/")
    price = _parse_listed_price(entry) or (_find_published_price(model_id, price_provider) if price_provider else None)
    return ListedModel(model_id, _parse_timestamp(entry.get("created") or entry.get("created_at")), price)


def _parse_timestamp(value: object) -> float:
    if isinstance(value, int | float):
        return value
    with suppress(ValueError):
        return datetime.fromisoformat(str(value)).timestamp()
    return 0


def _parse_listed_price(entry: Json) -> Price | None:
    """OpenRouter lists dollars for one token, as strings, and -1 if the price varies."""
    with suppress(KeyError, TypeError, ValueError):
        price = Price(*(float(entry["pricing"][name]) * 1e6 for name in ("prompt", "completion")))
        if price.input >= 0 and price.output >= 0:
            return price
    return None


def _find_published_price(model_id: str, price_provider: str) -> Price | None:
    usage = genai_prices.Usage(input_tokens=_SAMPLE_TOKEN_COUNT, output_tokens=_SAMPLE_TOKEN_COUNT)
    try:
        cost = genai_prices.calc_price(usage, model_id, provider_id=price_provider)
    except LookupError, ValueError:
        return None
    return Price(*(float(dollars) * 1e6 / _SAMPLE_TOKEN_COUNT for dollars in (cost.input_price, cost.output_price)))
