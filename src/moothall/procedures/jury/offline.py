"""`moothall tally jury`: counts ballots that were gathered elsewhere."""

from moothall.core.confidence import parse_confidences
from moothall.core.errors import BadInput
from moothall.core.fields import Fields, Spellings
from moothall.core.language import Language
from moothall.core.text import is_placeholder
from moothall.core.verdict import Count, Line, Section, Status
from moothall.procedures.jury.sums import confidence_line, tally_section
from moothall.procedures.jury.tally import GRADES, Juror, Vote, tally

_STAGES = ("initial", "final")
_CONFIDENCES = [f"{stage}_confidence" for stage in _STAGES]
_DIVERSITY = {"high": "high", "medium": "medium", "low": "low"}


def count_document(document: object) -> tuple[Count, list[Section]]:
    top = Fields(document, "The input")
    rows = top.rows("jurors", "juror", named_by="id")
    if len(rows) < 3:
        raise BadInput(f"A jury needs three or more jurors, and the input has {len(rows)}. Add the others.")
    label = Spellings()
    stated = ((f"{row.where}, {name}", row.text(name)) for row in rows for name in _CONFIDENCES)
    confidences = iter(parse_confidences(stated))
    jurors: list[Juror] = []
    for number, row in enumerate(rows, 1):
        grade = row.pick("evidence_grade", {grade: grade for grade in GRADES}, default="C")
        blind, last = (Vote(label(row.text(f"{stage}_choice")), 100 * next(confidences), grade) for stage in _STAGES)
        name = row.optional("id") or row.optional("role") or "juror"
        while name == "juror" or any(juror.name == name for juror in jurors):
            name = f"{name} {number}"
        jurors.append(Juror(name, blind, last, justified=not is_placeholder(row.optional("flip_reason"))))

    result = tally(jurors, low_diversity=top.pick("diversity", _DIVERSITY, default="medium") == "low")
    english = Language("en")
    return Count(Status.DECIDED, result.winner, result.confidence, result.as_json()), [
        Line("VERDICT", result.winner),
        confidence_line(result, result.confidence, english),
        tally_section(result, english, detail=False),
    ]
