import csv
from datetime import date, datetime, time, timedelta
from pathlib import Path

import pytest
from openpyxl import Workbook
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Font
from openpyxl.utils.datetime import MAC_EPOCH
from support import write_files

from moothall.core.errors import BadInput
from moothall.intake.tables import Table
from moothall.intake.votes import read_votes

INPUTS = Path(__file__).parent / "inputs"


def read_table(path):
    return list(Table(Path(path), ["question"]))


def read_csv(text):
    write_files({"in.csv": text})
    return read_table("in.csv")


def build_workbook(*rows):
    workbook = Workbook()
    for row in rows:
        workbook.active.append(row)
    return workbook


def read_workbook(workbook):
    workbook.save("in.xlsx")
    return read_table("in.xlsx")


@pytest.mark.parametrize(
    ("row_id", "name", "expected"),
    [
        ("0", "evidence", "15%"),
        ("1", "evidence", "$1,200.00"),
        ("2", "evidence", "00501"),
        ("3", "evidence", "1.10"),
        ("4", "evidence", "26:00"),
        ("5", "evidence", "TRUE"),
        ("9", "question", "Merged q"),
        ("10", "truth", "1.10"),
        ("11", "truth", "15%"),
        ("12", "evidence", "line1\nline2"),
        ("13", "evidence", "#N/A"),
    ],
)
def test_formatted_workbook(row_id, name, expected):
    rows = {row.text("id"): row for row in read_table(INPUTS / "fmt.xlsx")}
    assert rows[row_id].text(name) == expected


@pytest.mark.parametrize(
    ("value", "number_format", "expected"),
    [
        (1234.5, "#,##0.00 [$€-407]", "1,234.50 €"),
        (-1234, "#,##0_);(#,##0)", "(1,234)"),
        (-2.5, "0.00;[Red]0.00", "-2.50"),
        (1.1, "[$-409]0.00", "1.10"),
        (42, '"INV-"0000', "INV-0042"),
        (0, '"yes";"yes";"no"', "no"),
        (7, ";;;", "7"),
        (100.1 - 100, '"$"0.00', "$0.10"),
        # A format never rounds.
        (0.857, "0%", "85.7%"),
        (1234.567, '"$"#,##0.00', "$1,234.567"),
        (0.004, "0.00", "0.004"),
        (1_250_000, '0.0,,"M"', "1.25M"),
        (0.15, "# ?/?", "0.15"),
        (123456789012345, "General", "123456789012345"),
        (123456789012345, "0.00E+00", "123456789012345"),
        # Dates and times.
        (date(2024, 2, 1), "mm-dd-yy", "2024-02-01"),
        (date(2024, 2, 1), "dd/mm/yyyy", "2024-02-01"),
        (date(2024, 2, 1), "[$-F800]dddd, mmmm dd, yyyy", "2024-02-01"),
        (date(2024, 2, 1), '[$-411]ggge"年"m"月"d"日"', "2024-02-01"),
        (date(2024, 2, 1), 'yyyy"年"m"月"d"日"', "2024年2月1日"),
        (date(2024, 2, 1), "yyyy.mm.dd", "2024.02.01"),
        (date(2024, 2, 1), "[$-409]mmmm d, yyyy;@", "February 1, 2024"),
        (date(2024, 2, 1), "mmm yyyy", "Feb 2024"),
        (date(2024, 2, 9), "mmm yyyy", "2024-02-09"),
        (datetime.fromisoformat("2024-02-01 14:30"), "yyyy-mm-dd", "2024-02-01 14:30:00"),
        (time(14, 30), "h:mm AM/PM", "2:30 PM"),
        (time(14, 30, 5), "h:mm", "14:30:05"),
        (timedelta(hours=26, seconds=5), "[h]:mm", "26:00:05"),
        (10**9, "yyyy-mm-dd", "1000000000"),
    ],
)
def test_number_format(value, number_format, expected):
    workbook = build_workbook(["question"], [value])
    workbook.active["A2"].number_format = number_format
    assert read_workbook(workbook)[0].text("question") == expected


@pytest.mark.parametrize("format_id", [14, 22, 31, 58])
def test_locale_dependent_builtin_date_is_iso(format_id):
    workbook = build_workbook(["question"], [45323])
    workbook.active["A2"].number_format = "0"
    workbook.active["A2"]._style.numFmtId = format_id
    assert read_workbook(workbook)[0].text("question") == "2024-02-01"


@pytest.mark.parametrize("iso_dates", [False, True])
def test_1904_date_system(iso_dates):
    workbook = build_workbook(["question"], [date(2024, 2, 1)])
    workbook.epoch, workbook.iso_dates = MAC_EPOCH, iso_dates
    assert read_workbook(workbook)[0].text("question") == "2024-02-01"


def test_rounding_format_changes_no_item_or_confidence():
    workbook = build_workbook(["item", "truth", "m", "m:confidence"], [1.25, "a", "a", 0.856], [1.34, "b", "b", 0.996])
    for row in (2, 3):
        workbook.active.cell(row, 1).number_format = "0.0"
        workbook.active.cell(row, 4).number_format = "0%"
    workbook.save("votes.xlsx")
    cases = read_votes(Path("votes.xlsx")).cases
    assert [(case.item, case.answers["m"].confidence) for case in cases] == [("1.25", 0.856), ("1.34", 0.996)]


