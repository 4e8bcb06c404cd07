"""Determines whether the confidences in one input are fractions or percentages."""

import re
from collections.abc import Iterable
from fractions import Fraction

from moothall.core.errors import BadInput
from moothall.core.text import fold

_NUMBER = re.compile(r"([0-9]{0,9}[.,]?[0-9]{1,30}(?:e[-+]?[0-9]{1,2})?)(%?)")


def parse_confidences(entries: Iterable[tuple[str, str]]) -> list[Fraction]:
    """Converts each (location, text) to a fraction from 0 to 1. Numbers without a % sign must share one scale."""
    parsed = [(location, text, *_parse_number(location, text)) for location, text in entries]
    unsigned = [(location, text, value) for location, text, value, has_sign in parsed if not has_sign]
    percentages = [(location, text) for location, text, value in unsigned if value > 1]
    # Beside whole percentages, 1.0 means certainty. Beside 85.0, it is how a program writes 1.
    are_whole = all(text.isdigit() for _, text in percentages)
    fractions = [
        (location, text)
        for location, text, value in unsigned
        if 0 < value < 1 or (value == 1 and are_whole and not text.isdigit())
    ]
    if percentages and fractions:
        raise BadInput(
            f"The confidences mix two scales: {fractions[0][0]} has {fractions[0][1]} (0 to 1), and "
            f"{percentages[0][0]} has {percentages[0][1]} (0 to 100). Use one scale for all of them."
        )
    return [value / 100 if has_sign or percentages else value for _, _, value, has_sign in parsed]


def _parse_number(location: str, text: str) -> tuple[Fraction, bool]:
    """Returns the value, and whether it has a % sign."""
    number = _NUMBER.fullmatch(fold(text))
    if not number or (value := Fraction(number[1].replace(",", "."))) > 100:
        raise BadInput(f"{location}: the confidence is {text!r}. Use a number from 0 to 100, or from 0 to 1.")
    return value, bool(number[2])
