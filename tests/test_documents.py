import json
import sys
from pathlib import Path

import docx
import pytest
from document_builders import build_docx, build_paragraph, build_pdf, draw_text
from support import write_files

import moothall
from moothall import BadInput, Scripted
from moothall.core import limits
from moothall.intake.documents import parse_document, read_document
from moothall.intake.evidence import gather

INPUTS = Path(__file__).parent / "inputs"
BASE64 = "iVBORw0KGgo+" * 20


@pytest.mark.parametrize(
    ("filename", "expected"),
    [
        ("strikeoff.docx", "This clause applies. Base.\n<s>This clause is void.</s>"),
        ("math.docx", "Share: $1/3$ size $10^6$"),
        ("sym.docx", "Dose 5 μg; temp −20 <b> a<b"),
        ("moved.docx", "Deliver. Pay 500 now."),
        ("hidden.docx", "Price: 100\n[not read: hidden text]"),
        ("sup.pdf", "Dose: 10<sup>6</sup> units"),
        ("annot.pdf", "<s>The fee is 100.</s>\n\n[text box: Amended: the fee is 250.]"),
    ],
)
def test_document_is_read_as_displayed(filename, expected):
    assert read_document(INPUTS / filename) == expected


def test_pdf_table_cells_stay_under_their_headings():
    heading, rent, refund = read_document(INPUTS / "table.pdf").splitlines()
    assert rent.index("500") == heading.index("Debit")
    assert refund.index("500") == heading.index("Credit")


def test_docx_from_a_word_template_is_read():
    document = docx.Document()
    document.add_paragraph("预算 is small", style="List Number")
    row = document.add_table(1, 2).rows[0]
    row.cells[0].text, row.cells[1].text = "cost", "50"
    document.save("plan.docx")
    assert read_document("plan.docx") == "1. 预算 is small\ncost | 50"


def test_unread_content_is_named_in_a_notice():
    write_files({"report.PDF": build_pdf(draw_text("first"), "", draw_text("third"))})
    verdict = moothall.poll("Which?", ["a", "b"], evidence=[Path("report.PDF")], models=[Scripted()])
    assert "report.PDF (page 2)" in verdict.notices[0]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("missing.md", "no file missing.md"),
        ("*.rst", "gives no file"),
        ("empty.md", "is empty"),
        ("scan.pdf", "OCR"),
        ("scan.docx", "OCR"),
        ("locked.pdf", "password"),
        ("broken.pdf", "cannot be read"),
        ("broken.docx", "cannot be read"),
        (INPUTS / "fmt.xlsx", "Save it as text, CSV"),
        ("program", "not text"),
        ("keys", "may hold keys: keys/.env"),
        ("", "is empty"),
    ],
)
def test_unusable_source_is_refused_with_its_cause(source, message):
    write_files(
        {
            "empty.md": " \n",
            "scan.pdf": build_pdf(""),
            "scan.docx": build_docx(build_paragraph("<w:r><w:drawing><a:blip/></w:drawing></w:r>")),
            "locked.pdf": build_pdf(draw_text("words"), password="open"),
            "broken.pdf": b"%PDF-1.4 oh",
            "broken.docx": b"PK\3\4 oh",
            "program": b"\x7fELF\0\0\1\2\0\0\0",
            "keys/.env": "A=1",
        }
    )
    with pytest.raises(BadInput, match=message):
        gather([source])


def test_damaged_document_in_a_directory_is_left_out():
    write_files({"notes/a.md": "text", "notes/b.pdf": b"%PDF-1.4 oh"})
    assert [part.name for part in gather(["notes"]).parts] == ["notes/a.md"]


def test_subprocess_does_not_import_from_the_working_directory():
    write_files({"pypdfium2.py": "raise SystemExit(1)"})
    assert parse_document(build_pdf(draw_text("text")), "a.pdf") == "text"


