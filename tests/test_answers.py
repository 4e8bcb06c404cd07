"""Labels, confidences and questions as people write them."""

import json

import pytest
from support import INPUTS, minutes, panel, requests

import moothall
from moothall import Scripted
from moothall.core.language import Language
from moothall.core.text import match
from moothall.intake.votes import read_votes


def format_jury(*ballots):
    stages = ("initial", "final")
    jurors = [
        {f"{stage}_{name}": value for stage in stages for name, value in (("choice", choice), ("confidence", number))}
        for choice, number in ballots
    ]
    return json.dumps({"jurors": jurors})


def test_a_tally_refuses_confidences_on_two_scales(cli):
    ran = cli("tally", "jury", "--input", INPUTS / "frac.json")
    assert ran.code == 2
    assert "0.9 (0 to 1)" in ran.err
    assert "40 (0 to 100)" in ran.err
    assert cli("tally", "jury", stdin=format_jury(("x", 1.0), ("x", 1.0), ("y", 40))).code == 2


@pytest.mark.parametrize("confidences", [(0.9, 1, 0.4), ("90%", 1.0, "40%"), ("0,9", "1", "0,4"), (90.0, 100.0, 40.0)])
def test_a_tally_reads_either_scale_alike(cli, confidences):
    expected = cli("tally", "jury", "--json", stdin=format_jury(("x", 90), ("x", 100), ("y", 40))).json
    assert cli("tally", "jury", "--json", stdin=format_jury(*zip("xxy", confidences, strict=True))).json == expected


def test_imported_votes_ignore_a_full_stop():
    cases = read_votes(INPUTS / "votes-period.csv").cases
    assert [case.answers["gpt"].choice for case in cases] == [case.truth for case in cases]


def test_a_tally_ignores_a_full_stop(cli):
    tally = cli("tally", "jury", "--json", stdin=format_jury(("yes", 60), ("Yes.", 60), ("no", 90))).json
    assert tally["winner"] == "yes"


@pytest.mark.parametrize(
    ("answer", "labels", "expected"),
    [
        ("Yes.", ["yes", "no"], "yes"),
        ("**No.**", ["yes", "no"], "no"),
        ("**No**.", ["yes", "no"], "no"),
        ("是。", ["是", "否"], "是"),
        ("No!", ["yes", "no"], "no"),
        ("ship it", ["Ship it.", "Wait."], "Ship it."),
        ("etc.", ["etc", "etc."], "etc."),
        ("n!", ["n", "n log n"], None),
        ("5!", ["5"], None),
        ("**kwargs", ["kwargs"], None),
        ("a..", ["a"], None),
    ],
)
def test_punctuation_is_ignored_only_where_it_means_nothing(answer, labels, expected):
    assert match(answer, labels) == expected


@pytest.mark.parametrize(
    ("question", "tag"),
    [
        ("Plan A 还是 Plan B 更好", "zh"),
        ("Redis or Memcached 哪个好", "zh"),
        ("Use Go or Rust for the API 比较合适?", "zh"),
        ("React with TypeScript 行不行", "zh"),
        ("Postgres in Docker 靠谱吗", "zh"),
        ("Vue or React 選哪個", "zh"),
        ("Which is better, 微信 or 支付宝?", "en"),
        ("微信 or Stripe?", "zh"),
        ("Should we translate 你好吗 as hello?", "en"),
        ('Is "还是 or 或者" the right title?', "en"),
        ("Which label is clearer: 更多选项 or 其他设置?", "en"),
        ("Use Redis or Memcached 做缓存", "zh"),
        ("Launch in 上海 or 北京?", "en"),
    ],
)
def test_the_language_of_a_mixed_question(question, tag):
    assert Language.of(question).tag == tag


@pytest.mark.parametrize("options", [[], ["a", "b"]])
def test_a_reopened_jury_keeps_its_frame(options):
    framing = {"reading": "Which database fits?", "criteria": ["latency", "licence"], "stakes": "high"}
    first = moothall.jury("db?", options, thorough=bool(options), models=[Scripted(framing)])
    models = panel({})
    second = moothall.reopen(first.id, objection="We are small.", models=models)
    third = moothall.reopen(second.id, objection="And poor.", models=models)
    assert minutes(third).frame == minutes(second).frame == minutes(first).frame
    assert [seat.title for seat in minutes(third).seats] == [seat.title for seat in minutes(first).seats]
    assert requests(models, "framing") == []
