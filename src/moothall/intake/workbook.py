"""Reads the records of an xlsx workbook's sheets, with each cell as it is displayed."""

import zipfile
from collections.abc import Iterator
from datetime import date, time, timedelta
from typing import Any, BinaryIO

from openpyxl import load_workbook
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.cell.rich_text import TextBlock
from openpyxl.utils.datetime import to_excel
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser
from openpyxl.worksheet.cell_range import CellRange
from openpyxl.xml.constants import SHEET_MAIN_NS
from openpyxl.xml.functions import iterparse
from xlfmt import format_value

from moothall.core import limits
from moothall.core.text import storable
from moothall.intake.number_formats import ISO_DATE, format_number
from moothall.intake.records import Record

# The built-in date formats that the reader's locale defines: short dates, and the East Asian and Thai formats.
_LOCALE_DATE_FORMAT_IDS = frozenset({14, 22, *range(27, 37), *range(50, 59), *range(71, 82)})
# openpyxl's code for this built-in format lacks the colon.
_FORMAT_OVERRIDES = {47: "mm:ss.0"} | dict.fromkeys(_LOCALE_DATE_FORMAT_IDS, ISO_DATE)
_SCRIPT_TAGS = {"superscript": "sup", "subscript": "sub"}


class _SheetParser(WorkSheetParser):
    """openpyxl's streaming parser. Its read-only worksheet drops hidden flags and inline rich text."""

    def parse_cell(self, element: Any) -> Any:
        cell = super().parse_cell(element)
        if cell["value"] is None and cell["data_type"] == "n" and element.find(FORMULA_TAG) is not None:
            cell["data_type"] = "f"
        return cell


def list_visible_sheets(file: BinaryIO, name: str) -> list[Any]:
    size = sum(part.file_size for part in zipfile.ZipFile(file).infolist())
    limits.at_most(limits.WORKBOOK_BYTES, size, f"bytes in {name} once unpacked", "Save it as CSV.")
    workbook = load_workbook(file, read_only=True, data_only=True, rich_text=True)
    return [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]


def read_records(sheet: Any, *, fill_merged: bool = True) -> Iterator[Record]:
    """`fill_merged` repeats a merged cell in each row that it spans, which takes an extra pass over the sheet."""
    pending_ranges = _read_merged_ranges(sheet) if fill_merged else []
    active_ranges: list[tuple[CellRange, str]] = []
    with sheet._get_source() as source:
        parser = _SheetParser(source, sheet._shared_strings, data_only=True, rich_text=True)
        for row_number, cells in parser.parse():
            texts = {cell["column"]: text for cell in cells if (text := _format_cell(ReadOnlyCell(sheet, **cell)))}
            active_ranges = [(merged, text) for merged, text in active_ranges if merged.max_row >= row_number]
            # A row with no content of its own is only the lower part of the row above.
            if texts:
                texts |= {merged.min_col: text for merged, text in active_ranges}
            while pending_ranges and pending_ranges[-1].min_row <= row_number:
                merged = pending_ranges.pop()
                active_ranges.append((merged, texts.get(merged.min_col, "") if merged.min_row == row_number else ""))
            is_hidden = parser.row_dimensions.pop(str(row_number), {}).get("hidden") in ("1", "true")
            problem = None
            if any(cell["data_type"] == "f" for cell in cells):
                problem = "A formula in it has never been calculated. Open the workbook, and save it."
            elif is_hidden and texts:
                problem = "It is hidden or filtered out. Unhide it to include it, or delete it."
            if texts or problem:
                row = [texts.get(index + 1, "") for index in range(max(texts, default=0))]
                yield Record(f"row {row_number}", row, problem)


def _read_merged_ranges(sheet: Any) -> list[CellRange]:
    """Returns the ranges from the last row to the first. The file lists them after the cells."""
    ranges = []
    with sheet._get_source() as source:
        for _, element in iterparse(source):
            if element.tag == f"{{{SHEET_MAIN_NS}}}mergeCell":
                ranges.append(CellRange(element.get("ref")))
            element.clear()
    return sorted(ranges, key=lambda merged: merged.min_row, reverse=True)


def _format_cell(cell: Any) -> str:
    text = _format_value(cell)
    # The runs of rich text have their own fonts.
    is_struck = text and cell.font.strike and not isinstance(cell.value, list)
    return f"<s>{text}</s>" if is_struck else text


def _format_value(cell: Any) -> str:
    value, epoch = cell.value, cell.parent.parent.epoch
    match value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case int() | float() | date() | time() | timedelta():
            number = value if isinstance(value, int | float) else to_excel(value, epoch)  # type: ignore[no-untyped-call]
            return format_number(number, _FORMAT_OVERRIDES.get(cell.style_array.numFmtId, cell.number_format), epoch)
        case _:
            text = value if isinstance(value, str) else "".join(map(_format_text_run, value))
            # A text format can add a prefix or a suffix, as `"ID-"@` does.
            if '"' in cell.number_format and "@" in cell.number_format:
                text = format_value(text, cell.number_format)
            return storable(unescape(text)).replace("\r\n", "\n").strip()


def _format_text_run(run: str | TextBlock) -> str:
    """Marks the formatting that changes the meaning: without it, 10⁶ would be read as 106."""
    if isinstance(run, str):
        return run
    tag = "s" if run.font.strike else _SCRIPT_TAGS.get(run.font.vertAlign or "")
    return f"<{tag}>{run.text}</{tag}>" if tag else run.text
