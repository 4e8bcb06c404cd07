"""Finds the values in documents where every value is a secret: credential files and Kubernetes Secrets."""

import re
from collections.abc import Iterator

from moothall.intake.secret_values import WITHHELD, Span, decode_base64_text, is_literal, looks_random

_JSON_STRING = r'"((?:[^"\\\n]|\\.)*+)"'
_JSON_LINE = re.compile(rf"[\s\[\]{{}},]*+(?:{_JSON_STRING}\s*+(?:[:,\]]|$)|$)")
_JSON_SCALAR = re.compile(rf"{_JSON_STRING}(\s*:)?|(-?\d[\d.]*)")
_HUNK_HEADER = re.compile(r"@@[-+,\d @]*@ ?")
_ASSIGNMENT = re.compile(
    r"""\s*+(?:[#;]++\s*+|-\s++)?(?:(?:export|set|declare\ -x)\s++)?
    (?://\S*:(?=\w+\s*=))?                       # the registry in .npmrc
    [^\s=:(|;]++[ \t]*+(?::=|[=:])[ \t]*+""",
    re.VERBOSE,
)
# The usual line of a credential file, before or after redaction. It needs none of the other tests.
_SIMPLE_ASSIGNMENT = re.compile(rf"\w++=(?:(\w[\w+/=.:@-]*+)|{re.escape(WITHHELD)})")
_VALUE_DELIMITER = re.compile(r"-{5}BEGIN|<<|[|>][-+\d]*$")
_QUOTED = re.compile(rf"{_JSON_STRING}|'([^']*+)'")
_NETRC_PASSWORD = re.compile(r'\b(?:password|account)\s+(?!\[key )("[^"\n]*"|\S+)')
_SHELL_WORD = re.compile(r"[^\s;|&<>$`({]++(?![$`({])")
_STRUCTURE = re.compile(r"#|;|//|\[.*\]$|-{3}|\\ No newline|[|>][-+]?$|<<|[\w.-]+ ?[{(]$")
# A switch is no secret, and these settings select the code that runs. The other rules still apply to their values.
_VISIBLE_SETTING = re.compile(
    r"""[\s-]*+(?:export\ )?(?:
        "?[\w.-]++"?\ *+[=:]\ *+["']?(?i:true|false)["']?,?$
      | (?:(?:PYTHON|NODE_|LD_LIBRARY_)?PATH|LD_PRELOAD|NODE_OPTIONS|BASH_ENV|PROMPT_COMMAND|GIT_SSH_COMMAND
        |(?:@[\w-]++:)?registry|script-shell|node-options|(?:ansible\.builtin\.)?(?:shell|command)|run|script)\ *+[=:]
    )""",
    re.VERBOSE,
)
_PASSWORD_HEADING = re.compile(r"(?i)\W*(?:\w+[ _])?(?:password|secret|api[ _]?key|密码)\W*")
_BASE64 = re.compile(r"[A-Za-z\d+/]{16,}={0,2}")

_DATA_KEY = re.compile(r"""ata(?<=[dD]ata)\\?"?:\s*[\n{]""")
_DATA_BLOCK = re.compile(r"^([ -]*+)(data|stringData):[ \t\r]*+\n", re.MULTILINE)
_KIND = re.compile(r"""^([ -]*+)kind: *["']?(\w+)""", re.MULTILINE)
_YAML_DOCUMENT_START = re.compile(r"^(?:---\s*?$|@@[-+,\d @]*@ ?)", re.MULTILINE)
_LINE = re.compile(r"( *+)(.*)\n?")
_JSON_KIND = re.compile(r'"kind\\?": ?\\?"Secret\\?"')
_INLINE_DATA = re.compile(r"""(?:data|stringData)\\?"?: ?\{([^{}]*+)\}""")
_INLINE_VALUE = re.compile(r""":\s*+(?:\\?"([^"\n]*?)\\?"|'([^'\n]*+)'|([^\s,\[]++))""")


def find_credential_values(text: str, path: str, *, is_script: bool) -> Iterator[Span]:
    """With `is_script`, a shell may run the file, so lines that are not assignments stay."""
    if path.endswith("netrc"):
        yield from (password.span(1) for password in _NETRC_PASSWORD.finditer(text))
        return
    # Certificates are public, and secret_pem.py finds a private key among them.
    if path.endswith(".pem") and ("-BEGIN CERTIFICATE" in text or "-BEGIN PUBLIC KEY" in text):
        return
    offset = 0
    for line in text.split("\n"):
        if line and not _VISIBLE_SETTING.match(line.rstrip()):
            start = header.end() if (header := _HUNK_HEADER.match(line)) else 0
            for value_start, value_end in _find_line_values(line[start:].rstrip(), path, is_script=is_script):
                yield offset + start + value_start, offset + start + value_end
        offset += len(line) + 1


