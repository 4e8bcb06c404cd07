"""Maps a reasoning effort to the settings of each provider."""

from typing import Any

from pydantic_ai.profiles import ModelProfile

from moothall.core.seat import Effort

# For Claude and Gemini models that take a token budget instead of a level.
_THINKING_BUDGETS: dict[Effort, int] = {"low": 2048, "medium": 8192, "high": 24_576}
_ANSWER_TOKENS = 4096
_MIN_ANTHROPIC_BUDGET = 1024
_MIN_GEMINI_BUDGET = 512


def reasons_by_default(profile: ModelProfile) -> bool:
    return profile.get("thinking_always_enabled", False) or profile.get("thinking_enabled_by_default", False)


def build_effort_settings(model_name: str, profile: ModelProfile, effort: Effort, max_tokens: int) -> dict[str, Any]:
    """pydantic-ai sends only the provider-prefixed settings that belong to the model's own API."""
    if not (profile.get("supports_thinking") or profile.get("thinking_always_enabled")):
        # pydantic-ai drops `thinking` for a model that it does not know, which includes every endpoint.
        return {"openai_reasoning_effort": effort}
    # Thinking counts toward `max_tokens`, so the budget must leave tokens for the answer.
    budget = min(_THINKING_BUDGETS[effort], max(max_tokens - _ANSWER_TOKENS, max_tokens // 2))
    if profile.get("google_supports_thinking_level") is False:
        config = {"thinking_budget": max(budget, _MIN_GEMINI_BUDGET), "include_thoughts": True}
        return {"thinking": effort, "google_thinking_config": config}
    if profile.get("anthropic_supports_adaptive_thinking"):
        return {"thinking": effort}
    if "claude" in model_name and budget < _MIN_ANTHROPIC_BUDGET:
        return {}
    thinking = {"type": "enabled", "budget_tokens": budget} if budget >= _MIN_ANTHROPIC_BUDGET else {"type": "disabled"}
    return {"thinking": effort, "anthropic_thinking": thinking}
