"""Replaces base64-encoded media inside text with a marker."""

import re

from moothall.intake.unread import format_unread_marker

# Text and script types are excluded: their payload can be the very code under review.
_MEDIA_TYPE = r"(image|audio|video|font|application(?=/(?:pdf|x-font|font)))/[\w.+-]{1,60}"
_DIGIT = "[A-Za-z0-9+/=]"
_WRAPPED_PAYLOAD = rf"{_DIGIT}*+(?:\s++{_DIGIT}{{60,}}+)++\s*+{_DIGIT}*+(?=[\"')])"
_DATA_URI = re.compile(rf"data:{_MEDIA_TYPE}(?:;[\w=-]{{1,40}}){{0,3}};base64,(?:{_WRAPPED_PAYLOAD}|{_DIGIT}{{64,}})")
# The form in a notebook's JSON, which reaches here in a diff or in a notebook with merge conflicts.
_NOTEBOOK_ENTRY = re.compile(rf'"{_MEDIA_TYPE}": ?"({_DIGIT}{{64,}}+(?:\\n{_DIGIT}*+)*+)"')


def replace_base64_media(text: str) -> str:
    text = _DATA_URI.sub(_format_media_marker, text)
    return _NOTEBOOK_ENTRY.sub(lambda match: match[0].replace(match[2], _format_media_marker(match)), text)


def _format_media_marker(match: re.Match[str]) -> str:
    return format_unread_marker("embedded file" if match[1] == "application" else match[1])