@pytest.mark.parametrize(
    ("fragment", "count", "message"),
    [
        (build_paragraph("a" * 1000), limits.MATERIAL_CHARS // 1000 + 1, "Too many characters in big.docx"),
        ("<w:p/>", limits.DOCX_ELEMENTS, "Too many XML elements"),
        (" ", limits.FILE_BYTES, "Too many bytes of unpacked XML"),
    ],
    ids=["characters", "elements", "bytes"],
)
def test_oversized_docx_is_refused(fragment, count, message):
    with pytest.raises(BadInput, match=message):
        parse_document(build_docx(fragment * count), "big.docx")


def test_pdf_with_too_many_pages_is_refused():
    with pytest.raises(BadInput, match="Too many pages"):
        parse_document(build_pdf(*[""] * (limits.PDF_PAGES + 1)), "big.pdf")


@pytest.mark.skipif(sys.platform != "linux", reason="Resource limits are set only on Linux.")
def test_document_past_the_memory_limit_is_refused():
    cell = f'<w:tc><w:tcPr><w:gridSpan w:val="100000000"/></w:tcPr>{build_paragraph("a")}</w:tc>'
    with pytest.raises(BadInput, match="over the memory limit"):
        parse_document(build_docx(f"<w:tbl><w:tr>{cell}</w:tr></w:tbl>"), "big.docx")


def convert_cells(*cells):
    notebook = {"nbformat": 4, "metadata": {"language_info": {"name": "python"}}, "cells": cells}
    return parse_document(json.dumps(notebook).encode(), "a.ipynb")


def build_display_output(bundle):
    return {"output_type": "display_data", "data": bundle}


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (build_display_output({"image/png": BASE64, "text/plain": ["<Figure>"]}), "[not read: image]"),
        (build_display_output({"image/svg+xml": ["<svg/>"]}), "[not read: image]"),
        (build_display_output({"text/latex": "$x^2$", "image/png": BASE64}), "$x^2$"),
        (build_display_output({"text/markdown": ["**a**\n", "b"], "text/plain": "<Markdown>"}), "**a**\nb"),
        (build_display_output({"application/json": {"a": "é"}, "text/plain": "<JSON>"}), '{"a": "é"}'),
        (build_display_output({"text/html": "<style>a{}</style><tr>\n <td>1</td>\n</tr>"}), "<tr><td>1</td></tr>"),
        (build_display_output({"text/html": "<script>plot()</script>"}), "[not read: interactive output]"),
        (build_display_output({"application/vnd.plotly.v1+json": {}}), "[not read: interactive output]"),
        ({"output_type": "execute_result", "data": {"text/plain": ["0.93"]}}, "0.93"),
        ({"output_type": "stream", "text": ["10%\r100%\r\n", "done\n"]}, "100%\ndone"),
        ({"output_type": "error", "traceback": ["\x1b[31mKeyError\x1b[0m: 1"]}, "KeyError: 1"),
    ],
)
def test_notebook_output_is_read_as_displayed(output, expected):
    cell = {"cell_type": "code", "source": ["x = 1\n", "f(x)"], "outputs": [output]}
    assert convert_cells(cell) == f"```python\nx = 1\nf(x)\n```\nOutput:\n{expected}"


def test_notebook_attachment_is_marked():
    cell = {"cell_type": "markdown", "source": "![](attachment:a)", "attachments": {"a": {"image/png": BASE64}}}
    assert convert_cells(cell) == "![](attachment:a)\n[not read: attachment]"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"![a](data:image/png;base64,{BASE64}) b", "![a]([not read: image]) b"),
        (f'<img src="data:image/png;base64,\n{BASE64}\n{BASE64}\nAA==">', '<img src="[not read: image]">'),
        (f"url(data:font/woff2;charset=utf-8;base64,{BASE64})", "url([not read: font])"),
        (f"+[a]: data:image/png;base64,{BASE64}\n+x='1'", "+[a]: [not read: image]\n+x='1'"),
        (f'+ "image/png": "{BASE64}\\n",\n+ "nbformat": 4', '+ "image/png": "[not read: image]",\n+ "nbformat": 4'),
    ],
    ids=["markdown", "wrapped", "font", "diff", "notebook diff"],
)
def test_base64_media_is_replaced_by_a_marker(text, expected):
    assert parse_document(text.encode(), "a.txt") == expected


@pytest.mark.parametrize("text", [f"data:text/javascript;base64,{BASE64}", '{"nbformat": 4}', '["nbformat"]'])
def test_other_text_is_unchanged(text):
    assert parse_document(text.encode(), "a.txt") == text
