"""Token counts and costs: as the provider reports them, or from the price table that ships with pydantic-ai."""

import math
from decimal import Decimal

from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import Model
from pydantic_ai.usage import RequestUsage

from moothall.core.tokens import Price
from moothall.core.verdict import Json

# xAI's field for the billed cost. Other providers' costs are converted to it, because pydantic-ai passes the integer
# fields of `usage` through to `RequestUsage.details` and drops the rest.
_COST_FIELD = "cost_in_usd_ticks"
_TICKS_PER_USD = 10**10


def normalize_chat_usage(usage: Json) -> Json:
    """Return the `usage` of a chat completion with integer counts, where 0 means unknown."""
    input_tokens, output_tokens, total_tokens = (
        round(_parse_amount(usage.get(name)) or 0) for name in ("prompt_tokens", "completion_tokens", "total_tokens")
    )
    if input_tokens:
        # Gemini and xAI bill reasoning tokens as output, but leave them out of `completion_tokens`.
        output_tokens = max(output_tokens, total_tokens - input_tokens)
    # `completion_tokens_details` is dropped so that pydantic-ai cannot add the reasoning tokens a second time.
    dropped = ("completion_tokens_details", "cost", "cost_details", _COST_FIELD)
    normalized = {name: value for name, value in usage.items() if name not in dropped}
    normalized.update(
        prompt_tokens=input_tokens, completion_tokens=output_tokens, total_tokens=input_tokens + output_tokens
    )
    if (cost := _parse_billed_cost(usage)) is not None:
        normalized[_COST_FIELD] = round(cost * _TICKS_PER_USD)
    return normalized


def _parse_billed_cost(usage: Json) -> float | None:
    if (ticks := _parse_amount(usage.get(_COST_FIELD))) is not None:
        return ticks / _TICKS_PER_USD
    cost = _parse_amount(usage.get("cost"))
    if cost is None or not usage.get("is_byok"):
        return cost
    # With the user's own upstream key (BYOK), OpenRouter's `cost` is only its fee.
    upstream_cost = _parse_amount((usage.get("cost_details") or {}).get("upstream_inference_cost"))
    return None if upstream_cost is None else cost + upstream_cost


def _parse_amount(value: object) -> float | None:
    try:
        amount = float(str(value))
    except ValueError:
        return None
    return amount if 0 <= amount < math.inf else None


def get_token_counts(response: ModelResponse) -> tuple[int | None, int | None]:
    """Return the input and output token counts. A count of 0 for non-empty text means that it was not reported."""
    usage = response.usage
    is_output_known = usage.output_tokens or (usage.input_tokens and not response.parts)
    return usage.input_tokens or None, usage.output_tokens if is_output_known else None


def get_reported_cost(response: ModelResponse) -> float | None:
    if (ticks := response.usage.details.get(_COST_FIELD)) is not None:
        return ticks / _TICKS_PER_USD
    # Set by the Pydantic AI Gateway.
    return None if response.usage.cost is None else float(response.usage.cost)


def estimate_cost(response: ModelResponse) -> float | None:
    if None in get_token_counts(response):
        return None
    try:
        return float(response.cost().total_price)
    except LookupError, ValueError:
        return None


def look_up_price(model: Model, input_tokens: int, *, writes_cache: bool) -> Price | None:
    """Return the published price for a prompt of `input_tokens`, since some prices are tiered by prompt length."""
    input_tokens = max(input_tokens, 1)

    def calculate_rates(cache_read_tokens: int = 0, cache_write_tokens: int = 0) -> tuple[float, float]:
        usage = RequestUsage(
            input_tokens=input_tokens,
            output_tokens=1,
            cache_read_tokens=cache_read_tokens,
            cache_write_tokens=cache_write_tokens,
        )
        cost = ModelResponse(
            [], usage=usage, model_name=model.model_name, provider_name=model.system, provider_url=model.base_url
        ).cost()
        million = Decimal(1_000_000)
        return float(cost.input_price * million / input_tokens), float(cost.output_price * million)

    try:
        input_rate, output_rate = calculate_rates()
    except LookupError:
        return None
    read_rate, _ = calculate_rates(cache_read_tokens=input_tokens)
    write_rate = calculate_rates(cache_write_tokens=input_tokens)[0] if writes_cache else input_rate
    return Price(
        input_rate,
        output_rate,
        cached_input=read_rate if read_rate < input_rate else None,
        cache_write=write_rate if write_rate > input_rate else None,
    )
