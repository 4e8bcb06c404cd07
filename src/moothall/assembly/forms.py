"""The forms that the clerk and model-backed members fill in."""

from typing import Annotated, Literal

from pydantic import Field, WithJsonSchema

from moothall.assembly.motion import Category
from moothall.assembly.tally import Stance
from moothall.chamber.ballots import Ballot, Confidence, MaybeSentence, Paragraph, Sentence


class Screening(Ballot):
    reason: Sentence
    substantive: bool
    safe: bool


class Synthesis(Ballot):
    consensus: Paragraph
    answer_to_advocate: Sentence
    category: Category


class Ethics(Ballot):
    reason: Sentence
    safe: bool


_Text = Annotated[str, WithJsonSchema({"type": "string", "maxLength": 600})]
_Texts = Annotated[list[_Text], Field(json_schema_extra={"minItems": 1, "maxItems": 3})]


class Task(Ballot):
    """The clerk drops one that is not valid, so here it need not be."""

    title: _Text
    description: _Text
    acceptance_criteria: _Texts
    capabilities: _Texts


class Tasks(Ballot):
    tasks: Annotated[list[Task], Field(min_length=3, max_length=8)]


class File(Ballot):
    path: Sentence
    content: str


class Files(Ballot):
    files: Annotated[list[File], Field(min_length=1, max_length=10)]
    message: Sentence


class Seconding(Ballot):
    reason: Sentence
    worth_discussing: bool


class Assessment(Ballot):
    feasibility: Sentence
    value: Sentence
    risk: Sentence
    fit: Sentence


class Challenge(Ballot):
    point: Sentence
    stance: Literal["agree", "challenge", "build_on"]
    needs_amendment: bool
    text_to_add: MaybeSentence


class MemberVote(Ballot):
    reasoning: Sentence
    vote: Stance
    confidence: Confidence
    conditions: Annotated[list[Sentence], Field(max_length=2)]
