"""An outcome belongs to the verdict that it judged, and a track record to its topic and rubric."""

import random
from dataclasses import replace
from pathlib import Path

import pytest
from premises import served
from support import minutes, panel, read_rows, record_votes

import moothall
from moothall import BadInput, Cause, Fault
from moothall.core.cases import Answer, Case, compute_rubric_id
from moothall.procedures.poll.tally import Poll
from moothall.services import home
from moothall.services.backtest import replay
from moothall.store.cases import Cases
from moothall.track.learning import learn

SCALE = ("1", "2", "3", "4", "5")


def get_state(cli, decision_id):
    """Everything that depends on a decision's outcome."""
    return {
        "shown": cli("show", decision_id, "--json").json["outcome"],
        "listed": [summary["outcome"] for summary in cli("list", "--json").json if summary["id"] == decision_id],
        "due": [check["due"] for check in cli("due", "--within", 999, "--json").json if check["id"] == decision_id],
    }


def create_jury_with_an_absent_seat(absent_choice):
    ballots = [{"choice": "cache", "confidence": 90}, {"choice": "index", "confidence": 60}]
    models = panel(*ballots, [Fault(Cause.CREDIT), {"choice": absent_choice, "confidence": 95}])
    return moothall.jury("Which?", ["cache", "index"], models=models), models


def test_an_outcome_does_not_pass_to_a_verdict_that_a_resume_changed(cli, database):
    verdict, models = create_jury_with_an_absent_seat("index")
    moothall.outcome(verdict.id, "confirmed")
    resumed = moothall.resume(verdict.id, models=models)
    assert (verdict.choice, resumed.choice) == ("cache", "index")
    assert get_state(cli, verdict.id) == {"shown": None, "listed": [None], "due": [resumed.checks[0].due]}
    assert home.record().levels() == {}
    assert "(confirmed) judged the earlier verdict" in resumed.notices[-1]


def test_an_outcome_stays_when_a_resume_keeps_the_choice(cli):
    verdict, models = create_jury_with_an_absent_seat("cache")
    moothall.outcome(verdict.id, "confirmed")
    before = get_state(cli, verdict.id)
    assert moothall.resume(verdict.id, models=models).choice == "cache"
    assert get_state(cli, verdict.id) == before


@pytest.mark.parametrize("last", [["inconclusive"], ["revised"], ["--correct", "b"], ["--withdraw"]])
def test_a_corrected_outcome_leaves_the_same_state_as_if_it_were_the_only_one(cli, database, last):
    corrected, direct = (moothall.jury("Which?", ["a", "b", "c"], models=panel("a")).id for _ in range(2))
    cli("outcome", corrected, "confirmed")
    assert cli("outcome", corrected, *last).code == 0
    cli("outcome", direct, *last)
    assert get_state(cli, corrected) == get_state(cli, direct)
    assert cli("verify", corrected).code == 0
    assert cli("export", corrected, "--format", "json").json["choice"] == "a"


def get_truths():
    store = Cases(home.record())
    return [case.truth for case in store.read({group: {} for group in store.groups()})]


def test_withdrawing_an_outcome_restores_the_case_that_it_replaced(database):
    first, second = (moothall.poll("Which?", ["a", "b"], ask_all=True, models=panel("a", "a")) for _ in range(2))
    moothall.outcome(first.id, correct="a")
    moothall.outcome(second.id, correct="b")
    assert get_truths() == ["b"]
    moothall.outcome(second.id, withdraw=True)
    assert get_truths() == ["a"]
    moothall.outcome(first.id, "inconclusive")
    assert get_truths() == []


def test_withdrawing_needs_an_outcome_and_no_other_argument():
    verdict = moothall.jury("Which?", ["a", "b"], models=panel("a"))
    with pytest.raises(BadInput, match="no outcome to withdraw"):
        moothall.outcome(verdict.id, withdraw=True)
    with pytest.raises(BadInput, match="give no result"):
        moothall.outcome(verdict.id, "confirmed", withdraw=True)


@pytest.mark.parametrize(
    ("previous", "result", "expected"),
    [
        ("a", "inconclusive", None),
        ("a", "reversed", None),
        ("b", "reversed", "b"),
        ("b", "revised", "b"),
        ("a", "revised", "a"),
        ("b", "confirmed", "a"),
    ],
)
def test_the_preselected_option_is_kept_only_where_it_fits_the_new_result(previous, result, expected):
    verdict = moothall.jury("Which?", ["a", "b", "c"], models=panel("a"))
    moothall.outcome(verdict.id, correct=previous)
    with served() as web:
        web.http.post(f"/decisions/{verdict.id}/outcome", data={"result": result, "correct": previous, "note": "New."})
    outcome = minutes(verdict).outcome
    assert (outcome.result, outcome.correct, outcome.note) == (result, expected, "New.")


def test_the_page_and_the_api_withdraw_an_outcome():
    verdict = moothall.jury("Which?", ["a", "b"], models=panel("a"))
    with served() as web:
        for method, path in (("POST", "/decisions/{}/outcome/withdraw"), ("DELETE", "/api/decisions/{}/outcome")):
            moothall.outcome(verdict.id, "confirmed")
            web.http.request(method, path.format(verdict.id))
            assert minutes(verdict).outcome is None


