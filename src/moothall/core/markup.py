"""Puts text into Markdown."""

import re

from moothall.core.text import one_line

# What could start a tag, a link, an image, emphasis or a cell anywhere, and a block at the start of a line.
_MARKUP = re.compile(
    r"[\\`*\[\]<>|~$]|&(?=#?\w+;)|(?<!\w)_|_(?!\w)|:(?=//)|(?<=www)\.|^[#+=-]|(?<=^\d)[.)]|(?<=^\d\d)[.)]"
)


def escape(text: str) -> str:
    """Text from users and models stays text."""
    return _MARKUP.sub(r"\\\g<0>", one_line(text))
