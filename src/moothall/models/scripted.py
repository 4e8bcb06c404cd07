"""A model that says what it is told to, for tests. Nothing ever falls back to it."""

import asyncio
import json
from collections.abc import Callable, Mapping
from typing import Any

from moothall.core.verdict import Json
from moothall.models.protocol import Reply, Request

type Move = str | Mapping[str, Any] | Reply | Exception


class Scripted:
    """Plays its moves in order, for each seat that it fills, and repeats the last.

    A move is the label to choose; a dict of ballot fields; a `Reply` to return as it is; an exception to raise;
    or a function from the `Request` to one of those. Fields that a move leaves out get filler that fits the
    schema. Every request is kept in `requests`.
    """

    def __init__(self, *moves: Move | Callable[[Request], Move], name: str = "scripted", delay: float = 0) -> None:
        self.name = name
        self.requests: list[Request] = []
        self._moves = moves or ({},)
        self._delay = delay

    async def reply(self, request: Request) -> Reply:
        played = sum(earlier.seat == request.seat for earlier in self.requests)
        self.requests.append(request)
        await asyncio.sleep(self._delay)
        move = self._moves[min(played, len(self._moves) - 1)]
        if callable(move):
            move = move(request)
        if isinstance(move, Exception):
            raise move
        if isinstance(move, Reply):
            return move
        fields = {"choice": move} if isinstance(move, str) else move
        filled = fill(request.schema, f"{request.seat}_{request.step}".replace("-", "_"))
        return Reply(json.dumps({name: fields.get(name, filler) for name, filler in filled.items()}))


def fill(schema: Json, path: str, write: Callable[[str, int], str] = lambda path, most: path[-most:]) -> Any:
    """The plainest value that fits a schema. `write` makes a string from its place and its greatest length."""
    if "anyOf" in schema:
        return None
    if "enum" in schema:
        return schema["enum"][0]
    match schema["type"]:
        case "object":
            return {name: fill(field, f"{path}_{name}", write) for name, field in schema["properties"].items()}
        case "array":
            return [
                fill(schema["items"], f"{path}_{index}", write) for index in range(max(1, schema.get("minItems", 0)))
            ]
        case "integer":
            return schema.get("maximum", 100) * 4 // 5
        case "boolean":
            return False
        case _:
            return write(path, schema.get("maxLength", len(path)))
