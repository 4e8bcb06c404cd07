"""What the track record is made of: questions that every model was asked, and whose answers are known."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from moothall.core.chain import digest


class Answer(NamedTuple):
    """What one model said. With no choice, its seat failed."""

    choice: str | None = None
    # As it stated it, from 0 to 1.
    confidence: float | None = None
    cost_usd: float | None = None
    # The identity of the model that answered, if the seat's name is an alias or the provider fell back to another.
    substitute: str | None = None


# By model.
type Answers = Mapping[str, Answer]


@dataclass(frozen=True, slots=True)
class Case:
    item: str
    # None only in a file to be replayed.
    truth: str | None
    # How many there were; 0 if the answer was open-ended.
    options: int
    answers: Answers
    topic: str = ""
    # Empty for imported votes, whose rubric is unknown. They serve every rubric on their topic.
    rubric_id: str = ""
    # The labels in order, if the options were a scale.
    scale: tuple[str, ...] = ()


def compute_rubric_id(rubric: str, criteria: Sequence[str]) -> str:
    """Ignores how the rubric's lines are wrapped, and the order of the criteria."""
    return digest([rubric.split(), sorted(criteria)])
