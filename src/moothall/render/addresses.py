"""Removes server addresses and file paths from the model names in a decision that is to be shared."""

import re
from dataclasses import asdict
from pathlib import PureWindowsPath
from typing import Any
from urllib.parse import urlsplit

from moothall.core.events import PRIVATE_KINDS, Cast, SeatEvent
from moothall.core.minutes import Minutes
from moothall.core.seat import EMBEDDED, id_of, provider_of
from moothall.store.codec import typed

_SERVER = "[server]"
_MESSAGE_FIELDS = ("detail", "notices")


def remove_addresses(minutes: Minutes) -> Minutes:
    """Returns a copy for display. Two models that would get the same short name are numbered."""
    replacements: dict[str, str] = {}
    urls = [endpoint.base_url for endpoint in minutes.opened.endpoints]
    for model in dict.fromkeys([*minutes.opened.all_models, *(event.model for event in minutes.ever(SeatEvent))]):
        urls += [provider_of(model)] if "@http" in model else []
        short_name = name = _shorten_model_name(model)
        number = 1
        while name in replacements.values():
            name = f"{short_name} ({(number := number + 1)})"
        replacements[model] = name
    # A self-hosted server may name its model by the file's path.
    served = {cast.answered_by for cast in minutes.ever(Cast) if cast.answered_by}
    replacements |= {name: PureWindowsPath(name).name for name in served if re.match(r"/|\w:\\", name)}
    names = {old: new for old, new in replacements.items() if old != new}
    # A connection error or a gateway's message can repeat the address. Elsewhere the same text is the user's own.
    hosts = (host for url in urls for host in (url, urlsplit(url).netloc, urlsplit(url).hostname or ""))
    messages = names | {host: _SERVER for host in hosts if not host.isalnum()}
    if not messages:
        return minutes

    def replace_addresses(value: Any, table: dict[str, str]) -> Any:
        match value:
            case str() if table:
                pattern = "|".join(map(re.escape, sorted(table, key=len, reverse=True)))
                return re.sub(pattern, lambda found: table[found[0]], value)
            case dict():
                return {
                    replace_addresses(key, table): replace_addresses(
                        item, messages if key in _MESSAGE_FIELDS else table
                    )
                    for key, item in value.items()
                }
            case list() | tuple():
                return [replace_addresses(item, table) for item in value]
        return value

    return Minutes(
        [
            event if event.kind in PRIVATE_KINDS else typed([replace_addresses(asdict(event), names)])[0]
            for event in minutes.events
        ]
    )


def _shorten_model_name(model: str) -> str:
    if "@http" in model:
        return id_of(model)
    if provider_of(model) == EMBEDDED and model.lower().endswith(".gguf"):
        return f"{EMBEDDED}:{PureWindowsPath(id_of(model)).name}"
    return model
