"""The forms that experts and the clerk fill in."""

from typing import Annotated, Literal

from pydantic import Field

from moothall.chamber.ballots import Ballot, MaybeSentence, NullableSentence, Paragraph, Sentence
from moothall.chamber.framing import Proposals


class Classification(Ballot):
    subject: Sentence
    domain: str


class OpenClassification(Classification):
    options: Proposals


class ExpertBallot(Ballot):
    reasoning: Paragraph
    choice: str
    confidence: Literal["HIGH", "MEDIUM", "LOW"]
    conditions: Annotated[list[Sentence], Field(max_length=3)]
    alternative: MaybeSentence


class _Assessment(Ballot):
    risk: NullableSentence
    domain: str


class ScreeningBallot(ExpertBallot, _Assessment):
    """The risk and the domain, and then a vote that also counts if the other experts are convened."""


class _Answer(Ballot):
    answer: Paragraph


class DebateBallot(ExpertBallot, _Answer):
    """An answer to the other positions, and then a new vote."""
