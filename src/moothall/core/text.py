"""Comparing and tidying short texts."""

import re
import unicodedata
from collections.abc import Iterable
from fractions import Fraction
from functools import lru_cache

HAN = "\u3400-\u4dbf\u4e00-\u9fff"
KANA_AND_HANGUL = "\u3040-\u30ff\uac00-\ud7af"
_PLACEHOLDERS = {"", "na", "none", "null", "nil", "no", "nothing", "notapplicable", "无", "没有", "暂无", "不适用"}
# Control characters move a terminal's cursor, and the bidirectional ones reorder what it shows.
UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_WORD = re.compile(rf"[{HAN}]|[^\W{HAN}]+")
# An exclamation mark counts as punctuation only after a word, so that n! and 5! are unchanged.
_FINAL_PUNCTUATION = rf"(?:[.。]|(?:(?<=[^\W\d]{{2}})|(?<=[{HAN}]))!)?"
_DECORATED = re.compile(rf"(?:\*\*(?=.+\*\*\W?$))?(.*?[^.。]){_FINAL_PUNCTUATION}(?:\*\*{_FINAL_PUNCTUATION})?")
_SAME_POINT = Fraction(2, 3)
_ENOUGH_TERMS = 5
_LONG_SENTENCE = 9
_FILLER = frozenset(
    re.findall(
        r"\w+",
        "a an and are as at be by for from has have in is it its of on s that the this to was which will with would",
    )
)


def fold(label: str) -> str:
    """The form in which labels are compared: without regard to case, width or spaces."""
    return "".join(caseless(label).split())


def caseless(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def normalize_answer(answer: str) -> str:
    """As `fold`, and also without the emphasis or final punctuation that a writer adds: `**Yes.**` is `yes`."""
    return found[1] if (found := _DECORATED.fullmatch(folded := fold(answer))) else folded


def match(text: str, labels: Iterable[str]) -> str | None:
    """The label that `text` names, if any. Punctuation is ignored only if no label has it."""
    candidates = list(labels)
    for normalize in (fold, normalize_answer):
        key = normalize(text)
        if (found := next((label for label in candidates if normalize(label) == key), None)) is not None:
            return found
    return None


def words(text: str) -> list[str]:
    """The words of a text. Each Chinese character counts as one."""
    return _WORD.findall(caseless(text))


def is_placeholder(text: str | None) -> bool:
    """Whether a field was filled only to say that there is nothing to say."""
    return "".join(words(text or "")) in _PLACEHOLDERS


def overlap(first: str, second: str) -> Fraction:
    """The share of the shorter text's terms that the other has too."""
    shorter, longer = sorted((_terms(first), _terms(second)), key=len)
    # A few words can all recur in a long sentence that says something else.
    measure = shorter if len(shorter) >= _ENOUGH_TERMS else shorter | longer
    return Fraction(len(shorter & longer), len(measure)) if measure else Fraction(1)


def same_point(first: str, second: str) -> bool:
    """Whether a reader would call one sentence a repeat of the other. In a short one, a single word is the point."""
    is_long = min(len(_terms(first)), len(_terms(second))) >= _LONG_SENTENCE
    return overlap(first, second) >= (_SAME_POINT if is_long else 1)


@lru_cache(maxsize=1024)
def _terms(text: str) -> set[str]:
    """The words that carry meaning. In Chinese, pairs of characters stand in for words."""
    spaced = {word for word in words(re.sub(f"[{HAN}]", " ", text)) if word not in _FILLER}
    return spaced | set(re.findall(f"(?=([{HAN}]{{2}}))", text)) or set(words(text))


def distinct(points: Iterable[str | None]) -> list[str]:
    """The points in order, without placeholders and repeats."""
    kept: list[str] = []
    for point in points:
        if point and not is_placeholder(point) and not any(same_point(point, earlier) for earlier in kept):
            kept.append(point)
    return kept


def split_names(given: Iterable[str]) -> tuple[str, ...]:
    """Names that were given one by one, or with commas between them, or both."""
    return tuple(name.strip() for names in given for name in re.split("[,，、]", names) if name.strip())


def storable(text: str) -> str:
    """The text with the characters replaced that UTF-8 or a database cannot hold."""
    return _UNSTORABLE.sub("\ufffd", text)


def printable(text: str) -> str:
    """The text without anything that a terminal would obey."""
    return UNPRINTABLE.sub("", text)


def uncoloured(text: str) -> str:
    """Output that was saved from a terminal, without its colour codes."""
    return re.sub(r"\x1b\[[\d;]*m", "", text)


def one_line(text: str) -> str:
    return printable(" ".join(storable(text).split()))


def without_full_stop(sentence: str) -> str:
    return sentence.rstrip(".。")


def number(value: Fraction | float) -> str:
    """A number for display: at most three decimals, and no trailing zeros."""
    return f"{float(value):.3f}".rstrip("0").rstrip(".")
