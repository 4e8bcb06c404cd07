"""Extracts the JSON objects of a reply's final answer, skipping reasoning that the server left in the text."""

import json
import re
from collections import Counter
from dataclasses import dataclass
from functools import cache

from moothall.core.fields import field_name
from moothall.core.verdict import Json

_NEVER = "(?!)"
# A failed decode can read to the end of the reply, so this limit keeps the scan linear.
_MAX_DECODE_FAILURES = 200
# A closing marker is a quotation if the prompt has it with this many equal characters on each side.
_QUOTE_CONTEXT_CHARS = 16


@dataclass(frozen=True)
class _Format:
    """The markers of one reasoning format, as regular expressions without capturing groups."""

    start: str
    # Closes reasoning even if `start` is absent, since a chat template may put `start` in the prompt.
    end: str = _NEVER
    # Closes reasoning only after `start`, since it has other uses elsewhere.
    paired_end: str = _NEVER


def _build_tag_format(name: str) -> _Format:
    tag = rf"(?:\w{{1,12}}:)?(?i:{name})(?::\w{{1,16}})?>"
    return _Format(f"<{tag}", f"</{tag}")


_FORMATS = (
    # Qwen, DeepSeek, GLM, Kimi K2, MiniMax, Granite 3.3, EXAONE; also <seed:think>, <mm:think> and <think:id>.
    *map(_build_tag_format, ("think(?:ing)?", "thoughts?", "reasoning", "analysis", "scratchpad")),
    # gpt-oss (Harmony). The commentary channel is an answer only when it calls the ballot tool.
    _Format(
        r"<\|channel\|>\s?(?:analysis|commentary(?! to=functions\.ballot))",
        r"<\|channel\|>\s?(?:final|commentary to=functions\.ballot)",
        r"<\|end\|>",
    ),
    # The same, with the special tokens stripped.
    _Format(
        r"\A\s*(?:analysis|commentary(?! to=functions\.ballot))(?!:)|assistantanalysis"
        r"|assistantcommentary(?! to=functions\.ballot)",
        r"assistantfinal|assistantcommentary to=functions\.ballot",
        r"assistant\s{1,4}final",
    ),
    _Format(r"<\|channel>", r"<channel\|>"),  # Gemma 4
    _Format("<unused94>", "<unused95>"),  # MedGemma
    _Format(r"\[THINK\]", r"\[/THINK\]"),  # Mistral
    _Format("◁think▷", "◁/think▷"),  # Kimi VL
    # Kimi K3. With the special tokens stripped, only the tag names remain.
    _Format(r"<\|open\|>think", r"<\|close\|>think|<\|open\|>response|thinkresponse"),
    _Format(r"<\|START_THINKING\|>", r"<\|END_THINKING\|>|<\|START_(?:RESPONSE|TEXT)\|>"),  # Cohere
    _Format("Here(?: is|'s) my thought process:", paired_end="Here(?: is|'s) my response:"),  # Granite 3.2
    _Format("Here are my reasoning steps:", r"\[BEGIN FINAL RESPONSE\]"),  # Apriel
    _Format(r"<\|inner_prefix\|>", r"<\|inner_suffix\|>"),  # Apertus
    _Format(r"<\|content_thinking\|>", r"<\|content_text\|>"),  # Inkling
    _Format(r"to=self<\|message\|>|\A\s*to=self", r"assistant to=user|to=user<\|message\|>"),  # Muse
    # Fine-tuned models.
    _Format(r"<\|think\|>", r"<\|/think\|>", r"<\|end\|>"),
    _Format(r"<\|begin_of_thought\|>", r"<\|end_of_thought\|>"),
)
_ANY_END = "|".join(markup.end for markup in _FORMATS)
# Gemma 4 with the special tokens stripped: only the channel's name remains, and nothing marks its end.
_UNDELIMITED_REASONING = re.compile(r"\s*thought\n")


@dataclass(frozen=True)
class JsonObject:
    """A top-level object in a reply, at `text[start:end]`. The keys of `fields` are normalized by `field_name`."""

    fields: Json
    start: int
    end: int
    has_conflicting_choices: bool


