"""Detects text that refers to options by position, in English or Chinese. Shuffling would change its meaning.

A false positive costs a question its shuffle, and a false negative costs its meaning, so doubt favors a fixed order.
The patterns are strings, which `re` compiles on first use, to keep them out of the start-up time.
"""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from string import ascii_uppercase
from typing import TYPE_CHECKING

from moothall.core import limits
from moothall.core.text import HAN, caseless, one_line

if TYPE_CHECKING:
    from moothall.core.question import Option, Question

_NOUN = r"(?:option|choice|answer|alternative|statement|response|item|one)s?\b"
_COUNT = r"(?:two|three|four|five|[2-9])\b"
_ORDINAL = r"(?:first|second|third|fourth|fifth|last|final|1st|2nd|3rd|[4-9]th)\b"
# Follows a phrase that stands for an option, and so modifies no noun: "the former is", unlike "the former CEO".
_PHRASE_END = (
    rf"(?= ?(?:$|[,.;:?!)+&])| (?:{_NOUN}|{_COUNT}|(?:is|are|was|were|and|or|nor|but|only|plus|with|without|than|to|if"
    r"|in|for|over|because|except|not|be|has|have|do|does|can|could|will|would|should|may|apply|combined|together"
    r"|depending|equally|better|worse|best|correct|true|right|wrong|(?:fast|slow|saf|cheap|simpl)er|more|less)\b))"
)
_HAN_COUNT = "[一二两兩三四五六几幾1-9]"
# 前两 (the first two) or 第三 (the third), but not 当前两 (the current two).
_HAN_ORDINAL = rf"(?:(?<![当當目之以此提然])[前后後]|第){_HAN_COUNT}"

# In an option: "none of the above", 以上都不是. Comparisons such as "all above 5" and 60分以上 do not match.
_RELATIVE_REFERENCE = (
    rf"\b(?:the|of|(?:all|none|both|neither|any|either|as|see|{_COUNT})(?! \w+ \d)) (?:listed |mentioned )?"
    rf"(?:above(?:[- ]?(?:mentioned|listed))?|below|foregoing|preceding|previous|following|aforementioned){_PHRASE_END}"
    r"|\b(?:all|none|both|neither|any|either|one|two) of (?:the|these) above\b"
    rf"|\b{_NOUN} (?:listed |given |mentioned )?(?:above|below){_PHRASE_END}"
    rf"|\b(?:above|preceding|previous) (?:{_COUNT} )?{_NOUN}|^above (?:all|both)$|^[an]ota$"
    rf"|(?:^(?:[a-z] )?|[,;:.、()] ?|[非是除括含与與和同于於合选選备備有部])(?:以上|上面|前面|以下|下面)的?"
    rf"(?:[都皆均全各所无無没沒任选選答说說几幾]|{_HAN_COUNT}[项項个個者种種条條点點]|\W*$|[{HAN}]{{1,4}}[都皆均])"
    r"|上述|前述|上列|同上"
)
# In an option: "the first two", "both the former and the latter", 前两项.
_ORDINAL_REFERENCE = (
    rf"\bthe (?:former|latter|{_ORDINAL}){_PHRASE_END}(?! {_COUNT} (?!{_NOUN}|are|only|but|and)\w)"
    rf"|\b{_ORDINAL} (?:{_COUNT} )?(?:option|choice|answer|alternative)s?\b"
    rf"|^(?:both |only )?{_ORDINAL} (?:{_COUNT}|(?:and|or|&) {_ORDINAL})(?: only)?\W*$"
    rf"|(?<![当當目])[前后後]{_HAN_COUNT}?者|{_HAN_ORDINAL}(?:[项項]|[个個种種]?(?:选项|選項|答案|方案)"
    r"|[个個种種条條](?:$|[都皆均和与與或]))"
)
# In the question: "the first option", 第二个选项.
_QUESTION_REFERENCE = (
    rf"\b{_ORDINAL} (?:{_COUNT} |listed |of the )?(?:option|alternative)s?\b"
    rf"|\bthe {_ORDINAL} (?:one\b|(?:{_COUNT} )?(?:answer|candidate)s?\b)"
    r"|\bthe (?:second|third|fourth|last) choice|\b(?:top|bottom) option\b|\boption (?:one|two|three|four)\b"
    rf"|{_HAN_ORDINAL}(?:[个個种種项項]?(?:选项|選項)|[个個种種](?:答案|方案|选择|選擇))"
    r"|(?:选项|選項)[一二三四五]"
)
_FORMER_OR_LATTER = rf"\bthe (?:former|latter){_PHRASE_END}|[前后後]者"

