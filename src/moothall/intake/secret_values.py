"""The redaction marker, and the value predicates that the redaction rules share."""

import binascii
import re
from collections.abc import Iterable

WITHHELD = "[key withheld]"

type Span = tuple[int, int]

# Character sequences that are frequent in generated strings and rare in identifiers.
RANDOM_SEQUENCE = re.compile(r"\d[A-Za-z]|[a-z][A-Z]{2}|[A-Z][a-z][A-Z]|[A-Z]{2}[a-z]")
CAMEL_CASE_NAME = re.compile(r"(?:[A-Z]++[a-z]{2,}+){3,}")
_CODE = re.compile(
    r"""
    \$[({] | `.*` | [<>]\( | \{[{%] | \#\{ | <%                 # substitution or template
    | \{[\w.\[\]'"!:]*\} | %\(\w+\) | \\\(\w                    # format field
    | \w\((?:\)|\\?["']) | ^[\w.]+\(.*\);?$                     # call
    | \s(?:[|&]{1,2}|[<>]{1,2})\s | ;\s | \|\s*(?:ba|z)?sh\b    # shell operator
    """,
    re.VERBOSE,
)
_PLACEHOLDER = re.compile(
    r"(?:\$(?:env:)?(?:[A-Z_][A-Z_\d]*|[a-z_][A-Za-z_]*|\d))+|%\w+%|(?:%[sv]\W?)+|<[^<>]+>|\[[A-Z_\d]+\]|\W*"
)
# Has none of the characters that code and placeholders need.
_PLAIN_VALUE = re.compile(r"\w[\w.:=@/+!-]*+")
# Django generates these. About 4% contain `$(` or `()`, but with no space, dot or slash they hold no useful command.
_DJANGO_KEY = re.compile(r"(?=(?:\D*+\d){3})[a-z\d!@#$%^&*()_=+-]{50,66}")
# A longer value is searched in overlapping windows, to bound the backtracking of _CODE.
_MAX_INSPECTED_CHARS = 400


def is_literal(value: str) -> bool:
    """Whether `value` is data, as opposed to code, a variable reference, a placeholder or the redaction marker."""
    if value.isalnum():
        return len(value) < 3 or bool(value.strip("xX"))
    if _PLAIN_VALUE.fullmatch(value):
        return True
    if value == WITHHELD or _PLACEHOLDER.fullmatch(value):
        return False
    if len(value) >= 50 and _DJANGO_KEY.fullmatch(value):
        return True
    if len(value) <= _MAX_INSPECTED_CHARS:
        return not _CODE.search(value)
    windows = range(0, len(value), _MAX_INSPECTED_CHARS // 2)
    return not any(_CODE.search(value, start, start + _MAX_INSPECTED_CHARS) for start in windows)


def looks_random(value: str, min_length: int = 16) -> bool:
    """Whether `value` has at least `min_length` characters, and resembles a generated string more than a name."""
    sample = value[:64]
    return len(value) >= min_length and len(RANDOM_SEQUENCE.findall(sample)) >= max(2, len(sample) // 12)


def decode_base64_text(value: str) -> str:
    """Returns the printable text that `value` encodes, or an empty string."""
    try:
        decoded = binascii.a2b_base64(value, strict_mode=True).decode()
    except ValueError:
        return ""
    return decoded if decoded.replace("\n", "").replace("\r", "").isprintable() else ""


def lower_ascii(text: str) -> str:
    """Unlike `str.lower`, keeps every index. Searching the result is several times faster than `re.IGNORECASE`."""
    return text.encode("ascii", "replace").lower().decode()


def replace_spans(text: str, spans: Iterable[Span]) -> str:
    """Replaces each span with the marker. Overlapping spans share one marker."""
    parts, position = [], 0
    for start, end in sorted(spans):
        if start >= position:
            parts.append(text[position:start])
        position = max(position, end)
    return WITHHELD.join([*parts, text[position:]])
