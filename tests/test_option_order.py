"""Options that refer to positions keep their order. All others are shuffled for each seat."""

import json
import re
from pathlib import Path

import pytest
from support import panel, read_rows, requests

import moothall
from moothall.core.option_order import analyze_option_order
from moothall.core.question import Option, Question, parse_options

PLAIN = ["red", "green", "blue"]
LONG, OTHER_LONG = "a shade of green that is too long to be a label", "a shade of blue that is too long to be a label"


def analyze(options, text="Which one?"):
    question = Question(text, parse_options(options))
    return analyze_option_order(question, question.options)


@pytest.mark.parametrize(
    "option",
    [
        *("None of the above", "ALL OF THE ABOVE.", "Neither of the above", "all the above", "**None of the above**"),
        *("All of the above are correct", "None of the above options", "none of the options listed above"),
        *("other: none of the above, since the data is missing", "All of the following", "Any of the preceding"),
        *("All of the above reasons", "None of the above - explain"),
        *("The first two", "Both the first and the second", "Only the last one", "the latter", "First and third"),
        *(
            "以上都不是",
            "以上皆是",
            "以上皆非",
            "以上均不正确",
            "以上说法都对",
            "以上三项",
            "上述选项都不对",
            "以上全部",
        ),
        *(
            "非以上选项",
            "以上情况均可",
            "前两项",
            "前兩項",
            "后两者都对",
            "第一项和第三项",
            "前三个都对",
            "D. 以上都对",
        ),
    ],
)
def test_an_option_that_refers_to_others_fixes_the_order(option):
    assert analyze([*PLAIN, option]).is_fixed


@pytest.mark.parametrize(
    "option",
    [
        *("Both A and B", "both a and b", "A and B", "A & B", "A+B", "Neither A nor B", "(a) and (b)", "A, B"),
        *("Both (A) and (B) are correct", "Options A and B", "A and B only", "Either A or B, depending on load"),
        *("A和B都对", "Ａ和Ｂ", "A、B均正确", "AB都对", "选项A与B", "A、B两项"),
    ],
)
def test_letters_refer_to_positions(option):
    assert analyze([*PLAIN, option]).indexes == {"A": 0, "B": 1}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([*PLAIN, "Both 1 and 3"], {"1": 0, "3": 2}),
        ([*PLAIN, "1 and 2", "2 and 3"], {"1": 0, "2": 1, "3": 2}),
        ([*PLAIN, "Both I and III"], {"I": 0, "III": 2}),
        ([*PLAIN, "①②都对"], {"1": 0, "2": 1}),
        ([*PLAIN, "甲和丙都对"], {"甲": 0, "丙": 2}),
        ([*PLAIN, "A, B, and C"], {"A": 0, "B": 1, "C": 2}),
        ([*PLAIN, "Option 2 with a cache"], {"2": 1}),
        (["A cat", "A dog", "Both A and B"], {"A": 0, "B": 1}),
        (["A cat", "A dog", "Same as A, but older"], {"A": 0}),
        (["2 weeks of rest", "1 dose", "Both 1 and 2"], {"1": 0, "2": 1}),
        (["A: red", "B: green", "C: both 1 and 2"], {"1": 0, "2": 1}),
        (["red", LONG, "Both A and B"], {"A": 0, "B": 1}),
        (["red", LONG, OTHER_LONG, "Both A and B"], {"A": 0, "B": 1}),
    ],
)
def test_symbols_resolve_to_indexes(options, expected):
    assert analyze(options).indexes == expected


@pytest.mark.parametrize(
    "text",
    [
        *("Is the first option worth its cost?", "We use the last option today. Switch?", "Is option B enough?"),
        *("We run the former, and may move to the latter. Which?", "Option 2 is what we have. Which is best?"),
        *("第一个选项是现状，选哪个？", "前者更便宜，选哪个？", "选项B是现状，选哪个？"),
    ],
)
def test_a_question_that_refers_to_options_fixes_the_order(text):
    assert analyze(PLAIN, text).is_fixed


