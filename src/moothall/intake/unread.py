"""Marks the position of document content that cannot be converted to text, and reports those marks as a notice."""

import re
from collections import Counter
from collections.abc import Iterable

from moothall.core.language import Language
from moothall.core.question import Evidence

_MARKER = re.compile(r"\[not read: ([\w ,]{1,60})\]")


def format_unread_marker(description: str) -> str:
    return f"[not read: {description}]"


def remove_unread_markers(text: str) -> str:
    return _MARKER.sub("", text)


def describe_unread_content(parts: Iterable[Evidence], language: Language) -> list[str]:
    """Returns one notice that names each part with a marker, or no notice."""
    entries = []
    for part in parts:
        if counts := Counter(_MARKER.findall(part.text)):
            kinds = [kind if count == 1 else f"{kind} ×{count}" for kind, count in counts.items()]
            entries.append(f"{part.name} ({language.some(kinds)})")
    heading = language.say("Not read, and marked in the text: ", "以下内容未被读取，已在文中标出：")
    return [heading + language.some(entries)] if entries else []
