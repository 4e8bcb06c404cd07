"""Inline text conversion that PDF and docx share: formatting tags and symbol fonts."""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

lazy from mammoth.docx.dingbats import dingbats

from moothall.intake.unread import format_unread_marker

SYMBOL_FONTS = ("Symbol", "Webdings", "Wingdings 2", "Wingdings 3", "Wingdings")
# Word stores code N of a symbol font as U+F000 + N.
SYMBOL_CODE = re.compile("[\uf020-\uf0ff]")


class Span(NamedTuple):
    text: str
    # The formatting that changes the meaning, outermost first: "s", "sup" or "sub".
    tags: tuple[str, ...] = ()


def format_spans(spans: Iterable[Span]) -> str:
    """Joins `spans`, with one pair of tags around each sequence that has the same formatting."""
    parts = []
    for tags, group in groupby((span for span in spans if span.text), key=lambda span: span.tags):
        text = "".join(span.text for span in group)
        for tag in reversed(tags if text.strip() else ()):
            text = f"<{tag}>{text}</{tag}>"
        parts.append(text)
    return "".join(parts)


def decode_symbol(font: str, character: str) -> str:
    """Returns the Unicode character that a symbol font draws for `character`, or a marker."""
    code_point = dingbats.get((font, ord(character) & 0xFF))
    return chr(code_point) if code_point else format_unread_marker("symbol")
