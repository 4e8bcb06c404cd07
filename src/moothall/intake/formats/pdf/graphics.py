"""Finds a PDF page's images, drawings and horizontal rules, and tests what its rendering shows."""

import math
from collections import defaultdict
from collections.abc import Iterator
from ctypes import c_float
from dataclasses import dataclass, field
from itertools import pairwise, product

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from moothall.intake.formats.pdf.geometry import Box, Label, Word
from moothall.intake.unread import format_unread_marker

_MAX_RULE_THICKNESS = 3
_MAX_RASTER_SIDE = 3000
# Decoding a larger image could exceed the memory limit. Text over it, such as a scan's OCR layer, counts as visible.
_MAX_IMAGE_PIXELS = 10_000_000
# A smaller shape is a bullet or a corner, unless it has as many segments as outlined text.
_MIN_DRAWING_SIDE = 20
_OUTLINE_SEGMENTS = 30
_MAX_INSPECTED_SEGMENTS = 200
_MAX_RECTANGLES = 500

# The coordinates of a segment's end, and its type.
type _Segment = tuple[float, float, int]


@dataclass
class Graphics:
    labels: list[Label] = field(default_factory=list)
    # Thin horizontal or vertical lines.
    rules: list[Box] = field(default_factory=list)
    # Small shapes within a line of text, such as the tick of a checkbox.
    symbols: list[Label] = field(default_factory=list)


def find_graphics(page: pdfium.PdfPage, words: list[Word]) -> Graphics:
    graphics = Graphics()
    drawing: Box | None = None
    rectangles: list[Box] = []
    for item, matrix in _walk_objects(page, None, pdfium.PdfMatrix()):
        box = Box(*matrix.on_rect(*item.get_bounds()))
        short_side, long_side = sorted((box.right - box.left, box.top - box.bottom))
        if item.type == raw.FPDF_PAGEOBJ_IMAGE:
            if short_side > _MAX_RULE_THICKNESS:
                graphics.labels.append(Label(format_unread_marker("image"), box))
        elif raw.FPDFPath_CountSegments(item) <= 6 and short_side <= min(_MAX_RULE_THICKNESS, long_side / 1.5):
            graphics.rules.append(box)
        else:
            segments = _read_segments(item, matrix)
            diagonal_types = _get_diagonal_types(segments)
            if not diagonal_types:
                rectangles += _split_subpaths(segments)
            elif short_side >= _MIN_DRAWING_SIDE or len(segments) >= _OUTLINE_SEGMENTS:
                drawing = drawing or box
            elif long_side < _MIN_DRAWING_SIDE and raw.FPDF_SEGMENT_LINETO in diagonal_types:
                graphics.symbols.append(Label(format_unread_marker("tick or symbol"), box))
    # A chart consists of many paths, so a page gets one marker for all of them.
    if drawing := drawing or _find_bar(rectangles[:_MAX_RECTANGLES], words):
        graphics.labels.append(Label(format_unread_marker("drawing"), drawing))
    return graphics


def _walk_objects(
    page: pdfium.PdfPage, form: pdfium.PdfObject | None, matrix: pdfium.PdfMatrix
) -> Iterator[tuple[pdfium.PdfObject, pdfium.PdfMatrix]]:
    """Yields each image and path, with the matrix from its form XObject's coordinates to the page's."""
    kinds = (raw.FPDF_PAGEOBJ_IMAGE, raw.FPDF_PAGEOBJ_PATH, raw.FPDF_PAGEOBJ_FORM)
    for item in page.get_objects(filter=kinds, max_depth=1, form=form):
        if item.type == raw.FPDF_PAGEOBJ_FORM:
            yield from _walk_objects(page, item, item.get_matrix().multiply(matrix))
        else:
            yield item, matrix


def _read_segments(path: pdfium.PdfObject, form_matrix: pdfium.PdfMatrix) -> list[_Segment]:
    matrix = path.get_matrix().multiply(form_matrix)
    segments, x, y = [], c_float(), c_float()
    for index in range(min(raw.FPDFPath_CountSegments(path), _MAX_INSPECTED_SEGMENTS)):
        segment = raw.FPDFPath_GetPathSegment(path, index)
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        segments.append((*matrix.on_point(x.value, y.value), raw.FPDFPathSegment_GetType(segment)))
    return segments


