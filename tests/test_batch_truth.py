import pytest
from batch_support import assert_refused, create_runner, read_column
from support import ROOT

STARS = [1, 2, 3, 4, 5]
LONG_TEXT = "An answer that is too long to be its own label"


@pytest.fixture
def run_batch(cli, server):
    return create_runner(cli, server)


def build_rows(*cases):
    return [
        {"question": f"Row {index}?", "options": options, "truth": truth}
        for index, (options, truth) in enumerate(cases)
    ]


def test_an_integer_that_is_a_label_is_that_label(run_batch):
    run_batch(None, "--truth", "truth", name=ROOT / "tests/inputs/stars.jsonl")
    assert read_column("truth") == ["2"]


@pytest.mark.parametrize(
    ("cases", "expected"),
    [
        ([(STARS, 1), (STARS, 5), (STARS, 9)], ["1", "5", ""]),
        ([(["x", "y"], 0), (["x", "y"], 1)], ["x", "y"]),
        ([([0, 1, 2], 2), (["x", "y"], 1)], ["2", "y"]),
        ([(["1.1", "1.10"], "1.10"), (["1.10", "1.1"], 1.1), (["1.10", "1.2"], 1.1)], ["1.10", "1.1", ""]),
        ([(STARS, 2.0), (["1.0", "2.0"], "1")], ["2", "1.0"]),
        ([(["1", "1.0"], "1.00")], [""]),
        ([(["A: Polish", "B: polish"], "polish"), (["A: Polish", "B: polish"], "POLISH")], ["B", ""]),
        ([(["A: B", "B: A"], "A"), (["A: x", "B: y"], "B")], ["A", "B"]),
        ([(["B", "A"], "A"), (["tie", "A: x", "B: y"], "A")], ["A", "A"]),
        ([([LONG_TEXT, LONG_TEXT + "!", "tie"], "B")], ["B"]),
        ([([True, False], False), (["yes", "no"], True), ([0, 1], True)], ["false", "", ""]),
        ([([False, True], 1)], ["true"]),
        ([([True, False], "1")], ["true"]),
    ],
)
def test_an_unambiguous_column_needs_no_flag(run_batch, cases, expected):
    run_batch(build_rows(*cases), "--truth", "truth")
    assert read_column("truth") == expected


@pytest.mark.parametrize(
    ("cases", "expected_by_format"),
    [
        ([(STARS, 2), (STARS, 0)], {"label": ["2", ""], "index": ["3", "1"]}),
        ([(STARS, "2"), (STARS, "0")], {"label": ["2", ""], "index": ["3", "1"]}),
        ([(STARS, 5), (STARS, 0)], {"label": ["5", ""], "index": ["", "1"]}),
        ([(["x", "y"], 1), ([4, 2, 1], 1)], {"label": ["", "1"], "index": ["y", "2"]}),
        ([([1.0, 2.0, 3.0], 2)], {"label": ["2.0"], "index": ["3.0"]}),
        ([([True, False], 1)], {"label": ["true"], "index": ["false"]}),
        ([(["A: 1", "B: 7"], 1)], {"text": ["A"], "index": ["B"]}),
        ([(["A: B", "B: A"], "A")], {"label": ["A"], "text": ["B"]}),
        ([(["short", LONG_TEXT], "A")], {"label": ["A"], "letter": ["short"]}),
        ([(["B", "A"], "A"), (["x", "y"], "B")], {"label": ["A", ""], "letter": ["B", "y"]}),
        ([(["x", "y"], 1), (["x", "y"], 2)], {"index": ["y", ""]}),
    ],
)
def test_an_ambiguous_column_is_refused_until_a_flag_names_its_format(run_batch, server, cases, expected_by_format):
    result = run_batch(build_rows(*cases), "--truth", "truth")
    for truth_format in expected_by_format:
        assert_refused(result, server, f"--truth-as {truth_format}")
    for truth_format, expected in expected_by_format.items():
        run_batch(build_rows(*cases), "--truth", "truth", "--truth-as", truth_format, "--overwrite")
        assert read_column("truth") == expected


def test_rows_past_the_limit_count_as_evidence(run_batch, server):
    result = run_batch(build_rows((STARS, 2), (STARS, 3), (STARS, 0)), "--truth", "truth", "--limit", 1)
    assert_refused(result, server, "0 on line 3")


def test_a_format_needs_a_truth_column(run_batch, server):
    assert_refused(run_batch(build_rows((STARS, 2)), "--truth-as", "index"), server, "Give --truth COLUMN")
