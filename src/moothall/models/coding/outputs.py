"""Reads what each coding CLI prints. A reader returns the reply, or else the CLI's own word on what went wrong."""

import json
import re
from collections.abc import Callable
from contextlib import suppress

from moothall.core.verdict import Json
from moothall.models.protocol import Reply


def objects(output: str) -> list[Json]:
    """The JSON objects that begin a line. A CLI prints warnings between them."""
    found = []
    for start in re.finditer(r"^\{", output, re.MULTILINE):
        with suppress(ValueError, RecursionError):
            found.append(json.JSONDecoder().raw_decode(output, start.start())[0])
    return found


def _claude(events: list[Json]) -> Reply | str:
    result = events[-1]
    if result.get("is_error"):
        reason = result.get("result") or "; ".join(result.get("errors", ())) or result["subtype"]
        return _with_status(result.get("api_error_status"), reason)
    ballot, usage = result.get("structured_output"), result.get("usage") or {}
    # modelUsage also lists the CLI's auxiliary calls. A suffix such as [1m] selects a context size, not a model.
    output_counts = {
        model.partition("[")[0]: _total([counts], "outputTokens")
        for model, counts in (result.get("modelUsage") or {}).items()
    }
    return Reply(
        json.dumps(ballot, ensure_ascii=False) if ballot else result["result"],
        input_tokens=_total([usage], "input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"),
        output_tokens=_total([usage], "output_tokens"),
        cached_tokens=_total([usage], "cache_read_input_tokens") or 0,
        finish="refusal" if result.get("stop_reason") == "refusal" else "stop",
        model=_select_model(output_counts),
    )


def _codex(events: list[Json]) -> Reply | str:
    if failed := _of(events, "turn.failed"):
        return str(failed[-1]["error"]["message"])
    # An error in a turn that was completed is one that it got over.
    if (errors := _of(events, "error")) and not _of(events, "turn.completed"):
        return str(errors[-1]["message"])
    usage = [event["usage"] for event in _of(events, "turn.completed")]
    items = [event["item"] for event in _of(events, "item.completed")]
    # Codex names a model only when the provider reroutes the request.
    reroutes = (re.match(r"model rerouted: \S+ -> (\S+)", item.get("message", "")) for item in _of(items, "error"))
    return Reply(
        _of(items, "agent_message")[-1]["text"],
        input_tokens=_total(usage, "input_tokens"),
        output_tokens=_total(usage, "output_tokens"),
        cached_tokens=_total(usage, "cached_input_tokens") or 0,
        model=next((reroute[1] for reroute in reroutes if reroute), None),
    )


def _gemini(events: list[Json]) -> Reply | str:
    result = events[-1]
    if error := result.get("error"):
        return _with_status(error.get("code"), error["message"])
    models = result.get("stats", {}).get("models", {})
    usage = [model["tokens"] for model in models.values()]
    # The role `main` wrote the response. Other roles are auxiliary calls, such as the router's.
    roles = {name: model.get("roles") or {"main": model} for name, model in models.items()}
    output_counts = {
        name: _total([own["main"]["tokens"]], "candidates") for name, own in roles.items() if "main" in own
    }
    return Reply(
        result["response"],
        input_tokens=_total(usage, "prompt"),
        output_tokens=_total(usage, "candidates", "thoughts"),
        cached_tokens=_total(usage, "cached") or 0,
        model=_select_model(output_counts),
    )


def _opencode(events: list[Json]) -> Reply | str:
    if errors := _of(events, "error"):
        error = errors[-1]["error"]
        details = error.get("data", {})
        return _with_status(details.get("statusCode"), details.get("message") or error["name"])
    steps = [event["part"] for event in _of(events, "step_finish")]
    usage = [step["tokens"] | step["tokens"].get("cache", {}) for step in steps]
    return Reply(
        _of(events, "text")[-1]["part"]["text"],
        input_tokens=_total(usage, "input", "read", "write"),
        output_tokens=_total(usage, "output", "reasoning"),
        cached_tokens=_total(usage, "read") or 0,
        finish="length" if steps and steps[-1].get("reason") == "length" else "stop",
    )


READERS: dict[str, Callable[[list[Json]], Reply | str]] = {
    "claude": _claude,
    "codex": _codex,
    "gemini": _gemini,
    "opencode": _opencode,
}


def _of(events: list[Json], kind: str) -> list[Json]:
    return [event for event in events if event.get("type") == kind]


def _total(usage: list[Json], *names: str) -> int | None:
    counts = [int(part[name]) for part in usage for name in names if part.get(name) is not None]
    return sum(counts) if counts else None


def _select_model(output_counts: dict[str, int | None]) -> str | None:
    """The model with the most output tokens."""
    return max(output_counts, key=lambda model: output_counts[model] or 0, default=None)


def _with_status(status: object, reason: str) -> str:
    return f"HTTP {status}: {reason}" if isinstance(status, int) and status >= 400 else reason
