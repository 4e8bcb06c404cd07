import json
import math
import random
from pathlib import Path

import numpy as np
import pytest
from support import minutes, panel, read_rows, record_votes, text

import moothall
from moothall import Cause, Fault, Reply
from moothall.core.cases import Answer, Case
from moothall.core.measures import calibration_error, share
from moothall.core.weights import rivals
from moothall.intake.votes import read_votes
from moothall.services.backtest import compare, replay
from moothall.track.fit import Surprise, fit

MODELS = {"strong": 0.9, "fair": 0.7, "weak": 0.55}
CLEAN = "item,truth,n_options,topic,m:1,n,m:1:confidence\n1,yes,2,t,yes,no,0.9\n2,no,2,t,,no,\n3,no,2,t,no,yes,0.65\n"


def cases_in(cli, *flags):
    return cli("track", "report", "--json", *flags).json["cases"]


def correlated(count, seed, options=4):
    """Five models that find the same questions hard, and fall for the same wrong answer."""
    lot, cases = random.Random(seed), []
    for item in range(count):
        hard, answers = lot.gauss(0, 1), {}
        for model, bar in zip("vwxyz", (1.3, 1.1, 0.9, 0.5, 0.2), strict=True):
            slip = "1" if lot.random() < 0.5 else str(lot.randrange(1, options or 10**6))
            answers[model] = Answer("0" if hard + lot.gauss(0, 0.8) < bar else slip)
        cases.append(Case(str(item), "0", options, answers))
    return cases


@pytest.mark.parametrize("options", [2, 4, 0])
def test_the_probability_is_calibrated_where_models_err_together(options):
    known, rest = correlated(1000, 1, options), correlated(2000, 2, options)
    scores = compare(rest, list(replay(known, rest, "vwxyz")), "vwxyz")
    assert scores.poll.ece < 0.04 and scores.poll.calls.value < 2.5
    assert scores.poll.accuracy.value > max(scores.best.accuracy.value, scores.majority.accuracy.value) - 0.01
    assert scores.poll.brier.value < scores.best.brier.value


def test_an_error_rate_is_seldom_exceeded_and_something_is_decided():
    rest = correlated(1500, 0)
    runs = [
        compare(rest, list(replay(correlated(200, seed), rest, "vwxyz", max_error=0.1)), "vwxyz")
        for seed in range(1, 21)
    ]
    assert sum(bool(run.poll.error and run.poll.error.value > 0.1) for run in runs) <= 2
    assert sum(run.poll.decided.value for run in runs) / len(runs) > 0.3


def test_a_stated_confidence_counts_only_where_it_has_meant_something():
    lot = random.Random(0)

    def slope(telling):
        sure = [lot.choice([0.6, 0.99]) for _ in range(500)]
        right = [lot.random() < (confidence if telling else 0.8) for confidence in sure]
        return fit([Case("", "a", 2, {"m": Answer("ba"[r], c)}) for r, c in zip(right, sure, strict=True)], ["m"]).slope

    assert slope(True) > 0.5 and slope(False) < 0.15


def test_the_fit_scores_the_very_chances_that_a_poll_uses():
    cases = [case for options in (2, 4, 0) for case in correlated(30, 3, options)]
    weights = fit(cases, "vwxyz")
    for case in cases:
        chances = weights.chances(weights.backings(case.answers), case.options)
        codes = {"0": 0}
        votes = [codes.setdefault(case.answers[one.model].choice, len(codes)) for one in weights.skills]
        arrays = (
            [votes],
            [[one.skill for one in weights.skills]],
            [case.options],
            [rivals(weights.herding, case.options)],
        )
        surprise = Surprise(*map(np.array, arrays))(weights.overlap, weights.growth)
        assert math.exp(-surprise[0]) == pytest.approx(chances.get("0", 1 - sum(chances.values())), abs=1e-6)


