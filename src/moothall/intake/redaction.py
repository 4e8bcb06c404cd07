"""Replaces the secrets in a text with a marker. Only values are replaced, so every line keeps its position."""

import re
from dataclasses import dataclass

from moothall.core.credentials import is_credential_file
from moothall.core.diffs import FileDiff, files, is_diff
from moothall.core.text import uncoloured
from moothall.intake.secret_values import WITHHELD, replace_spans
lazy from moothall.intake.secret_assignments import find_assigned_secrets, get_syntax
lazy from moothall.intake.secret_connections import find_connection_secrets
lazy from moothall.intake.secret_files import find_credential_values, find_kubernetes_values, find_password_cells
lazy from moothall.intake.secret_pem import find_private_keys
lazy from moothall.intake.secret_tokens import find_tokens

_FILE_HEADER = re.compile(r"(?:diff|index|---|\+\+\+|rename|copy|similarity|(?:new|deleted) file|old mode|new mode) ")
_FIRST_HUNK = re.compile(r"^@@.*\n", re.MULTILINE)
_NEXT_COMMIT = re.compile(r"(?:commit|From) [0-9a-f]{7,64}\b")
_BINARY_PAYLOAD = re.compile(r"^((?:literal|delta) \d+\n)((?:[A-Za-z]\S+$\n?)+)", re.MULTILINE)


@dataclass(frozen=True)
class Redaction:
    text: str
    # The files from which a secret was withheld: paths for a diff, and otherwise the name of the text.
    paths: tuple[str, ...]


def redact_secrets(text: str, name: str) -> Redaction:
    """Deterministic and idempotent. `name` is a file's path, or a label such as "standard input"."""
    plain_text = uncoloured(text)
    if is_diff(plain_text) and not is_credential_file(name):
        sections = [(file, _redact_file_diff(file, name)) for file in files(plain_text)]
        redacted = "\n".join(line for _, lines in sections for line in lines)
        paths = [path for file, lines in sections if lines != file.lines for path in file.paths or [name]]
    else:
        redacted, paths = _redact_content(plain_text, [name], is_excerpt=False), [name]
    if redacted == plain_text:
        return Redaction(text, ())
    if plain_text != text:
        # A colour code can be inside a secret, so only the unchanged lines keep their colours.
        versions = zip(text.split("\n"), plain_text.split("\n"), redacted.split("\n"), strict=True)
        redacted = "\n".join(original if plain == result else result for original, plain, result in versions)
    return Redaction(redacted, tuple(dict.fromkeys(paths)))


def _redact_file_diff(file: FileDiff, name: str) -> list[str]:
    """Redacts the content of the lines, without the headers and the columns of `+` and `-`."""
    prefixes, contents = [], []
    column_count, commit_index = 0, len(file.lines)
    for index, line in enumerate(file.lines):
        if line.startswith("@@"):
            column_count, width = len(line) - len(line.lstrip("@")) - 1, 0
        elif not column_count and file.paths and _FILE_HEADER.match(line):
            width = len(line)
        elif line.startswith(("+", "-", " ")):
            width = column_count
        else:
            width = 0
            if _NEXT_COMMIT.match(line):
                commit_index = min(commit_index, index)
        prefixes.append(line[:width])
        contents.append(line[width:])
    # In `git log -p`, the next commit's message follows the last hunk, and is not part of the file.
    redacted: list[str] = []
    for lines, paths in ((contents[:commit_index], file.paths or [name]), (contents[commit_index:], [name])):
        if lines:
            content = "\n".join(lines)
            if file.binary:
                # A provider could decode the payload of a binary patch.
                content = _BINARY_PAYLOAD.sub(lambda data: data[1] + WITHHELD + "\n" * data[2].count("\n"), content)
            redacted += _redact_content(content, paths, is_excerpt=True).split("\n")
    return [prefix + content for prefix, content in zip(prefixes, redacted, strict=True)]


def _redact_content(text: str, paths: list[str], *, is_excerpt: bool) -> str:
    """`paths` has two entries for a renamed file. `is_excerpt` means that `text` is only some lines of the file."""
    credential_paths = [path for path in paths if is_credential_file(path)]
    is_script = credential_paths != paths or any("env" in path.rpartition("/")[2].lower() for path in credential_paths)
    syntax = get_syntax(paths[-1])
    # A replacement changes the context of the values near it. Repeating until nothing changes ensures idempotence.
    while True:
        spans = [*find_private_keys(text, is_excerpt=is_excerpt), *find_kubernetes_values(text, is_excerpt=is_excerpt)]
        if credential_paths:
            spans += find_credential_values(text, credential_paths[-1], is_script=is_script)
        if paths[-1].lower().endswith((".csv", ".tsv")):
            # In a diff, the header row follows the hunk header.
            start = header.end() if is_excerpt and (header := _FIRST_HUNK.search(text)) else 0
            spans += [(start + left, start + right) for left, right in find_password_cells(text[start:])]
        redacted = replace_spans(text, spans)
        redacted = replace_spans(redacted, find_connection_secrets(redacted))
        redacted = replace_spans(redacted, find_assigned_secrets(redacted, syntax))
        redacted = replace_spans(redacted, find_tokens(redacted))
        if redacted == text:
            return text
        text = redacted
