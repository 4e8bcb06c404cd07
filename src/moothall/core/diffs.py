"""The files of a unified diff, with their paths and changed lines."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from moothall.core.text import uncoloured

_HUNK = re.compile(r"(@@+) -\d+(?:,(\d+))?.*? \+\d+(?:,(\d+))? @@")
_PATH = re.compile(r"(---|\+\+\+|(?:rename|copy) (?:from|to)|diff --(?:git|cc)) (.+)")
_BINARY = re.compile(r"Binary files (.+) and (.+) differ$|GIT binary patch$")
# git's a/ and b/, or the letters that diff.mnemonicPrefix puts there.
_SIDE = "[abciow12]/"
# How git writes the bytes of a path that are not ASCII.
_OCTAL = re.compile(r"(?:\\[0-3][0-7]{2})+")
_POSITION = re.compile(r"^(index [0-9a-f]+\.\.[0-9a-f]+|@@ [-+, \d]+ @@)", re.MULTILINE)
_COMMENT_EDGE = re.compile(r"(/\*|\*/)")


@dataclass
class FileDiff:
    # More than one if it was renamed; none for what comes before the first file.
    paths: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    # Those of its lines that are no header.
    body: list[str] = field(default_factory=list)
    # Those of its body that are in no hunk, such as a commit's message, or all of a file that only quotes a diff.
    prose: list[str] = field(default_factory=list)
    binary: bool = False

    @property
    def deleted(self) -> bool:
        return any(line.startswith("deleted file mode") for line in self.prose)

    def name(self, text: str) -> None:
        path = re.sub(f"^{_SIDE}", "", _OCTAL.sub(_unquote, text.strip('"')))
        if path != "/dev/null" and path not in self.paths:
            self.paths.append(path)


def is_diff(text: str) -> bool:
    return bool(re.search(r"^(diff --git |@@+ .*@@|--- .*\n\+\+\+ )", uncoloured(text), re.MULTILINE))


def files(diff: str) -> list[FileDiff]:
    """Every line of the diff is in one of them."""
    found = [FileDiff()]
    to_come, begun = 0, True
    for whole in diff.split("\n"):
        # The usual line, which needs no regular expression.
        if to_come > 0 and (prefix := whole[:1]) in "+- " and "\x1b" not in whole:
            to_come -= 1 if prefix in ("+", "-") else 2
            found[-1].body.append(whole)
            found[-1].lines.append(whole)
            continue
        line = uncoloured(whole)
        if hunk := _HUNK.match(line):
            to_come, begun = int(hunk[2] or 1) + int(hunk[3] or 1), True
            found[-1].body.append(line)
        # Inside a hunk, "--- x" is a removed line that began with two dashes.
        elif (header := _PATH.match(line)) and (to_come <= 0 or line.startswith("diff")):
            if begun or line.startswith("diff"):
                found.append(FileDiff())
            to_come, begun = 0, False
            named = header[2].partition("\t")[0]
            for path in _both_sides(named) if header[1] == "diff --git" else [named]:
                found[-1].name(path)
        elif binary := _BINARY.match(line):
            if begun:
                # diff -r gives such a file this one line.
                found.append(FileDiff())
                for path in filter(None, binary.groups()):
                    found[-1].name(path)
            found[-1].binary = begun = True
        else:
            if to_come <= 0:
                found[-1].prose.append(line)
            to_come -= 1 if line.startswith(("+", "-")) else 0 if line.startswith("\\") else 2
            found[-1].body.append(line)
        found[-1].lines.append(whole)
    return [file for file in found if file.lines]


def gist(text: str) -> str:
    """A diff without what a rebase alters: its hashes, and where its hunks are."""
    return _POSITION.sub("", text) if is_diff(text) else text


def changes(diff: str, stylesheets: Sequence[str], *, prose: bool = False) -> Iterator[str]:
    """Each file's paths, and each line that is added or removed, less the comments of stylesheets."""
    for file in files(diff):
        yield from file.paths
        yield from file.prose if prose else ()
        styled = bool(file.paths) and all(path.lower().endswith(tuple(stylesheets)) for path in file.paths)
        in_comment = False
        for line in file.body:
            text = line[1:]
            if line.startswith("@@"):
                in_comment = False
                continue
            if styled:
                text, in_comment = _uncommented(text, in_comment)
            if line.startswith(("+", "-")):
                yield text
            # With --word-diff, a changed line has marks inside it and none at its start.
            elif ("{+" in line and "+}" in line) or ("[-" in line and "-]" in line):
                yield line


def _both_sides(named: str) -> list[str]:
    """A path may hold spaces, but unless the file was renamed the two are equally long."""
    half = len(named) // 2
    left, right = named[:half], named[half + 1 :]
    same = left == right or left.lstrip('"')[2:] == right.lstrip('"')[2:]
    return [left, right] if same else re.split(f' (?="?{_SIDE})', named)


def _unquote(escapes: re.Match[str]) -> str:
    return bytes(int(digits, 8) for digits in escapes[0].split("\\")[1:]).decode(errors="replace")


def _uncommented(line: str, in_comment: bool) -> tuple[str, bool]:
    kept: list[str] = []
    # A hunk can begin in the middle of a comment.
    in_comment = in_comment or bool(re.match(r"\s+\* [^{]*$", line))
    for part in _COMMENT_EDGE.split(line):
        if part == "*/" and not in_comment:
            kept = []
        if part in ("/*", "*/"):
            in_comment = part == "/*"
        elif not in_comment:
            kept.append(part)
    return re.sub(r"(^|\s)//.*", "", " ".join(kept)), in_comment
