"""Finds a question's domain from its words, and from the paths and changed lines of its diffs."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from moothall.core.diffs import changes, is_diff
from moothall.core.keywords import Passage
from moothall.core.question import Evidence, Question
from moothall.procedures.vote.roster import DOMAINS, ROSTER


@dataclass(frozen=True)
class Detection:
    domain: str
    hits: Counter[str]

    @property
    def risky(self) -> bool:
        return bool(DOMAINS[self.domain].get("risky"))


def detect(question: Question, *, whole: bool = False) -> Detection | None:
    """Of evidence that is no diff only the path is read, unless `whole`: notes speak of private chats."""
    texts = [question.text, *(option.label for option in question.options)]
    texts += (text for option in question.options for text in readable(Evidence("", option.text)))
    texts += (text for part in question.evidence for text in readable(part, whole=whole))
    return max(detections(texts), key=lambda one: (one.risky, one.hits.total()), default=None)


def detections(texts: Iterable[str]) -> list[Detection]:
    passage = Passage("\n".join(texts), phrases=ROSTER["phrases"])
    return [Detection(name, hits) for name, domain in DOMAINS.items() if (hits := passage.hits(domain["words"]))]


def readable(part: Evidence, *, whole: bool = True) -> Iterable[str]:
    # A file and its folder. What lies above, such as /private/tmp, says nothing about the file.
    name = "/".join(part.name.split("/")[-2:])
    if is_diff(part.text):
        return [*[name] * whole, *changes(part.text, ROSTER["stylesheets"], prose=whole)]
    return [name, part.text if whole else ""]