def _find_line_values(line: str, path: str, *, is_script: bool) -> Iterator[Span]:
    if simple := _SIMPLE_ASSIGNMENT.fullmatch(line):
        yield from [simple.span(1)] if simple[1] else ()
        return
    content = line.lstrip()
    indent = len(line) - len(content)
    if _BASE64.fullmatch(content) and looks_random(content):
        yield indent, len(line)
    elif _JSON_LINE.match(line):
        yield from _find_json_values(line, 0)
    elif assignment := _ASSIGNMENT.match(line):
        yield from _find_value(line, assignment.end(), is_shell=path.endswith((".envrc", "sh")))
    elif is_script:
        # The last line of a multi-line quoted value.
        if content.endswith(('"', "'")) and content.count(content[-1]) == 1 and is_literal(content[:-1]):
            yield indent, len(line) - 1
    elif not _STRUCTURE.match(content):
        yield from _find_value(line, indent + 2 * content.startswith("- "))


def _find_json_values(line: str, start: int) -> Iterator[Span]:
    for scalar in _JSON_SCALAR.finditer(line, start):
        if scalar[3]:
            yield scalar.span(3)
        elif not scalar[2] and is_literal(scalar[1]):
            yield scalar.span(1)


def _find_value(line: str, start: int, *, is_shell: bool = False) -> Iterator[Span]:
    if quoted := _QUOTED.match(line, start):
        if quoted.lastindex and is_literal(quoted[quoted.lastindex]):
            yield quoted.span(quoted.lastindex)
        return
    start += line.startswith(('"', "'"), start)
    value = line[start:].partition(" #")[0].rstrip()
    if value.startswith(WITHHELD) or _VALUE_DELIMITER.match(value):
        return
    if value.startswith(('["', '{"', "{ ")):
        yield from _find_json_values(line, start)
    elif is_shell or not is_literal(value):
        # In `A=secret; command`, only the first word is the value.
        if (word := _SHELL_WORD.match(value)) and is_literal(word[0]):
            yield start, start + word.end()
    else:
        yield start, start + len(value)


def find_password_cells(text: str) -> Iterator[Span]:
    """The cells of a CSV or TSV file under a heading such as `password`."""
    header = text.partition("\n")[0]
    delimiter = max(",;\t", key=header.count)
    columns = {index for index, name in enumerate(header.split(delimiter)) if _PASSWORD_HEADING.fullmatch(name)}
    cell_pattern = re.compile(rf'(?:"((?:[^"]|"")*+)"|([^{delimiter}\r\n]*+))(?:({delimiter})|\r?\n|\Z)')
    column = 0
    for cell in cell_pattern.finditer(text, len(header) + 1) if columns else ():
        group = 2 if cell[1] is None else 1
        if column in columns and cell[group] and "\n" not in cell[group]:
            yield cell.span(group)
        column = column + 1 if cell[3] else 0


def find_kubernetes_values(text: str, *, is_excerpt: bool) -> Iterator[Span]:
    """With `is_excerpt`, the `kind` may be outside the text, so base64 text under `data` counts as a secret."""
    if not _DATA_KEY.search(text):
        return
    offset = 0
    for boundary in [*_YAML_DOCUMENT_START.finditer(text), None]:
        document = text[offset : boundary.start() if boundary else None]
        if ("Secret" in document and "kind" in document) or (is_excerpt and _DATA_KEY.search(document)):
            yield from ((offset + start, offset + end) for start, end in _find_manifest_values(document, is_excerpt))
        offset = boundary.end() if boundary else 0


def _find_manifest_values(document: str, is_excerpt: bool) -> Iterator[Span]:
    kinds = {(len(kind[1]), kind[2]) for kind in _KIND.finditer(document)}
    kind_columns = {column for column, _ in kinds}
    block_end = 0
    for block in _DATA_BLOCK.finditer(document):
        column = len(block[1])
        is_kind_unknown = is_excerpt and column not in kind_columns
        is_secret = (column, "Secret") in kinds or (is_kind_unknown and block[2] == "stringData")
        if block.start() < block_end or not (is_secret or is_kind_unknown):
            continue
        entry_column = 0
        for line in _LINE.finditer(document, block.end()):
            indent, content = len(line[1]), line[2].rstrip()
            if not content or content.startswith(("#", "{{")):
                continue
            if indent <= column:
                break
            block_end, entry_column = line.end(), min(entry_column or indent, indent)
            entry = _ASSIGNMENT.match(content)
            # A line that is indented further belongs to a block scalar, which can be a configuration file.
            if indent > entry_column and (not entry or entry.end() == len(content) or _BASE64.fullmatch(content)):
                entry = None
            for start, end in _find_value(content, entry.end() if entry else 0):
                if is_secret or len(decode_base64_text(content[start:end])) >= 4:
                    yield line.start(2) + start, line.start(2) + end
    if (0, "Secret") in kinds or _JSON_KIND.search(document):
        for mapping in _INLINE_DATA.finditer(document):
            if document[mapping.start() - 1 : mapping.start()].isalpha():
                continue
            for value in _INLINE_VALUE.finditer(document, *mapping.span(1)):
                if value.lastindex and is_literal(value[value.lastindex]):
                    yield value.span(value.lastindex)