@pytest.mark.parametrize("choice", ["a", "b", None])
def test_a_record_that_is_all_right_all_wrong_or_all_failures_gives_no_certainty(choice):
    known = [Case(str(item), "a", 2, dict.fromkeys("mn", Answer(choice, 1))) for item in range(30)]
    (one,) = replay(known, [Case("x", None, 2, dict.fromkeys("mn", Answer("a", 1)))], "mn")
    assert one.choice == "a" and 0 < one.probability < 0.995 and (one.probability > 0.8) == (choice == "a")


def test_the_measures():
    assert share(8, 10).percent == "80.0% (49.0% to 94.3%)"
    assert calibration_error([(0.95, 1), (0.95, 0), (0.6, 1), (0.6, 1)]) == pytest.approx(0.425)
    cases = [Case("", "a", 2, {"m": Answer("a"), "n": Answer(other)}) for other in ("a", "b", None, "b")]
    scores = compare(cases, list(replay([], cases, "mn")), "mn")
    assert (scores.majority.accuracy.value, scores.majority.brier.value, scores.best_model) == (0.75, 0.125, "m")
    assert (scores.poll.accuracy.value, scores.poll.error.value, scores.poll.brier) == (0.25, 0, None)


def test_the_backtest_gives_what_the_live_poll_does_and_stores_nothing(cli, home):
    names = {model.name: skill for model, skill in zip(panel(1, 2, 3), (0.7, 0.8, 0.75), strict=True)}
    train, test = record_votes("train.csv", names), record_votes("test.csv", names, 15, seed=1)
    replayed = list(map(json.loads, cli("track", "backtest", train, test, "--json").out.splitlines()))
    table = cli("track", "backtest", train, test, *(f"--model={name}" for name in names)).out
    assert not home.exists() and all(word in table for word in ("majority", "best model", "Brier", "ECE", "calls"))
    cli("track", "import", train)
    for row, line in zip(read_rows(test), replayed, strict=True):
        live = moothall.poll("Which?", ["a", "b"], models=panel(*(row[name] for name in names)))
        assert line == {
            "item": row["item"],
            "choice": live.choice,
            "probability": live.probability,
            "calls": live.usage.calls,
        }
    assert len({line["calls"] for line in replayed}) > 1


def test_the_backtest_never_reads_the_truth_and_charges_for_an_empty_cell(cli):
    train = record_votes("train.csv", MODELS)
    Path("test.csv").write_text("item,strong,fair,weak\nx,,B,\ny,,,\nz,a,b,b\n")
    lines = [json.loads(line) for line in cli("track", "backtest", train, "test.csv", "--json").out.splitlines()]
    assert [(line["choice"], line["calls"]) for line in lines[1:]] == [(None, 3), ("a", 1)] and lines[0]["calls"] > 1
    assert "probability" in cli("track", "backtest", train, "test.csv").out
    assert "no column for 'other'" in cli("track", "backtest", train, "test.csv", "-m", "other").err


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeffVotes of May;;\r\n\r\n"
        + CLEAN.replace(",", ";").replace("0.", "0,").replace("\n", "\r\n")
        + ";;;;;;\r\n",
        CLEAN.replace("item,truth,n_options", "Item,TRUTH,N options").replace("t,no,yes", " T , No ,YES"),
        CLEAN.replace("0.9", "90").replace("0.65", "65%").replace(",2,t", ",2.0,t"),
        "```csv\n" + CLEAN.replace("t,,no,", "t,NA,no,NaN").replace("0.9", "9E-01").replace("\n2,", "\n2.0,") + "```\n",
        CLEAN.replace("confidence", "confidence,Remarks").replace("0.9", "0.9,check this"),
        CLEAN.replace(",n_options", "").replace(",2,t", ",t"),
    ],
)
def test_votes_as_people_save_them(saved):
    Path("clean.csv").write_text(CLEAN)
    Path("saved.csv").write_bytes(saved.encode())
    clean = read_votes(Path("clean.csv")).cases
    assert clean[0] == Case("1", "yes", 2, {"m:1": Answer("yes", 0.9), "n": Answer("no")}, "t")
    assert read_votes(Path("saved.csv")).cases == clean


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (CLEAN.replace("truth", "answer"), "no header with 'item' and 'truth'"),
        (CLEAN.replace("0.65", "high"), "line 4: the confidence is 'high'"),
        (CLEAN.replace("0.65", "65"), "mix two scales"),
        (CLEAN.replace("3,no", "1,no"), "is there twice"),
        (CLEAN.replace("3,no,2", "3,no,one"), "n_options is 'one'"),
        ("item,truth,m\n1,0,a\n2,1,b\n", "no vote is any item's truth"),
        ("item,truth,m\n1,,a\n", "nothing to learn"),
    ],
)
def test_a_bad_file_imports_nothing(cli, text, said):
    Path("votes.csv").write_text(text)
    ran = cli("track", "import", "votes.csv")
    assert (ran.code, cases_in(cli)) == (2, 0) and said in ran.err


