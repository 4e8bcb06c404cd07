"""Converts each page of a PDF to text, using PDFium for glyph positions and rendering."""

from contextlib import closing

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from moothall.core import limits
from moothall.intake.formats.pdf.annotations import read_annotations
from moothall.intake.formats.pdf.graphics import find_graphics
from moothall.intake.formats.pdf.layout import format_page
from moothall.intake.formats.pdf.rules import WordIndex, find_strike_boxes, merge_fractions
from moothall.intake.formats.pdf.words import WordReader
from moothall.intake.unread import format_unread_marker, remove_unread_markers


def load_document(data: bytes, name: str) -> pdfium.PdfDocument:
    document = pdfium.PdfDocument(data)
    document.init_forms()
    advice = "Give only the pages that matter."
    limits.at_most(limits.PDF_PAGES, len(document), f"pages in {name}", advice)
    character_count = 0
    for page in document:
        with closing(page):
            character_count += page.get_textpage().count_chars()
        limits.at_most(limits.MATERIAL_CHARS, character_count, f"characters in {name}", advice)
    return document


def convert_document(document: pdfium.PdfDocument) -> str:
    texts = []
    for number, page in enumerate(document, 1):
        with closing(page):
            text = _convert_page(page)
        texts.append(text if remove_unread_markers(text).strip() else format_unread_marker(f"page {number}"))
    if document.get_formtype() == raw.FORMTYPE_XFA_FULL:
        texts.append(format_unread_marker("XFA form"))
    texts += [format_unread_marker("attachment")] * document.count_attachments()
    return "\n\n".join(texts)


def _convert_page(page: pdfium.PdfPage) -> str:
    reader = WordReader(page)
    words = list(reader.read_words())
    graphics = find_graphics(page, words)
    annotations = read_annotations(page, words)

    index = WordIndex(words)
    strike_boxes = annotations.strike_boxes + find_strike_boxes(graphics.rules, index)
    boxes_by_word = index.find_overlaps(strike_boxes)
    parts = [
        part
        for word in words
        for part in (reader.apply_strike(word, boxes_by_word[word.index]) if word.index in boxes_by_word else [word])
    ]
    labels = graphics.labels + annotations.labels + list(reader.find_matrix_brackets(words))
    return format_page(merge_fractions(parts, graphics.rules), annotations.fields + graphics.symbols, labels)
