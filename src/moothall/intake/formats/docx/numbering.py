"""Computes list numbers, which a docx does not store."""

import re
from collections import defaultdict
from xml.etree.ElementTree import Element

from moothall.intake.formats.docx.package import W, get_value, is_enabled
from moothall.intake.formats.docx.styles import Styles
from moothall.intake.formats.inline import SYMBOL_CODE, decode_symbol
from moothall.intake.unread import format_unread_marker

_CHINESE_DIGITS = "〇一二三四五六七八九"
_SEQUENCES = {
    "decimalEnclosedCircle": "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳",
    "decimalEnclosedCircleChinese": "①②③④⑤⑥⑦⑧⑨⑩",
    "ideographTraditional": "甲乙丙丁戊己庚辛壬癸",
    "chicago": "*†‡§",
}


def format_number(number: int, number_format: str) -> str:
    match number_format:
        case "none":
            return ""
        case "decimal" | "decimalFullWidth" | "decimalHalfWidth":
            return str(number)
        case "decimalZero":
            return f"{number:02}"
        case "lowerLetter" | "lowerRoman":
            return format_number(number, number_format.replace("lower", "upper")).lower()
        case "upperLetter" if 0 < number < 1000:
            repeat_count, index = divmod(number - 1, 26)
            return chr(ord("A") + index) * (repeat_count + 1)
        case "upperRoman" if 0 < number < 4000:
            patterns = ("", "0", "00", "000", "01", "1", "10", "100", "1000", "02")
            digits = zip(f"{number:04}", ("M", "CDM", "XLC", "IVX"), strict=True)
            return "".join(letters[int(index)] for digit, letters in digits for index in patterns[int(digit)])
        case "chineseCounting" | "chineseCountingThousand" | "japaneseCounting" | "taiwaneseCountingThousand" if (
            0 < number < 100
        ):
            tens, ones = divmod(number, 10)
            prefix = (_CHINESE_DIGITS[tens] if tens > 1 else "") + ("十" if tens else "")
            return prefix + (_CHINESE_DIGITS[ones] if ones else "")
        case _ if 0 < number <= len(_SEQUENCES.get(number_format, "")):
            return _SEQUENCES[number_format][number - 1]
        case _:
            return format_unread_marker("list number")


class Numbering:
    def __init__(self, root: Element, styles: Styles) -> None:
        self._styles = styles
        self._definitions = {item.get(W + "abstractNumId"): item for item in root.findall(W + "abstractNum")}
        self._instances = {item.get(W + "numId"): item for item in root.findall(W + "num")}
        # Instances of one definition share its counters, which are keyed by level.
        self._counters: dict[Element, dict[int, int]] = defaultdict(dict)
        self._used_levels: set[tuple[Element, int]] = set()

    def advance_label(self, paragraph: Element) -> str:
        """Counts `paragraph` in its list, and returns its indented label. Returns "" if it is in no list."""
        instance = self._instances.get(self._styles.get_paragraph_value(paragraph, "numPr", "numId"))
        if instance is None or (definition := self._get_definition(instance)) is None:
            return ""
        overrides = {int(item.attrib[W + "ilvl"]): item for item in instance.findall(W + "lvlOverride")}
        levels = {
            int(item.attrib[W + "ilvl"]): item for root in (definition, instance) for item in root.iter(W + "lvl")
        }
        style_id = self._styles.get_paragraph_style_id(paragraph)
        style_level = next((index for index, item in levels.items() if get_value(item, "pStyle") == style_id), 0)
        depth = int(self._styles.get_paragraph_value(paragraph, "numPr", "ilvl") or (style_level if style_id else 0))
        if depth not in levels:
            return ""

        def get_start(index: int) -> int:
            return int(get_value(overrides.get(index), "startOverride") or get_value(levels.get(index), "start") or 0)

        counters = self._counters[definition]
        if (instance, depth) not in self._used_levels and get_value(overrides.get(depth), "startOverride"):
            counters.pop(depth, None)
        self._used_levels.add((instance, depth))
        counters[depth] = counters[depth] + 1 if depth in counters else get_start(depth)
        for index, level in levels.items():
            if index < depth:
                counters.setdefault(index, get_start(index))
            elif depth < min(index, int(get_value(level, "lvlRestart") or index)):
                counters.pop(index, None)

        def format_placeholder(match: re.Match[str]) -> str:
            index = int(match[1]) - 1
            number_format = get_value(levels.get(index), "numFmt", default="decimal")
            is_legal = is_enabled(levels[depth], "isLgl") and number_format != "decimalZero"
            return format_number(counters.get(index, get_start(index)), "decimal" if is_legal else number_format)

        label = re.sub(r"%([1-9])", format_placeholder, get_value(levels[depth], "lvlText"))
        font = self._styles.resolve_format(levels[depth].find(W + "rPr"), "").font
        label = SYMBOL_CODE.sub(lambda match: decode_symbol(font, match[0]), label)
        return f"{'  ' * depth}{label} " if label.strip() else ""

    def _get_definition(self, instance: Element) -> Element | None:
        definition = self._definitions.get(get_value(instance, "abstractNumId"))
        for style in self._styles.get_chain(get_value(definition, "numStyleLink"))[:1]:
            linked_instance = self._instances.get(get_value(style, "pPr", "numPr", "numId"))
            return self._definitions.get(get_value(linked_instance, "abstractNumId"))
        return definition
