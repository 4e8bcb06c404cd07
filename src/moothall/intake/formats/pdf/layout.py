"""Arranges positioned words as lines of fixed-width text, so that table cells stay under their headings.

Words with one baseline form a row, and wide gaps divide a row into cells. Columns of prose come one after the other.
Distances are multiples of the font size unless stated otherwise.
"""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby, pairwise
from statistics import median

from moothall.intake.formats.inline import Span, format_spans
from moothall.intake.formats.pdf.geometry import Box, Label, Word
from moothall.intake.unread import format_unread_marker, remove_unread_markers

_WORD_GAP = 0.15
_CELL_GAP = 1.0
# The baseline offset that makes a script, by how many of two signs it has: a smaller font, and contact with other text.
_SCRIPT_OFFSETS = (math.inf, 0.2, 0.04)
_MAX_COLUMN = 400
_MIN_PROSE_WIDTH = 10
# The extent of these operators is drawn, and cannot be recovered from the text.
_LARGE_OPERATOR = re.compile("[√∑∏∫]")
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")


def format_page(words: list[Word], fields: list[Label], labels: list[Label]) -> str:
    """`fields` are placed within rows. Each of `labels` gets a line of its own."""
    if not words:
        return "\n".join(label.text for label in fields + labels)
    character_counts = Counter[int]()
    for word in words:
        character_counts[word.angle] += len(word.text)
    angle, *other_angles = (angle for angle, _ in character_counts.most_common())
    labels, rotated_blocks = list(labels), []
    for other_angle in other_angles:
        rotated = [word for word in words if word.angle == other_angle]
        rows = _group_rows(rotated)
        if any(len(_split_cells(row)) > 1 for row in rows):
            rotated_blocks.append(format_page(rotated, [], []))
            continue
        for row in rows:
            box = Box(row[0].left, row[0].baseline, row[0].left, row[0].baseline).rotate(-other_angle)
            labels.append(Label(format_line(row), box))

    upright = [word for word in words if word.angle == angle]
    size = median(word.size for word in upright)
    blocks = list(_split_prose_columns(upright))
    extra_rows: list[list[list[Word]]] = [[] for _ in blocks]
    for index, (text, page_box) in enumerate(fields + labels):
        box = page_box.rotate(angle)
        word = Word(text, box.left, box.right, (box.bottom + box.top) / 2 - 0.3 * size, size, follows_space=True)
        block_index = _find_nearest_block(blocks, word)
        if index < len(fields):
            blocks[block_index].append(word)
        else:
            word.baseline -= 0.5 * size
            extra_rows[block_index].append([word])
    margin = min(word.left for word in upright)
    texts = [
        _format_rows(_group_rows(block) + rows, margin, size) for block, rows in zip(blocks, extra_rows, strict=True)
    ]
    return "\n\n".join(texts + rotated_blocks)


def format_line(words: list[Word]) -> str:
    """Joins `words`, and tags those that are struck out, raised or lowered."""
    if not words:
        return ""
    words = sorted(words, key=lambda word: word.left)
    reference = _find_reference_word(words)
    # For each word, whether a space separates it from the word on its left.
    has_space = [False, *(_is_separated(left, right) for left, right in pairwise(words))]
    spans: list[Span] = []
    previous = -1
    script: Word | None = None
    for position in _get_reading_order(words):
        word = words[position]
        tags: tuple[str, ...] = ("s",) if word.is_struck else ()
        offset = (word.baseline - reference.baseline) / reference.size
        is_attached = not all(has_space[max(position, 1) : position + 2])
        is_smaller = word.size < 0.9 * reference.size
        if abs(offset) > _SCRIPT_OFFSETS[is_smaller + is_attached] and word.size < 1.1 * reference.size:
            if script and word.size < 0.9 * script.size and abs(word.baseline - script.baseline) > 0.1 * script.size:
                # A script of a script. Without the second tag, 2 to the power of 3⁴ would read as 2³⁴.
                tags += (_get_script_tag(script, reference), _get_script_tag(word, script))
            else:
                script = word
                tags += (_get_script_tag(word, reference),)
        else:
            script = None
        if spans and spans[-1].text == word.text and not remove_unread_markers(word.text):
            previous = position
            continue
        if spans and (abs(position - previous) > 1 or has_space[max(position, previous)]):
            spans.append(Span(" ", tuple(tag for tag in tags if tag in spans[-1].tags)))
        spans.append(Span(word.text, tags))
        previous = position
    if any(_LARGE_OPERATOR.search(word.text) for word in words):
        spans.append(Span(" " + format_unread_marker("equation layout")))
    return format_spans(spans)


def _get_script_tag(word: Word, base: Word) -> str:
    return "sup" if word.baseline > base.baseline else "sub"


def _is_separated(left: Word, right: Word) -> bool:
    gap = (right.left - left.right) / max(left.size, right.size)
    return gap > _WORD_GAP or (right.follows_space and right.index > left.index and gap > -_WORD_GAP)


def _get_reading_order(words: list[Word]) -> list[int]:
    """`words` is sorted from left to right. In a right-to-left line, numbers and Latin text keep their direction."""
    is_reversed = [bool(_RIGHT_TO_LEFT.search(word.text)) for word in words]
    if not any(is_reversed):
        return list(range(len(words)))
    runs = [
        list(group)[:: -1 if reverse else 1] for reverse, group in groupby(range(len(words)), is_reversed.__getitem__)
    ]
    latin_count = sum(len(re.findall("[A-Za-z]", word.text)) for word in words)
    is_line_reversed = sum(len(_RIGHT_TO_LEFT.findall(word.text)) for word in words) > latin_count
    return [position for run in runs[:: -1 if is_line_reversed else 1] for position in run]


