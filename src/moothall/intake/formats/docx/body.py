"""Converts the paragraphs, runs and tables of one docx part to text, with tracked changes accepted."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from moothall.intake.formats.docx.equations import convert_equation
from moothall.intake.formats.docx.numbering import Numbering
from moothall.intake.formats.docx.package import R, W, get_local_name, get_value, is_enabled
from moothall.intake.formats.docx.styles import Styles
from moothall.intake.formats.inline import SYMBOL_CODE, SYMBOL_FONTS, Span, decode_symbol, format_spans
from moothall.intake.unread import format_unread_marker

_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_SKIPPED = {"del", "moveFrom", "pPr", "sdtPr", "sectPr", "tblPr", "trPr", "tcPr"}
_GRAPHICS = {
    "chart": "chart",
    "relIds": "diagram",
    "OLEObject": "embedded object",
    "blip": "image",
    "imagedata": "image",
}
# Word computes these fields' text on display, and stores no result.
_COMPUTED_FIELD = re.compile(r"\s*(?:EQ|SYMBOL|LISTNUM|AUTONUM\w*|MACROBUTTON|GOTOBUTTON)\b", re.IGNORECASE)
_SYMBOL_FONT_CHARACTER = re.compile("[!-\xff\uf020-\uf0ff]")


@dataclass
class Field:
    instruction: str = ""
    has_result: bool = False


@dataclass(frozen=True)
class DocumentContext:
    styles: Styles
    numbering: Numbering
    # Returns the text for a footnote, endnote or comment reference.
    convert_reference: Callable[[Element], str]
    # Whether a page colour or a floating shape may be behind the text.
    has_background: bool
    # Descriptions of the invisible content that was left out.
    omissions: set[str]


class BodyConverter:
    def __init__(self, context: DocumentContext, links: dict[str, str]) -> None:
        self._context = context
        self._links = links
        self._open_fields: list[Field] = []

    def convert_blocks(self, parent: Element, has_background: bool = False) -> str:
        lines: list[str] = []
        spans: list[Span] = []
        for block in _find_content(parent, {"p", "tbl", "altChunk", "oMathPara", "oMath"}):
            if block.tag == W + "p":
                spans += self._convert_inline(block, block, has_background)
                mark = block.find(f"{W}pPr/{W}rPr")
                style_id = self._context.styles.get_paragraph_style_id(block)
                mark_format = self._context.styles.resolve_format(mark, style_id)
                # A deleted paragraph mark joins its paragraph to the next one.
                if get_value(mark, "del") or get_value(mark, "moveFrom"):
                    continue
                text, spans = format_spans(spans), []
                if text or not mark_format.is_hidden:
                    lines.append(self._context.numbering.advance_label(block) + text)
            elif block.tag == W + "tbl":
                lines += [format_spans(spans), *self._convert_table(block, has_background)]
                spans = []
            elif block.tag == W + "altChunk":
                lines.append(format_unread_marker("embedded document"))
            else:
                lines.append(_convert_math(block))
        return "\n".join(line for line in [*lines, format_spans(spans)] if line.strip())

    def _convert_table(self, table: Element, has_background: bool) -> Iterator[str]:
        if self._context.styles.has_table_text_format(table):
            yield format_unread_marker("struck, hidden or raised text of a table style")
        has_background = has_background or self._context.styles.has_table_shading(table)
        for row in _find_content(table, {"tr"}):
            if get_value(row, "trPr", "del"):
                continue
            cells = [""] * int(get_value(row, "trPr", "gridBefore") or 0)
            for cell in _find_content(row, {"tc"}):
                text = self.convert_blocks(cell, has_background)
                for name, label in (("vMerge", "[merged with above]"), ("hMerge", "[merged with left]")):
                    if get_value(cell, "tcPr", name) not in ("", "restart"):
                        text = label
                cells += [text, *["[merged with left]"] * (int(get_value(cell, "tcPr", "gridSpan") or 1) - 1)]
            if len(cells) > 1:
                cells = [text.replace("|", r"\|").replace("\n", "<br>") for text in cells]
            yield " | ".join(cells)

    def _convert_inline(self, parent: Element, paragraph: Element, has_background: bool) -> Iterator[Span]:
        for element in _find_content(parent, {"r", "hyperlink", "fldSimple", "oMathPara", "oMath"}):
            if element.tag == W + "r":
                yield from self._convert_run(element, paragraph, has_background)
            elif element.tag in (W + "hyperlink", W + "fldSimple"):
                spans = list(self._convert_inline(element, paragraph, has_background))
                yield from spans
                text = "".join(span.text for span in spans)
                if text and (url := self._links.get(element.get(R + "id", ""), text)) != text:
                    yield Span(f" ({url})")
                if not text and _COMPUTED_FIELD.match(element.get(W + "instr", "")):
                    yield Span(format_unread_marker("field"))
            else:
                yield Span(_convert_math(element))

    def _convert_run(self, run: Element, paragraph: Element, has_background: bool) -> Iterator[Span]:
        styles = self._context.styles
        run_format = styles.resolve_format(run.find(W + "rPr"), styles.get_paragraph_style_id(paragraph))
        is_invisible = run_format.is_white and not (
            has_background or self._context.has_background or styles.get_paragraph_value(paragraph, "shd")
        )
        for element in _find_content(run, None):
            name = get_local_name(element)
            if name in ("fldChar", "instrText"):
                text = self._update_fields(element)
                yield Span("" if run_format.is_hidden else text)
            elif name == "rPr" or not all(field.has_result for field in self._open_fields):
                continue
            elif name == "commentReference":
                yield Span(self._context.convert_reference(element))
            elif run_format.is_hidden or (is_invisible and name == "t"):
                if (element.text or "").strip() or len(element):
                    self._context.omissions.add("hidden text")
                elif not run_format.is_hidden:
                    yield Span(element.text or "")
            elif name in ("footnoteReference", "endnoteReference"):
                yield Span(self._context.convert_reference(element))
            elif name in ("drawing", "pict", "object", "contentPart"):
                yield Span(self._convert_graphic(element))
            elif name == "ruby":
                annotation, base = (
                    format_spans(self._convert_inline(child, paragraph, has_background))
                    for child in _find_content(element, {"rt", "rubyBase"})
                )
                yield Span(f"{base}({annotation})")
            else:
                yield Span(_convert_characters(element, run_format.font), run_format.tags)

    def _update_fields(self, element: Element) -> str:
        """Tracks nested fields, whose instructions are invisible. Returns the text for a field that stores none."""
        kind = element.get(W + "fldCharType")
        if kind == "begin":
            self._open_fields.append(Field())
            return _convert_form_field(element.find(W + "ffData"))
        if not self._open_fields:
            return ""
        field = self._open_fields[-1]
        if kind == "separate":
            field.has_result = True
        elif kind == "end":
            self._open_fields.pop()
            if not field.has_result and _COMPUTED_FIELD.match(field.instruction):
                return format_unread_marker("field")
        else:
            field.instruction += element.text or ""
        return ""

    def _convert_graphic(self, graphic: Element) -> str:
        parts = []
        for element in _find_content(graphic, {"txbxContent", "textpath", *_GRAPHICS}):
            name = get_local_name(element)
            if name in _GRAPHICS:
                parts.append(format_unread_marker(_GRAPHICS[name]))
            elif text := element.get("string") or self.convert_blocks(element, has_background=True):
                parts.append(f"[text box: {text}]")
        if graphic.tag == W + "object":
            return format_unread_marker("embedded object")
        is_horizontal_rule = any(key.endswith("}hr") for shape in graphic for key in shape.attrib)
        return "".join(parts) or ("---" if is_horizontal_rule else format_unread_marker("drawing"))


def _find_content(parent: Element, names: set[str] | None) -> Iterator[Element]:
    """Yields the outermost descendants with one of `names` (None for any), through wrappers such as `w:ins`."""
    for element in parent:
        name = get_local_name(element)
        if name == "AlternateContent":
            # Its children are renditions of the same content.
            for rendition in element[:1]:
                yield from _find_content(rendition, names)
        elif names is None or name in names:
            yield element
        elif name not in _SKIPPED:
            yield from _find_content(element, names)


def _convert_math(element: Element) -> str:
    equations = [element] if get_local_name(element) == "oMath" else _find_content(element, {"oMath"})
    return "\n".join(f"${convert_equation(equation)}$" for equation in equations)


def _convert_characters(element: Element, font: str) -> str:
    if element.tag == W + "t":
        pattern = _SYMBOL_FONT_CHARACTER if font in SYMBOL_FONTS else SYMBOL_CODE
        return pattern.sub(lambda match: decode_symbol(font, match[0]), element.text or "")
    if element.tag == W + "sym":
        font, character = element.get(W + "font", ""), chr(int(element.attrib[W + "char"], 16))
        is_symbol = SYMBOL_CODE.match(character) or font in SYMBOL_FONTS
        return decode_symbol(font, character) if is_symbol else character
    return _CHARACTERS.get(get_local_name(element), "")


def _convert_form_field(data: Element | None) -> str:
    if data is not None and (checkbox := data.find(W + "checkBox")) is not None:
        return "☒" if is_enabled(checkbox, "checked" if get_value(checkbox, "checked") else "default") else "☐"
    if data is not None and (dropdown := data.find(W + "ddList")) is not None:
        index = int(get_value(dropdown, "result") or get_value(dropdown, "default") or 0)
        return "".join(get_value(entry) for entry in dropdown.findall(W + "listEntry")[index : index + 1])
    return ""
