"""Only the final answer of a reply counts, whatever reasoning markup the server leaves in it."""

import json

import pytest
from ballot_replies import build_ballot, read_choice, run_poll

from moothall.chamber.reading import Unreadable

HARMONY_START = "<|channel|>analysis<|message|>"
HARMONY_END = "<|end|><|start|>assistant<|channel|>final<|message|>"
# The text before the reasoning, between it and the answer, and after the answer.
FORMATS = {
    "think": ("<think>\n", "\n</think>\n\n", ""),
    "thinking": ("<Thinking>", "</Thinking>", ""),
    "harmony": (HARMONY_START, HARMONY_END, "<|return|>"),
    "harmony with a role": (f"<|start|>assistant{HARMONY_START}", HARMONY_END, "<|end|>"),
    "harmony constrained": (
        HARMONY_START,
        "<|end|><|start|>assistant<|channel|>final <|constrain|>json<|message|>",
        "",
    ),
    "harmony without a final header": (HARMONY_START, "<|end|>", ""),
    "harmony commentary": ("<|channel|>commentary<|message|>", HARMONY_END, ""),
    "harmony tool call": (HARMONY_START, "<|end|><|channel|>commentary to=functions.ballot<|message|>", "<|call|>"),
    "harmony stripped": ("analysis", "assistantfinal", ""),
    "harmony stripped with a role": ("assistantanalysis", "assistantfinal json", ""),
    "gemma": ("<|channel>thought\n", "<channel|>", "<turn|>"),
    "gemma stripped": ("thought\n", "", ""),
    "medgemma": ("<unused94>thought\n", "<unused95>", ""),
    "kimi vl": ("◁think▷", "◁/think▷", ""),
    "kimi k3": ("<|open|>think<|sep|>", "<|close|>think<|sep|><|open|>response<|sep|>", "<|close|>response<|sep|>"),
    "seed": ("<seed:think>", "</seed:think>", ""),
    "minimax": ("<mm:think>", "</mm:think>", ""),
    "hunyuan": ("<think:6124c78e>", "</think:6124c78e><answer>", "</answer>"),
    "mistral": ("[THINK]", "[/THINK]", ""),
    "cohere": ("<|START_THINKING|>", "<|END_THINKING|><|START_RESPONSE|>", "<|END_RESPONSE|>"),
    "granite 3.2": ("Here is my thought process:\n", "\nHere is my response:\n", ""),
    "granite 3.3": ("<think>", "</think><response>", "</response>"),
    "glm": ("<think>", "</think><|begin_of_box|>", "<|end_of_box|>"),
    "apriel": ("Here are my reasoning steps:\n", "\n[BEGIN FINAL RESPONSE]\n", "\n[END FINAL RESPONSE]<|end|>"),
    "apertus": ("<|inner_prefix|>", "<|inner_suffix|>", ""),
    "inkling": ("<|message_model|><|content_thinking|>", "<|end_message|><|content_text|>", "<|end_message|>"),
    "muse": (" to=self<|message|>", "<|eom|><|start|>assistant to=user<|message|>", "<|eot|>"),
}
DRAFT, FINAL = build_ballot("a", "a first guess"), build_ballot("b")
REASONING = f"We could answer {DRAFT} but that needs checking."
each_format = pytest.mark.parametrize(("start", "end", "suffix"), FORMATS.values(), ids=FORMATS)


@each_format
def test_the_final_ballot_overrides_a_draft(start, end, suffix):
    assert read_choice(start + REASONING + end + FINAL + suffix) == "b"


@each_format
@pytest.mark.parametrize("answer", [None, "", "I cannot decide."])
def test_a_draft_without_a_final_ballot_is_unreadable(start, end, suffix, answer):
    with pytest.raises(Unreadable, match="no JSON"):
        read_choice(start + REASONING + ("" if answer is None else end + answer + suffix))