@pytest.mark.parametrize(
    "options",
    [
        ["below 10", "above 10", "all above 5", "above average", "18 or above", "the above-ground pool"],
        ["18岁以下", "60分以上都及格", "三年以上", "本科及以上", "100 以上", "前两天", "第一个月"],
        ["keep the previous version", "retry the following day", "the first two weeks", "the former CEO"],
        ["yes", "no", "both", "neither", "none of these", "都不是"],
        ["A: red", "B: green", "C: both A and B"],
        ["neither", "A: red", "B: green", "both A and B"],
        ["A) red", "B) green", "C) both A and B"],
        [LONG, OTHER_LONG, "Both A and B"],
        ["Plan B", "Plan A", "Both A and B"],
        ["Option A", "Option B", "Option C"],
        ["1 only", "2 only", "Both 1 and 2", "Neither 1 nor 2"],
        ["0", "-1", "1 and 2"],
        ["Vitamin K", "Iron", "Vitamins A and B", "A/B testing", "C and R", "C and C++", "Q&A"],
        ["the former", "the latter", "neither"],
        ["keep", Option("", "See the list.\nNone of the above applies.")],
        ["neither", "wait", "both A and B", Option("", LONG, "x.md"), Option("", OTHER_LONG, "y.md")],
    ],
)
def test_other_options_are_shuffled(options):
    assert not analyze(options).is_fixed


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("Which of the following is best, given the above?", PLAIN),
        ("What should our first choice be? Is any option a good one?", PLAIN),
        ("What did the former CEO pick in the latter half?", PLAIN),
        ("Red or green? The former is cheaper.", PLAIN),
        ("Is option B enough?", ["A: red", "B: green"]),
        ("Which hold? (1) It is fast. (2) It is safe.", ["neither", "unknown", "Both 1 and 2"]),
        ("当前两个方案都太慢，怎么办？", PLAIN),
        ("Which hold? I. It is fast. II. It is safe.", ["I only", "II only", "Both I and II"]),
        ("第一选择应该是哪个？A项目还是B项目？", PLAIN),
    ],
)
def test_other_questions_are_shuffled(text, options):
    assert not analyze(options, text).is_fixed


def test_only_a_fixed_order_is_part_of_a_questions_content():
    def get_content(*options):
        return Question("Which one?", parse_options(options)).get_content()

    assert get_content("x", "y", "both A and B", "z") != get_content("x", "z", "both A and B", "y")
    assert get_content("x", "y", "both") == get_content("both", "y", "x")


def get_option_lists(server):
    """The heading and the items of each list of options that the provider received."""
    prompts = (seen.body["messages"][-1]["content"] for seen in server.seen)
    lists = (re.search(r"^The options, (.*):\n((?:- .*\n)+)", prompt, re.MULTILINE) for prompt in prompts)
    return [(found[1], re.findall("- (.*)", found[2])) for found in lists if found]


def run_command(cli, server, command, options):
    server.override = lambda seen: "pick-red" if '"red"' in json.dumps(seen.body) else None
    flags = [part for option in options for part in ("-o", option)]
    assert cli(*command, "Which one?", *flags, "--seed", 1, *server.flags("ok", "ok", "ok")).code == 0
    return get_option_lists(server)


each_command = pytest.mark.parametrize(
    "command",
    [["jury"], ["council", "--members", "ada,rams,taleb"], ["vote"], ["poll", "--all"]],
    ids=lambda command: command[0],
)


@each_command
@pytest.mark.parametrize("reference", ["none of the above", "both A and B", "以上都不是"])
def test_every_seat_receives_the_given_order(cli, server, command, reference):
    options = [*PLAIN, reference, "black"]
    lists = run_command(cli, server, command, options)
    assert {(heading, tuple(items[:5])) for heading, items in lists} == {("in the order given", tuple(options))}


@each_command
def test_seats_receive_other_options_in_different_orders(cli, server, command):
    lists = run_command(cli, server, command, [*PLAIN, "white", "black"])
    assert {heading for heading, _ in lists} == {"in no special order"}
    assert len({tuple(items) for _, items in lists}) > 1


def test_batch_rows_that_differ_only_in_a_fixed_order_are_both_asked(cli, server):
    rows = [["x", "y", "all of the above", "z"], ["x", "z", "all of the above", "y"]]
    Path("rows.csv").write_text("question,options\n" + "".join(f"Which one?,{'|'.join(row)}\n" for row in rows))
    cli("batch", "rows.csv", "--out", "answers.csv", *server.flags("ok"))
    assert len(read_rows("answers.csv")) == 2
    assert sorted(items for _, items in get_option_lists(server)) == rows


def test_the_prompt_resolves_letters_that_differ_from_automatic_labels(server):
    moothall.poll("Which one?", ["red", LONG, "Both A and B"], models=[f"ok@{server.url}"])
    prompt = server.seen[0].body["messages"][-1]["content"]
    assert '"A" refers to option 1 of 3, which is "red".\n' in prompt
    assert f'"B" refers to option 2 of 3, whose label is "A" ({LONG}).\n' in prompt


@pytest.mark.parametrize(
    ("text", "last_option", "heading"),
    [
        ("Which one?", "None of the above", "in the order given"),
        ("Is the first option OK?", "No", "in no special order"),
    ],
)
def test_framed_options_are_fixed_only_by_their_own_text(text, last_option, heading):
    proposals = [{"label": "x", "text": "Use x"}, {"label": "y", "text": last_option}]
    models = panel({"options": proposals})
    moothall.poll(text, models=models)
    assert f"The options, {heading}:" in requests(models)[-1].prompt
