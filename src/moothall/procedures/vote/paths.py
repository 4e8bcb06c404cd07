"""Classifies the files of a change: excluded, risky, or inert, which means that they cannot run."""

import glob
import re
import tomllib
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files

from pathspec import GitIgnoreSpec

from moothall.core.errors import BadInput
from moothall.core.verdict import Json
from moothall.procedures.vote.changes import Change
from moothall.procedures.vote.params import VoteParams

_PATTERNS = tomllib.loads(files(__package__).joinpath("paths.toml").read_text("utf-8"))
# The git modes of an executable, a symbolic link and a submodule.
_SPECIAL_MODE = re.compile(r"(new (file )?mode|index \S+) (100755|120000|160000)$")
# What a browser, or a documentation build, would run.
_ACTIVE_CONTENT = re.compile(
    r"<(script|iframe|object|embed|foreignObject)\b|<\?php|[\s/]on[a-z]{3,30}=|javascript:|^.?#!/"
    r"|\.\. +(raw|include|exec|plot|ipython|jupyter-execute)::|```\{",
    re.IGNORECASE | re.MULTILINE,
)
_EXTENDED_HEADER = re.compile(r"index |(new|old|new file|deleted file) mode |(dis)?similarity index |\\ ")
_COMMIT_HEADER = re.compile(r"\s*(commit|From) [0-9a-f]{7}")


class PathRules:
    def __init__(self, params: VoteParams, tables: Sequence[Json]) -> None:
        marked = [*params.risky_paths, *(path for table in tables for path in table["risky_paths"])]
        self._marked = _compile_patterns(marked)
        self._excluded = _compile_patterns([*params.exclude, *(path for table in tables for path in table["exclude"])])

    def is_marked_risky(self, path: str) -> bool:
        """Whether the user named the path as risky."""
        # diff -r puts a directory of any name before each path.
        return self._marked.match_file(path) or self._marked.match_file(path.partition("/")[2])

    def is_risky(self, path: str) -> bool:
        return self.is_marked_risky(path) or _matches_category(path, "risky")

    def is_excluded(self, paths: Sequence[str]) -> bool:
        return bool(paths) and all(self._excluded.match_file(path) and not self.is_marked_risky(path) for path in paths)


def is_media(path: str) -> bool:
    return _matches_category(path, "media")


def is_inert(change: Change) -> bool:
    """Whether the file is prose or media, by its name and by its content. If in doubt, it is not."""
    file = change.file
    # A program can contain a string that looks like a diff.
    if change.is_diff and change.source_path and not _matches_category(change.source_path, "patches"):
        return False
    if not file.paths:
        return not change.text.strip() or bool(_COMMIT_HEADER.match(file.body[0]))
    if any(_SPECIAL_MODE.match(line) for line in file.prose):
        return False
    # Such as the summary of a submodule's commits, which git can put after another file's hunk.
    if not file.binary and any(line and not _EXTENDED_HEADER.match(line) for line in file.prose):
        return False
    if file.binary or (change.is_diff and len(file.body) == len(file.prose)):
        # There is no hunk, so only the names are known.
        return all(is_media(path) or (not file.binary and _is_prose(path)) for path in file.paths)
    if _ACTIVE_CONTENT.search(change.text):
        return False
    # A hunk from the middle of an SVG file could be inside a script.
    is_whole_svg = "<svg" in change.text and "</svg>" in change.text and change.text.count("\n@@") <= 1
    return all(_is_prose(path) or (is_whole_svg and path.lower().endswith(".svg")) for path in file.paths)


def _is_prose(path: str) -> bool:
    return _matches_category(path, "prose") and not _matches_category(path, "instructions")


def _matches_category(path: str, category: str) -> bool:
    return bool(_compile_category(category).match(path.lower().lstrip("/")))


@cache
def _compile_category(category: str) -> re.Pattern[str]:
    """Not in .gitignore syntax, where `*.md` would also match every file in a directory called notes.md."""
    globs = (glob.translate(f"**/{pattern}", recursive=True, include_hidden=True) for pattern in _PATTERNS[category])
    return re.compile("|".join(globs))


def _compile_patterns(patterns: Iterable[str]) -> GitIgnoreSpec:
    try:
        return GitIgnoreSpec.from_lines(
            pattern.strip().replace("./", "/", pattern.startswith("./")) for pattern in patterns
        )
    except ValueError as error:
        raise BadInput(f"A path's pattern cannot be read ({error}). Write it as in .gitignore.") from error
