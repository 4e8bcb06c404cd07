"""Lists the files of a directory or a glob, and determines which of them git ignores."""

import glob
from collections.abc import Iterator
from pathlib import Path

from moothall.intake.ignore import IgnoreRules

# The prefix of the directories that hold prompts for a host's seats. They are never evidence for another decision.
HANDOUT_PREFIX = ".moothall-"


def up_to_repository(folder: Path) -> list[Path]:
    """The folder, and those above it as far as the root of its repository, if it is in one."""
    chain = [folder, *folder.parents]
    root = next((index for index, above in enumerate(chain) if (above / ".git").exists()), 0)
    return chain[: root + 1]


def load_ignore_rules(directory: Path) -> IgnoreRules:
    """`directory` was named by the user. If it is itself ignored, the .gitignore files above it do not apply."""
    real_directory = directory.resolve()
    root = up_to_repository(real_directory)[-1]
    if not (root / ".git").exists() and root.is_relative_to(Path.cwd()):
        root = Path.cwd()
    rules = IgnoreRules(root)
    return IgnoreRules(real_directory) if rules.is_ignored(real_directory) else rules


def walk_directory(directory: Path, rules: IgnoreRules) -> Iterator[Path]:
    """Skips ignored entries. A symbolic link is listed, and never followed into a directory."""
    for path in sorted(directory.resolve().iterdir()):
        if path.name == ".git" or path.name.startswith(HANDOUT_PREFIX) or rules.is_ignored(path):
            continue
        if path.is_dir() and not path.is_symlink():
            yield from walk_directory(directory / path.name, rules)
        else:
            yield directory / path.name


def get_glob_base(pattern: Path) -> Path:
    """The deepest parent that exists as it is written, since a directory may be called [id]."""
    return next(parent for parent in pattern.parents if parent.is_dir())


def expand_glob(pattern: Path, rules: IgnoreRules) -> Iterator[Path]:
    """A pattern without `**` also yields the ignored files that it matches, so that the caller can name them."""
    base = get_glob_base(pattern)
    relative_pattern = str(pattern.relative_to(base))
    is_recursive = "**" in relative_pattern
    names = glob.iglob(relative_pattern, root_dir=base, recursive=True, include_hidden=is_recursive)  # noqa: PTH207
    matches = {base / name for name in names}
    if is_recursive:
        yield from (path for path in walk_directory(base, rules) if path in matches) if matches else ()
        return
    for path in sorted(matches):
        yield from walk_directory(path, rules) if path.is_dir() else [path]
