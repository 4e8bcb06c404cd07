"""What Moothall needs from a model."""

import json
from dataclasses import dataclass
from typing import Literal, Protocol, runtime_checkable

from moothall.core.seat import Effort
from moothall.core.verdict import Json


@dataclass(frozen=True, kw_only=True)
class Request:
    # The start of the prompt: the same, byte for byte, for all seats and rounds.
    shared: str
    # The rest of the prompt, for this seat alone.
    prompt: str
    # The JSON schema of the ballot.
    schema: Json
    max_tokens: int
    step: str
    seat: str
    # How long the model should reason. None leaves its default.
    effort: Effort | None = None


def with_schema(request: Request) -> str:
    """The seat's prompt, for a model that can be given the schema in no other way."""
    return f"Your reply must fit this JSON schema: {json.dumps(request.schema, ensure_ascii=False)}\n\n{request.prompt}"


@dataclass(frozen=True)
class Reply:
    """What a model wrote, and what that cost. Leave a count as None if it is not known."""

    text: str
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int = 0
    cost_usd: float | None = None
    finish: Literal["stop", "length", "refusal"] = "stop"
    reasoning: str = ""
    # The model that answered, as the provider names it.
    model: str | None = None
    # Whether `cost_usd` is the amount that the provider billed, and not an estimate from a price table.
    is_cost_reported: bool = False


@runtime_checkable
class Model(Protocol):
    """Anything that can fill a seat. Its `name` attribute, if it has one, identifies it in the record."""

    async def reply(self, request: Request) -> Reply | str:
        """Answer with the ballot as JSON text, or raise `Fault` to say why there is none."""
        ...
