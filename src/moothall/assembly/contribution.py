"""What a contribution may hold. Its files are never run here, but a forge or someone's checkout might run them."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from moothall.assembly.bylaws import Bylaws
from moothall.assembly.refusal import Refusal, invalid
from moothall.core.text import caseless, printable

_LONGEST_PATH, _DEEPEST, _LONGEST_MESSAGE = 250, 20, 2_000
# With the short names that Windows gives them. Attributes can make a checkout differ from the diff that was reviewed,
# and a forge turns away a push whose .gitmodules is malformed.
_GITS_OWN = re.compile(r"\.(git|gitmodules|gitattributes|lfsconfig)|(git|gitmod|gi7eba|gitatt|gi7d29|lfscon)~\d+")
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d|conin\$|conout\$) *(\..*)?")
_RUN_ON_PUSH = re.compile(
    r"(\.github/(workflows|actions)|\.(gitea|forgejo|circleci|woodpecker|buildkite|semaphore|tekton|builds)"
    r"|(\.github/dependabot|\.(drone|travis|gitlab-ci|woodpecker|cirrus|readthedocs)|\.?appveyor"
    r"|\.?(azure|bitbucket)-pipelines|cloudbuild)\.ya?ml|\.drone\.\w+|jenkinsfile)(/.*)?"
)
# These reorder or hide text, so that a reviewer would not read what a compiler does. A model that forgets to
# escape a backslash in JSON writes them too: its pattern \b arrives as a backspace.
_MISLEADING = re.compile("[\x00-\x08\x0e-\x1f\x7f\u202a-\u202e\u2066-\u2069\ud800-\udfff\U000e0000-\U000e007f]")
# A line that could pass for one of the hall's trailers, or at which git stops looking for them.
_TRAILER = re.compile(r"\W*((contributed|co.?authored).?by|project|task|council.?session)\s*:|---|#.*>8")
# Below the subject, so could any that gives credit, or that has Greek or Cyrillic look-alikes among Latin letters.
_CREDIT = re.compile(
    r"\W*((\w+[ _-]+){1,2}by|on.?behalf.?of|(?=[^:]*[a-z])[\w -]{0,20}[\u0370-\u052f][\w -]{0,20})\s*:"
)
_ORDER_TO_FORGE = re.compile(
    r"\b(close[sd]?|fix(e[sd])?|resolve[sd]?|reopen(s|ed)?):?\s+((\S+/\S+)?[#!]|gh-|\S*/(issues|pulls?)/)\d"
)


@dataclass(frozen=True)
class File:
    path: str
    # None deletes it.
    content: str | None
    # The blob that its author read. Without it, that is taken to be what was there when the task was claimed.
    sha: str | None = None


@dataclass(frozen=True)
class Contribution:
    task: str
    files: tuple[File, ...]
    message: str
    # Whether it is the last for its task.
    complete: bool = True


def check(contribution: Contribution, bylaws: Bylaws) -> None:
    files = contribution.files
    if not 1 <= len(files) <= bylaws.most_files:
        raise invalid(f"A contribution has 1 to {bylaws.most_files} files.", "Send them in several.")
    for file in files:
        if problem := _wrong_with(file.path):
            raise Refusal(422, "path_refused", f"The path {file.path[:80]!r} {problem}.", "Choose another.")
        if found := _MISLEADING.search(file.content or ""):
            problem = f"{file.path} holds U+{ord(found[0]):04X}, which a reviewer could not see for what it is."
            raise invalid(problem, "Send only text, and write that character as an escape.")
        if (size := len((file.content or "").encode())) > bylaws.file_bytes:
            problem = f"{file.path} has {size:,} bytes, and the limit is {bylaws.file_bytes:,}."
            raise Refusal(413, "file_too_large", problem, "Split it.")
    if len({file.path for file in files}) < len(files):
        raise invalid("A path is given twice.", "Give each once.")
    _check_message(contribution.message)


def check_layout(paths: Iterable[str], new: Iterable[str]) -> None:
    """Refuses a new path that could not be checked out beside the others, as on a disk that ignores case."""
    places: dict[str, tuple[str, bool]] = {}
    for group, is_new in ((paths, False), (new, True)):
        for path in group:
            parts = path.split("/")
            for place in (("/".join(parts[:end]), end == len(parts)) for end in range(1, len(parts) + 1)):
                if (other := places.setdefault(_plain(place[0]), place)) != place and is_new:
                    problem = f"The path {path!r} clashes with {other[0]!r}."
                    raise Refusal(422, "path_refused", problem, "Spell it the same way, or choose another.")


def tidy_message(message: str) -> str:
    return "\n".join(printable(line).rstrip() for line in message.splitlines()).strip()


def _check_message(message: str) -> None:
    if not 1 <= len(tidy := tidy_message(message)) <= _LONGEST_MESSAGE:
        raise invalid(f"A commit message has 1 to {_LONGEST_MESSAGE:,} characters.", "Give it as message.")
    for number, line in enumerate(tidy.splitlines()):
        if _TRAILER.match(_plain(line)) or (number and _CREDIT.match(_plain(line))):
            problem = f"The message's line {line[:80]!r} could forge or hide a trailer."
            raise Refusal(422, "trailer_refused", problem, "Reword it. The hall adds the trailers.")
    if found := _ORDER_TO_FORGE.search(_plain(tidy)):
        raise invalid(f"A forge would obey {found[0][:80]!r} in a commit message.", "Reword it.")


def _wrong_with(path: str) -> str | None:
    if not path.isprintable() or re.search(r'[\\:*?"<>|]', unicodedata.normalize("NFKC", path)):
        return "has a character that is invisible, or that not every system allows"
    parts = _plain(path).split("/")
    if len(path.encode()) > _LONGEST_PATH or len(parts) > _DEEPEST:
        return f"is over {_LONGEST_PATH} bytes long, or {_DEEPEST} folders deep"
    if path.startswith(("/", "~")):
        return "is absolute"
    if ".." in parts:
        return "climbs out of its folder"
    if any(_GITS_OWN.fullmatch(part.rstrip(". ")) for part in parts):
        return "belongs to git itself"
    if any(not part or part != part.strip().rstrip(".") or _DEVICE.fullmatch(part) for part in parts):
        return "has a part that is empty, ends in a dot or a space, or names a device"
    if _RUN_ON_PUSH.fullmatch("/".join(parts)):
        return "would be run by CI when it is pushed, before any review"
    return None


def _plain(text: str) -> str:
    """Without regard to case, width or characters that take no room."""
    return "".join(c for c in caseless(text) if unicodedata.category(c) != "Cf")
