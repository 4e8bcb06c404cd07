"""Reads the visible words of a PDF page, with their positions."""

import math
import re
import unicodedata
from collections.abc import Iterator
from ctypes import addressof, c_double, create_string_buffer
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from moothall.intake.formats.inline import SYMBOL_CODE, SYMBOL_FONTS, decode_symbol
from moothall.intake.formats.pdf.geometry import Box, Label, Word, rotate_point
from moothall.intake.formats.pdf.graphics import Raster
from moothall.intake.unread import format_unread_marker

HIDDEN_MARKER = format_unread_marker("hidden text")
UNMAPPED_MARKER = format_unread_marker("characters")
_LIGATURE = re.compile("[\ufb00-\ufb06]")
# A symbol font has no Latin letters, but some producers map its glyphs to the letters that were typed: "m" for "μ".
_SYMBOL_CODE_OR_LETTER = re.compile(f"{SYMBOL_CODE.pattern}|[A-Za-z]")
# A whole bracket, or the upper part of one that is assembled from several glyphs.
_OPENING_BRACKETS, _BRACKET_TOPS = "([{|‖⟨", "⎛⎡⎧"
_CONTROL = re.compile("[\x00-\x08\x0e-\x1f\ufffd-\uffff]")


class _TextStyle(NamedTuple):
    size: float
    angle: int
    # Empty for a text font.
    symbol_font: str
    is_embedded: bool


def _identify_symbol_font(base_font: str) -> str:
    name = re.sub(r"^\w{6}\+|[,-].*|MT$|\W", "", base_font)
    # LibreOffice substitutes OpenSymbol for any symbol font, so no table applies and its letters become markers.
    return next((font for font in (*SYMBOL_FONTS, "OpenSymbol") if font.replace(" ", "") == name), "")


def _is_stacked(bracket: Word, following: list[Word]) -> bool:
    """Whether rows start both above and below `bracket`, which a font without large brackets leaves at text size."""
    offsets = [
        (word.baseline - bracket.baseline) / bracket.size
        for word in following
        if -1 < word.left - bracket.right < bracket.size
    ]
    return any(0.2 < offset < 0.8 for offset in offsets) and any(-0.8 < offset < -0.2 for offset in offsets)


