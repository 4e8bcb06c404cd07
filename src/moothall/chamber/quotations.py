"""Detects a ballot that a reply copied from its prompt, such as one planted in the evidence.

The prompt is never parsed, since a planted ballot may be escaped, split by diff prefixes or otherwise invalid JSON.
Both sides are normalized to tokens instead: `+ {\\"Choice\\": \\"Big One\\"}` becomes ` choice bigone } `.
"""

import json
import re
import string
from collections.abc import Iterator

from moothall.core.verdict import Json

# Each fragment costs one search of the prompt. The longest ones identify a ballot.
_MAX_FRAGMENTS = 24
_DELIMITERS = b"\"':,[]{"
_DELIMITERS_TO_SPACES = bytes.maketrans(_DELIMITERS, b" " * len(_DELIMITERS))
_IGNORED_BYTES = bytes({*range(33), *string.punctuation.encode()} - {*_DELIMITERS, *b"}"})
_ASCII_EQUIVALENTS = {
    **dict.fromkeys(["“", "”", "‘", "’", "＂", "：", "，", "｛"], '"'),
    **dict.fromkeys(["\xa0", "\u3000", "\u200b", "\u200c", "\u200d", "\u2060", "\ufeff"], ""),
    "｝": "}",
}


def normalize_text(text: str) -> bytes:
    """Tokens between JSON delimiters, separated by spaces, without escapes, case, whitespace or other punctuation."""
    if "\\" in text:
        # JSON nested in a JSON string doubles its backslashes at each level.
        text = re.sub(r"\\\\+", r"\\", text)
        if "\\u" in text:
            text = text.encode("raw_unicode_escape").decode("raw_unicode_escape", "ignore")
            text = text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
        text = re.sub(r"\\[bfnrt]", "", text)
    text = re.sub("&(?:amp|lt|gt);", "", re.sub("&(?:quot|apos|#0?3[49]|#x2[27]);", '"', text))
    for character, equivalent in _ASCII_EQUIVALENTS.items():
        text = text.replace(character, equivalent)
    encoded = text.casefold().encode(errors="ignore").translate(_DELIMITERS_TO_SPACES, _IGNORED_BYTES)
    return b" %b " % b" ".join(encoded.replace(b"}", b" } ").split())


def is_quotation(source: str, fields: Json, normalized_prompt: bytes) -> bool:
    """Whether the prompt has the object whose text is `source`, or one with all of `fields` in any order.

    A value matches only under its own key, so a ballot that repeats a sentence of the prompt is no quotation.
    """
    normalized_source = normalize_text(source)
    if normalized_source in normalized_prompt:
        return True
    fragments = sorted(dict.fromkeys(_iterate_fragments(fields)), key=len, reverse=True)[:_MAX_FRAGMENTS]
    # One field alone, such as "Answer: yes", also occurs in prose.
    if len(fragments) < 2 or not all(fragment in normalized_prompt for fragment in fragments):
        return False
    # Inner braces hide where an object ends. Without any, the fields must all come from one object.
    return normalized_source.count(b"}") > 1 or _has_object_with(fragments, normalized_prompt)


def _iterate_fragments(fields: Json) -> Iterator[bytes]:
    """Yields each scalar with its key, and each array item, normalized. Nulls are skipped."""
    pending: list[tuple[str, object]] = list(fields.items())
    while pending:
        key, value = pending.pop()
        match value:
            case dict():
                pending.extend(value.items())
            case list():
                pending.extend(("", item) for item in value)
            case str():
                yield normalize_text(f"{key}:{value}")
            case int() | float():
                # No closing delimiter is required: ".0", a comment or the next line's number may follow.
                yield normalize_text(f"{key}:{json.dumps(value).removesuffix('.0')}").rstrip()


def _has_object_with(fragments: list[bytes], normalized_prompt: bytes) -> bool:
    return any(
        all(fragment in segment for fragment in fragments)
        for segment in normalized_prompt.split(b"}")
        if fragments[0] in segment
    )
