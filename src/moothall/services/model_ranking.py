"""Selects, from one model family's listing, a capable model at a moderate price."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from importlib.resources import files

from moothall.core.tokens import Price

TABLE = tomllib.loads(files(__package__).joinpath("providers.toml").read_text("utf-8"))
_RULES = TABLE["ranking"]
_SECONDS_PER_DAY = 86_400


@dataclass(frozen=True)
class ListedModel:
    id: str
    # A Unix timestamp; 0 if the provider lists none.
    created: float = 0
    price: Price | None = None


class _Tier(IntEnum):
    """In order of preference."""

    MID_RANGE = 0
    UNKNOWN_PRICE = 1
    SMALL = 2
    PREMIUM = 3


def rank_models(models: Sequence[ListedModel]) -> list[ListedModel]:
    """The general chat models among `models`, the best proposal first."""
    candidates = [model for model in models if not re.search(_RULES["excluded"], model.id)]
    current = _select_current(candidates)
    output_prices = (model.price.output for model in current if model.price)
    highest_price = max((price for price in output_prices if price <= _RULES["max_output_price"]), default=0)

    def get_sort_key(model: ListedModel) -> tuple[float, ...]:
        tier = _classify_model(model, highest_price * _RULES["min_price_ratio"])
        price = model.price.output if model.price else 0
        # A suffix on another listed id marks a specialised variant.
        is_variant = any(re.match(rf"{re.escape(other.id)}-[a-z]", model.id) for other in candidates)
        return (
            tier is _Tier.PREMIUM,
            model not in current,
            tier,
            price if tier is _Tier.PREMIUM else 0,
            is_variant or _has_word(model, "preview_words"),
            -model.created,
            -_parse_version(model.id),
            price,
        )

    return sorted(candidates, key=get_sort_key)


def _select_current(models: Sequence[ListedModel]) -> set[ListedModel]:
    """The recent releases. If no dates are listed, those of the two highest major versions and those with none."""
    if newest := max((model.created for model in models), default=0):
        return {model for model in models if model.created >= newest - _RULES["max_age_days"] * _SECONDS_PER_DAY}
    majors = {model: int(_parse_version(model.id)) for model in models}
    return {model for model, major in majors.items() if not major or major >= max(majors.values()) - 1}


def _classify_model(model: ListedModel, min_output_price: float) -> _Tier:
    if model.price.output > _RULES["max_output_price"] if model.price else _has_word(model, "premium_words"):
        return _Tier.PREMIUM
    if _has_word(model, "small_words") or (model.price and model.price.output < min_output_price):
        return _Tier.SMALL
    return _Tier.MID_RANGE if model.price else _Tier.UNKNOWN_PRICE


def _has_word(model: ListedModel, rule: str) -> bool:
    return not set(re.findall("[a-z]+", model.id.lower())).isdisjoint(_RULES[rule])


def _parse_version(model_id: str) -> float:
    version = re.search(r"\d+(\.\d+)?", model_id)
    return float(version[0]) if version else 0