# A letter or a number that may stand for a position.
_SYMBOL = r"(?<![a-z0-9])(?:iii?|iv|[a-z甲乙丙丁]|[1-9]\d?)(?![a-z0-9#]|['.]\w|\+\+)"
_SYMBOL_SEQUENCES = (("I", "II", "III", "IV"), tuple("甲乙丙丁"), tuple(ascii_uppercase), tuple(map(str, range(1, 27))))
_ITEM = rf"[(\"']?{_SYMBOL}[)\"']?"
_CONJUNCTION = r" ?(?:,? ?(?:\b(?:and|or|nor|plus|through|but not)\b|&)|[,+、和与與及或跟]|以及) ?"
_SYMBOL_LIST = rf"{_ITEM}(?:{_CONJUNCTION}{_ITEM}){{1,25}}"
# Anywhere in a text: "option B", "options 1 and 3", 选项A. An article is no symbol: "is this option a good one".
_NAMED_SYMBOLS = (
    rf"(?:\b(?:option|choice|alternative)s? #?|选项 ?|選項 ?)(?!(?-i:[aI]) (?!and|or|is)\w)({_SYMBOL_LIST}|{_ITEM})"
    rf"|({_SYMBOL_LIST}|(?![0-9]){_ITEM}) ?[两兩三]?(?:选项|選項|项|項)(?!目)"
)
# Anywhere in an option: "both A and B", "same as B", A和B都对, AB均可.
_QUANTIFIED_SYMBOLS = (
    rf"\b(?:both|neither|either|all of|none of|combine|combination of|answers) ({_SYMBOL_LIST})"
    rf"|\b(?:same as|like|except) ((?-i:[A-Z])){_PHRASE_END}|^((?-i:[A-Z])),? (?:plus|but|with) "
    rf"|({_SYMBOL_LIST}|(?<![a-z])(?-i:[A-E]{{2,5}})) ?(?:[两兩三]者)?"
    r"(?:[都皆]|均(?![衡匀值])|正[确確]|(?:are )?(?:both|all)\b|are (?:correct|true|right|wrong|false)|together)"
)
# A whole option: "A and C", "only B".
_BARE_SYMBOLS = rf"^(?:only |仅|只有|选)?({_SYMBOL_LIST})(?: only)?\W*$|^(?:only |仅|只有)({_ITEM})$|^({_ITEM}) only$"


@dataclass(frozen=True)
class OptionOrder:
    """`indexes` maps each letter or number that refers to a position, such as "B", to that option's index."""

    is_fixed: bool = False
    indexes: Mapping[str, int] = field(default_factory=dict)


def analyze_option_order(question: Question, options: Sequence[Option]) -> OptionOrder:
    """Whether seats must see `options` in the given order. They may be the question's own, or framed by a model."""
    if len(options) < 2:
        return OptionOrder()
    # The question cannot refer to options that were framed or added after it was written.
    question_text = _normalize_phrase(question.text) if len(question.options) > 1 else ""
    # In a document, "the above" refers to the document's own text.
    phrases = [[_normalize_phrase(o.label), "" if o.is_document else _normalize_phrase(o.text)] for o in options]
    indexes = _resolve_symbols(question_text, options, phrases)
    is_ordinal = [any(re.search(_ORDINAL_REFERENCE, text.casefold()) for text in texts) for texts in phrases]
    is_fixed = (
        bool(indexes)
        or any(re.search(_RELATIVE_REFERENCE, text.casefold()) for texts in phrases for text in texts)
        # Options that begin with "the former" or "the first" refer to things in the question.
        or (any(is_ordinal) and not is_ordinal[0])
        or _has_question_reference(question_text.casefold(), options)
    )
    return OptionOrder(is_fixed, indexes)


def _normalize_phrase(text: str) -> str:
    # NFKC alone would turn ①② into 12.
    text = re.sub("(?<=[①-⑨])(?=[①-⑨])", ",", text)
    return one_line(unicodedata.normalize("NFKC", text)).replace("*", "")


