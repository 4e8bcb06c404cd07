"""Finds provider tokens with Kingfisher's rule set. Only its offline `Scanner` is used, never its `Validator`.

The scanner receives candidate words, one per line, instead of the text. Many of its rules require whitespace or a
quote after a token, and would miss `login(TOKEN)`. Others match across lines, and would cover code. A text without a
candidate does not load the rules at all.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate, batched

lazy import kingfisher_sdk
lazy import platformdirs

from moothall.intake.secret_values import (
    CAMEL_CASE_NAME,
    RANDOM_SEQUENCE,
    WITHHELD,
    Span,
    decode_base64_text,
    looks_random,
)

# Runs on the output of _WORD_MASK, where a literal prefix makes the search several times faster than a character class.
_WORD = re.compile(b"w" * 20 + b"w*")
_WORD_MASK = bytes(ord("w" if re.match(rb"[\w+/=.:~-]", bytes([byte])) else " ") for byte in range(256))
_ESCAPE = re.compile(r"\\[nrt]")
_GENERATED = re.compile(rf"{RANDOM_SEQUENCE.pattern}|[a-z\d]{{24}}|[A-Z\d]{{20}}")
_TOKEN = re.compile(r"[\w+/=.:~-]+", re.ASCII)
# Kingfisher lacks these formats, or reports them only near a second component or a provider's name.
_UNPAIRED_TOKEN = re.compile(
    r"\b(?:(?P<aws>AKIA|ASIA)[A-Z\d]{16}\b|\d{8,10}:AA[\w-]{33}"
    r"|(?P<generic>(?:sk-|sb_secret_|pscale_tkn_|AKCp|GOCSPX-|whsec_|tskey-|tvly-)[\w-]{24,}))"
)
_AWS_SECRET_KEY = re.compile(r"(?<![\w+/])[A-Za-z\d+/]{40,44}(?![\w+/(])")
_AWS_PAIR_DISTANCE = 200
_BASE64_PEM = re.compile(r"LS0tLS1CRUdJTi[A-Za-z\d+/]+=*")
# These rules match a URL or an assignment as a whole. secret_assignments.py withholds only the password.
_SUPERSEDED_RULES = re.compile(r"credential-uri|connection-string|credentials$|\.curl-|kubernetes-secret|private-key$")
_CONTEXT_CHARS = 48
_BATCH_SIZE = 500
_PREFIX_CHARS = 4


def find_tokens(text: str) -> Iterator[Span]:
    # The letter of an escape sequence is not part of the next word. One byte per character keeps every index.
    mask = _ESCAPE.sub("  ", text).encode("ascii", "replace").translate(_WORD_MASK)
    candidates = (word.span() for word in _WORD.finditer(mask) if _GENERATED.search(text, *word.span()))
    # A finding costs 15 microseconds, so a word with the prefix and length of a reported token is not scanned.
    token_formats: set[tuple[str, int]] = set()
    for batch in batched(candidates, _BATCH_SIZE, strict=False):
        unknown = []
        for start, end in batch:
            if (text[start : start + _PREFIX_CHARS], end - start) in token_formats:
                yield start, end
            else:
                unknown.append((start, end))
                yield from _find_unpaired_tokens(text, start, end)
        for start, end in _scan_words(text, unknown):
            token_formats.add((text[start : start + _PREFIX_CHARS], end - start))
            yield start, end


def _find_unpaired_tokens(text: str, start: int, end: int) -> Iterator[Span]:
    for token in _UNPAIRED_TOKEN.finditer(text[start:end]):
        if token["generic"] and not looks_random(token[0]):
            continue
        yield start + token.start(), start + token.end()
        if token["aws"] and (key := _AWS_SECRET_KEY.search(text, end, end + _AWS_PAIR_DISTANCE)):
            yield key.span()
    if (pem := _BASE64_PEM.search(text, start, end)) and "PRIVATE KEY" in decode_base64_text(pem[0][:64]):
        yield pem.span()


def _scan_words(text: str, words: Sequence[Span]) -> Iterator[Span]:
    """Each word is scanned with the text before it on its line, where a rule may require a provider's name."""
    if not words:
        return
    lines, previous_end = [], 0
    for start, end in words:
        context = text[max(previous_end, start - _CONTEXT_CHARS) : start].rpartition("\n")[2].rpartition(WITHHELD)[2]
        lines.append(f"{context}{text[start:end].rstrip('.:')}\n")
        previous_end = end
    line_ends = list(accumulate(map(len, lines)))
    # One byte per character, so that the scanner's offsets are string indexes.
    document = _ESCAPE.sub("  ", "".join(lines).replace("\0", " ")).encode("ascii", "replace")
    for finding in _load_scanner().scan(document):
        if _SUPERSEDED_RULES.search(finding.rule_id) or not (finding.visible or "secret" in finding.rule_id):
            continue
        location = finding.location
        index = bisect_right(line_ends, location["start_offset"])
        start, end = words[index]
        shift = start + len(text[start:end].rstrip(".:")) + 1 - line_ends[index]
        token_start, token_end = location["start_offset"] + shift, location["end_offset"] + shift
        token = text[token_start:token_end]
        if token_end <= end and _TOKEN.fullmatch(token) and not CAMEL_CASE_NAME.fullmatch(token):
            yield token_start, token_end


@cache
def _load_scanner() -> kingfisher_sdk.Scanner:
    """The cache holds the compiled rules, and no scanned text."""
    rules = kingfisher_sdk.Rules(cache_dir=platformdirs.user_cache_path("moothall") / "secret-rules")
    return kingfisher_sdk.Scanner(rules, base64=False)