def test_labels_under_one_rubric_give_no_probability_under_another(cli, server):
    Path("labelled.csv").write_text("question,truth\n" + "".join(f"Row {index}?,a\n" for index in range(20)))
    Path("new.csv").write_text("question\nAnother row?\n")

    def run_batch(source, rubric, *flags):
        Path("rubric.md").write_text(rubric)
        Path("out.csv").unlink(missing_ok=True)
        shared = ["-o", "a", "-o", "b", "--topic", "t", "--rubric", "rubric.md", *server.flags("ok", "ok")]
        cli("batch", source, "--out", "out.csv", *shared, *flags)
        return read_rows("out.csv")[0]

    run_batch("labelled.csv", "Pass a reply that is polite.", "--truth", "truth")
    assert float(run_batch("new.csv", "Pass a reply\nthat is polite.\n")["probability"]) > 0.5
    assert run_batch("new.csv", "Pass a reply that is polite.", "--criterion", "brevity")["probability"] == ""
    unrelated = run_batch("new.csv", "Pass a proof that is valid.")
    assert unrelated["probability"] == ""
    assert "20 cases on this topic were labelled under another rubric" in unrelated["notices"]


def test_imported_votes_serve_their_topic_under_any_criteria(cli):
    models = panel("a", "a")
    cli("track", "import", record_votes("votes.csv", {model.name: 0.8 for model in models}, 40, topic="t"))
    assert moothall.poll("Which?", ["a", "b"], topic="t", criteria=["tone"], models=models).probability > 0.5


def create_graded_cases(count):
    """Five judges, each exact half of the time and otherwise one grade off."""
    generator = random.Random(1)
    for index in range(count):
        truth = generator.choice((1, 2, 3))
        answers = {model: Answer(SCALE[truth + generator.choice((-1, 0, 0, 1))]) for model in "abcde"}
        yield Case(str(index), SCALE[truth], len(SCALE), answers, scale=SCALE)


def test_the_report_scores_a_scale_by_its_median_as_the_poll_does(cli):
    cases = list(create_graded_cases(400))
    Cases(home.record()).add(cases, replace=False)
    reported = cli("track", "report", "--json").json["study"]["whole"]["accuracy"]["value"]
    poll = Poll(seats="abcde", options=len(SCALE), weights=learn(cases, "abcde"), ask_all=True, scale=SCALE)
    medians = sum(poll.result(case.answers).choice == case.truth for case in cases)
    unordered = replay(cases, cases, "abcde", ask_all=True)
    pluralities = sum(row.choice == case.truth for row, case in zip(unordered, cases, strict=True))
    assert reported == pytest.approx(medians / len(cases), abs=0.03)
    assert reported > pluralities / len(cases) + 0.05


@pytest.mark.parametrize("is_imported", [False, True])
def test_a_median_with_ballots_on_both_sides_is_likelier_than_one_with_ballots_on_one(is_imported):
    names = dict(zip("abcde", (model.name for model in panel(*"abcde")), strict=True))
    fields = {"scale": ()} if is_imported else {"rubric_id": compute_rubric_id("", [])}
    cases = [
        replace(case, answers={names[model]: answer for model, answer in case.answers.items()}, **fields)
        for case in create_graded_cases(300)
    ]
    Cases(home.record()).add(cases, replace=False)
    bracketed, lopsided = (
        moothall.poll("Grade?", SCALE, ordered=True, ask_all=True, models=panel(*(SCALE[index] for index in indexes)))
        for indexes in ((1, 1, 2, 3, 3), (2, 2, 2, 3, 3))
    )
    # These judges are never two grades off, so the first median is certain. The second is right 2 times in 3.
    assert bracketed.choice == lopsided.choice == SCALE[2]
    assert bracketed.probability > 0.8 > lopsided.probability > 0.4


def test_a_labelled_row_keeps_its_scale():
    verdict = moothall.poll("Grade?", SCALE, ordered=True, ask_all=True, models=panel("2", "3"))
    moothall.outcome(verdict.id, correct="2")
    store = Cases(home.record())
    assert [case.scale for case in store.read({group: {} for group in store.groups()})] == [SCALE]


def test_a_criterion_with_a_placeholder_is_one_rubric_for_all_rows(cli, server):
    flags = ["-o", "a", "-o", "b", "--criterion", "agrees with {reference}", *server.flags("ok", "ok")]
    Path("labelled.csv").write_text("question,reference,truth\n" + "".join(f"Row {n}?,Text {n},a\n" for n in range(20)))
    cli("batch", "labelled.csv", "--out", "labelled.out.csv", "--truth", "truth", *flags)
    Path("new.csv").write_text("question,reference\nAnother row?,Other text\n")
    cli("batch", "new.csv", "--out", "out.csv", *flags)
    assert float(read_rows("out.csv")[0]["probability"]) > 0.5
