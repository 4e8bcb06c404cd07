"""Converts a PDF or docx in a subprocess with memory and CPU limits. This module is also that subprocess's entry point.

A few kilobytes of either format can expand to gigabytes, and PDFium is native code that is not thread-safe and has no
limits of its own. Conversion has two phases. Loading parses the file and checks its size under a short CPU limit, so
that an oversized file is refused before the slower text conversion starts.
"""

import json
import signal
import subprocess
import sys
from importlib import import_module
from typing import Literal

from moothall.core import limits
from moothall.core.errors import BadInput
from moothall.intake.files import NotText
from moothall.intake.unread import remove_unread_markers

if sys.platform == "linux":
    import resource


def convert_in_subprocess(file_format: Literal["pdf", "docx"], data: bytes, name: str) -> str:
    # -P keeps the working directory, which may be an untrusted repository, off sys.path.
    command = [sys.executable, "-P", "-m", __name__, file_format, json.dumps(name[-1000:])]
    process = subprocess.run(command, input=data, capture_output=True, check=False)
    if process.returncode == 0:
        kind, text = json.loads(process.stdout)
        if kind != "text":
            raise (NotText if kind == NotText.__name__ else BadInput)(text)
        return str(text)
    if sys.platform == "linux" and process.returncode == -signal.SIGXCPU:
        raise BadInput(
            f"{name} is over the CPU limit for a document: {limits.DOCUMENT_LOAD_SECONDS} s to load, and "
            f"{limits.DOCUMENT_CONVERSION_SECONDS} s to convert. Give only the pages that matter."
        )
    # PDFium aborts on a failed allocation, so the exit status does not distinguish that from another crash.
    raise BadInput(
        f"{name} is over the memory limit for a document, {limits.DOCUMENT_MEMORY_BYTES:,} bytes, or is damaged "
        f"(exit status {process.returncode}). Give only the pages that matter, or save it as text."
    )


def _set_resource_limits(cpu_seconds: int) -> None:
    if sys.platform == "linux":
        for kind, limit in (
            (resource.RLIMIT_CPU, cpu_seconds),
            (resource.RLIMIT_AS, limits.DOCUMENT_MEMORY_BYTES),
            (resource.RLIMIT_CORE, 0),
        ):
            _, hard_limit = resource.getrlimit(kind)
            soft_limit = limit if hard_limit == resource.RLIM_INFINITY else min(limit, hard_limit)
            resource.setrlimit(kind, (soft_limit, hard_limit))


def _convert_document(file_format: str, data: bytes, name: str) -> str:
    converter = import_module(f"moothall.intake.formats.{file_format}.converter")
    _set_resource_limits(limits.DOCUMENT_LOAD_SECONDS)
    document = converter.load_document(data, name)
    _set_resource_limits(limits.DOCUMENT_CONVERSION_SECONDS)
    text: str = converter.convert_document(document)
    limits.at_most(limits.MATERIAL_CHARS, len(text), f"characters in {name}", "Give only the pages that matter.")
    if text and not remove_unread_markers(text).strip():
        raise NotText(f"{name} has no readable text, and may be a scan. Run OCR on it first.")
    return text


def _run_subprocess(file_format: str, name: str) -> None:
    try:
        result = "text", _convert_document(file_format, sys.stdin.buffer.read(), name)
    except MemoryError:
        raise
    except BadInput as error:
        result = type(error).__name__, str(error)
    except Exception as error:
        # A damaged file raises many exception types, from zipfile, zlib, the XML parser and PDFium.
        result = NotText.__name__, f"{name} cannot be read ({error}). Save it again without a password, or as text."
    json.dump(result, sys.stdout)


if __name__ == "__main__":
    _run_subprocess(sys.argv[1], json.loads(sys.argv[2]))
