"""What the hall does on a forge. Each step looks before it acts, so doing it again after a crash adds nothing."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from dulwich.client import HTTPUnauthorized
from dulwich.errors import GitProtocolError, NotGitRepository
from dulwich.object_store import BaseObjectStore, MemoryObjectStore, ObjectStoreGraphWalker, OverlayObjectStore
from dulwich.objects import ObjectID, ShaFile
from dulwich.refs import Ref

from moothall.assembly import commits
from moothall.assembly.forges.protocol import Blocked, Delayed, Forge, Found
from moothall.assembly.project import MAIN, Pull, Repository


@dataclass(frozen=True)
class Settled:
    """Main as it is on the forge, whether a pull request's head is in it, and what of it the hall lacks."""

    is_merged: bool
    # None if the repository is gone.
    main: str | None
    objects: list[ShaFile]


def ref(branch: str) -> Ref:
    return Ref(f"refs/heads/{branch}".encode())


def create(forge: Forge, store: BaseObjectStore, project: str, wanted: str, first_commit: str) -> Repository:
    """A repository that is someone else's is never written to. The project then takes a longer name."""
    mark, names = f"Moothall {project}", (wanted, f"{wanted}-{project.rpartition('-')[2]}")
    # Both are looked at, in case the shorter has become free since the longer was made.
    marks = {name: forge.mark_of(name) for name in names}
    if not (name := next((name for name in names if marks[name] == mark), None)):
        if not (name := next((name for name in names if marks[name] is None), None)):
            raise Blocked(f"The names {' and '.join(names)} are both taken on the forge.")
        forge.create(name, mark)
    push(forge, store, name, MAIN, [first_commit])
    return Repository(name, forge.name, forge.url_of(name))


def push(forge: Forge, store: BaseObjectStore, repository: str, branch: str, own: Sequence[str]) -> None:
    """Moves a branch to the last of its own commits, and only from one of them."""

    def update(refs: dict[Ref, ObjectID]) -> dict[Ref, ObjectID]:
        if (now := refs.get(ref(branch))) and now.decode() not in own:
            raise Blocked(f"Someone has moved {branch} on the forge, to {now.decode()}.")
        return {ref(branch): commits.oid(own[-1])}

    client, path = forge.transport(repository)
    with _git():
        result = client.send_pack(os.fsencode(path), update, store.generate_pack_data)
    if problem := (result.ref_status or {}).get(ref(branch)):
        raise Delayed(f"The forge turned away the push: {problem}")


def open_pull(forge: Forge, repository: str, pull: Pull, title: str, body: str) -> Found:
    return _unmoved(forge.find(repository, pull.branch) or forge.open(repository, pull.branch, title, body), pull)


def merge(
    forge: Forge,
    store: BaseObjectStore,
    repository: str,
    pull: Pull,
    words: tuple[str, str],
    permit: Callable[[], object],
) -> Settled:
    """`permit` is called last of all, and raises if the approval no longer stands."""
    now, store = _look(forge, store, repository, pull)
    if now.is_merged:
        return now
    assert now.main
    if (found := _unmoved(forge.find(repository, pull.branch), pull)).state == "closed":
        raise Blocked("Someone has closed it on the forge.")
    if found.state == "open":
        if both := commits.conflicts(store, pull.base, now.main, pull.head):
            raise Blocked(f"It conflicts with main, where {', '.join(both[:5])} changed too.")
        permit()
        forge.merge(repository, found, *words)
    after, _ = _look(forge, store, repository, pull)
    if not after.is_merged:
        raise Delayed("The forge says that it is merged, but main does not have its commit.")
    return replace(after, objects=[*now.objects, *after.objects])


def close(forge: Forge, store: BaseObjectStore, repository: str, pull: Pull) -> Settled:
    if not pull.merge_was_sent and forge.mark_of(repository) is None:
        return Settled(False, None, [])
    if (found := forge.find(repository, pull.branch)) and found.state == "open":
        forge.close(repository, found)
    return _look(forge, store, repository, pull)[0]


def _unmoved(found: Found | None, pull: Pull) -> Found:
    if found is None:
        raise Blocked(f"The forge no longer has a pull request from {pull.branch} to {MAIN}.")
    if found.head != pull.head:
        raise Blocked(f"Its head has moved on the forge, from {pull.head} to {found.head}.")
    return found


def _look(forge: Forge, store: BaseObjectStore, repository: str, pull: Pull) -> tuple[Settled, BaseObjectStore]:
    """Main on the forge, and a store that has all of it."""

    def wanted(refs: object, depth: int | None = None) -> list[ObjectID]:
        assert isinstance(refs, dict)
        if ref(MAIN) not in refs:
            raise Blocked(f"The repository no longer has a branch {MAIN}.")
        return [] if refs[ref(MAIN)] in store else [refs[ref(MAIN)]]

    (client, path), fetched = forge.transport(repository), MemoryObjectStore()
    known = ObjectStoreGraphWalker([commits.oid(pull.head)], lambda sha: commits.commit_at(store, sha.decode()).parents)
    pack, unpack, _ = fetched.add_pack()
    with pack, _git():
        main = client.fetch_pack(path, wanted, known, pack.write).refs[ref(MAIN)]
        unpack()
    assert main
    both = OverlayObjectStore([fetched, store])
    is_merged = commits.brings(both, pull.base, main.decode(), pull.head)
    return Settled(is_merged, main.decode(), [fetched[sha] for sha in fetched]), both


@contextmanager
def _git() -> Iterator[None]:
    try:
        yield
    except HTTPUnauthorized:
        raise Delayed("The forge does not accept the token for git.") from None
    except NotGitRepository:
        raise Delayed("The forge does not have the repository.") from None
    except (GitProtocolError, OSError) as error:
        raise Delayed(f"Git could not talk to the forge: {error}") from None
