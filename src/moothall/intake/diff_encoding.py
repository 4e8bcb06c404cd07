"""Decodes a unified diff, in which each side of each file can have its own encoding."""

import io
import re
import string
from collections.abc import Iterator

from moothall.intake.encoding import UTF_8, NotText, detect_encoding, is_utf8_text

_COLOR = rb"(?:\x1b\[[\d;]*m)*"
_GIT_HEADER = re.compile(rb"^(?=%bdiff --(?:git|cc) )" % _COLOR, re.MULTILINE)
_UNIFIED_HEADER = re.compile(rb"^(?=%b--- (.*)\n%b\+\+\+ (.*)\n%b@@)" % (_COLOR, _COLOR, _COLOR), re.MULTILINE)
_LEADING_COLOR = re.compile(_COLOR)
# The kinds of line. The first four are also their prefixes.
_REMOVED, _ADDED, _CONTEXT, _HUNK_HEADER, _METADATA = b"-", b"+", b" ", b"@", b"metadata"


def is_diff(data: bytes) -> bool:
    return bool(_GIT_HEADER.search(data) or _UNIFIED_HEADER.search(data))


def decode_diff(data: bytes, name: str, *, undecodable_as_binary: bool) -> str:
    # Changed lines can imitate a `---` and `+++` header, but not a `diff --git` header.
    header = _GIT_HEADER if _GIT_HEADER.search(data) else _UNIFIED_HEADER
    starts = [match.start() for match in header.finditer(data)]
    texts, line_number = [], 1
    for start, end in zip([0, *starts], [*starts, len(data)], strict=True):
        section = data[start:end]
        try:
            texts.append(section.decode() if is_utf8_text(section) else _decode_section(section, name, line_number))
        except NotText:
            if not undecodable_as_binary:
                raise
            texts.append(_format_as_binary(section))
        line_number += section.count(b"\n")
    return "".join(texts)


def _decode_section(section: bytes, name: str, first_line_number: int) -> str:
    """Decodes the headers and hunks of one file."""
    lines = list(_classify_lines(section))

    def join_lines(*kinds: bytes) -> bytes:
        return b"".join(content for kind, content, _ in lines if kind in kinds)

    old, new = _detect_side_encodings(join_lines(_REMOVED, _CONTEXT), join_lines(_ADDED, _CONTEXT))
    metadata = UTF_8 if is_utf8_text(join_lines(_METADATA)) else _detect_ascii_superset(section)
    encodings = {_REMOVED: [old], _ADDED: [new], _CONTEXT: [old, new], _HUNK_HEADER: [old], _METADATA: [metadata]}
    texts = []
    for line_number, (kind, _, line) in enumerate(lines, first_line_number):
        # git truncates the function name in a hunk header, possibly inside a character.
        errors = "ignore" if kind == _HUNK_HEADER else "strict"
        try:
            text, *others = {line.decode(encoding, errors) for encoding in encodings[kind]}
        except UnicodeDecodeError:
            raise NotText.for_line(name, line_number) from None
        # A context line that differs between the two encodings shows that one side mixes them.
        if others or "\0" in text:
            raise NotText.for_line(name, line_number)
        texts.append(text)
    return "".join(texts)


def _classify_lines(section: bytes) -> Iterator[tuple[bytes, bytes, bytes]]:
    """Yields each line's kind, its content after the prefix, and the complete line."""
    in_hunk = False
    for line in io.BytesIO(section):
        uncolored = _LEADING_COLOR.sub(b"", line)
        prefix = uncolored[:1]
        in_hunk = uncolored.startswith(b"@@") or (in_hunk and prefix in b"-+ \\\r\n")
        yield (prefix, uncolored[1:], line) if in_hunk and prefix in b"-+ @" else (_METADATA, line, line)


def _detect_side_encodings(old: bytes, new: bytes) -> tuple[str, str]:
    old_encoding, new_encoding = _detect_ascii_superset(old), _detect_ascii_superset(new)
    if is_utf8_text(old) or is_utf8_text(new):
        return old_encoding, new_encoding
    old_lines = set(old.decode(old_encoding, "ignore").split("\n"))
    if any(line in old_lines and not line.isascii() for line in new.decode(new_encoding, "ignore").split("\n")):
        return old_encoding, new_encoding
    # No common line confirms a conversion between legacy encodings, and both sides together are a larger sample.
    common_encoding = _detect_ascii_superset(old + new)
    return common_encoding, common_encoding


def _detect_ascii_superset(data: bytes) -> str:
    """Rejects encodings such as UTF-16 and EBCDIC, which would alter the prefixes and the code of a diff."""
    encoding = detect_encoding(io.BytesIO(data))
    return encoding if string.printable.encode().decode(encoding, "replace") == string.printable else UTF_8


def _format_as_binary(section: bytes) -> str:
    if header := _UNIFIED_HEADER.search(section):
        old_path, new_path = (path.removesuffix(b"\t") for path in header.groups())
        section = section[: header.start()] + b"Binary files %b and %b differ\n" % (old_path, new_path)
    return section.decode(errors="backslashreplace")
