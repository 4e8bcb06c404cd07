"""Detects the character encoding of a byte stream."""

import re
from typing import BinaryIO

lazy import chardet

from moothall.core.errors import BadInput

UTF_8 = "utf-8"
SAMPLE_BYTES = 200_000
# chardet scores all of its input, so a long ASCII run would outweigh the few bytes that depend on the encoding.
_CONTEXT_BYTES = 20
_LONG_ASCII_RUN = re.compile(rb"[\t\n\r -~]{%d,}" % (2 * _CONTEXT_BYTES + 1))
# Below this confidence, a quarter of chardet's results are wrong, and a refusal does less harm than a misreading.
_MIN_CONFIDENCE = 0.04


class NotText(BadInput):
    @classmethod
    def for_binary_data(cls, name: str) -> NotText:
        return cls(f"{name} is not text: it contains a NUL byte. Save it as UTF-8 text, PDF or docx.")

    @classmethod
    def for_line(cls, name: str, line_number: int) -> NotText:
        return cls(
            f"{name}, line {line_number}: a byte cannot be decoded. The text is damaged, mixes encodings, or has too "
            "few characters in a legacy encoding, such as GBK, to identify it. Correct the line, or save it as UTF-8."
        )


def is_utf8_text(data: bytes) -> bool:
    try:
        return "\0" not in data.decode()
    except UnicodeDecodeError:
        return False


def detect_encoding(stream: BinaryIO) -> str:
    """Returns UTF-8 if no other encoding is identified, so that decoding fails at the first invalid byte."""
    sample = _read_sample(stream)
    if b"\0" not in sample and _is_mostly_utf8(sample):
        return UTF_8
    # With the DOS and classic Mac code pages as candidates, chardet often takes short Windows-1252 text for one.
    eras = chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_ISO
    result = chardet.detect(sample, encoding_era=eras, prefer_superset=True, no_match_encoding=None)
    return result["encoding"] if result["encoding"] and result["confidence"] >= _MIN_CONFIDENCE else UTF_8


def _read_sample(stream: BinaryIO) -> bytes:
    sample = b""
    while len(sample) < SAMPLE_BYTES and (chunk := stream.read(SAMPLE_BYTES)):
        # A run can continue from the previous chunk.
        head, tail = sample[: -2 * _CONTEXT_BYTES], sample[-2 * _CONTEXT_BYTES :] + chunk
        sample = head + _LONG_ASCII_RUN.sub(lambda run: run[0][:_CONTEXT_BYTES] + run[0][-_CONTEXT_BYTES:], tail)
    return sample


def _is_mostly_utf8(data: bytes) -> bool:
    """chardet reports a legacy encoding for UTF-8 with one invalid byte, which would corrupt every other character."""
    text = data.decode(errors="ignore")
    multibyte_count = len(text) - len(text.encode("ascii", "ignore"))
    error_count = len(data.decode(errors="replace")) - len(text)
    return multibyte_count >= error_count
