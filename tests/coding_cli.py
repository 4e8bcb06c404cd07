"""Stands in for a coding CLI, in the output format of each. Its --model says how it behaves."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from moothall.models.scripted import fill

log, name, *arguments = sys.argv[1:]


def after(flag):
    return arguments[arguments.index(flag) + 1] if flag in arguments else None


def emit(*events, stream=sys.stdout):
    for event in events:
        print(json.dumps(event, indent=2 if name == "gemini" else None), file=stream)


def fail(status, message):
    if name == "claude":
        emit({"type": "result", "subtype": "success", "is_error": True, "api_error_status": status, "result": message})
    elif name == "codex":
        emit({"type": "turn.failed", "error": {"message": f"unexpected status {status}: {message}"}})
    elif name == "gemini":
        Path(tempfile.gettempdir(), f"gemini-client-error-{os.getpid()}.json").write_text(prompt)
        print("Error when talking to the API {\n  code: 1\n}", file=sys.stderr)
        emit({"error": {"type": "Error", "message": message, "code": status}}, stream=sys.stderr)
    else:
        emit({"type": "error", "error": {"name": "APIError", "data": {"message": message, "statusCode": status}}})
    sys.exit(1)


def answer(text):
    if name == "claude":
        usage = {"input_tokens": 550, "cache_creation_input_tokens": 50, "cache_read_input_tokens": 400}
        result = {"type": "result", "is_error": False, "result": text, "usage": usage | {"output_tokens": 100}}
        result["modelUsage"] = {"claude-haiku-9": {"outputTokens": 8}, "claude-sonnet-9[1m]": {"outputTokens": 100}}
        emit(result | ({"result": "", "structured_output": json.loads(text)} if text.startswith("{") else {}))
    elif name == "codex":
        if behaviour == "rerouted":
            message = "model rerouted: rerouted -> gpt-8 (HighRiskCyberActivity)"
            emit({"type": "item.completed", "item": {"type": "error", "message": message}})
        emit(
            {"type": "item.completed", "item": {"type": "error", "message": "Code Mode is unavailable"}},
            {"type": "error", "message": "Reconnecting... 1/5"},
            {"type": "item.completed", "item": {"type": "agent_message", "text": "Let me weigh this."}},
            {"type": "item.completed", "item": {"type": "agent_message", "text": text}},
            {
                "type": "turn.completed",
                "usage": {"input_tokens": 1000, "cached_input_tokens": 400, "output_tokens": 100},
            },
        )
    elif name == "gemini":
        print("Loaded cached credentials.")
        tokens = {"input": 600, "prompt": 1000, "candidates": 90, "cached": 400, "thoughts": 10}
        models = {"gemini-9-pro": {"tokens": tokens, "roles": {"main": {"tokens": tokens}}}}
        if behaviour == "auto":
            router_tokens = {"candidates": 500}
            models["gemini-9-lite"] = {"tokens": router_tokens, "roles": {"utility_router": {"tokens": router_tokens}}}
        emit({"response": text, "stats": {"models": models}})
    else:
        tokens = {"input": 550, "output": 90, "reasoning": 10, "cache": {"write": 50, "read": 400}}
        emit({"type": "text", "part": {"text": text}}, {"type": "step_finish", "part": {"tokens": tokens}})


def write_gemini_history():
    state_directory = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home(), ".gemini")
    slug = f"{here.name}-{os.getpid()}"
    for parent in ("tmp", "history"):
        (state_directory / parent / slug).mkdir(parents=True)
        (state_directory / parent / slug / ".project_root").write_text(str(here))
    (state_directory / "tmp" / slug / "chats").mkdir()
    (state_directory / "tmp" / slug / "chats" / "session.jsonl").write_text(prompt)


prompt, behaviour, here = sys.stdin.buffer.read().decode(), after("--model"), Path.cwd()
if name == "gemini":
    write_gemini_history()
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(120)"]) if behaviour == "hang" else None
call = {
    "arguments": arguments,
    "variables": dict(os.environ),
    "input": prompt,
    "folder": str(here),
    "files": {path.relative_to(here).as_posix(): path.read_text() for path in here.rglob("*") if path.is_file()},
    "policy": Path(after("--policy")).read_text() if after("--policy") else None,
    "processes": [os.getpid(), *([child.pid] if child else [])],
    "group": os.getpgrp(),
}
(draft := Path(log, str(os.getpid()))).write_text(json.dumps(call))
draft.rename(draft.with_suffix(".json"))

if behaviour == "hang":
    time.sleep(120)
elif behaviour == "crash":
    sys.exit("error: unknown option '--tools'\n\nTry --help.")
elif behaviour in ("401", "404", "500"):
    fail(int(behaviour), "the provider's own reason")
elif behaviour == "ineligible":
    fail(1, "This client is no longer supported for Gemini Code Assist for individuals.")
elif behaviour == "nonsense":
    answer("Surely the first one.")
else:
    given = after("--json-schema") or (after("--output-schema") and Path(after("--output-schema")).read_text())
    schema = json.JSONDecoder().raw_decode(given or prompt.partition("JSON schema: ")[2])[0]
    answer(json.dumps(fill(schema, f"p{os.getpid()}") | {"choice": "a"}))
    sys.exit(3 if behaviour == "dying" else 0)