@each_format
def test_markup_in_a_ballots_strings_is_ignored(start, end, suffix):
    quoting = build_ballot("b", f"It has {end}{DRAFT} and {start}")
    assert read_choice(quoting) == "b"
    assert read_choice(start + REASONING + end + quoting + suffix) == "b"


@pytest.mark.parametrize(
    "end", ["</think>", "</mm:think>", "<channel|>", "assistantfinal", "thinkresponse", "[BEGIN FINAL RESPONSE]"]
)
def test_the_chat_template_may_open_the_reasoning(end):
    assert read_choice(REASONING + end + FINAL) == "b"


@pytest.mark.parametrize(
    "text",
    [
        f"Analysis of both options favors b. {FINAL}",
        f"The parser drops `<think>` tags. {FINAL}",
        f'{FINAL} The log has "</think>" in it.',
        f"The log has [THINK] in it. {DRAFT}</think>{FINAL}",
        f"<think>Use `b`</think>```json\n{FINAL}\n```",
        f'<think>{{"reason": "cut short</think>{FINAL}',
        f'<think>{{"choice": "a", "choice": "b"}}</think>{FINAL}',
        f"{FINAL}\nHere is my response: see the object.",
        pytest.param("<think>" + '{"a" ' * 500 + f"</think>{FINAL}", id="malformed drafts"),
    ],
)
def test_text_that_resembles_markup_does_not_hide_the_ballot(text):
    assert read_choice(text) == "b"


@pytest.mark.parametrize(
    "text",
    [
        f"{HARMONY_START}The log has </think> in it. {DRAFT}",
        f"{HARMONY_START}Hm.<|end|><|start|>assistant{HARMONY_START}{DRAFT}",
        f"analysisHm.assistantcommentary{DRAFT}",
        f"<think><reasoning>Hm.</reasoning>{DRAFT}",
        f"<think>{build_ballot('a', 'It has </think> in it')} {DRAFT}",
        f"<think>It has `</think>` in it. {DRAFT}",
        pytest.param(DRAFT + '{"a" ' * 500 + "</think>No idea.", id="malformed drafts"),
    ],
)
def test_a_draft_stays_a_draft_after_other_markers(text):
    with pytest.raises(Unreadable, match="no JSON"):
        read_choice(text)


def test_markup_in_the_reasoning_field_is_parsed_too():
    assert read_choice("", reasoning=HARMONY_START + REASONING + HARMONY_END + FINAL) == "b"
    with pytest.raises(Unreadable, match="empty"):
        read_choice("", reasoning=HARMONY_START + DRAFT)


@each_format
def test_a_served_final_ballot_counts_without_a_re_ask(server, start, end, suffix):
    verdict = run_poll(server, [start + REASONING + end + FINAL + suffix])
    assert verdict.choice == "b"
    assert len(server.seen) == 1


@each_format
def test_a_served_draft_is_re_asked(server, start, end, suffix):
    verdict = run_poll(server, [start + REASONING + end + "I cannot decide." + suffix, FINAL])
    assert verdict.choice == "b"
    assert "was not counted" in json.dumps(server.seen[1].body)


@pytest.mark.parametrize("start", [HARMONY_START, "analysis", "<|channel>thought\n", "<seed:think>"])
def test_served_reasoning_that_ends_in_a_draft_is_re_asked(server, start):
    assert run_poll(server, [start + DRAFT, FINAL]).choice == "b"


@pytest.mark.parametrize("reply", [f"<think>{REASONING}", f"<think>{DRAFT}", f"<think>{DRAFT}</think>"])
def test_a_served_think_tag_without_an_answer_is_re_asked(server, reply):
    assert run_poll(server, [reply, FINAL]).choice == "b"


def test_served_think_tags_in_a_ballots_strings_are_kept(server):
    reason = "It has <think>one tag</think> and <think> too."
    assert reason in json.dumps(run_poll(server, [build_ballot("b", reason)]).as_dict())