def test_rich_text_keeps_superscripts_and_strikethrough():
    text = CellRichText(
        TextBlock(InlineFont(b=True), "Is 10"),
        TextBlock(InlineFont(vertAlign="superscript"), "6"),
        TextBlock(InlineFont(strike=True), " not"),
        " enough?",
    )
    rows = read_workbook(build_workbook(["question"], [text]))
    assert rows[0].text("question") == "Is 10<sup>6</sup><s> not</s> enough?"


@pytest.mark.parametrize(("number_format", "expected"), [('"ID-"@', "ID-007"), ('_("$"* 0_);(0);"-";_(@_)', "007")])
def test_text_format_is_applied(number_format, expected):
    workbook = build_workbook(["question"], ["007"])
    workbook.active["A2"].number_format = number_format
    assert read_workbook(workbook)[0].text("question") == expected


def test_struck_cell_is_tagged():
    workbook = build_workbook(["question", "evidence"], ["Too high?", 100])
    workbook.active["B2"].font = Font(strike=True)
    assert read_workbook(workbook)[0].text("evidence") == "<s>100</s>"


def test_merged_cell_fills_only_the_rows_that_it_spans():
    workbook = build_workbook(["Title"], ["id", "question"], [1, "A?"], [2], [3], [4, "B?"])
    for cell_range in ("A1:B1", "B3:B4", "A6:A7", "B6:B7"):
        workbook.active.merge_cells(cell_range)
    assert [row.cells["question"] for row in read_workbook(workbook)] == ["A?", "A?", "", "B?"]


def test_hidden_row_is_reported():
    workbook = build_workbook(["question"], ["Hidden?"], ["Visible?"])
    workbook.active.row_dimensions[2].hidden = True
    assert ["hidden" in (row.problem or "") for row in read_workbook(workbook)] == [True, False]


def test_hidden_column_is_read():
    workbook = build_workbook(["id", "question"], [7, "Why?"])
    workbook.active.column_dimensions["A"].hidden = True
    assert read_workbook(workbook)[0].text("id") == "7"


def test_unclosed_quote_file_is_refused_with_its_line():
    with pytest.raises(BadInput, match=r"quote\.csv, line 2: a quote is not closed"):
        read_table(INPUTS / "quote.csv")


@pytest.mark.parametrize("delimiter", [",", ";", "\t", ", "])
@pytest.mark.parametrize(
    "lines",
    [
        ['2,"Open,a', "3,Three?,a"],
        ['2,"Open,a', '3,"Three?",a'],
        ['2,"Open,a', '3,It is 27",a'],
        ['2,"Over 1,000,a', '3,It is 27",a'],
        ['2,"Open,a', "", "3,Short", "4,Four?,a", '5,Five?,27"'],
        ['2,Two?,"open', '3,It is 27",a'],
        ['2,"Open', '3,It is 27"'],
    ],
)
def test_unclosed_quote_is_refused_with_its_line(lines, delimiter):
    with pytest.raises(BadInput, match="line 3: a quote is not closed"):
        read_csv("\n".join(["id,question,truth", "1,One?,a", *lines]).replace(",", delimiter))


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
@pytest.mark.parametrize("header", [["question"], ["id", "question"], ["question", "id"], ["id", "question", "truth"]])
@pytest.mark.parametrize(
    "cell",
    [
        "one\ntwo",
        "Hi Bob,\nIt is late.\nThanks,\nAl",
        "Dear Bob\nThanks, Al",
        "Hi, Bob,\n\nwell, no, thanks\nAl",
        'It is 27"\nor "so"',
        "if a:\n\tf(a,b);\nend",
    ],
)
def test_multiline_cell_is_one_row(cell, header, delimiter):
    with Path("in.csv").open("w", newline="") as file:
        rows = [[text if name == "question" else "x" for name in header] for text in (cell, "Next?")]
        csv.writer(file, delimiter=delimiter).writerows([header, *rows])
    assert [row.text("question") for row in read_table("in.csv")] == [cell, "Next?"]


def test_unclosed_quote_before_an_empty_cell_is_refused():
    with pytest.raises(BadInput, match="line 2: a quote is not closed"):
        read_csv('question,truth\n"Open,\nIs it 27",a\n')


def test_misplaced_quote_within_one_line_affects_only_its_row():
    rows = read_csv('id,question\n1,"Hamlet" is by whom?\n2,Two?\n')
    assert [(row.place, bool(row.problem)) for row in rows] == [("line 2", True), ("line 3", False)]


def test_quote_within_one_tsv_line_is_literal():
    assert read_csv('id\tquestion\n1\t"Hamlet" is by whom?\n')[0].text("question") == '"Hamlet" is by whom?'


def test_duplicate_in_a_wide_header_is_named():
    with pytest.raises(BadInput, match="two columns called 'c19999'"):
        read_csv(",".join(["question", *(f"c{index}" for index in range(20_000)), "C19999"]))