def test_a_label_that_pandas_wrote_as_a_decimal_is_the_same_label():
    Path("votes.csv").write_text('item,truth,m\n1,1,1.0\n2,0,\n3,0,0.0\n4,"1,000",1\n')
    assert [case.answers["m"].choice == case.truth for case in read_votes(Path("votes.csv")).cases] == [
        True,
        False,
        True,
        False,
    ]


def test_importing_again_counts_nothing_twice_and_overwrites_nothing_unasked(cli, database):
    def probability():
        return moothall.poll("Which?", ["a", "b"], models=[moothall.Scripted("a", name="maker:strong")]).probability

    record_votes("votes.csv", MODELS)
    assert [cli("track", "import", "votes.csv", "--json").json["added"] for _ in range(2)] == [200, 0]
    assert probability() == probability() > 0.85
    record_votes("votes.csv", MODELS | {"strong": 0.6}, seed=1)
    assert "--replace" in cli("track", "import", "votes.csv").err and probability() > 0.85
    cli("track", "import", "votes.csv", "--replace")
    assert probability() < 0.7 and cases_in(cli) == 200
    cli("track", "import", "votes.csv", "--topic", "Other")
    assert (cases_in(cli), cases_in(cli, "--topic", "other", "-m", "fair")) == (400, 200)


def test_the_report_says_when_one_model_would_do_and_when_not(cli):
    assert "No track record yet" in cli("track").out
    cli("track", "import", record_votes("votes.csv", MODELS, 500, topic="one"))
    assert "strong alone, so a panel does not help" in cli("track", "report").out
    cli("track", "import", record_votes("votes.csv", dict.fromkeys("xyz", 0.7), 900, options="abcd", topic="equals"))
    found = cli("track", "report", "--json").json
    study = found["study"]
    assert len(study["cheapest"]["models"]) == 3 and found["other_panels"] == [["fair", "strong", "weak"]]
    assert all(one["accuracy"]["low"] < 0.7 < one["accuracy"]["high"] for one in study["members"])
    assert study["correlation"]["low"] < 0.02 and study["effective_votes"]["value"] > 2.7


def test_twins_are_one_vote(cli):
    rows = read_rows(record_votes("votes.csv", {"m": 0.7}))
    Path("votes.csv").write_text(
        "item,truth,m,n\n" + "".join(f"{r['item']},{r['truth']},{r['m']},{r['m']}\n" for r in rows)
    )
    cli("track", "import", "votes.csv")
    assert cli("track", "report", "--json").json["study"]["effective_votes"]["value"] == pytest.approx(1)


def test_only_a_poll_that_was_going_to_ask_everyone_is_learned_from(cli, database):
    def learned(models, *outcome, **given):
        decision = moothall.poll("Which?", ["a", "b"], models=models, **given).id
        return decision, cli("outcome", decision, *outcome or ["--correct", "a"], "--json").json["learned"]

    assert not learned(panel("a", "b", "a"))[1]
    assert not learned(panel("a", "a", Fault(Cause.KEY)), ask_all=True)[1]
    decision, joined = learned(panel("a", "a", Reply("Who knows?")), "reversed", ask_all=True)
    members = cli("track", "report", "--json").json["study"]["members"]
    assert joined and [(one["accuracy"]["value"], one["failed"]) for one in members] == [(0, 0), (0, 0), (0, 1)]
    moothall.outcome(decision, "confirmed")
    assert cli("track", "report", "--json").json["study"]["members"][0]["accuracy"]["value"] == 1
    cli("forget", decision)
    assert cases_in(cli) == 0


