import pytest
from document_builders import build_docx, build_paragraph, build_run

from moothall.intake.documents import parse_document
from moothall.intake.formats.docx.numbering import format_number

STYLES = """
<w:style w:styleId="Void"><w:rPr><w:strike/></w:rPr></w:style>
<w:style w:styleId="Derived"><w:basedOn w:val="Void"/></w:style>
<w:style w:styleId="Hidden"><w:rPr><w:vanish/></w:rPr></w:style>
<w:style w:styleId="Power"><w:rPr><w:vertAlign w:val="superscript"/></w:rPr></w:style>
"""
WHITE = '<w:color w:val="FFFFFF"/>'


def convert_docx(body, **parts):
    return parse_document(build_docx(body, **parts), "a.docx")


def build_field(instruction, result=None, data=""):
    def build_boundary(kind, content=""):
        return f'<w:r><w:fldChar w:fldCharType="{kind}">{content}</w:fldChar></w:r>'

    code = instruction if instruction.startswith("<") else f"<w:r><w:instrText>{instruction}</w:instrText></w:r>"
    displayed = build_boundary("separate") + build_run(result) if result else ""
    return build_boundary("begin", data) + code + displayed + build_boundary("end")


def build_math(tag, **arguments):
    def build_argument(value):
        return value if value.startswith("<") else f"<m:r><m:t>{value}</m:t></m:r>"

    children = "".join(f"<m:{name}>{build_argument(value)}</m:{name}>" for name, value in arguments.items())
    return f"<m:{tag}>{children}</m:{tag}>"


TEXT_BOX = f"<w:drawing><w:txbxContent>{build_paragraph('note')}</w:txbxContent></w:drawing>"
INLINE_CASES = {
    "hyphen": ("<w:r><w:t>3</w:t><w:noBreakHyphen/><w:t>5 &amp;</w:t></w:r>", "3-5 &"),
    "inherited strike": (build_run("a", '<w:rStyle w:val="Derived"/>'), "<s>a</s>"),
    "overridden strike": (build_run("a", '<w:rStyle w:val="Void"/><w:strike w:val="false"/>'), "a"),
    "inherited superscript": (build_run("10") + build_run("6", '<w:rStyle w:val="Power"/>') * 2, "10<sup>66</sup>"),
    "raised text": (build_run("10") + build_run("6", '<w:position w:val="8"/>'), "10<sup>6</sup>"),
    "inherited hidden": (build_run("a") + build_run("b", '<w:rStyle w:val="Hidden"/>'), "a\n[not read: hidden text]"),
    "white": (build_run("a") + build_run("b", WHITE), "a\n[not read: hidden text]"),
    "white on black": (build_run("b", WHITE + '<w:highlight w:val="black"/>'), "b"),
    "earlier formatting": (build_run("a", "<w:rPrChange><w:rPr><w:strike/></w:rPr></w:rPrChange>"), "a"),
    "symbol font": (build_run("m", '<w:rFonts w:ascii="Symbol"/>') + build_run("g"), "μg"),
    "wingdings": (build_run("\uf0fc", '<w:rFonts w:ascii="Wingdings"/>'), "✓"),
    "unknown symbol": ('<w:r><w:t>a</w:t><w:sym w:font="Other" w:char="F041"/></w:r>', "a[not read: symbol]"),
    "tracked changes": (
        f"<w:del><w:r><w:delText>30</w:delText></w:r></w:del><w:ins>{build_run('60')}</w:ins>",
        "60\n[not read: text deleted by tracked changes]",
    ),
    "field": (build_field("REF total", "250"), "250"),
    "nested field": (build_field(build_field("MERGEFIELD a", "1"), "yes"), "yes"),
    "computed field": (build_run("a") + build_field(r"EQ \f(1,3)"), "a[not read: field]"),
    "checkbox": (build_field("FORMCHECKBOX", data="<w:ffData><w:checkBox><w:checked/></w:checkBox></w:ffData>"), "☒"),
    "content control": (f"<w:sdt><w:sdtContent>{build_run('a')}</w:sdtContent></w:sdt>", "a"),
    "text box": (
        f"<w:r><mc:AlternateContent><mc:Choice>{TEXT_BOX}</mc:Choice><mc:Fallback>{TEXT_BOX}</mc:Fallback>"
        "</mc:AlternateContent></w:r>",
        "[text box: note]",
    ),
    "chart": ("<w:r><w:t>a</w:t><w:drawing><c:chart/></w:drawing></w:r>", "a[not read: chart]"),
    "fraction": (f"<m:oMath>{build_math('f', num='a+b', den='2c')}</m:oMath>", "$(a+b)/(2c)$"),
    "mixed number": (f"<m:oMath><m:r><m:t>2</m:t></m:r>{build_math('f', num='1', den='3')}</m:oMath>", "$2(1/3)$"),
    "power of a fraction": (
        f"<m:oMath>{build_math('sSup', e=build_math('f', num='1', den='3'), sup='2')}</m:oMath>",
        "$(1/3)^2$",
    ),
    "unknown equation": (f"<m:oMath>{build_math('borderBox', e='1')}</m:oMath>", "$[not read: equation]$"),
}


