"""A project's git objects, kept in the record: a commit is stored with the step that makes it, for every server."""

from collections.abc import Callable, Sequence

import sqlalchemy as sa
from dulwich.object_store import BaseObjectStore
from dulwich.objects import ObjectID, RawObjectID, ShaFile

from moothall.store.hall_tables import git_objects

_ONE = (git_objects.c.project == sa.bindparam("project"), git_objects.c.sha == sa.bindparam("sha"))
_READ, _FIND = (
    sa.select(git_objects.c.kind, git_objects.c.data).where(*_ONE),
    sa.select(git_objects.c.kind).where(*_ONE),
)


class Objects(BaseObjectStore):
    def __init__(self, db: sa.Connection, project: str) -> None:
        super().__init__()
        self._db, self._project = db, project

    def contains_loose(self, sha: ObjectID) -> bool:
        return self._db.scalar(_FIND, self._key(sha)) is not None

    def get_raw(self, name: RawObjectID | ObjectID) -> tuple[int, bytes]:
        if (row := self._db.execute(_READ, self._key(name)).first()) is None:
            raise KeyError(name)
        return row.kind, row.data

    def add_object(self, obj: ShaFile) -> None:
        if obj.id not in self:
            row = {"kind": obj.type_num, "data": obj.as_raw_string()}
            self._db.execute(git_objects.insert(), self._key(obj.id) | row)

    def add_objects(
        self, objects: Sequence[tuple[ShaFile, str | None]], progress: Callable[..., None] | None = None
    ) -> None:
        for one, _ in objects:
            self.add_object(one)

    def _key(self, sha: bytes) -> dict[str, str]:
        return {
            "project": self._project,
            "sha": sha.hex() if len(sha) == self.object_format.oid_length else sha.decode(),
        }