def test_failures_cannot_be_left_out_of_what_is_learned(cli):
    poll = moothall.poll("Which?", ["a", "b", "c"], models=panel("a", "a"), ask_all=True)
    assert "--correct" in cli("outcome", poll.id, "reversed").err and minutes(poll).outcome is None
    jury = moothall.poll("Which?", ["a", "b"], models=panel("a", "b"), ask_all=True, escalate=True)
    assert cli("outcome", jury.id, "--correct", "b", "--json").json["learned"] and cases_in(cli) == 1


def test_the_same_items_with_fewer_models_or_their_own_topic_are_not_new_cases(cli):
    cli("track", "import", record_votes("votes.csv", MODELS, topic="t"))
    cli("track", "import", "votes.csv", "--topic", "t")
    Path("votes.csv").write_text(
        "".join(f"{line.rpartition(',')[0]}\n" for line in Path("votes.csv").read_text().splitlines())
    )
    assert cli("track", "import", "votes.csv").code == 0 and cases_in(cli, "-m", "strong") == 200
    assert "another question" in cli("track", "import", record_votes("votes.csv", {"m": 0.5}, topic="t", seed=1)).err


def test_an_outcome_is_appended_and_the_verdict_stays(cli):
    verdict = moothall.jury("Which?", ["a", "b"], models=panel("a", "a", "a"))
    for words in ([], ["--correct", "c"], ["confirmed", "--correct", "b"], ["maybe"]):
        assert cli("outcome", verdict.id, *words).code == 2
    assert (
        cli("outcome", verdict.id, "--correct", "B", "--note", "Too slow.").out == "Recorded: reversed; b was right\n"
    )
    assert minutes(verdict).verdict == verdict and "Too slow." in cli("show", verdict.id).out
    exported = cli("export", verdict.id, "--format", "json")
    assert exported.json["choice"] == "a" and cli("verify", "-", stdin=exported.out).code == 0


def test_a_jury_says_how_often_its_level_has_held_once_there_are_enough_outcomes(cli, database):
    def jury():
        return moothall.jury("Which?", ["a", "b"], models=panel("a", "a", "a"))

    for result in ["inconclusive", *["confirmed"] * 7, "revised", "reversed", "reversed"]:
        verdict = jury()
        assert "has held" not in text(verdict)
        moothall.outcome(verdict.id, result)
    assert f"{verdict.confidence} has held in 7 of your 10 outcomes: 70.0% (39.7% to 89.2%)" in text(jury())
    assert "70.0%" in cli("track", "report").out


def test_tests_and_kill_criteria_fall_due_until_they_have_an_outcome(cli, database):
    def due(days):
        return [(one["id"], one["check"]) for one in cli("due", "--within", days, "--json").json]

    jury = moothall.jury("Which?", ["a", "b"], models=panel({"choice": "a", "test_of_that_assumption": "Time it."}))
    kill = {"observe": "Latency", "threshold": "1 s", "within_days": 30, "then": "Go back."}
    council = moothall.council("Which?", ["a", "b"], quick=True, models=panel({"choice": "a", "kill_criteria": [kill]}))
    assert due(13) == [] and "nothing" in cli("due").out and due(14) == [(jury.id, "Time it.")]
    assert due(30)[1:] == [(council.id, "Latency. Threshold: 1 s. Then: Go back.")]
    moothall.outcome(jury.id, "confirmed")
    moothall.outcome(council.id, "inconclusive")
    assert [decision for decision, _ in due(30)] == [council.id]