@pytest.mark.parametrize(("content", "expected"), INLINE_CASES.values(), ids=INLINE_CASES)
def test_inline_content_is_read_as_displayed(content, expected):
    assert convert_docx(build_paragraph(content), styles=STYLES) == expected


def test_strike_in_both_paragraph_and_character_style_cancels_out():
    body = build_paragraph(build_run("a") + build_run("b", '<w:rStyle w:val="Void"/>'), '<w:pStyle w:val="Derived"/>')
    assert convert_docx(body, styles=STYLES) == "<s>a</s>b"


def test_list_numbers_follow_levels_restarts_and_deletions():
    numbering = """
    <w:abstractNum w:abstractNumId="0">
      <w:lvl w:ilvl="0"><w:start w:val="4"/><w:numFmt w:val="decimal"/><w:lvlText w:val="%1."/></w:lvl>
      <w:lvl w:ilvl="1"><w:start w:val="1"/><w:numFmt w:val="lowerLetter"/><w:lvlText w:val="%1(%2)"/></w:lvl>
    </w:abstractNum>
    <w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>
    <w:num w:numId="2">
      <w:abstractNumId w:val="0"/><w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride>
    </w:num>"""

    def build_item(level, list_id=1, content="x", mark=""):
        return build_paragraph(
            content, f'<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="{list_id}"/></w:numPr>{mark}'
        )

    deleted = build_item(0, content="<w:del/>", mark="<w:rPr><w:del/></w:rPr>")
    items = [build_item(0), build_item(1), build_item(1), deleted, build_item(0), build_item(1), build_item(0, 2) * 2]
    text = convert_docx("".join(items), numbering=numbering)
    assert text.split()[::2] == ["4.", "4(a)", "4(b)", "5.", "5(a)", "1.", "2."]


@pytest.mark.parametrize(
    ("number", "number_format", "expected"),
    [
        (1994, "upperRoman", "MCMXCIV"),
        (28, "lowerLetter", "bb"),
        (10, "chineseCounting", "十"),
        (21, "chineseCounting", "二十一"),
        (3, "hebrew1", "[not read: list number]"),
    ],
)
def test_number_formats(number, number_format, expected):
    assert format_number(number, number_format) == expected


def test_merged_cells_keep_their_columns():
    def build_cell(text, properties=""):
        return f"<w:tc><w:tcPr>{properties}</w:tcPr>{build_paragraph(text)}</w:tc>"

    rows = [
        build_cell("Rent", '<w:vMerge w:val="restart"/>') + build_cell("a|b", '<w:gridSpan w:val="2"/>'),
        build_cell("", "<w:vMerge/>") + build_cell("") + build_cell("7"),
        "<w:trPr><w:del/></w:trPr>" + build_cell("deleted"),
    ]
    text = convert_docx(f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in rows)}</w:tbl>")
    assert text.splitlines() == [r"Rent | a\|b | [merged with left]", "[merged with above] |  | 7"]


def test_notes_comments_and_displayed_headers_are_read():
    references = '<w:r><w:t>10</w:t><w:footnoteReference w:id="7"/><w:commentReference w:id="0"/></w:r>'
    section = '<w:headerReference w:type="default" r:id="header"/><w:footerReference w:type="first" r:id="footer"/>'
    text = convert_docx(
        f"{build_paragraph(references)}<w:sectPr>{section}</w:sectPr>",
        header=build_paragraph("Draft"),
        footer=build_paragraph("Not displayed without titlePg"),
        footnotes=f'<w:footnote w:id="7">{build_paragraph("Net.")}</w:footnote>',
        comments=f'<w:comment w:id="0" w:author="Ann">{build_paragraph("Why?")}</w:comment>',
    )
    assert text.splitlines() == ["[header: Draft]", "10[footnote 1][comment by Ann: Why?]", "[footnote 1] Net."]


def test_restart_of_footnote_numbers_is_marked():
    references = "".join(f'<w:r><w:footnoteReference w:id="{number}"/></w:r>' for number in (1, 2))
    notes = "".join(f'<w:footnote w:id="{number}">{build_paragraph("Net.")}</w:footnote>' for number in (1, 2))
    section = '<w:sectPr><w:footnotePr><w:numRestart w:val="eachPage"/></w:footnotePr></w:sectPr>'
    text = convert_docx(build_paragraph(references) + section, footnotes=notes)
    assert text.splitlines()[-1] == "[not read: restarts of footnote numbers]"


@pytest.mark.parametrize(
    ("style", "expected"),
    [
        ("", "Fee\n[not read: hidden text]"),
        ('<w:tblStylePr><w:tcPr><w:shd w:fill="000080"/></w:tcPr></w:tblStylePr>', "Fee white"),
        (
            "<w:tblStylePr><w:rPr><w:strike/></w:rPr></w:tblStylePr>",
            "[not read: struck, hidden or raised text of a table style]\nFee\n[not read: hidden text]",
        ),
    ],
    ids=["plain", "shaded", "struck"],
)
def test_table_style(style, expected):
    cell = f"<w:tc>{build_paragraph(build_run('Fee') + build_run(' white', WHITE))}</w:tc>"
    table = f'<w:tbl><w:tblPr><w:tblStyle w:val="T"/></w:tblPr><w:tr>{cell}</w:tr></w:tbl>'
    assert convert_docx(table, styles=f'<w:style w:styleId="T">{style}</w:style>') == expected
