"""The hash chain that ties each event of a decision to all those before it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256

from moothall.core.verdict import Json


def digest(value: object) -> str:
    return sha256(json.dumps(value, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


@dataclass(frozen=True)
class Entry:
    """An event as it is stored. The chain covers its digest, so it still holds when the event is withheld."""

    at: str
    kind: str
    event: Json | None
    digest: str
    hash: str

    @classmethod
    def after(cls, previous: str, at: str, event: Json) -> Entry:
        """The entry that follows the hash `previous`. The first follows the decision's id."""
        content = digest(event)
        return cls(at, event["kind"], event, content, digest([previous, at, event["kind"], content]))


def first_break(decision: str, entries: Sequence[Entry]) -> int | None:
    """The index of the first entry that is not as it was written."""
    previous = decision
    for index, entry in enumerate(entries):
        if entry.event is not None and (digest(entry.event), entry.event.get("kind")) != (entry.digest, entry.kind):
            return index
        if entry.hash != digest([previous, entry.at, entry.kind, entry.digest]):
            return index
        previous = entry.hash
    return None
