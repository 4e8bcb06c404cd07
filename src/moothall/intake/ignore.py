"""Evaluates git's ignore rules: .gitignore files, info/exclude, and the user's global ignore file."""

import os
import subprocess
from codecs import BOM_UTF8
from contextlib import suppress
from io import BytesIO
from pathlib import Path

lazy from dulwich.config import ConfigFile, StackedConfig
lazy from dulwich.ignore import Pattern, default_user_ignore_filter_path, read_ignore_patterns
lazy from dulwich.wildmatch import MalformedPattern

from moothall.core.errors import BadInput

# Each pattern with the directory that it is relative to, in increasing order of precedence.
type _Patterns = list[tuple[Path, Pattern]]


class IgnoreRules:
    """The rules for the paths below `root`. All paths are absolute, with their directories resolved."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._patterns: dict[Path, _Patterns] = {}
        self._is_ignored: dict[Path, bool] = {}

    def is_ignored(self, path: Path) -> bool:
        """Whether git ignores `path`, or a directory between `root` and `path`."""
        if path not in self._is_ignored:
            is_below_root = path != self._root and path.is_relative_to(self._root)
            self._is_ignored[path] = is_below_root and (self.is_ignored(path.parent) or self._matches_patterns(path))
        return self._is_ignored[path]

    def _matches_patterns(self, path: Path) -> bool:
        is_directory = path.is_dir() and not path.is_symlink()
        for base, pattern in reversed(self._get_patterns(path.parent)):
            if pattern.matches(os.fsencode("/".join(path.parts[len(base.parts) :])), is_directory):
                return pattern.is_exclude
        return False

    def _get_patterns(self, directory: Path) -> _Patterns:
        if directory not in self._patterns:
            # A submodule does not inherit the patterns of its superproject.
            is_root = directory == self._root or (directory / ".git").exists()
            inherited = [] if is_root else self._get_patterns(directory.parent)
            ignore_files = [*(_list_exclude_files(directory) if is_root else ()), directory / ".gitignore"]
            local_patterns = [(directory, pattern) for file in ignore_files for pattern in _read_patterns(file)]
            self._patterns[directory] = inherited + local_patterns
        return self._patterns[directory]


def _list_exclude_files(work_tree: Path) -> list[Path]:
    git_directory = work_tree / ".git"
    # In a submodule or a linked worktree, .git is a file that points to the directory.
    if git_directory.is_file():
        git_directory = work_tree / os.fsdecode(git_directory.read_bytes()).removeprefix("gitdir:").strip()
    if (git_directory / "commondir").is_file():
        git_directory /= os.fsdecode((git_directory / "commondir").read_bytes()).strip()
    try:
        local = [ConfigFile.from_path(git_directory / "config")] if (git_directory / "config").is_file() else []
        global_file = default_user_ignore_filter_path(StackedConfig([*local, *StackedConfig.default_backends()]))
    except ValueError as error:
        raise BadInput(f"The git configuration for {work_tree} cannot be parsed: {error}. Correct it.") from error
    global_file = _query_excludes_file(work_tree) or global_file
    return [work_tree / os.path.expanduser(global_file), git_directory / "info" / "exclude"]  # noqa: PTH111


def _query_excludes_file(work_tree: Path) -> str:
    """Asks git, because dulwich skips `includeIf` in the user's config. Returns "" if git is not installed."""
    command = ["git", "-C", str(work_tree), "config", "--get", "core.excludesFile"]
    try:
        process = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    except OSError:
        return ""
    return os.fsdecode(process.stdout).strip()


def _read_patterns(file: Path) -> list[Pattern]:
    """Skips a malformed pattern, as git does."""
    data = file.read_bytes().removeprefix(BOM_UTF8) if file.is_file() else b""
    if b"\0" in data:
        raise BadInput(f"{file} is UTF-16, which git does not read, so it ignores nothing. Save it as UTF-8.")
    patterns = []
    for line in read_ignore_patterns(BytesIO(data)):
        with suppress(MalformedPattern):
            patterns.append(Pattern(line))
    return patterns
