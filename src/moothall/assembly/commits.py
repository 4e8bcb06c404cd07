"""Makes and reads git commits. The same input gives the same commit."""

import stat
from collections.abc import Collection, Iterable, Mapping
from textwrap import indent
from typing import NamedTuple

from dulwich.diff_tree import tree_changes
from dulwich.index import commit_tree
from dulwich.object_store import BaseObjectStore, iter_tree_contents
from dulwich.objects import Blob, Commit, ObjectID
from dulwich.walk import Walker

from moothall.assembly.diffs import unified

_HALL = "Moothall <hall@moothall.invalid>"
_DIFF_EFFORT = 1_000_000
_FILE = stat.S_IFREG | 0o644


class Entry(NamedTuple):
    sha: str
    mode: int


def oid(sha: str) -> ObjectID:
    return ObjectID(sha.encode())


def author(node: str) -> str:
    return f"{node} <{node}@agents.moothall.invalid>"


def commit_at(store: BaseObjectStore, sha: str) -> Commit:
    found = store[oid(sha)]
    assert isinstance(found, Commit)
    return found


def listing(store: BaseObjectStore, sha: str) -> dict[str, Entry]:
    entries = iter_tree_contents(store, commit_at(store, sha).tree)
    return {_text(one.path): Entry(one.sha.decode(), one.mode) for one in entries}


def read(store: BaseObjectStore, entry: Entry) -> str | None:
    """None for what is not a text file, which only someone outside the hall can have put there."""
    try:
        return store[oid(entry.sha)].as_raw_string().decode() if stat.S_ISREG(entry.mode) else None
    except UnicodeDecodeError:
        return None


def written(store: BaseObjectStore, files: Mapping[str, Entry], texts: Mapping[str, str | None]) -> dict[str, Entry]:
    """The files with those texts in place, or gone. One that could be run still can; a new one cannot."""
    after = {path: entry for path, entry in files.items() if path not in texts}
    for path, text in texts.items():
        if text is not None:
            store.add_object(blob := Blob.from_string(text.encode()))
            after[path] = Entry(blob.id.decode(), files[path].mode if path in files else _FILE)
    return after


def commit(
    store: BaseObjectStore,
    files: Mapping[str, Entry],
    parents: Iterable[str],
    message: str,
    at: float,
    node: str | None = None,
) -> str:
    """The author is `node`, or else the hall, which is always the committer."""
    made = Commit()
    entries = ((path.encode(errors="surrogateescape"), oid(one.sha), one.mode) for path, one in files.items())
    made.tree, made.parents = commit_tree(store, entries), list(map(oid, parents))
    made.author, made.committer = (author(node) if node else _HALL).encode(), _HALL.encode()
    made.author_time = made.commit_time = int(at)
    made.author_timezone = made.commit_timezone = 0
    made.message = f"{message}\n".encode()
    store.add_object(made)
    return made.id.decode()


def attributed(message: str, node: str, project: str, task: str, session: str) -> str:
    """Git allows no space in a trailer's name, and would read none of them if the first stood with the others."""
    trailers = f"Project: {project}\nTask: {task}\nCouncil-Session: {session}\nCo-authored-by: {author(node)}"
    return f"{message}\n\nContributed by: {node}\n\n{trailers}"


def patch(store: BaseObjectStore, sha: str, paths: Collection[str], *sides: Mapping[str, Entry]) -> str:
    """All that a commit brings: its message, and its diff between the listings before and after it."""
    lines = [f"commit {sha}\n\n", indent(commit_at(store, sha).message.decode(), "    "), "\n"]
    for path in paths:
        blobs = (store[oid(side[path].sha)] if path in side else None for side in sides)
        before, after = (blob.as_raw_string().decode(errors="replace") if blob is not None else None for blob in blobs)
        lines += unified(path, before, after, _DIFF_EFFORT // len(paths))
    return "".join(lines)


def changed(store: BaseObjectStore, before: str, after: str) -> set[str]:
    changes = tree_changes(store, commit_at(store, before).tree, commit_at(store, after).tree)
    return {_text(side.path) for change in changes for side in (change.old, change.new) if side}


def brings(store: BaseObjectStore, before: str, after: str, sha: str) -> bool:
    """Whether a commit is among those that led from one to the other."""
    return any(one.commit.id == oid(sha) for one in Walker(store, [oid(after)], exclude=[oid(before)]))


def conflicts(store: BaseObjectStore, base: str, main: str, head: str) -> list[str]:
    """The files that both have changed. Merging their lines would make a file that no one has reviewed."""
    ours, theirs = changed(store, base, head), changed(store, base, main)
    return sorted(path for path in ours if any(overlap(path, other) for other in theirs))


def overlap(path: str, other: str) -> bool:
    return f"{path}/".startswith(f"{other}/") or other.startswith(f"{path}/")


def _text(path: bytes) -> str:
    return path.decode(errors="surrogateescape")
