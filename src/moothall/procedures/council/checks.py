"""The five checks on a cross-examination. Each is a test on the ballots' fields, and asks no model."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations

from moothall.core.text import distinct, overlap, same_point
from moothall.core.verdict import Json
from moothall.procedures.council.ballots import Analysis, CrossExamination
from moothall.procedures.council.tally import FACTORS

_AGREEMENT = Fraction(70, 100)
_ONE_KIND = Fraction(80, 100)
_UNRELATED = Fraction(15, 100)


@dataclass(frozen=True)
class Findings:
    # For the record: whether each check passed, and whom it sent back.
    results: Json
    # The checks that each member must answer, all in one call.
    repairs: dict[str, list[str]]
    majority: str
    # The kind of evidence on which nearly everyone rests, if there is one.
    one_kind: str | None


def check(blind: Mapping[str, Analysis], cross: Mapping[str, CrossExamination], stances: Mapping[str, str]) -> Findings:
    majority, backers = Counter(stances.values()).most_common(1)[0]
    # Those who differ, and then the least confident.
    doubters = sorted(cross, key=lambda name: (stances[name] == majority, FACTORS[cross[name].confidence]))
    objectors = _objectors(cross)
    already_said = [said for analysis in blind.values() for said in (*analysis.points, analysis.key_insight)]
    sent_back = {
        "dissent": [name for name in doubters if name not in objectors][: max(0, 2 - len(objectors))],
        "novelty": [name for name, ballot in cross.items() if not _is_new(ballot.new_point, already_said)],
        "agreement": doubters[:2] if backers > _AGREEMENT * len(cross) else [],
        "position": [name for name, ballot in cross.items() if _only_asks(ballot.position, blind[name].points)],
    }
    kind, users = Counter(ballot.evidence_kind for ballot in cross.values()).most_common(1)[0]
    one_kind = kind if users > _ONE_KIND * len(cross) else None

    repairs = defaultdict(list)
    for name in cross:
        for test, names in sent_back.items():
            if name in names:
                repairs[name].append(test)
    results: Json = {test: {"passed": not names, "sent_back": names} for test, names in sent_back.items()}
    return Findings(results | {"evidence": {"passed": not one_kind}}, dict(repairs), majority, one_kind)


def diverge(restatements: Sequence[str]) -> bool:
    """Whether most pairs of members put the question in words that have next to nothing in common."""
    pairs = list(combinations(restatements, 2))
    return 2 * sum(overlap(*pair) < _UNRELATED for pair in pairs) > len(pairs)


def _objectors(cross: Mapping[str, CrossExamination]) -> list[str]:
    first_to_say = {ballot.objection: name for name, ballot in reversed(list(cross.items()))}
    return [first_to_say[objection] for objection in distinct(ballot.objection for ballot in cross.values())]


def _is_new(point: str | None, already_said: Sequence[str]) -> bool:
    return point is not None and not any(same_point(point, said) for said in already_said)


def _only_asks(position: str, earlier: Sequence[str]) -> bool:
    questions = _questions(position)
    asked_before = [question for point in earlier for question in _questions(point)]
    return questions == _sentences(position) or any(same_point(new, old) for new in questions for old in asked_before)


def _questions(text: str) -> list[str]:
    return [sentence for sentence in _sentences(text) if sentence.endswith(("?", "？"))]


def _sentences(text: str) -> list[str]:
    return [sentence for sentence in re.split(r"(?<=[.!?])\s+|(?<=[。！？])", text) if sentence.strip()]
