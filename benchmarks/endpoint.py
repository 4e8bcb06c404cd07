"""A stand-in chat endpoint on loopback, in a process of its own, that answers Moothall and its rivals alike.

The path gives the seconds that a call takes: /0.5/v1/chat/completions. The start of a model's id gives its answer:
`a-0` backs the first option, and `b-1` the second. Every reply is as long as a juror's real ballot, in the form that
its prompt asks for. GET /count gives the calls that took no time since it was last asked, and their characters.
"""

import asyncio
import json
import re
import subprocess
import sys
from contextlib import contextmanager
from functools import cache

from moothall.models.scripted import fill

REPLY_CHARS = 900
_WORDS = "It holds up under load and costs little to run, as the figures in the notes show. "
_PAD = "<pad>"
_ANSWER = b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n%s"


def padded(text):
    """Shares the room that is left among the places marked in it."""
    first, *rest = text.split(_PAD)
    each, over = divmod(REPLY_CHARS - len(text.replace(_PAD, "")), len(rest))
    return first + "".join((_WORDS * 12)[: each + (at < over)] + part for at, part in enumerate(rest))


@cache
def ballot(schema, side):
    schema = json.loads(schema)
    filled = fill(schema, "", lambda path, most: f"{path[-12:]} {_PAD}")
    if "choice" in filled:
        labels = sorted(set(schema["properties"]["choice"]["enum"]) - {"abstain"})
        filled["choice"] = labels[-(side == "b")]
    return padded(json.dumps(filled))


def reply(side, prompt):
    if '"ranking": [' in prompt:
        order = sorted(set(re.findall("Response [A-E]", prompt)), reverse=side == "b")
        ranking = {"ranking": order, "scores": {label: 9 - at for at, label in enumerate(order)}}
        return padded(f"{_PAD}\n```json\n{json.dumps(ranking)}\n```")
    if '"choice": "agent_name"' in prompt:
        return padded(json.dumps({"choice": f"juror{int(side == 'b')}", "confidence": 0.9, "reasoning": _PAD}))
    if '"severity"' in prompt:
        return padded(json.dumps({"issues": [_PAD], "suggestions": [_PAD], "severity": 3, "reasoning": _PAD}))
    return padded(f"Take option {side}. {_PAD}")


class Endpoint:
    def __init__(self):
        self.calls = self.chars = 0

    async def serve(self, reader, writer):
        try:
            while head := await reader.readuntil(b"\r\n\r\n"):
                length = re.search(rb"(?i)content-length: (\d+)", head)
                body = await reader.readexactly(int(length[1])) if length else None
                writer.write(await self.build_response(head.split()[1].decode(), body))
        except asyncio.IncompleteReadError, ConnectionError:
            writer.close()

    async def build_response(self, path, body):
        data = json.dumps(await self.answer(path, body)).encode()
        return _ANSWER % (len(data), data)

    async def answer(self, path, body):
        if body is None:
            counted, self.calls, self.chars = [self.calls, self.chars], 0, 0
            return counted
        body = json.loads(body)
        parts = (
            part for one in body["messages"] for part in ([one] if isinstance(one["content"], str) else one["content"])
        )
        prompt, side = "\n".join(part.get("content") or part["text"] for part in parts), body["model"].split("/")[-1][0]
        # A provider bills a schema as part of the prompt.
        schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
        schema = json.dumps(schema, separators=(",", ":")) if schema else ""
        if seconds := float(path.split("/")[1]):
            await asyncio.sleep(seconds)
        else:
            self.calls, self.chars = self.calls + 1, self.chars + len(prompt) + len(schema)
        message = {"role": "assistant", "content": ballot(schema, side) if schema else reply(side, prompt)}
        usage = {"prompt_tokens": len(prompt) // 4, "completion_tokens": REPLY_CHARS // 4}
        return {"id": "1", "object": "chat.completion", "created": 1, "model": body["model"]} | {
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": usage | {"total_tokens": sum(usage.values())},
        }


@contextmanager
def endpoint():
    """Gives its address."""
    with subprocess.Popen([sys.executable, __file__], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


async def main():
    server = await asyncio.start_server(Endpoint().serve, "127.0.0.1", backlog=1000)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
