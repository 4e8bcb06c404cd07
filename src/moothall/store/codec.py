"""Values and events to and from JSON, with long text set aside under its hash."""

import json
from collections.abc import Iterable, Mapping
from functools import cache
from hashlib import sha256
from typing import Annotated, Any

from pydantic import Discriminator, TypeAdapter, ValidationError

from moothall.core.chain import Entry
from moothall.core.errors import RecordError
from moothall.core.events import Event
from moothall.core.fence import pieces
from moothall.core.verdict import Json

_LONG = 512
_codecs: dict[type, TypeAdapter[Any]] = {}


def codec_of[T](kind: type[T]) -> TypeAdapter[T]:
    """Turns a setup, a state or a view to and from JSON."""
    return _codecs.get(kind) or _codecs.setdefault(kind, TypeAdapter(kind))


def pack(event: Json, texts: dict[str, str]) -> str:
    """The event as JSON. Its long texts are added to `texts`, and appear as `{"$text": [...]}`."""

    def piece(text: str) -> str | list[str]:
        if len(text) < _LONG:
            return text
        key = sha256(text.encode()).hexdigest()
        texts[key] = text
        return [key]

    def walk(value: Any) -> Any:
        if isinstance(value, str) and len(value) >= _LONG:
            return {"$text": [piece(part) for part in pieces(value)]}
        if isinstance(value, dict):
            # A label may be any text, so a key that starts as our marker does gets a second sign.
            return {f"${key}" if key.startswith("$") else key: walk(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [walk(item) for item in value]
        return value

    return json.dumps(walk(event), ensure_ascii=False, separators=(",", ":"))


def unpack(body: str, texts: Mapping[str, str]) -> Any:
    def restore(value: Json) -> Any:
        if "$text" in value:
            return "".join(part if isinstance(part, str) else texts.get(part[0], "") for part in value["$text"])
        return {key.removeprefix("$"): item for key, item in value.items()}

    return json.loads(body, object_hook=restore)


def read_events(entries: Iterable[Entry]) -> list[Event]:
    """The typed events, without any that an export withheld."""
    return typed(entry.event for entry in entries if entry.event is not None)


def typed(events: Iterable[Json]) -> list[Event]:
    try:
        return _events().validate_python(list(events))
    except ValidationError as error:
        problem = error.errors()[0]
        raise RecordError(f"The record is damaged: {'.'.join(map(str, problem['loc']))}: {problem['msg']}.") from error


@cache
def _events() -> TypeAdapter[list[Event]]:
    return TypeAdapter(list[Annotated[Event, Discriminator("kind")]])
