import shutil
from pathlib import Path

import pytest
from batch_support import assert_refused, create_runner, read_column
from released_fixtures import EXPECTED, RELEASED

OUTPUT, PART = Path("out.csv"), Path("out.csv.part")
EDITS = {
    "added column": lambda lines: [line + ",note" for line in lines],
    "edited cell": lambda lines: [lines[0], lines[1].replace("_reason", "_checked"), *lines[2:]],
    "edited id": lambda lines: [lines[0], "x" + lines[1], *lines[2:]],
    "deleted row": lambda lines: [lines[0], *lines[2:]],
    "reordered rows": lambda lines: [lines[0], *reversed(lines[1:])],
    "added row": lambda lines: [*lines, lines[-1]],
}


@pytest.fixture
def run_batch(cli, server):
    return create_runner(cli, server)


@pytest.fixture
def first_output(run_batch, server):
    """The bytes that a batch of four rows wrote to out.csv."""
    run_batch(build_csv(4))
    server.seen.clear()
    return OUTPUT.read_bytes()


def build_csv(row_count, noun="Row"):
    return "question,options\n" + "".join(f"{noun} {index}?,a|b\n" for index in range(row_count))


def edit_file(path, edit):
    path.write_bytes("".join(f"{line}\r\n" for line in edit(path.read_text("utf-8").splitlines())).encode())
    return path.read_bytes()


@pytest.mark.parametrize("edit", [*EDITS.values(), lambda lines: lines[:-1]], ids=[*EDITS, "deleted last row"])
def test_an_edited_output_is_replaced_only_with_overwrite(run_batch, server, first_output, edit):
    edited = edit_file(OUTPUT, edit)
    assert_refused(run_batch(None), server, "--overwrite")
    assert OUTPUT.read_bytes() == edited
    assert run_batch(None, "--overwrite").code == 0
    assert OUTPUT.read_bytes() == first_output


@pytest.mark.parametrize(
    ("content", "flags", "keywords"),
    [
        (build_csv(4, "Item"), [], {}),
        (build_csv(4).replace("Row 3", "Item 3"), [], {"name": "other.csv"}),
        (build_csv(3), [], {}),
        (build_csv(4).replace("Row 3?,a|b", "Row 3?,a"), [], {}),
        (None, ["--limit", 3], {}),
        (None, ["--criterion", "brevity"], {}),
        (None, ["--procedure", "jury"], {}),
        (None, [], {"models": ("pick-a", "pick-b")}),
    ],
    ids=["other rows", "other file", "deleted row", "broken row", "smaller limit", "flag", "procedure", "models"],
)
def test_another_batch_is_refused(run_batch, server, first_output, content, flags, keywords):
    assert_refused(run_batch(content, *flags, **keywords), server, "--overwrite")
    assert OUTPUT.read_bytes() == first_output


@pytest.mark.parametrize("output", ["out.csv", "out.tsv", "out.jsonl"])
@pytest.mark.parametrize("has_manifest", [True, False])
def test_the_documented_reruns_need_no_flag(run_batch, home, output, has_manifest):
    corrected = build_csv(6).replace("Row 1?", "Row one?")
    steps = [
        (build_csv(4).replace("Row 2?", ""), ["--limit", 3], 4),
        (None, [], 2),
        (build_csv(4), [], 2),
        (build_csv(6), ["--concurrency", 2, "--timeout", 9], 4),
        (corrected, [], 2),
    ]
    for content, flags, expected_calls in steps:
        assert run_batch(content, *flags, output=output).json["calls"] == expected_calls
        if not has_manifest:
            shutil.rmtree(home / "batches")


def test_a_renamed_input_is_the_same_batch(run_batch, first_output):
    assert run_batch(build_csv(5), name="renamed.csv").json["from_record"] == 4


def test_an_output_with_no_answer_is_replaced_by_other_models(run_batch):
    assert run_batch(build_csv(2), models=["404"]).code == 4
    assert run_batch(None).code == 0


