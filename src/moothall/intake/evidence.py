"""Gathers evidence from files, folders, globs and standard input. Whatever is left out is named."""

import glob
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from moothall.core import limits
from moothall.core.credentials import is_credential_file
from moothall.core.errors import BadInput
from moothall.core.language import Language
from moothall.core.question import Evidence
from moothall.core.text import one_line, storable
from moothall.intake import folders
from moothall.intake.documents import parse_document, read_document
from moothall.intake.files import STANDARD_INPUT, NotText, expanded, name_of
from moothall.intake.ignore import IgnoreRules

_SECRET = ("Left out, as they may hold keys", "以下文件可能含有密钥，未被采用")
_IGNORED = ("Left out, as git ignores them", "以下文件被 git 忽略，未被采用")
_NOT_TEXT = ("Left out, as they are not text in a known encoding", "以下文件不是文本或编码不明，未被采用")
_TOO_LARGE = ("Left out, as they are over the limit for a file", "以下文件超过大小上限，未被采用")
_OUTSIDE = ("Left out, as they are not plain files inside the folder", "以下条目不是目录内的普通文件，未被采用")


@dataclass(frozen=True)
class Upload:
    """A file that was sent, and not named. Its name is only a label."""

    name: str
    data: bytes


@dataclass
class Gathered:
    # If set, the caller is not the user, and may name no credential file, ignored file or path outside this directory.
    within: Path | None = None
    parts: list[Evidence] = field(default_factory=list)
    _left_out: dict[tuple[str, str], list[str]] = field(default_factory=dict)
    _seen: set[object] = field(default_factory=set)
    _size: int = 0

    def notices(self, language: Language) -> list[str]:
        return [
            f"{language.say(*why)}{language.say(': ', '：')}{language.some(names)}"
            for why, names in self._left_out.items()
        ]

    def add(self, part: Evidence) -> None:
        self.parts.append(Evidence(storable(part.name), storable(part.text)))
        self._size += len(part.text)
        advice = "Name the files that matter."
        limits.at_most(limits.EVIDENCE_PARTS, len(self.parts), "files of evidence", advice)
        limits.at_most(limits.MATERIAL_CHARS, self._size, "characters of evidence", advice)

    def add_source(self, source: Path | str) -> None:
        """The string `-` is standard input. A file that the user names outright is never left out."""
        path = expanded(source)
        try:
            if self.within and not path.resolve().is_relative_to(self.within):
                raise BadInput(f"{source} is outside {self.within}, and evidence is read only from inside it.")
            if source != STANDARD_INPUT and path.is_dir():
                rules = self._load_ignore_rules(path)
                self._add_files(str(source), path, folders.walk_directory(path, rules), rules)
            elif glob.has_magic(str(source)) and not path.exists():
                base = folders.get_glob_base(path)
                rules = self._load_ignore_rules(base)
                self._add_files(str(source), base, folders.expand_glob(path, rules), rules)
            elif self.within and path.exists():
                self._add_files(str(source), self.within, [path], self._load_ignore_rules(self.within))
            elif self._is_new(source):
                self._add_named(name_of(source), read_document(source))
        except OSError as error:
            raise BadInput(f"{error.filename or source} cannot be read: {error.strerror}.") from error

    def add_upload(self, upload: Upload) -> None:
        """As a file that the user names outright."""
        name = one_line(upload.name)
        limits.at_most(limits.FILE_BYTES, len(upload.data), f"bytes in {name}", "Give a smaller file.")
        if upload not in self._seen:
            self._seen.add(upload)
            self._add_named(name, parse_document(upload.data, name))

    def _add_named(self, name: str, text: str) -> None:
        if not text.strip():
            raise BadInput(f"{name} is empty. Check what was meant to fill it.")
        self.add(Evidence(name, text))

    def _load_ignore_rules(self, directory: Path) -> IgnoreRules:
        # The user chose `within`, and the caller chose `directory`.
        return folders.load_ignore_rules(self.within or directory)

    def _add_files(self, source: str, directory: Path, paths: Iterable[Path], rules: IgnoreRules) -> None:
        has_text = False
        for path in paths:
            reason = _get_exclusion_reason(path, directory, rules)
            if self.within and not reason:
                reason = _get_exclusion_reason(path, self.within, rules)
            try:
                text = "" if reason else read_document(path)
            except NotText:
                reason = _NOT_TEXT
            if reason:
                self._left_out.setdefault(reason, []).append(name_of(path))
            elif text.strip():
                has_text = True
                if self._is_new(path):
                    self.add(Evidence(name_of(path), text))
        if not has_text:
            advice = self.notices(Language("en")) or ["Check the path, and whether git ignores it"]
            raise BadInput(f"{source} gives no file to use as evidence. {'. '.join(advice)}.")

    def _is_new(self, source: Path | str) -> bool:
        identity = source if source == STANDARD_INPUT else Path(source).resolve()
        known = identity in self._seen
        self._seen.add(identity)
        return not known


def gather(sources: Sequence[Path | str | Evidence | Upload], within: Path | None = None) -> Gathered:
    gathered = Gathered(within)
    for source in sources:
        if isinstance(source, Evidence):
            gathered.add(source)
        elif isinstance(source, Upload):
            gathered.add_upload(source)
        elif not str(source).strip():
            raise BadInput(
                "The path of some evidence is empty. Give a file, a folder, a glob, or - for standard input."
            )
        else:
            gathered.add_source(source)
    return gathered


def _get_exclusion_reason(path: Path, directory: Path, rules: IgnoreRules) -> tuple[str, str] | None:
    real_path, real_directory = path.resolve(), directory.resolve()
    if not path.is_file() or not real_path.is_relative_to(real_directory):
        return _OUTSIDE
    # A symbolic link is excluded by its own name or by its target's.
    aliases = (path.parent.resolve() / path.name, real_path)
    # A repository's own config can hold a token in a remote's URL.
    is_git_metadata = ".git" in real_path.relative_to(real_directory).parts
    if is_git_metadata or any(is_credential_file(alias.as_posix()) for alias in aliases):
        return _SECRET
    if any(map(rules.is_ignored, aliases)):
        return _IGNORED
    return _TOO_LARGE if path.stat().st_size > limits.FILE_BYTES else None
