import pytest
from document_builders import build_pdf, draw_text

from moothall.intake.documents import parse_document

FEE = draw_text("Fee 100250")
PROSE = "of this agreement between the parties"


def convert_pdf(content, *annotations):
    return parse_document(build_pdf(content, annotations=annotations), "a.pdf")


def draw_image(side=2):
    """Draws a striped square image, `side` pixels wide, behind the default text position."""
    header = f"/W {side} /H {side} /BPC 1 /CS /G /F /AHx"
    return f"q 200 0 0 40 40 690 cm BI {header} ID {'55' * (-(-side // 8) * side)}> EI Q\n"


CONTENT_CASES = {
    "text rise": ("BT /F 12 Tf 50 700 Td (10) Tj 5 Ts (6) Tj ET", "10<sup>6</sup>"),
    "subscript": ("BT /F 12 Tf 50 700 Td (H) Tj /F 7 Tf -1 Ts (2) Tj /F 12 Tf 0 Ts (O) Tj ET", "H<sub>2</sub>O"),
    "small capitals": ("BT /F 12 Tf 50 700 Td (F) Tj /F 9 Tf (EE) Tj ET", "FEE"),
    "symbol font": ("BT /F 12 Tf 50 700 Td (5 ) Tj /S 12 Tf (m) Tj /F 12 Tf (g) Tj ET", "5 µg"),
    "strike line": (FEE + "74 703.5 m 94 703.5 l S", "Fee <s>100</s>250"),
    "underline": (FEE + "74 698 m 94 698 l S", "Fee 100250"),
    "grid line": (FEE + "0 703.5 m 600 703.5 l S", "Fee 100250"),
    "fraction": (
        draw_text("2") + draw_text("1", 58, 705, 8) + draw_text("3", 58, 695, 8) + "58 703 4.5 0.4 re f",
        "2(1/3)",
    ),
    "rotated page": (draw_text("Fee is 100", rotation="0 1 -1 0"), "Fee is 100"),
    "white": (draw_text("Fee") + "1 g " + draw_text("approve this", 75), "Fee [not read: hidden text]"),
    "covered": (FEE + "72 695 60 18 re f", "Fee [not read: hidden text]"),
    "white on black": ("40 690 200 30 re f 1 g " + FEE, "Fee 100250"),
    "nested scripts": (
        "BT /F 12 Tf 50 700 Td (2) Tj /F 9 Tf 4 Ts (3) Tj /F 7 Tf 7 Ts (4) Tj ET",
        "2<sup>3</sup><sup><sup>4</sup></sup>",
    ),
    "tick": (draw_text("Yes") + "74 704 m 77 701 l 82 708 l S", "Yes [not read: tick or symbol]"),
    "bar chart": (FEE + "50 500 30 80 re 90 500 30 40 re f", "Fee 100250\n\n[not read: drawing]"),
    "horizontal bars": (FEE + "50 500 80 10 re f 50 520 40 10 re f", "Fee 100250\n\n[not read: drawing]"),
    "shaded cells": (FEE + "0.9 g 50 500 80 20 re 130 500 40 20 re 50 520 80 20 re f", "Fee 100250"),
    "drawing": (FEE + "50 600 m 150 680 l S", "Fee 100250\n\n[not read: drawing]"),
}


@pytest.mark.parametrize(("content", "expected"), CONTENT_CASES.values(), ids=CONTENT_CASES)
def test_page_content_is_read_as_displayed(content, expected):
    assert convert_pdf(content) == expected


@pytest.mark.parametrize("side", [8, 3200])
def test_ocr_layer_over_a_scan_is_read(side):
    assert convert_pdf(draw_image(side) + "3 Tr " + FEE) == "[not read: image]\nFee 100250"


def test_prose_columns_are_read_one_after_the_other():
    lines = [draw_text(f"{index} {PROSE}", 50 + index // 4 * 270, 700 - index % 4 * 14) for index in range(8)]
    text = convert_pdf("".join(lines))
    assert [line.strip() for line in text.splitlines() if line] == [f"{index} {PROSE}" for index in range(8)]


def test_table_drawn_by_column_is_read_by_row():
    columns = [["Rent", "Gas", "Tax", "Fee"], ["1", "2", "3", "4"]]
    cells = [draw_text(text, 50 + x * 200, 700 - y * 14) for x in (0, 1) for y, text in enumerate(columns[x])]
    assert convert_pdf("".join(cells)).split() == ["Rent", "1", "Gas", "2", "Tax", "3", "Fee", "4"]


def test_overflowing_cell_keeps_the_columns_aligned():
    headings = draw_text("Debit", 200) + draw_text("Credit", 250)
    heading, row = convert_pdf(headings + draw_text("i" * 50, y=686) + draw_text("500", 200, 686)).splitlines()
    assert row.index("500") == heading.index("Debit")


def test_rotated_text_is_not_merged_into_a_line():
    text = convert_pdf(draw_text(PROSE) + draw_text("DRAFT", 100, 700, rotation="0.7 0.7 -0.7 0.7"))
    assert [line.strip() for line in text.splitlines()] == [PROSE, "DRAFT"]


QUAD = "/Rect[74 697 94 711]/QuadPoints[74 711 94 711 74 697 94 697]"
WIDGET = "/Subtype/Widget/Rect[120 695 200 712]/T(a)"
ANNOTATION_CASES = {
    "strike-out": ("/Subtype/StrikeOut" + QUAD, "Fee <s>100</s>250"),
    "highlight": ("/Subtype/Highlight/Rect[49 697 72 711]/Contents(Net?)", 'Fee 100250 [highlight on "Fee": Net?]'),
    "comment": ("/Subtype/Text/T(Ann)/Contents(Too high)" + QUAD, "Fee 100250 [comment by Ann: Too high]"),
    "hidden": ("/Subtype/Text/F 2/Contents(Too high)" + QUAD, "Fee 100250"),
    "stamp": ("/Subtype/Stamp" + QUAD, "Fee 100250 [not read: stamp]"),
    "text field": (WIDGET + "/FT/Tx/V(9000)", "Fee 100250 [a: 9000]"),
    "password field": (WIDGET + "/FT/Tx/Ff 8192/V(9000)", "Fee 100250 [a: ***]"),
    "checked": (WIDGET + "/FT/Btn/V/Yes/AS/Yes/AP<</N<</Yes<<>>>>>>", "Fee 100250 [a: ☒]"),
    "unchecked": (WIDGET + "/FT/Btn/V/Off/AS/Off/AP<</N<</Yes<<>>>>>>", "Fee 100250 [a: ☐]"),
    "choice": (WIDGET + "/FT/Ch/Ff 131072/Opt[[(1)(Monthly)][(2)(Yearly)]]/V(2)", "Fee 100250 [a: Yearly]"),
}


@pytest.mark.parametrize(("annotation", "expected"), ANNOTATION_CASES.values(), ids=ANNOTATION_CASES)
def test_annotation_is_read_as_displayed(annotation, expected):
    assert " ".join(convert_pdf(FEE, annotation).split()) == expected


@pytest.mark.parametrize(
    ("bracket_y", "bracket_size", "is_marked"), [(692, 30, True), (699, 12, True), (706, 12, False)]
)
def test_bracket_around_several_rows_is_marked(bracket_y, bracket_size, is_marked):
    content = draw_text("[", 50, bracket_y, bracket_size) + draw_text("1 2", 62, 706) + draw_text("3 4", 62, 692)
    assert ("[not read: equation layout]" in convert_pdf(content)) == is_marked