def test_a_bad_key_does_not_change_the_output(run_batch, server, first_output):
    server.override = lambda seen: "401"
    assert run_batch(None).code == 0
    assert OUTPUT.read_bytes() == first_output


def test_a_run_that_loses_an_answer_keeps_the_output(run_batch, server, first_output):
    server.override = lambda seen: "nonsense" if "Row one" in str(seen.body) else None
    result = run_batch(build_csv(6).replace("Row 1?", "Row one?"))
    assert result.code == 4
    assert result.json["output"] == str(PART)
    assert OUTPUT.read_bytes() == first_output
    server.override = lambda seen: None
    assert run_batch(None).code == 0
    assert read_column("status") == ["decided"] * 6
    assert not PART.exists()


@pytest.mark.parametrize("problem", ["bad key", "cost cap"])
def test_a_failed_run_on_forgotten_decisions_keeps_the_output(run_batch, cli, server, config, first_output, problem):
    for decision in read_column("decision"):
        cli("forget", decision)
    config(f'[prices."{server.url}"]\ninput = 10\noutput = 1\n')
    server.override = lambda seen: "401" if problem == "bad key" else None
    result = run_batch(None, "--max-cost", 0.05 if problem == "cost cap" else 9)
    assert "out.csv was kept" in result.err
    assert OUTPUT.read_bytes() == first_output


@pytest.mark.parametrize("flags", [[], ["--overwrite"]])
@pytest.mark.parametrize("path", [OUTPUT, PART])
def test_an_edit_during_the_run_is_kept(run_batch, server, first_output, path, flags):
    def save_notes(seen):
        Path("notes").write_text("my notes")
        Path("notes").replace(path)

    server.override = save_notes
    result = run_batch(build_csv(5), "--concurrency", 1, *flags)
    assert result.code == 5
    assert f"{path} was changed during the run" in result.err
    assert path.read_text() == "my notes"


def test_a_foreign_part_file_is_kept(run_batch, server):
    PART.write_text("my notes")
    assert_refused(run_batch(build_csv(2)), server, "out.csv.part was edited, or is not")
    assert PART.read_text() == "my notes"


def test_an_edited_part_file_is_kept(run_batch, server, first_output):
    server.override = lambda seen: "401"
    run_batch(build_csv(4).replace("Row 3?", "Row three?"))
    edited = edit_file(PART, EDITS["edited cell"])
    server.seen.clear()
    assert_refused(run_batch(None), server, "out.csv.part was edited")
    assert PART.read_bytes() == edited


@pytest.mark.parametrize(
    ("name", "output"),
    [("in.csv", "in.csv"), ("in.csv", "link.csv"), ("out.csv.part", "out.csv"), ("in.csv", "facts.csv")],
)
def test_overwrite_never_replaces_an_input(run_batch, server, name, output):
    Path("link.csv").symlink_to("in.csv")
    Path("facts.csv").write_text("fact\n")
    result = run_batch(build_csv(2), "-f", "facts.csv", "--overwrite", name=name, output=output)
    assert_refused(result, server, "is an input of this batch")
    assert Path(name).read_text() == build_csv(2)


@pytest.mark.parametrize("name", EXPECTED["batches"])
@pytest.mark.parametrize("path", [OUTPUT, PART])
def test_a_released_output_is_replaced(released_record, cli, name, path):
    shutil.copy(RELEASED / "outputs" / f"{name}.out.csv", path)
    assert cli("batch", *EXPECTED["batches"][name], "--out", OUTPUT).code == 0


@pytest.mark.parametrize(
    "edit",
    [*EDITS.values(), lambda lines: [line.replace("low,false", "high,true") for line in lines]],
    ids=[*EDITS, "edited truth"],
)
def test_an_edited_released_output_is_kept(released_record, cli, server, edit):
    shutil.copy(RELEASED / "outputs" / "grades.out.csv", OUTPUT)
    edit_file(OUTPUT, edit)
    assert_refused(cli("batch", *EXPECTED["batches"]["grades"], "--out", OUTPUT), server, "--overwrite")