def _has_question_reference(text: str, options: Sequence[Option]) -> bool:
    if re.search(_QUESTION_REFERENCE, text):
        return True
    if not (found := re.search(_FORMER_OR_LATTER, text)):
        return False
    # In "Redis or Memcached? The former is...", the question itself gives the order.
    labels = (caseless(option.label) for option in options)
    return sum(len(label) > 1 and label in text[: found.start()] for label in labels) < 2


def _resolve_symbols(question_text: str, options: Sequence[Option], phrases: list[list[str]]) -> dict[str, int]:
    """Maps the letters and numbers that refer to positions to their indexes."""
    option_symbols = [_find_option_symbols(texts, phrases) for texts in phrases]
    question_symbols = _find_symbols(_NAMED_SYMBOLS, question_text)
    indexes: dict[str, int] = {}
    for symbols in filter(None, [*option_symbols, question_symbols]):
        sequence = next((sequence for sequence in _SYMBOL_SEQUENCES if symbols.issubset(sequence)), None)
        if sequence is None:
            continue
        targets = {symbol: sequence.index(symbol) for symbol in symbols}
        # In "1 only", "2 only", "1 and 2", every target is itself a reference, so the symbols mean something else.
        if not all(index < len(options) and not option_symbols[index] for index in targets.values()):
            continue
        definitions = [
            text for texts, found in zip(phrases, option_symbols, strict=True) if not found for text in texts
        ]
        if symbols is not question_symbols:
            definitions.append(re.sub(_NAMED_SYMBOLS, "", question_text, flags=re.IGNORECASE))
        if _has_misleading_label(targets, options) or not _is_defined(symbols, sequence, definitions):
            indexes |= targets
    return dict(sorted(indexes.items()))


def _find_option_symbols(texts: list[str], phrases: list[list[str]]) -> set[str]:
    """The symbols that one option's label and text refer to. `phrases` has the label and text of every option."""
    symbols: set[str] = set()
    for text in texts:
        symbols |= _find_symbols(_NAMED_SYMBOLS, text) | _find_symbols(_QUANTIFIED_SYMBOLS, text)
        bare_symbols = _find_symbols(_BARE_SYMBOLS, text)
        # Among other numeric answers, "1 and 2" is a pair of values.
        if any(map(str.isdigit, bare_symbols)) and any(
            re.search(r"\d", other) and not re.search(_BARE_SYMBOLS, other, re.IGNORECASE)
            for label, body in phrases
            for other in [body or label]
        ):
            continue
        symbols |= bare_symbols
    return symbols


def _find_symbols(pattern: str, text: str) -> set[str]:
    """The letters, in upper case, and the numbers in the groups that `pattern` captures."""
    groups = (group for found in re.finditer(pattern, text, re.IGNORECASE) for group in found.groups() if group)
    return {
        symbol.upper()
        for group in groups
        for symbol in (group if re.fullmatch("[A-E]+", group) else re.findall(_SYMBOL, group, re.IGNORECASE | re.ASCII))
    }


def _has_misleading_label(targets: Mapping[str, int], options: Sequence[Option]) -> bool:
    """Only long options get a letter automatically, so the option labelled "A" may not be the first."""
    return any(
        targets.get(option.label, index) != index and len(option.text) > limits.LABEL_CHARS and not option.source
        for index, option in enumerate(options)
        if not option.label.isdigit()
    )


def _is_defined(symbols: set[str], sequence: Sequence[str], texts: list[str]) -> bool:
    """Whether `texts` use all `symbols` as names, by having them next to the same word or punctuation mark.

    For example, the labels "A" and "B", the list "(1) ... (2) ...", or "plan A" and "plan B".
    """
    if len(symbols) == 1:
        # One symbol always shares a context with itself, so the start of its sequence must have it too.
        symbols = {*symbols, *sequence[:2]}
    contexts: dict[str, set[tuple[str, str]]] = {symbol: set() for symbol in symbols}
    for text in texts:
        tokens = re.findall(r"[A-Z0-9]+|\S", text.upper())
        for before, token, after in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False):
            if token in contexts:
                contexts[token] |= {("after", after), ("before", before)} - {("before", "")}
    return bool(set.intersection(*contexts.values()))
