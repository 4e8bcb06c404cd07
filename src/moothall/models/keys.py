"""Keeps the user's keys out of everything that is stored, shown or sent as text."""

import os
import re
from collections.abc import Iterable

_KEY_VARIABLE = re.compile(r"(API_?KEY|ACCESS_KEY|_TOKEN|_SECRET|_TOKEN_BEDROCK)$")
# A shorter value is a stand-in such as "ollama" or "none", and an ordinary word too.
_SHORTEST = 12


class Keys:
    def __init__(self, variables: Iterable[str | None] = ()) -> None:
        named = set(variables)
        found = {name: os.environ[name].strip() for name in os.environ if name in named or _KEY_VARIABLE.search(name)}
        self._values = sorted(
            ((value, name) for name, value in found.items() if len(value) >= _SHORTEST), key=lambda key: -len(key[0])
        )

    def hide(self, text: str) -> str:
        """The text with each key replaced by the name of its variable."""
        for value, name in self._values:
            text = text.replace(value, f"[{name}]")
        return text
