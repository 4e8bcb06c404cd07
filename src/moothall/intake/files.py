"""Reads a file, or standard input, as text."""

import codecs
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import BinaryIO, TextIO

from moothall.core import limits
from moothall.core.errors import BadInput
from moothall.core.text import storable
from moothall.intake.diff_encoding import decode_diff, is_diff
from moothall.intake.encoding import SAMPLE_BYTES, UTF_8, detect_encoding, is_utf8_text
from moothall.intake.encoding import NotText as NotText

STANDARD_INPUT = "-"


def expanded(source: Path | str) -> Path:
    # Path.expanduser raises on a name such as Word's ~$report.docx.
    return Path(os.path.expanduser(source))  # noqa: PTH111


def is_file(name: str) -> bool:
    """For any text, though Path.is_file raises on one that is too long to be a name."""
    return os.path.isfile(name)  # noqa: PTH113


def name_of(source: Path | str) -> str:
    return "standard input" if source == STANDARD_INPUT else storable(Path(source).as_posix())


@contextmanager
def reading(source: Path | str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise BadInput(f"There is no file {name_of(source)}. Check the path.") from None
    except OSError as error:
        raise BadInput(f"{name_of(source)} cannot be read: {error.strerror}.") from error


def read_bytes(source: Path | str, limit: int) -> bytes:
    """The string `-` is standard input."""
    with reading(source):
        if source == STANDARD_INPUT:
            if sys.stdin is None or sys.stdin.isatty():
                raise BadInput("Nothing is piped to standard input. Pipe it in, or name a file.")
            data = sys.stdin.buffer.read(limit + 1)
        else:
            with expanded(source).open("rb") as file:
                data = file.read(limit + 1)
    if len(data) > limit:
        raise BadInput(f"{name_of(source)} is over the limit of {limit:,} bytes. Give a smaller file.")
    return data


def decode(data: bytes, name: str, *, undecodable_as_binary: bool = False) -> str:
    """With `undecodable_as_binary`, a file in a diff that cannot be decoded is shown as git shows a binary file."""
    if is_utf8_text(data):
        text = data.decode()
    elif is_diff(data):
        text = decode_diff(data, name, undecodable_as_binary=undecodable_as_binary)
    else:
        with _decode_stream(io.BytesIO(data), name) as stream:
            text = stream.read()
        if "\0" in text:
            raise NotText.for_binary_data(name)
    # A lone CR among other line ends stays in its line: in a diff, breaking there would forge a line.
    return text.removeprefix("\ufeff").replace("\r\n" if "\n" in text else "\r", "\n")


def read_text(source: Path | str, limit: int = limits.DATA_FILE_BYTES) -> str:
    return decode(read_bytes(source, limit), name_of(source))


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """Opens a file of any size for streaming, with its line endings unchanged."""
    with reading(path), path.open("rb") as file, _decode_stream(file, name_of(path)) as stream:
        yield stream


@contextmanager
def _decode_stream(source: BinaryIO, name: str) -> Iterator[TextIO]:
    encoding = detect_encoding(source)
    source.seek(0)
    if "\0" in source.read(SAMPLE_BYTES).decode(encoding, "ignore"):
        raise NotText.for_binary_data(name)
    source.seek(0)
    with io.TextIOWrapper(source, "utf-8-sig" if encoding == UTF_8 else encoding, newline="") as stream:
        try:
            yield stream
        except UnicodeDecodeError as error:
            # error.object is the decoder's current buffer, which ends at the position of `source`.
            error_offset = source.tell() - len(error.object) + error.start
            raise NotText.for_line(name, _find_line_number(source, encoding, error_offset)) from None


def _find_line_number(source: BinaryIO, encoding: str, offset: int) -> int:
    source.seek(0)
    chunks = iter(lambda: source.read(min(SAMPLE_BYTES, offset - source.tell())), b"")
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    texts = chain(codecs.iterdecode(chunks, encoding, "ignore"), [" "])
    return 1 + sum(newlines.decode(text).count("\n") for text in texts)
