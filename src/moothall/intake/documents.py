"""Converts an evidence file to text, choosing the format by its content: PDF, docx, notebook or plain text."""

from pathlib import Path

from moothall.core import limits
from moothall.intake.files import decode, name_of, read_bytes
from moothall.intake.formats.base64_media import replace_base64_media
from moothall.intake.formats.notebook import convert_notebook
lazy from moothall.intake.formats.isolation import convert_in_subprocess


def read_document(source: Path | str) -> str:
    return parse_document(read_bytes(source, limits.FILE_BYTES), name_of(source))


def parse_document(data: bytes, name: str) -> str:
    if data.startswith(b"%PDF-"):
        return convert_in_subprocess("pdf", data, name)
    if data.startswith(b"PK\3\4"):
        return convert_in_subprocess("docx", data, name)
    text = decode(data, name)
    return replace_base64_media(convert_notebook(text) or text)
