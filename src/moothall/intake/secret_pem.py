"""Finds the base64 lines of private keys, including a part of a key that a diff shows without its BEGIN line."""

import re
from collections.abc import Iterator

from moothall.intake.secret_values import Span, looks_random

# A hunk header is a boundary too: a BEGIN line says nothing about the next hunk.
_BOUNDARY = re.compile(r"--- ?(BEGIN|END) ([A-Z\d ]{1,40})---|\n@@")
# Starts after an escape sequence such as \n. JSON may escape a slash.
_BASE64_RUN = re.compile(r"(?<![\w+/])(?:(?<=\\)[nr])?+((?=[\w+/\\]{16})(?:[A-Za-z\d+/]++|\\/)++={0,2})(?![\w(])")
_LINE_PREFIX = r"""(?:@@[-+,\d @]*@ )?[ \t#*>]*+(?:[\w. ]{0,40}+(?:[+(]|\+=)? ?(?=b?["']))?(?:b?["'`])?"""
_LINE_SUFFIX = r"""(?:\\+[rn])*+(?:["'`][ +,.;)\\]*+)?[ \t\r\\]*+$"""
# PEM and PGP wrap at 64 characters, OpenSSH at 70, and MIME encoders at 76.
_FULL_LINE = re.compile(
    rf"""(?:^{_LINE_PREFIX}|["'](?=.{{64}}\\))([A-Za-z\d+/]{{64}}(?:[A-Za-z\d+/]{{6}}){{0,2}})(?={_LINE_SUFFIX}|\\n)""",
    re.MULTILINE,
)
_PADDED_RUN = r"((?:[A-Za-z\d+/]{4})*+(?:[A-Za-z\d+/]{2}==|[A-Za-z\d+/]{3}=)?)"
_NEXT_LINE = re.compile(rf"{_LINE_SUFFIX}\n{_LINE_PREFIX}{_PADDED_RUN}{_LINE_SUFFIX}", re.MULTILINE)
# The last line of a key, which can be as short as four characters, directly before the END line.
_LAST_LINE = re.compile(
    rf"""(?:\\n|["'`]){_PADDED_RUN}(?:\\+[rn]|["'`])(?:\\+[rn]|b?["'`]|[\s+,.\\])*+-*\Z"""
    rf"""|["']{_PADDED_RUN}\\n["'][);]*+\s++[\w. ]++(?:\(|\+= ?)["']-*\Z"""
    rf"""|(?:^|(?<=[\s>]))(?<!\S )(?<!\S  ){_PADDED_RUN}\r?\n[\s#*>]*+-*\Z"""
    rf"""|(?<= ){_PADDED_RUN} -*\Z""",
    re.MULTILINE,
)
_LAST_LINE_CHARS = 160
_MIN_FULL_LINE_CHARS = 40


def find_private_keys(text: str, *, is_excerpt: bool) -> Iterator[Span]:
    """With `is_excerpt`, full lines of base64 count as a key unless a BEGIN or END line shows another type."""
    if not is_excerpt and "PRIVATE KEY" not in text:
        return
    start, opening_label = 0, ""
    for boundary in [*_BOUNDARY.finditer(text), None]:
        end = boundary.start() if boundary else len(text)
        closing_label = boundary[2] if boundary and boundary[1] == "END" else ""
        if "PRIVATE KEY" in opening_label + closing_label:
            yield from _find_key_body(text, start, end, has_end_line=bool(closing_label))
        elif is_excerpt and not (opening_label or closing_label):
            yield from _find_full_lines(text, start, end)
        if boundary:
            start = boundary.end() if boundary[1] else boundary.start() + 1
            opening_label = boundary[2] if boundary[1] == "BEGIN" else ""


def _find_key_body(text: str, start: int, end: int, *, has_end_line: bool) -> Iterator[Span]:
    last_run_end = 0
    for run in _BASE64_RUN.finditer(text, start, end):
        value = run[1]
        # A key can have a line of mostly zero bytes, which does not look random.
        if (len(value) >= _MIN_FULL_LINE_CHARS and "AAAA" in value) or _is_key_material(value):
            yield run.span(1)
            if len(value) >= _MIN_FULL_LINE_CHARS:
                last_run_end = run.end()
    if last_run_end:
        yield from _find_next_line(text, last_run_end, end)
    last_line = _LAST_LINE.search(text, max(start, end - _LAST_LINE_CHARS), end) if has_end_line else None
    if last_line and last_line.lastindex and last_line[last_line.lastindex]:
        yield last_line.span(last_line.lastindex)


def _find_full_lines(text: str, start: int, end: int) -> Iterator[Span]:
    for line in _FULL_LINE.finditer(text, start, end):
        if "AAAA" in line[1] or _is_key_material(line[1]):
            yield line.span(1)
            yield from _find_next_line(text, line.end(), end)


def _find_next_line(text: str, start: int, end: int) -> Iterator[Span]:
    """The shorter line that ends a key, when the END line is outside the excerpt."""
    line = _NEXT_LINE.match(text, start, end)
    if line and (line[1].endswith("=") or looks_random(line[1], min_length=8)):
        yield line.span(1)


def _is_key_material(value: str) -> bool:
    """Excludes hexadecimal digests, which have one letter case."""
    is_mixed_case = not value.islower() and not value.isupper()
    return is_mixed_case and looks_random(value)