class WordReader:
    def __init__(self, page: pdfium.PdfPage) -> None:
        self._raster = Raster(page)
        self._text_page = page.get_textpage()
        self._handle = self._text_page.raw
        self._styles: dict[int, _TextStyle] = {}
        self._indexes: dict[int, list[int]] = {}
        codes = (raw.FPDFText_GetUnicode(self._handle, index) for index in range(self._text_page.count_chars()))
        self._characters = "".join(chr(code) if code <= 0x10FFFF else "\ufffd" for code in codes)

    def read_words(self) -> Iterator[Word]:
        for match in re.finditer(r"[^ \t\r\n\xa0\u3000]+", self._characters):
            for _, group in groupby(range(*match.span()), key=self._get_object_address):
                indexes = list(group)
                self._indexes[indexes[0]] = indexes
                yield self._build_word(indexes)

    def apply_strike(self, word: Word, boxes: list[Box]) -> Iterator[Word]:
        """Splits `word` into parts, and strikes out those whose characters are inside one of `boxes`."""

        def is_struck(index: int) -> bool:
            box = Box(*self._text_page.get_charbox(index)).rotate(word.angle)
            return any(map(replace(word, left=box.left, right=box.right).is_inside, boxes))

        for struck, group in groupby(self._indexes[word.index], key=is_struck):
            yield replace(self._build_word(list(group)), is_struck=struck)

    def find_matrix_brackets(self, words: list[Word]) -> Iterator[Label]:
        """Yields a marker for each bracket around several rows, as in a matrix, whose structure the text loses."""
        for position, word in enumerate(words):
            if word.text[0] in _OPENING_BRACKETS + _BRACKET_TOPS and not any(map(str.isalnum, word.text)):
                box = Box(*self._text_page.get_charbox(word.index))
                upright = box.rotate(word.angle)
                neighbours = words[max(0, position - 3) : position + 4]
                sizes = [other.size for other in neighbours if any(map(str.isalnum, other.text))]
                is_tall = upright.top - upright.bottom > 1.6 * max(sizes, default=math.inf)
                if is_tall or word.text[0] in _BRACKET_TOPS or _is_stacked(word, words[position + 1 : position + 12]):
                    yield Label(format_unread_marker("equation layout"), box)

    def _get_object_address(self, index: int) -> int:
        pointer = raw.FPDFText_GetTextObject(self._handle, index)
        return addressof(pointer.contents) if pointer else 0

    def _get_style(self, index: int) -> _TextStyle:
        address = self._get_object_address(index)
        if address not in self._styles:
            matrix, name = raw.FS_MATRIX(), create_string_buffer(256)
            raw.FPDFText_GetMatrix(self._handle, index, matrix)
            raw.FPDFText_GetFontInfo(self._handle, index, name, len(name), None)
            font_size = raw.FPDFText_GetFontSize(self._handle, index)
            scale = abs(matrix.a * matrix.d - matrix.b * matrix.c) / (math.hypot(matrix.a, matrix.b) or 1)
            angle = math.degrees(math.atan2(matrix.b, matrix.a)) + (180 if font_size < 0 else 0)
            # The OCR layer of a skewed scan has a slightly different angle on each line.
            right_angle = round(angle / 90) * 90
            font = raw.FPDFTextObj_GetFont(raw.FPDFText_GetTextObject(self._handle, index))
            self._styles[address] = _TextStyle(
                abs(font_size) * scale,
                round(right_angle if abs(angle - right_angle) < 5 else angle) % 360,
                _identify_symbol_font(name.value.decode("latin-1")),
                raw.FPDFFont_GetIsEmbedded(font) == 1,
            )
        return self._styles[address]

    def _build_word(self, indexes: list[int]) -> Word:
        first, last = indexes[0], indexes[-1]
        style = self._get_style(first)
        x, y = c_double(), c_double()
        raw.FPDFText_GetCharOrigin(self._handle, first, x, y)
        first_box, last_box = (Box(*self._text_page.get_charbox(index, loose=True)) for index in (first, last))
        angle = style.angle
        # A font in vertical writing mode advances downwards, with no rotation.
        if not angle and first_box.bottom - last_box.bottom > max(
            0.8 * style.size, abs(last_box.left - first_box.left)
        ):
            angle = 270
        box = Box.from_points([*first_box.get_corners(), *last_box.get_corners()]).rotate(angle)
        # A Type 3 font's size is in arbitrary units, so the glyph's height is more reliable.
        height = box.top - box.bottom
        size = style.size if angle % 90 or height / 4 < style.size < height * 4 else height
        text = HIDDEN_MARKER if self._is_hidden(indexes, style) else self._decode_text(indexes, style)
        baseline = rotate_point(x.value, y.value, angle)[1]
        follows_space = self._characters[first - 1 : first] in (" ", "\t", "\xa0", "\u3000")
        return Word(text, box.left, box.right, baseline, max(size, 0.5), angle, first, follows_space)

    def _is_hidden(self, indexes: list[int], style: _TextStyle) -> bool:
        # PDFium bundles only Latin fonts. Other text renders blank on a machine with no font for it.
        if not style.is_embedded and not self._characters[indexes[0] : indexes[-1] + 1].isascii():
            return False
        return all(self._raster.is_blank(Box(*self._text_page.get_charbox(index))) for index in indexes)

    def _decode_text(self, indexes: list[int], style: _TextStyle) -> str:
        if any(raw.FPDFText_HasUnicodeMapError(self._handle, index) == 1 for index in indexes):
            return UNMAPPED_MARKER
        # PDFium reports a hyphen at the end of a line as U+0002.
        text = self._characters[indexes[0] : indexes[-1] + 1].replace("\x02", "-")
        pattern = _SYMBOL_CODE_OR_LETTER if style.symbol_font else SYMBOL_CODE
        text = pattern.sub(lambda match: decode_symbol(style.symbol_font, match[0]), text)
        if not text.isascii():
            text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            text = _LIGATURE.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
        return _CONTROL.sub(UNMAPPED_MARKER, text)
