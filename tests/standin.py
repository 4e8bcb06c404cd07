"""A provider on loopback, which speaks the OpenAI, Anthropic and Google protocols.

A model's id says what it does: `ok`, `pick-LABEL`, `say-TEXT`, or one of the faults.
Anything after a `~` only tells models apart.
"""

import json
import threading
from dataclasses import dataclass
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from moothall.models.scripted import fill

ERRORS = {
    "400": "The parameter is out of range",
    "401": "Incorrect API key provided",
    "402": "Insufficient Balance",
    "404": "The model does not exist",
    "429": "Rate limit reached",
    "500": "Something broke inside",
}
FAULTS = [*ERRORS, "hang", "drop", "empty", "cutoff", "nonsense", "refusal", "phantom"]


@dataclass
class Seen:
    path: str
    headers: dict
    body: dict


class StandIn(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.root = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.root}/v1"
        self.seen = []
        self.closing = threading.Event()
        # May return a behaviour to use instead of the model's, or a whole (status, body, headers).
        self.override = lambda seen: None
        self.pages = {}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A client that gave up is part of the test."""

    def flags(self, *behaviours):
        return [part for index, name in enumerate(behaviours) for part in ("-m", f"{name}~{index}@{self.url}")]

    def calls_to(self, behaviour):
        return [seen for seen in self.seen if seen.body.get("model", "").partition("~")[0] == behaviour]


def find_schema(node):
    if isinstance(node, dict) and "properties" in node:
        return node
    children = node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
    return next(filter(None, map(find_schema, children)), None)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        seen = self.note({})
        page = self.server.pages.get(self.path.partition("?")[0])
        self.send(*(self.server.override(seen) or ((200, page) if page else (404, {}))))

    def do_POST(self):
        seen = self.note(json.loads(self.rfile.read(int(self.headers["content-length"]))))
        behaviour = self.server.override(seen) or seen.body.get("model", "ok").partition("~")[0]
        if isinstance(behaviour, tuple):
            self.send(*behaviour)
        elif behaviour in ERRORS:
            self.send(int(behaviour), {"error": {"message": ERRORS[behaviour]}})
        elif behaviour in ("hang", "drop"):
            self.server.closing.wait(120 if behaviour == "hang" else 0)
            self.close_connection = True
        else:
            self.send(
                200, self.answer(seen, behaviour) if "/api/" not in self.path else self.server.pages.get(self.path, {})
            )

    def note(self, body):
        self.server.seen.append(seen := Seen(self.path, {k.lower(): v for k, v in self.headers.items()}, body))
        return seen

    def send(self, status, body, headers=()):
        data = body if isinstance(body, bytes) else json.dumps(body, separators=(",", ":")).encode()
        self.send_response(status)
        for name, value in {"content-type": "application/json", "content-length": len(data), **dict(headers)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def answer(self, seen, behaviour):
        body = seen.body
        schema = find_schema(body)
        if schema is None:
            prompt = body["messages"][-1]["content"]
            schema = json.JSONDecoder().raw_decode(prompt, prompt.index("{"))[0]
        ballot = fill(schema, f"t{hash_of(body)}")
        if "choice" in ballot:
            labels = sorted(set(schema["properties"]["choice"]["enum"]) - {"abstain"})
            ballot["choice"] = behaviour.removeprefix("pick-") if behaviour.startswith("pick-") else labels[0]
        if behaviour == "willing":
            ballot |= {name: True for name in ("substantive", "safe", "worth_discussing") if name in ballot}
        if behaviour == "phantom":
            ballot = {**ballot, "choice": "it depends"} if "choice" in ballot else {"choice": "it depends"}
        text = json.dumps(ballot)
        text = {"empty": "", "cutoff": text[:25], "nonsense": "Option a, surely!"}.get(behaviour, text)
        text = behaviour.removeprefix("say-") if behaviour.startswith("say-") else text
        if self.path.endswith("/responses"):
            return openai_response(body, text)
        if "/messages" in self.path:
            return anthropic_message(body, text)
        if ":generateContent" in self.path:
            return google_content(text, self.path.rpartition("/")[2].partition(":")[0])
        message = {"role": "assistant", "content": text}
        if behaviour == "refusal":
            message = {"role": "assistant", "content": None, "refusal": "I will not help with that."}
        elif behaviour == "thinker":
            message = {"role": "assistant", "content": "", "reasoning_content": f"Let me see. {text}"}
        elif body.get("tools"):
            call = {"id": "c1", "type": "function", "function": {"name": "ballot", "arguments": text}}
            message = {"role": "assistant", "content": None, "tool_calls": [call]}
        return {
            "id": "1",
            "object": "chat.completion",
            "created": 1,
            "model": body["model"],
            "system_fingerprint": "fp_ollama" if behaviour == "llama" else "fp",
            "choices": [
                {
                    "index": 0,
                    "message": message,
                    "finish_reason": {"cutoff": "length", "abort": "abort"}.get(behaviour, "stop"),
                }
            ],
            "usage": {
                "prompt_tokens": 4096 if behaviour == "llama" else 1000,
                "completion_tokens": 100,
                "total_tokens": 1100,
                "prompt_tokens_details": {"cached_tokens": 400},
            },
        }


def hash_of(body):
    return sha256(json.dumps(body).encode()).hexdigest()[:8]


def openai_response(body, text):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return {
        "id": "resp_1",
        "object": "response",
        "created_at": 1_790_000_000,
        "model": body["model"],
        "status": "completed",
        "parallel_tool_calls": False,
        "tool_choice": "auto",
        "tools": [],
        "output": [{"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": content}],
        "usage": {
            "input_tokens": 1000,
            "output_tokens": 100,
            "total_tokens": 1100,
            "input_tokens_details": {"cached_tokens": 400},
            "output_tokens_details": {"reasoning_tokens": 0},
        },
    }


def anthropic_message(body, text):
    block = {"type": "text", "text": text}
    if body.get("tools"):
        block = {"type": "tool_use", "id": "toolu_1", "name": "ballot", "input": json.loads(text)}
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": body["model"],
        "content": [block],
        "stop_reason": "tool_use" if body.get("tools") else "end_turn",
        "usage": {"input_tokens": 600, "cache_read_input_tokens": 400, "output_tokens": 100},
    }


def google_content(text, model="gemini-2.5-pro"):
    return {
        "candidates": [{"content": {"role": "model", "parts": [{"text": text}]}, "finishReason": "STOP"}],
        "modelVersion": model,
        "usageMetadata": {"promptTokenCount": 1000, "cachedContentTokenCount": 400, "candidatesTokenCount": 100},
    }
