"""Runs a coding CLI for one ballot: no shell, no tools, a folder of its own, and few of our variables."""

import asyncio
import json
import os
import re
import shutil
import signal
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from string import Template
from tempfile import TemporaryDirectory

import platformdirs

from moothall.core.errors import BadInput, unknown
from moothall.core.faults import Cause, Fault
from moothall.core.text import uncoloured
from moothall.models.backend import Backend
from moothall.models.coding import gemini
from moothall.models.coding.environment import TABLE, get_inherited_environment
from moothall.models.coding.outputs import READERS, objects
from moothall.models.protocol import Reply, Request, with_schema
from moothall.models.slots import acquire_slot

# No CLI says what its model can read, and some shorten a longer prompt without a word. The config can raise this.
_CONTEXT = 200_000
# Each takes some hundred megabytes.
_AT_ONCE = 6
_OUTPUT_BYTES = 4_000_000
# A CLI has made its own retries by the time that it fails, so none of these causes leads to another.
_CAUSES = (
    (r"\b401\b|\blog(ged)? ?in\b|authenticat|authoriz|auth method|API.KEY|Code Assist for individuals", Cause.LOGIN),
    (r"\b402\b|(usage|session|weekly) limit|hit your limit|credit balance|quota", Cause.CREDIT),
    (r"\b404\b|model.{0,40}not (found|supported)", Cause.NOT_FOUND),
    (r"too long|context (window|length)", Cause.TOO_LARGE),
)


def installed() -> list[str]:
    return [name for name in TABLE["clis"] if shutil.which(name)]


def backend(name: str) -> Backend:
    """`name` is `cli:NAME` or `cli:NAME:MODEL`."""
    cli, _, model = name.removeprefix("cli:").partition(":")
    if cli not in TABLE["clis"]:
        raise unknown("coding CLI", cli, TABLE["clis"])
    if model and not re.fullmatch(r"\w[\w.:/@+\[\]-]*", model):
        raise BadInput(f"{model!r} is not the id of a model. Write cli:{cli}:MODEL, or cli:{cli} for its default.")
    if not (program := shutil.which(cli)):
        raise BadInput(f"{name} needs the program `{cli}` on your PATH. Install it and log in, or seat another model.")
    account = f"cli:{cli}"
    seat = CodingCli(cli, Path(program).absolute(), model)
    return Backend(
        name=name, model=seat, account=account, context=_CONTEXT, turn=partial(acquire_slot, account, _AT_ONCE)
    )


class CodingCli:
    def __init__(self, cli: str, program: Path, model: str) -> None:
        self._cli = cli
        self._row = TABLE["clis"][cli]
        self._program = program
        self._model = ["--model", model] if model else []
        # Windows runs these through its shell, which must never see an option's label.
        self._schema = [] if program.suffix.lower() in (".cmd", ".bat") else self._row.get("schema", [])

    async def reply(self, request: Request) -> Reply:
        # Not the shared temporary folder: these programs read settings from the folders above their own.
        parent = platformdirs.user_cache_path("moothall", ensure_exists=True).resolve()
        with TemporaryDirectory(prefix="seat-", dir=parent, ignore_cleanup_errors=True) as call_directory:
            try:
                code, output, errors = await self._run(request, Path(call_directory))
            finally:
                if self._cli == "gemini":
                    gemini.delete_history(Path(call_directory))
        said = (errors.strip() or output.strip() or "it printed nothing").splitlines()
        answer: Reply | str = next((line for line in reversed(said) if "error" in line.lower()), said[-1])
        with suppress(LookupError, TypeError, AttributeError, ValueError):
            answer = READERS[self._cli](objects(output) or objects(errors))
        if isinstance(answer, Reply) and not code:
            return answer
        reason = answer if isinstance(answer, str) else f"it ended with exit code {code}"
        cause = next((cause for words, cause in _CAUSES if re.search(words, reason, re.IGNORECASE)), Cause.PROGRAM)
        raise Fault(cause, reason, may_be_billed=cause is Cause.PROGRAM)

    def _prompt(self, request: Request) -> str:
        prompt = f"{request.shared}\n\n{request.prompt if self._schema else with_schema(request)}"
        if self._row.get("escapes_at"):
            prompt, escaped = re.subn(r"@++(?=\S)", lambda run: r"\@" * len(run[0]), prompt)
            return f"Below, \\@ stands for a plain at sign.\n\n{prompt}" if escaped else prompt
        return prompt

    async def _run(self, request: Request, beside: Path) -> tuple[int, str, str]:
        values = {"schema": json.dumps(request.schema), "brief": TABLE["brief"], "beside": beside.as_posix()}
        effort_arguments = self._row.get("effort", []) if request.effort else []
        values["effort"] = request.effort or ""

        def filled(text: str) -> str:
            return Template(text).substitute(values)

        work = beside / "work"
        work.mkdir()
        for name, text in self._row.get("files", {}).items():
            (work / name).parent.mkdir(exist_ok=True)
            (work / name).write_text(filled(text), "utf-8")
        variables = get_inherited_environment(self._cli)
        variables |= {name: filled(text) for name, text in self._row.get("sets", {}).items()}
        first, *rest = map(filled, self._row["arguments"])

        # Files and not pipes: one CLI waits for ever on an open input, and a stray child can hold an output open.
        prompt, output, errors = beside / "prompt", beside / "output", beside / "errors"
        prompt.write_bytes(self._prompt(request).encode())
        with prompt.open("rb") as stdin, output.open("wb") as stdout, errors.open("wb") as stderr:
            process = await asyncio.create_subprocess_exec(
                self._program,
                *(first, *self._model, *map(filled, (*effort_arguments, *self._schema)), *rest),
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                cwd=work,
                env=variables,
                start_new_session=True,
            )
        try:
            await process.wait()
        finally:
            with suppress(ProcessLookupError, PermissionError):
                if sys.platform == "win32":
                    process.kill()
                else:
                    os.killpg(process.pid, signal.SIGKILL)
            code = await process.wait()
        return code, _head(output), _head(errors)


def _head(path: Path) -> str:
    with path.open("rb") as file:
        return uncoloured(file.read(_OUTPUT_BYTES).decode(errors="replace"))
