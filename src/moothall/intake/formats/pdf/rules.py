"""Interprets the thin lines on a PDF page that change its text's meaning: strike-through lines and fraction bars."""

from bisect import bisect_left
from collections import defaultdict
from dataclasses import replace
from itertools import product

from moothall.intake.formats.pdf.geometry import Box, Word
from moothall.intake.formats.pdf.layout import format_line


class WordIndex:
    """Finds the words whose baseline is near a box."""

    def __init__(self, words: list[Word]) -> None:
        self._words: dict[int, list[Word]] = defaultdict(list)
        for word in sorted(words, key=lambda word: word.baseline):
            self._words[word.angle].append(word)
        self.angles = list(self._words)

    def find_near(self, box: Box, angle: int) -> list[Word]:
        """`box` is in the coordinates for `angle`."""
        words = self._words[angle]
        start, end = (bisect_left(words, y, key=lambda word: word.baseline) for y in (box.bottom - 30, box.top + 30))
        return words[start:end]

    def find_overlaps(self, boxes: list[Box]) -> dict[int, list[Box]]:
        """Returns, by word index, those of `boxes` that may contain one of the word's characters."""
        overlaps = defaultdict(list)
        for box, angle in product(boxes, self.angles):
            rotated = box.rotate(angle)
            for word in self.find_near(rotated, angle):
                if word.left < rotated.right and rotated.left < word.right:
                    overlaps[word.index].append(box)
        return overlaps


def find_strike_boxes(rules: list[Box], index: WordIndex) -> list[Box]:
    """Returns the area that each strike-through line applies to."""
    boxes = []
    for rule in rules:
        for angle in index.angles:
            line = rule.rotate(angle)
            length, y = line.right - line.left, (line.bottom + line.top) / 2
            if length <= line.top - line.bottom:
                continue
            crossed = [
                word
                for word in index.find_near(line, angle)
                if 0.15 < (y - word.baseline) / word.size < 0.5 and word.left < line.right and line.left < word.right
            ]
            # A grid line that passes behind a label is mostly outside the text.
            covered_length = sum(min(word.right, line.right) - max(word.left, line.left) for word in crossed)
            if covered_length > 0.6 * length:
                margin = 0.25 * crossed[0].size
                boxes.append(Box(line.left, y - margin, line.right, y + margin).rotate(-angle))
    return boxes


def merge_fractions(words: list[Word], rules: list[Box]) -> list[Word]:
    """Replaces the numerator and denominator around each fraction bar with one word, such as `(1/3)`."""
    index = WordIndex(words)
    replacements: dict[int, list[Word]] = {}
    for bar in rules:
        y = (bar.bottom + bar.top) / 2
        nearby = [word for word in index.find_near(bar, 0) if word.index not in replacements]
        # Text on the bar's axis distinguishes a fraction from an underline or a table's rule.
        neighbours = [
            word
            for word in nearby
            if 0.15 < (y - word.baseline) / word.size < 0.45
            and -1.5 < max(word.left - bar.right, bar.left - word.right) < word.size
        ]
        if not neighbours:
            continue
        anchor = max(neighbours, key=lambda word: word.size)
        inside = [word for word in nearby if bar.left - 1 <= word.left and word.right <= bar.right + 1]
        numerator = [word for word in inside if 0 < word.baseline - y < anchor.size]
        denominator = [word for word in inside if 0 < y - word.baseline < 1.2 * anchor.size]
        if _is_centred(numerator, bar) and _is_centred(denominator, bar):
            operands = [format_line(part) for part in (numerator, denominator)]
            text = "/".join(operand if operand.isalnum() else f"({operand})" for operand in operands)
            replacements |= {word.index: [] for word in numerator + denominator}
            first = numerator[0].index
            replacements[first] = [replace(anchor, text=f"({text})", left=bar.left, right=bar.right, index=first)]
    return [result for word in words for result in replacements.get(word.index, [word])]


def _is_centred(words: list[Word], bar: Box) -> bool:
    if not words:
        return False
    left_margin = min(word.left for word in words) - bar.left
    return abs(left_margin - (bar.right - max(word.right for word in words))) < 2
