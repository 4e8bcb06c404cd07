"""What is put to a panel: a question, its options and its evidence."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from string import ascii_uppercase

from moothall.core import limits
from moothall.core.errors import BadInput
from moothall.core.option_order import analyze_option_order
from moothall.core.text import caseless, fold, one_line, storable

# The space after an ASCII colon keeps "10:30" and "https://..." whole.
_LABELLED = re.compile(rf"([^\n:：]{{1,{limits.LABEL_CHARS}}})(?::\s|：)\s*(\S.*)", re.DOTALL)


@dataclass(frozen=True)
class Option:
    """A possible answer. Ballots name it by its label; an empty label is replaced by a letter."""

    label: str
    text: str = ""
    # The file that the text came from. The user is shown it; no seat is.
    source: str = ""

    @property
    def is_document(self) -> bool:
        """Whether the text is a whole candidate, such as a file, and not a phrase that can be quoted."""
        return bool(self.source) or "\n" in self.text or len(self.text) > 300

    def __str__(self) -> str:
        """As a seat sees it in a list."""
        return f"{self.label}: {self.text}" if self.text and not self.is_document else self.label

    @property
    def title(self) -> str:
        """As the user sees it."""
        return f"{self.label}: {self.source}" if self.source else str(self)


@dataclass(frozen=True)
class Evidence:
    """A named text that every seat reads."""

    name: str
    text: str


@dataclass(frozen=True)
class Question:
    text: str
    options: tuple[Option, ...] = ()
    evidence: tuple[Evidence, ...] = ()

    def __post_init__(self) -> None:
        if not self.text.strip():
            raise BadInput('The question is empty. Say what is to be decided, such as "Which hash for passwords?"')
        limits.at_most(
            limits.QUESTION_CHARS, len(self.text), "characters in the question", "Give the detail as evidence."
        )
        limits.at_most(limits.EVIDENCE_PARTS, len(self.evidence), "parts of evidence", "Give only what matters.")
        size = sum(len(part.text) for part in self.evidence) + sum(len(option.text) for option in self.options)
        limits.at_most(limits.MATERIAL_CHARS, size, "characters of evidence and options", "Give only what matters.")

    @property
    def material(self) -> list[Evidence]:
        """The evidence, and the options that are whole documents."""
        return [*self.evidence, *(Evidence(option.label, option.text) for option in self.options if option.is_document)]

    def get_content(self, normalize: Callable[[str], str] = str) -> list[object]:
        """What makes two questions the same. The order of the options counts only if seats see that order."""
        content = self.get_unordered_content(normalize)
        is_order_shown = analyze_option_order(self, self.options).is_fixed
        return [*content, [option.label for option in self.options]] if is_order_shown else content

    def get_unordered_content(self, normalize: Callable[[str], str] = str) -> list[object]:
        options = sorted((option.label, option.text, option.source) for option in self.options)
        return [self.text, options, [(part.name, normalize(part.text)) for part in self.evidence]]

    def refuse_lone_option(self) -> None:
        if len(self.options) == 1:
            raise BadInput("One option is no choice. Give at least two, or none to have them framed for you.")


def parse_options(given: Sequence[str | Option]) -> tuple[Option, ...]:
    """Label each option, and refuse any that could not be told from another."""
    limits.at_most(limits.OPTIONS, len(given), "options", "Narrow them down first.")
    drafts = [_draft(option) for option in given]
    letters = _free_letters(drafts)
    options = tuple(draft if draft.label else replace(draft, label=next(letters)) for draft in drafts)
    for index, option in enumerate(options):
        for earlier in options[:index]:
            if fold(option.label) == fold(earlier.label):
                raise BadInput(f"Two options are both called {option.label!r}. Remove one, or label them differently.")
            if option.text and option.text == earlier.text:
                raise BadInput(f"Options {earlier.label!r} and {option.label!r} say the same thing. Remove one.")
    return options


def parse_criteria(given: Sequence[str]) -> tuple[str, ...]:
    criteria = tuple(dict.fromkeys(one_line(criterion) for criterion in given))
    if not all(criteria):
        raise BadInput("A criterion is empty. Give it some text, or remove it.")
    limits.at_most(limits.CRITERIA, len(criteria), "criteria", "Two to four work best.")
    limits.at_most(limits.QUESTION_CHARS, sum(map(len, criteria)), "characters of criteria", "Shorten them.")
    return criteria


def parse_topic(given: str) -> str:
    topic = caseless(one_line(given))
    limits.at_most(limits.TOPIC_CHARS, len(topic), "characters in a topic", "Shorten it.")
    return topic


def _draft(given: str | Option) -> Option:
    source = ""
    if not isinstance(given, str | Option):
        raise BadInput(f"The option {given!r} is not text. Give it as a string.")
    if isinstance(given, Option):
        label, text, source = given.label, given.text, given.source
    elif labelled := _LABELLED.fullmatch(given.strip()):
        label, text = labelled.groups()
    elif len(given.strip()) > limits.LABEL_CHARS:
        label, text = "", given
    else:
        label, text = given, ""
    option = Option(one_line(label), storable(text).strip(), storable(source))
    if not (option.label or option.text):
        raise BadInput(f"{source or 'An option'} is empty. Give it some text, or remove it.")
    limits.at_most(limits.LABEL_CHARS, len(option.label), "characters in a label", "Move the rest to its text.")
    return option


def _free_letters(options: Sequence[Option]) -> Iterator[str]:
    taken = {fold(option.label) for option in options}
    return (letter for letter in ascii_uppercase if fold(letter) not in taken)
