"""Reads a change, and a file as it was before the change, from the repository that we are in."""

import os
import subprocess
from dataclasses import dataclass

from moothall.core import limits
from moothall.core.errors import BadInput
from moothall.core.text import one_line
from moothall.intake.files import decode

# No setting may swap the diff for a program's output, hide part of it, or word the same change anew.
# A file that is renamed is shown whole, since its old name may have kept it from being read.
_PLAIN = (
    *("--no-color", "--no-ext-diff", "--no-textconv", "--no-relative", "--src-prefix=a/", "--dst-prefix=b/"),
    *("--ignore-submodules=none", "--submodule=short", "--full-index", "-U3", "--inter-hunk-context=0"),
    *("--diff-algorithm=myers", "--indent-heuristic", "--no-renames", "-O/dev/null"),
)


@dataclass(frozen=True)
class Change:
    diff: str
    # The commit that it is to be added to. A repository's first commit has none.
    base: str | None


def staged() -> Change:
    _git("rev-parse", "--git-dir")
    base = _git("rev-parse", "--verify", "--quiet", "HEAD", check=False).decode().strip() or None
    return Change(_diff(base, "--cached"), base)


def since(base: str, head: str) -> Change:
    """What `head` has added since it left `base`."""
    base, head = (_commit(name) for name in (base, head))
    return Change(_diff(base, f"{base}...{head}"), base)


def from_the_start(head: str) -> Change:
    nothing = _git("hash-object", "-t", "tree", "--stdin").decode().strip()
    return Change(_diff(None, f"{nothing}..{_commit(head)}"), None)


def file_at(commit: str, path: str) -> bytes | None:
    """`path` is from the repository's root."""
    return _git("show", f"{commit}:{path}") if _git("ls-tree", "--full-tree", commit, "--", path) else None


def _commit(name: str) -> str:
    found = _git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}", check=False)
    if not found:
        raise BadInput(f"git knows no commit {name!r} here. Check the name, and that it has been fetched.")
    return found.decode().strip()


def _diff(base: str | None, what: str) -> str:
    # The attributes come from before the change, which could otherwise mark its own files as binary.
    data = _git(
        "-c",
        "core.quotePath=false",
        "-c",
        "diff.suppressBlankEmpty=false",
        "diff",
        *_PLAIN,
        what,
        "--",
        attributes=base,
    )
    limits.at_most(limits.FILE_BYTES, len(data), "bytes in the diff", "Split the change.")
    # A refusal here would also block a change that excludes the undecodable file.
    return decode(data, "The diff", undecodable_as_binary=True)


def _git(*arguments: str, check: bool = True, attributes: str | None = None) -> bytes:
    variables = os.environ | ({"GIT_ATTR_SOURCE": attributes} if attributes else {})
    try:
        done = subprocess.run(["git", *arguments], stdin=subprocess.DEVNULL, capture_output=True, env=variables)
    except OSError as error:
        raise BadInput(f"git cannot be run: {error.strerror}. Install it.") from error
    if done.returncode and check:
        reason = one_line(done.stderr.decode(errors="replace"))
        advice = " A shallow clone lacks it: fetch the whole history." if "no merge base" in reason else ""
        raise BadInput(f"git failed: {reason}.{advice}")
    return done.stdout