def _find_reference_word(words: list[Word]) -> Word:
    """Returns a word on the main baseline: the one with most text, among the words that are too large to be scripts."""
    max_size = max((word.size for word in words if word.text[0].isalnum()), default=0)
    candidates = [word for word in words if word.size >= 0.9 * max_size]
    widths = defaultdict[int, float](float)
    for word in candidates:
        widths[round(word.baseline)] += word.right - word.left
    return max(candidates, key=lambda word: widths[round(word.baseline)])


def _group_rows(words: list[Word]) -> list[list[Word]]:
    """Returns rows from top to bottom, each sorted from left to right."""
    rows: list[list[Word]] = []
    anchor = words[0]
    # Fragments keep a script with its base, whatever the baselines in neighbouring cells are.
    fragments = [(_find_reference_word(fragment), fragment) for fragment in _split_fragments(words)]
    for reference, fragment in sorted(fragments, key=lambda item: -item[0].baseline):
        sizes = sorted((anchor.size, reference.size))
        tolerance = min(0.5 * sizes[1], 0.8 * sizes[0])
        if rows and anchor.baseline - reference.baseline <= tolerance and not _is_overprinted(rows[-1], fragment):
            rows[-1] += fragment
            anchor = max(anchor, reference, key=lambda word: word.size)
        else:
            rows.append(list(fragment))
            anchor = reference
    return [sorted(row, key=lambda word: word.left) for row in rows]


def _is_overprinted(row: list[Word], fragment: list[Word]) -> bool:
    """Whether merging would interleave two texts. Only the latest words of `row` are checked, to bound the cost."""
    return any(
        min(word.right, other.right) - max(word.left, other.left) > 0.4 * max(word.size, other.size)
        for word in fragment[:50]
        for other in row[-50:]
    )


def _split_fragments(words: list[Word]) -> list[list[Word]]:
    """Splits `words`, in drawing order, wherever one does not continue the line of the previous one."""
    fragments = [[words[0]]]
    for previous, word in pairwise(words):
        smaller, larger = sorted((previous.size, word.size))
        is_level = abs(word.baseline - previous.baseline) < min(0.7 * larger, 1.1 * smaller)
        if is_level and larger < 2.5 * smaller and -0.8 * larger < word.left - previous.right < _CELL_GAP * larger:
            fragments[-1].append(word)
        else:
            fragments.append([word])
    return fragments


def _split_prose_columns(words: list[Word]) -> Iterator[list[Word]]:
    """Splits `words` where the drawing order moves up and right, from lines of prose to other lines of prose."""
    fragments = _split_fragments(words)
    start = 0
    for index in range(1, len(fragments)):
        last, first = fragments[index - 1][-1], fragments[index][0]
        if first.baseline - last.baseline < 2 * first.size:
            continue
        # The window is wide enough to reach past a footnote or a page number.
        before = [item for item in fragments[max(start, index - 12) : index] if item[-1].right < first.left]
        if _is_prose(before) and _is_prose(fragments[index : index + 12]):
            yield [word for fragment in fragments[start:index] for word in fragment]
            start = index
    yield [word for fragment in fragments[start:] for word in fragment]


def _is_prose(fragments: list[list[Word]]) -> bool:
    wide = [item for item in fragments if item[-1].right - item[0].left > _MIN_PROSE_WIDTH * item[0].size]
    return len(wide) >= max(3, len(fragments) / 2)


def _find_nearest_block(blocks: list[list[Word]], target: Word) -> int:
    def measure_distance(index: int) -> float:
        return min(abs(word.left - target.left) + abs(word.baseline - target.baseline) for word in blocks[index])

    return min(range(len(blocks)), key=measure_distance) if len(blocks) > 1 else 0


def _split_cells(row: list[Word]) -> list[list[Word]]:
    cells = [[row[0]]]
    for previous, word in pairwise(row):
        if word.left - previous.right > _CELL_GAP * min(previous.size, word.size):
            cells.append([])
        cells[-1].append(word)
    return cells


def _measure_width(text: str) -> int:
    return len(text) if text.isascii() else sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in text)


def _format_rows(rows: list[list[Word]], margin: float, size: float) -> str:
    rows = sorted(rows, key=lambda row: -_find_reference_word(row).baseline)
    cells = [(cell[0].left, index, format_line(cell)) for index, row in enumerate(rows) for cell in _split_cells(row)]
    lines = [""] * len(rows)
    # Where a cell's text overflows, all cells further right move with it, in every row.
    shift = 0
    for left, group in groupby(sorted(cells), key=lambda cell: round(cell[0])):
        aligned = list(group)
        column = min(max(0, round((left - margin) / (0.5 * size))), _MAX_COLUMN)
        shift = max([shift, *(_measure_width(lines[index]) + 2 - column for _, index, _ in aligned if lines[index])])
        for _, index, text in aligned:
            padding = min(column + shift, 2 * _MAX_COLUMN) - _measure_width(lines[index])
            lines[index] += " " * max(padding, 2 if lines[index] else 0) + text
    for index, (above, row) in enumerate(pairwise(rows), 1):
        if above[0].baseline - row[0].baseline > 2 * max(size, row[0].size):
            lines[index] = "\n" + lines[index]
    return "\n".join(lines)