class _Fields(dict[str, object]):
    def __init__(self, pairs: list[tuple[str, object]]) -> None:
        normalized = [(field_name(name), value) for name, value in pairs]
        super().__init__(normalized)
        self.has_conflicting_choices = any(name == "choice" and value != self[name] for name, value in normalized)


_DECODER = json.JSONDecoder(object_pairs_hook=_Fields, strict=False)


def extract_answer_objects(text: str, prompt: str, *, is_reasoning: bool = False) -> list[JsonObject]:
    """The objects in the final answer of `text`, which is a reply to `prompt`.

    With `is_reasoning`, nothing separates the reasoning from the answer, so only an object that ends `text` counts.
    """
    objects, closing_marker = _scan_reply(text)
    if closing_marker and _is_copied_marker(closing_marker, prompt):
        return []
    if is_reasoning or (not closing_marker and _UNDELIMITED_REASONING.match(text)):
        return [last for last in objects[-1:] if not text[last.end :].strip("` \r\n")]
    return objects


def _scan_reply(text: str) -> tuple[list[JsonObject], re.Match[str] | None]:
    """Returns the objects that follow the last closing marker and are outside reasoning, and that marker."""
    objects: list[JsonObject] = []
    closing_marker = None
    # The pattern that closes the current reasoning block, or None outside one.
    pending_end: str | None = None
    # Counted separately, so that malformed JSON in the reasoning cannot make the answer unreadable.
    failure_counts: Counter[bool] = Counter()
    index = 0
    while token := _compile_tokens(pending_end).search(text, index):
        previous_index, index = index, token.end()
        is_inside = pending_end is not None
        if token.lastgroup == "object":
            if failure_counts[is_inside] >= _MAX_DECODE_FAILURES:
                if is_inside:
                    continue
                return [], None
            # Drafts are decoded too, so that markers in their strings are skipped.
            try:
                fields, index = _DECODER.raw_decode(text, token.start())
            except ValueError, RecursionError:
                failure_counts[is_inside] += 1
                continue
            if not is_inside:
                objects.append(JsonObject(dict(fields), token.start(), index, fields.has_conflicting_choices))
        elif _is_in_quotation_marks(token):
            continue
        elif token.lastgroup == "end":
            objects, closing_marker, pending_end = [], token, None
        else:
            markup = _FORMATS[int(str(token.lastgroup).removeprefix("start"))]
            # After prose, the marker may be a mention inside reasoning that the template opened in another format.
            follows_prose = len(text[previous_index : token.start()].split(maxsplit=1)) > 1
            pending_end = f"{_ANY_END if follows_prose else markup.end}|{markup.paired_end}"
    return objects, closing_marker


@cache
def _compile_tokens(pending_end: str | None) -> re.Pattern[str]:
    """Matches the start of an object, or a marker that is valid in the scanner's state. `lastgroup` says which."""
    patterns = {"object": r'\{\s*"', "end": pending_end or _ANY_END}
    if pending_end is None:
        patterns |= {f"start{index}": markup.start for index, markup in enumerate(_FORMATS)}
    return re.compile("|".join(f"(?:{pattern})(?P<{name}>)" for name, pattern in patterns.items()))


def _is_in_quotation_marks(marker: re.Match[str]) -> bool:
    before, after = marker.string[marker.start() - 1 : marker.start()], marker.string[marker.end() : marker.end() + 3]
    # A code fence after the marker opens the answer.
    return before + after[:1] in ('""', "''", "``", "“”") and after != "```"


def _is_copied_marker(marker: re.Match[str], prompt: str) -> bool:
    before = marker.string[max(0, marker.start() - _QUOTE_CONTEXT_CHARS) : marker.start()]
    remainder = marker.string[marker.start() : marker.end() + _QUOTE_CONTEXT_CHARS]
    # Whitespace and other markup precede real markers too, so the context must be prose.
    return len(before.split()) > 1 and "<" not in before and before + remainder in prompt
