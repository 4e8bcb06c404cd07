"""Reads a PDF page's annotations and form fields, which are separate from its text."""

from collections.abc import Callable
from ctypes import POINTER, c_ushort, cast, create_string_buffer
from dataclasses import dataclass, field

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from moothall.intake.formats.pdf.geometry import Box, Label, Word
from moothall.intake.formats.pdf.layout import format_line
from moothall.intake.unread import format_unread_marker

_PASSWORD_FLAG = 1 << 13
_IGNORED = ("Link", "Popup")
_TEXT_MARKUP = {"Highlight": "highlight", "Underline": "underline", "Squiggly": "underline", "Redact": "redaction"}
_COMMENTS = {"Text": "comment", "FreeText": "text box", "Caret": "insertion", "StrikeOut": "comment"}
_UNREAD = {"Stamp": "stamp", "FileAttachment": "attachment", "Ink": "handwriting"}


@dataclass
class Annotations:
    labels: list[Label] = field(default_factory=list)
    fields: list[Label] = field(default_factory=list)
    strike_boxes: list[Box] = field(default_factory=list)


def read_annotations(page: pdfium.PdfPage, words: list[Word]) -> Annotations:
    result = Annotations()
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        subtype = _read_entry(annotation, b"Subtype")
        is_hidden = raw.FPDFAnnot_GetFlags(annotation) & (raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW)
        if annotation and subtype not in _IGNORED and not is_hidden:
            boxes = _read_boxes(annotation)
            if subtype == "StrikeOut":
                result.strike_boxes += boxes
            if subtype == "Widget":
                result.fields.append(Label(_describe_field(page, annotation), boxes[0]))
            elif text := _describe_annotation(annotation, subtype, boxes, words):
                result.labels.append(Label(text, boxes[-1]))
        raw.FPDFPage_CloseAnnot(annotation)
    return result


def _read_string(function: Callable[..., int], *arguments: object) -> str:
    size = function(*arguments, None, 0)
    buffer = create_string_buffer(size)
    function(*arguments, cast(buffer, POINTER(c_ushort)), size)
    return " ".join(buffer.raw[:-2].decode("utf-16-le", "replace").split())


def _read_entry(annotation: object, key: bytes) -> str:
    return _read_string(raw.FPDFAnnot_GetStringValue, annotation, key)


def _read_boxes(annotation: object) -> list[Box]:
    """Returns a box for each line of marked text, or else the annotation's rectangle."""
    boxes, quad, rectangle = [], raw.FS_QUADPOINTSF(), raw.FS_RECTF()
    for index in range(raw.FPDFAnnot_CountAttachmentPoints(annotation)):
        raw.FPDFAnnot_GetAttachmentPoints(annotation, index, quad)
        boxes.append(Box.from_points([(quad.x1, quad.y1), (quad.x2, quad.y2), (quad.x3, quad.y3), (quad.x4, quad.y4)]))
    raw.FPDFAnnot_GetRect(annotation, rectangle)
    return boxes or [Box.from_points([(rectangle.left, rectangle.bottom), (rectangle.right, rectangle.top)])]


def _describe_annotation(annotation: object, subtype: str, boxes: list[Box], words: list[Word]) -> str:
    contents, author = _read_entry(annotation, b"Contents"), _read_entry(annotation, b"T")
    byline = f" by {author}" if author else ""
    if subtype in _TEXT_MARKUP:
        quote = " ".join(format_line([word for word in words if word.is_inside(box)]) for box in boxes)
        return f'[{_TEXT_MARKUP[subtype]}{byline} on "{quote}"{f": {contents}" if contents else ""}]'
    if subtype in _COMMENTS and contents:
        return f"[{_COMMENTS[subtype]}{byline}: {contents}]"
    if subtype == "StrikeOut":
        return ""
    marker = format_unread_marker(_UNREAD.get(subtype, "annotation"))
    return f"{marker} [comment{byline}: {contents}]" if contents else marker


def _describe_field(page: pdfium.PdfPage, widget: object) -> str:
    form = page.formenv
    if not form:
        # A file that was merged or split can have widgets but no form dictionary.
        return f"[{_read_entry(widget, b'T')}: {_read_entry(widget, b'V')}]"
    name = _read_string(raw.FPDFAnnot_GetFormFieldName, form, widget)
    value = _read_string(raw.FPDFAnnot_GetFormFieldValue, form, widget)
    match raw.FPDFAnnot_GetFormFieldType(form, widget):
        case raw.FPDF_FORMFIELD_CHECKBOX | raw.FPDF_FORMFIELD_RADIOBUTTON:
            value = "☒" if raw.FPDFAnnot_IsChecked(form, widget) else "☐"
        case raw.FPDF_FORMFIELD_COMBOBOX | raw.FPDF_FORMFIELD_LISTBOX:
            # The stored value is an export code, which can differ from the displayed label.
            labels = [
                _read_string(raw.FPDFAnnot_GetOptionLabel, form, widget, index)
                for index in range(raw.FPDFAnnot_GetOptionCount(form, widget))
                if raw.FPDFAnnot_IsOptionSelected(form, widget, index)
            ]
            value = ", ".join(labels) or value
        case raw.FPDF_FORMFIELD_SIGNATURE:
            return format_unread_marker("signature field")
        case raw.FPDF_FORMFIELD_TEXTFIELD if raw.FPDFAnnot_GetFormFieldFlags(form, widget) & _PASSWORD_FLAG:
            value = "***" if value else ""
    return f"[{name}: {value}]"
