"""The members and panels that there are: ours, and those that users add in the same form."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from moothall.core.errors import BadInput, unknown
from moothall.core.verdict import Json
from moothall.procedures.council.names import built_in, find_member, member_key

_Text = Annotated[str, Field(min_length=1, max_length=1000)]


class _Data(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Member(_Data):
    name: _Text
    field: _Text
    method: Annotated[tuple[_Text, ...], Field(min_length=1, max_length=8)]
    sees: _Text
    misses: _Text
    restraint: _Text
    aliases: tuple[_Text, ...] = ()
    keywords: tuple[_Text, ...] = ()


class Panel(_Data):
    members: tuple[str, ...]
    keywords: tuple[_Text, ...] = ()


class Roster(_Data):
    members: dict[str, Member] = {}
    triads: dict[str, Panel] = {}
    profiles: dict[str, Panel] = {}
    pairs: tuple[Panel, ...] = ()

    def member_ids(self, names: Iterable[str]) -> tuple[str, ...]:
        ids = []
        for name in names:
            if (found := find_member(name, self.members)) is None:
                raise unknown("member", name, self.members)
            if found in ids:
                raise BadInput(f"{found} is named twice. A member has one seat.")
            ids.append(found)
        return tuple(ids)


def look_up[T](kind: str, name: str, table: Mapping[str, T]) -> T:
    for key, entry in table.items():
        if member_key(key) == member_key(name):
            return entry
    raise unknown(kind, name, table)


@cache
def _built_in() -> Roster:
    return Roster.model_validate(built_in("members") | built_in("panels"))


def load_roster(tables: Sequence[Json]) -> Roster:
    roster = _built_in()
    for table in filter(None, tables):
        try:
            added = Roster.model_validate(table)
        except ValidationError as error:
            problem = error.errors()[0]
            raise BadInput(f"In the config, council.{'.'.join(map(str, problem['loc']))}: {problem['msg']}.") from None
        for member in added.members:
            if not re.fullmatch(r"\w[\w-]{0,39}", member) or member in ("chairman", "clerk", "none"):
                raise BadInput(f"{member!r} cannot be a member's id. Use another, of letters, digits and hyphens.")
            if member_key(member) in map(member_key, roster.members):
                raise BadInput(f"There is already a member {member!r}. Give yours another id.")
        roster = Roster(
            members=roster.members | added.members,
            triads=roster.triads | added.triads,
            profiles=roster.profiles | added.profiles,
            pairs=(*roster.pairs, *added.pairs),
        )
        for panel in (*added.triads.values(), *added.profiles.values(), *added.pairs):
            roster.member_ids(panel.members)
    return roster
