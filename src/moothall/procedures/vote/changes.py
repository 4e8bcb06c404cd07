"""Splits a vote's evidence into its files."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from moothall.core.diffs import FileDiff, files, is_diff
from moothall.core.question import Evidence


@dataclass(frozen=True)
class Change:
    """One file of a diff, or a whole part of the evidence that is no diff."""

    file: FileDiff
    is_diff: bool
    # The name of the part of the evidence that it is from.
    source: str
    # That part's path from the repository's root, if it is a file on disk.
    source_path: str | None

    @property
    def text(self) -> str:
        return "\n".join(self.file.lines)


def split_evidence(part: Evidence, root: Path) -> list[Change]:
    path = _get_relative_path(part.name, root)
    if is_diff(part.text):
        return [Change(file, True, part.name, path) for file in files(part.text)]
    return [Change(FileDiff([path or part.name], [part.text]), False, part.name, path)]


def get_paths(changes: Iterable[Change]) -> list[str]:
    """The text before a diff's first file is named by its source."""
    paths = (path for change in changes for path in change.file.paths or [change.source_path or change.source])
    return list(dict.fromkeys(paths))


def _get_relative_path(name: str, root: Path) -> str | None:
    """The path as a pattern would name it, however the file was given."""
    if not os.path.isfile(name):  # noqa: PTH113 (Path raises on a long name)
        return None
    path = Path(name).resolve()
    return path.relative_to(root).as_posix() if path.is_relative_to(root) else name