def _get_diagonal_types(segments: list[_Segment]) -> set[int]:
    """The types of the curves and diagonal lines. A table's borders and shading have none."""
    return {
        kind
        for (x0, y0, _), (x1, y1, kind) in pairwise(segments)
        if kind != raw.FPDF_SEGMENT_MOVETO and min(abs(x1 - x0), abs(y1 - y0)) > 1
    }


def _split_subpaths(segments: list[_Segment]) -> list[Box]:
    subpaths: list[list[tuple[float, float]]] = []
    for x, y, kind in segments:
        if kind == raw.FPDF_SEGMENT_MOVETO or not subpaths:
            subpaths.append([])
        subpaths[-1].append((x, y))
    return [Box.from_points(points) for points in subpaths]


def _find_bar(rectangles: list[Box], words: list[Word]) -> Box | None:
    """Returns a bar of a chart. Bars have one axis and thickness, different lengths, and little text inside."""
    groups = defaultdict[tuple[int, int, int], dict[int, Box]](dict)
    for rectangle, angle in product(rectangles, (0, 90, 270)):
        box = rectangle.rotate(angle)
        length, thickness = round(box.right - box.left), round(box.top - box.bottom)
        if min(length, thickness) > _MAX_RULE_THICKNESS:
            groups[angle, round(box.left), thickness][length // 3] = rectangle
    for bars in groups.values():
        if len(bars) > 1:
            # A bar can contain its value. Shading contains other text, and an empty cell has its column's width.
            unlabelled = [bar for bar in bars.values() if not any(_is_text_inside(word, bar) for word in words)]
            if len(unlabelled) > 1 and len({(round(bar.left), round(bar.bottom)) for bar in unlabelled}) > 1:
                return unlabelled[0]
    return None


def _is_text_inside(word: Word, box: Box) -> bool:
    return word.is_inside(box) and any(map(str.isalpha, word.text))


class Raster:
    """The rendered page. One test on it covers white, transparent, covered, clipped and off-page text."""

    def __init__(self, page: pdfium.PdfPage) -> None:
        page.set_rotation(0)
        self._bounds = Box(*page.get_bbox())
        scale = min(1.5, _MAX_RASTER_SIDE / max(page.get_size()))
        self._skipped_images: list[Box] = []
        for item, matrix in _walk_objects(page, None, pdfium.PdfMatrix()):
            if item.type == raw.FPDF_PAGEOBJ_IMAGE and math.prod(item.get_px_size()) > _MAX_IMAGE_PIXELS:
                raw.FPDFPageObj_SetIsActive(item, False)
                self._skipped_images.append(Box(*matrix.on_rect(*item.get_bounds())))
        bitmap = page.render(scale=scale, grayscale=True, draw_annots=False, may_draw_forms=False)
        self._pixels = bytes(bitmap.buffer)
        self._width, self._height, self._stride = bitmap.width, bitmap.height, bitmap.stride
        self._scale_x = bitmap.width / (self._bounds.right - self._bounds.left)
        self._scale_y = bitmap.height / (self._bounds.top - self._bounds.bottom)

    def is_blank(self, box: Box) -> bool:
        """Whether all pixels in `box` and just around it have one colour."""
        if any(image.contains_point(box.left, box.bottom) for image in self._skipped_images):
            return False
        left = max(0, math.floor((box.left - self._bounds.left) * self._scale_x - 0.5))
        right = min(self._width, math.ceil((box.right - self._bounds.left) * self._scale_x + 0.5))
        top = max(0, math.floor((self._bounds.top - box.top) * self._scale_y - 0.5))
        bottom = min(self._height, math.ceil((self._bounds.top - box.bottom) * self._scale_y + 0.5))
        if left >= right or top >= bottom:
            return True
        first = top * self._stride + left
        blank_row = self._pixels[first : first + 1] * (right - left)
        offsets = range(first, bottom * self._stride, self._stride)
        return all(self._pixels.startswith(blank_row, offset) for offset in offsets)
