"""A file's change as a unified diff, in bounded time, as it is made while the hall's lock is held."""

from collections.abc import Iterator
from difflib import Match, SequenceMatcher
from io import StringIO
from itertools import accumulate


class _Matcher(SequenceMatcher[str]):
    """When its effort is spent it finds no more lines in common. The diff is then longer, and still whole and true."""

    def __init__(self, old: list[str], new: list[str], effort: int) -> None:
        super().__init__(None, old, new)
        places: dict[str, list[int]] = vars(self)["b2j"]
        self._cost = [0, *accumulate(1 + len(places.get(line, ())) for line in old)]
        self._effort = effort

    def find_longest_match(self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None) -> Match:
        self._effort -= self._cost[-1 if ahi is None else ahi] - self._cost[alo]
        return super().find_longest_match(alo, ahi, blo, bhi) if self._effort >= 0 else Match(alo, blo, 0)


def unified(path: str, before: str | None, after: str | None, effort: int) -> Iterator[str]:
    """None is no file. `effort` is about how many lines may be compared."""
    yield f"diff --git a/{path} b/{path}\n"
    if before is None or after is None:
        yield f"{'new' if before is None else 'deleted'} file mode 100644\n"
    old, new = (list(StringIO(text or "", newline="\n")) for text in (before, after))
    if old or new:
        yield f"--- {'/dev/null' if before is None else f'a/{path}'}\n"
        yield f"+++ {'/dev/null' if after is None else f'b/{path}'}\n"
    for hunk in _Matcher(old, new, effort).get_grouped_opcodes():
        yield f"@@ -{_span(hunk[0][1], hunk[-1][2])} +{_span(hunk[0][3], hunk[-1][4])} @@\n"
        for kind, start, end, new_start, new_end in hunk:
            yield from _marked(" " if kind == "equal" else "-", old[start:end])
            yield from _marked("+", [] if kind == "equal" else new[new_start:new_end])


def _span(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"


def _marked(mark: str, lines: list[str]) -> Iterator[str]:
    return (mark + line + "\n\\ No newline at end of file\n" * (line[-1] != "\n") for line in lines)
