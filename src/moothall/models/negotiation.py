"""Chooses the parameters of each request, and remembers those that the model has rejected."""

import json
import re
from dataclasses import dataclass, replace
from typing import Any, Literal, cast, get_args

from pydantic_ai.models import Model
from pydantic_ai.settings import ModelSettings

from moothall.core.faults import Cause
from moothall.core.seat import Effort
from moothall.core.tokens import estimate_tokens
from moothall.models.output_limits import OutputLimits, RequestSize
from moothall.models.protocol import Request
from moothall.models.reasoning import build_effort_settings

OutputMode = Literal["native", "tool", "prompted"]

_OUTPUT_MODE_PATTERN = r"response_?format|schema|structured|grammar|json|tool|function.?call"
_UNSUPPORTED_PATTERN = r"unsupported|not support|unrecognized|unknown|unexpected|not permitted|not allowed|deprecated"
_EFFORT_PATTERN = r"effort|thinking|\breasoning\b"
_CACHE_PATTERN = r"cache_?control|prompt_cache|cache.?point|caching|cached.?content"
# A rate limit or an exhausted quota may also state a limit that a smaller `max_tokens` satisfies.
_LIMIT_CAUSES = (Cause.REJECTED, Cause.TOO_LARGE, Cause.CREDIT, Cause.RATE_LIMIT, Cause.SERVER)


@dataclass(frozen=True, kw_only=True)
class RequestOptions:
    """The negotiable parameters of one request, as they were sent."""

    output_mode: OutputMode
    size: RequestSize
    # The name of the output limit in a chat completion request. None for other APIs, which have only one name.
    limit_parameter: str | None
    effort: Effort | None
    temperature: float | None
    marks_cache: bool


class Negotiator:
    """Each rejection removes what that request sent, so concurrent rejections of one parameter count once."""

    def __init__(self, model: Model, temperature: float | None) -> None:
        self._model = model
        self._temperature = temperature
        self._rejected_efforts: set[Effort] = set()
        self.marks_cache = model.profile.get("supports_cache", False)
        self.limits = OutputLimits()
        # These lists hold the alternatives that have not been rejected, in order of preference.
        self._output_modes: list[OutputMode] = ["native", "tool", "prompted"]
        if not model.profile.get("supports_json_schema_output"):
            self._output_modes.remove("native")
        if not model.profile.get("supports_tools"):
            self._output_modes.remove("tool")
        self._limit_parameters: list[str] = []
        # Compared by name, because importing the class would import OpenAI's SDK for every provider.
        if any(base.__name__ == "OpenAIChatModel" for base in type(model).__mro__):
            self._limit_parameters = ["max_tokens", "max_completion_tokens"]
            if model.profile.get("openai_chat_supports_max_completion_tokens", True):
                self._limit_parameters.reverse()

    def choose_options(self, request: Request) -> RequestOptions:
        output_mode = self._output_modes[0]
        schema = "" if output_mode == "native" else json.dumps(request.schema, ensure_ascii=False)
        size = RequestSize(sum(map(estimate_tokens, (request.shared, request.prompt, schema))), request.max_tokens)
        return RequestOptions(
            output_mode=output_mode,
            size=replace(size, max_tokens=self.limits.clamp_max_tokens(size)),
            limit_parameter=next(iter(self._limit_parameters), None),
            effort=None if request.effort in self._rejected_efforts else request.effort,
            temperature=self._temperature,
            marks_cache=self.marks_cache,
        )

    def build_settings(self, options: RequestOptions) -> ModelSettings:
        max_tokens = options.size.max_tokens
        settings: dict[str, Any] = {"max_tokens": max_tokens}
        if options.limit_parameter:
            # pydantic-ai takes the parameter's name from the model's profile, which cannot change between requests.
            settings = {"extra_body": {options.limit_parameter: max_tokens}}
        if options.effort:
            settings |= build_effort_settings(self._model.model_name, self._model.profile, options.effort, max_tokens)
        if options.temperature is not None:
            settings["temperature"] = options.temperature
        if options.marks_cache:
            # Only the shared prefix is reused, so the messages after it are not marked.
            settings["cache"] = {"messages": False}
        return cast(ModelSettings, settings)

    def learn_from_error(self, options: RequestOptions, cause: Cause, error_text: str) -> Cause:
        """Return PARAMETER if later requests now avoid the error, and otherwise the error's final cause."""
        if cause in _LIMIT_CAUSES and (limit_cause := self.limits.learn_stated_limit(options.size, error_text)):
            return limit_cause
        if cause is Cause.REJECTED and self._drop_optional_parameter(options, error_text):
            return Cause.PARAMETER
        if limit_cause := self.limits.learn_unstated_limit(options.size, error_text, cause):
            return limit_cause
        if cause is Cause.REJECTED and self._switch_limit_parameter(options, error_text):
            return Cause.PARAMETER
        # OpenRouter answers 404 if none of a model's upstream providers supports the output mode.
        blames_output_mode = cause is Cause.SCHEMA or (
            cause in (Cause.REJECTED, Cause.NOT_FOUND) and _matches_error(_OUTPUT_MODE_PATTERN, error_text)
        )
        if blames_output_mode and options.output_mode != "prompted":
            self._output_modes = [mode for mode in self._output_modes if mode != options.output_mode]
            return Cause.PARAMETER
        return Cause.REJECTED if cause is Cause.SCHEMA else cause

    def _switch_limit_parameter(self, options: RequestOptions, error_text: str) -> bool:
        sent = options.limit_parameter
        remaining = [name for name in self._limit_parameters if name != sent]
        if sent is None or not remaining:
            return False
        is_unsupported = sent in error_text and _matches_error(_UNSUPPORTED_PATTERN, error_text)
        if is_unsupported or _matches_error(rf"\buse \W*{remaining[0]}", error_text):
            self._limit_parameters = remaining
            return True
        return False

    def _drop_optional_parameter(self, options: RequestOptions, error_text: str) -> bool:
        # An error about the output mode may quote a schema property that has the name of a parameter.
        if options.output_mode != "prompted" and _matches_error(r"tool_choice|invalid schema", error_text):
            return False
        if options.temperature is not None and _matches_error("temperature", error_text):
            self._temperature = None
        elif options.marks_cache and _matches_error(_CACHE_PATTERN, error_text):
            self.marks_cache = False
        elif options.effort and _matches_error(_EFFORT_PATTERN, error_text):
            # A model that rejects one level by name may accept the others.
            names_level = _matches_error(rf"\b{options.effort}\b", error_text)
            self._rejected_efforts.update([options.effort] if names_level else get_args(Effort))
        else:
            return False
        return True


def _matches_error(pattern: str, text: str) -> bool:
    return re.search(pattern, text, re.IGNORECASE) is not None
