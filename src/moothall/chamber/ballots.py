"""The forms that seats fill in, and their JSON schemas."""

import copy
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema

from moothall.core import limits
from moothall.core.text import is_placeholder, one_line
from moothall.core.verdict import Json


def _said(text: str) -> str:
    if not (text := one_line(text)):
        raise ValueError("must not be empty")
    return text


def _said_or_none(text: str | None) -> str | None:
    return None if is_placeholder(text) else one_line(text or "")


# A schema's maximum only stops a small model that rambles. It is loose, since a tight one cuts sentences, and a
# longer text is still valid. The prompt is what asks for brevity.
_SENTENCE = {"type": "string", "minLength": 1, "maxLength": 400}
Sentence = Annotated[str, AfterValidator(_said), WithJsonSchema(_SENTENCE)]
Paragraph = Annotated[str, AfterValidator(_said), WithJsonSchema(_SENTENCE | {"maxLength": 1200})]
Label = Annotated[str, AfterValidator(_said), WithJsonSchema(_SENTENCE | {"maxLength": limits.LABEL_CHARS})]
# A reply must have this field, though it may be null. A reply may leave out a MaybeSentence.
NullableSentence = Annotated[
    str | None, AfterValidator(_said_or_none), WithJsonSchema({"anyOf": [_SENTENCE, {"type": "null"}]})
]
MaybeSentence = Annotated[NullableSentence, Field(default=None)]


def _percent(given: object) -> object:
    # 0.9 and 1.0 are probably on another scale, and are asked again.
    if isinstance(given, bool) or (isinstance(given, float) and not 1 < given <= 100):
        raise ValueError("must be a whole number from 0 to 100")
    return round(given) if isinstance(given, float) else given.rstrip("% ") if isinstance(given, str) else given


Confidence = Annotated[int, Field(ge=0, le=100), BeforeValidator(_percent)]


class Ballot(BaseModel):
    """The order of the fields is the order in which a model writes them: reasons go before the choice."""

    model_config = ConfigDict(frozen=True, defer_build=True, validate_by_name=True)


def schema_of(form: type[Ballot], enums: Mapping[str, Sequence[str]]) -> Json:
    """The form's schema, with the named fields limited to the given values, in that order."""
    schema = copy.deepcopy(_plain_schema(form))
    for name, values in enums.items():
        if field := schema["properties"].get(name):
            field.get("anyOf", [field])[0]["enum"] = list(values)
    return schema


@cache
def _plain_schema(form: type[Ballot]) -> Json:
    """In the subset that every provider's strict mode takes: no references, all fields required, none extra."""
    full = form.model_json_schema()

    def plain(node: Json) -> Json:
        if "$ref" in node:
            return plain(full["$defs"][node["$ref"].rpartition("/")[2]])
        kept: dict[str, Any] = {k: v for k, v in node.items() if k not in ("title", "description", "default", "$defs")}
        if "properties" in kept:
            kept["properties"] = {name: plain(field) for name, field in kept["properties"].items()}
            kept |= {"required": list(kept["properties"]), "additionalProperties": False}
        if "items" in kept:
            kept["items"] = plain(kept["items"])
        return kept

    return plain(full)
