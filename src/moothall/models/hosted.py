"""Sends a request through pydantic-ai, and converts the result to a `Reply` or a `Fault`."""

from typing import Any

import httpx2
import pydantic_ai
from pydantic_ai.direct import model_request
from pydantic_ai.exceptions import AgentRunError, UserError
from pydantic_ai.messages import ModelRequest, ModelResponse, UserPromptPart
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from moothall.core.faults import Cause, Fault
from moothall.core.tokens import Price
from moothall.core.verdict import Json
from moothall.models.backend import Backend
from moothall.models.classification import classify_error, extract_error_text
from moothall.models.negotiation import Negotiator, OutputMode
from moothall.models.protocol import Reply, Request, with_schema
from moothall.models.reasoning import reasons_by_default
from moothall.models.usage import estimate_cost, get_reported_cost, get_token_counts, look_up_price

# The banner triggers a daily version check over the network.
pydantic_ai.BANNER_ENABLED = False

# Includes reasoning tokens, of which current models use several thousand by default.
_DEFAULT_MAX_TOKENS = 16_384
# The caller handles retries and timeouts. An explicit timeout also disables the check in Anthropic's SDK that rejects
# a non-streaming request with a large `max_tokens`.
_BASE_SETTINGS: ModelSettings = {"max_retries": 0, "timeout": 86_400}
# Finish reasons that mean that the server aborted generation, so any partial text is invalid.
_ABORT_REASONS = {"error", "abort", "insufficient_system_resource"}


class Hosted:
    def __init__(self, model: Model, client: httpx2.AsyncClient, settings: ModelSettings) -> None:
        """`client` is closed by `close`."""
        self.model = model
        # pydantic-ai drops an unclosed <think> and removes tags from JSON strings. `read_ballot` needs the raw text.
        model.profile["thinking_tags"] = ("\0<think>", "\0</think>")
        self._client = client
        self._settings = _BASE_SETTINGS | settings
        self._negotiator = Negotiator(model, self._settings.pop("temperature", None))
        sdk_client: Any = getattr(model, "client", None)
        if hasattr(sdk_client, "max_retries"):
            # As a setting, it makes pydantic-ai copy the SDK client for each request, which rereads empty variables.
            sdk_client.max_retries = self._settings.pop("max_retries")

    async def reply(self, request: Request) -> Reply:
        options = self._negotiator.choose_options(request)
        prompt = with_schema(request) if options.output_mode == "prompted" else request.prompt
        try:
            response = await model_request(
                self.model,
                [ModelRequest([UserPromptPart(prompt)], instructions=request.shared)],
                model_settings=self._settings | self._negotiator.build_settings(options),
                model_request_parameters=_build_output_parameters(options.output_mode, request.schema),
                instrument=False,
            )
        except (AgentRunError, UserError) as error:
            error_text = extract_error_text(error, self.model.model_name)
            fault = classify_error(error, error_text)
            cause = self._negotiator.learn_from_error(options, fault.cause, error_text)
            raise fault if cause is fault.cause else Fault(cause, fault.detail) from error
        reply = _convert_response(response, self.model.model_name)
        self._negotiator.limits.record_input_tokens(options.size, reply.input_tokens)
        return reply

    def backend(self, name: str, account: str) -> Backend:
        return Backend(
            name=name,
            model=self,
            account=account,
            room=_DEFAULT_MAX_TOKENS,
            reasons_by_default=reasons_by_default(self.model.profile),
            close=self.close,
        )

    async def close(self) -> None:
        await self._client.aclose()
        # A provider that created its own HTTP client closes it on exit.
        async with self.model:
            pass

    def price(self, tokens: int) -> Price | None:
        """The published price for a prompt of `tokens`, or None if the model is not in the price table."""
        return look_up_price(self.model, tokens, writes_cache=self._negotiator.marks_cache)


def _build_output_parameters(output_mode: OutputMode, schema: Json) -> ModelRequestParameters:
    if output_mode == "tool":
        tool = ToolDefinition(name="ballot", description="Cast it.", parameters_json_schema=schema, kind="output")
        return ModelRequestParameters(output_mode="tool", output_tools=[tool], allow_text_output=False)
    if output_mode == "prompted":
        # Plain text, because a server that rejected the other modes may reject JSON mode too.
        return ModelRequestParameters()
    ballot = OutputObjectDefinition(schema, name="ballot", strict=True)
    return ModelRequestParameters(output_mode="native", output_object=ballot)


def _convert_response(response: ModelResponse, requested_model: str) -> Reply:
    details = response.provider_details or {}
    if abort_reasons := _ABORT_REASONS & {response.finish_reason, details.get("finish_reason")}:
        raise Fault(Cause.SERVER, f"the reply ended in {min(abort_reasons)}", may_be_billed=True)
    text = "\n".join(call.args_as_json_str() for call in response.tool_calls) or response.text or ""
    refusal = details.get("refusal")
    is_refusal = bool(refusal) or response.finish_reason == "content_filter"
    input_tokens, output_tokens = get_token_counts(response)
    reported_cost = get_reported_cost(response)
    return Reply(
        str(refusal or text),
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        cached_tokens=response.usage.cache_read_tokens,
        cost_usd=estimate_cost(response) if reported_cost is None else reported_cost,
        is_cost_reported=reported_cost is not None,
        finish="refusal" if is_refusal else "length" if response.finish_reason == "length" else "stop",
        reasoning=response.thinking or "",
        model=response.model_name or requested_model,
    )
