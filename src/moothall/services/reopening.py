"""Draws up a decision that is held again."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from moothall.core.errors import BadInput
from moothall.core.events import Clarified, Reopening
from moothall.core.language import Language
from moothall.core.question import Evidence, Question
from moothall.core.text import storable
from moothall.core.verdict import Status
from moothall.intake.evidence import Gathered, gather
from moothall.intake.files import is_file
from moothall.services.archive import load_whole
from moothall.services.dates import today
from moothall.services.docket import Docket, check_gate, opening, seed_of
from moothall.services.procedures import procedure
from moothall.services.terms import Terms, resolve

OBJECTION = "the user's objection"


def reopening(decision: str, sources: Sequence[Path | str | Evidence], objection: str | None, terms: Terms) -> Docket:
    """The same question and options with more evidence. No seat is told the earlier verdict."""
    earlier = load_whole(decision)[1]
    verdict = earlier.verdict
    if verdict is None:
        raise BadInput("That decision has no verdict yet. Resume it instead.")
    if verdict.status is Status.SKIPPED:
        raise BadInput("No one sat on that decision. Ask the question anew.")
    before, asked = earlier.opened, earlier.question
    gathered = gather(sources, terms.within)
    evidence, added = _merged(asked.evidence, gathered, objection)
    settings, objects = resolve(terms)
    if terms.models and (tied := [model for model in before.pinned if model not in settings.models]):
        raise BadInput(f"That decision ties a seat to {tied[0]}. Reopen it without --model, or ask the question anew.")
    language = Language.named(terms.lang) if terms.lang else earlier.language
    opened = replace(
        before,
        rules=procedure(before.procedure).rules,
        setup=procedure(before.procedure).get_reopened_setup(earlier),
        language=language.tag,
        seed=seed_of(terms, asked),
        date=today(),
        models=settings.models if terms.models else before.models,
        spares=settings.spares if terms.spares else before.spares,
        objects=(*before.objects, *objects),
        notices=tuple(dict.fromkeys((*before.notices, *gathered.notices(language)))),
        max_cost=before.max_cost if settings.max_cost is None else settings.max_cost,
        is_default_panel=before.is_default_panel and not terms.models,
        matter=None,
        escalated_from=None,
        reopens=Reopening(
            verdict.id, verdict.status, verdict.choice, verdict.confidence, len(added - {OBJECTION}), OBJECTION in added
        ),
    )
    question = Question(asked.text, asked.options or earlier.frame.options, evidence)
    if terms.expect is not None:
        check_gate(terms.expect, question, procedure(before.procedure).implied, opened.models)
    return Docket([*opening(opened, question, settings), *earlier.ever(Clarified)[:1]], terms, settings, objects)


def _merged(
    old: Sequence[Evidence], gathered: Gathered, objection: str | None
) -> tuple[tuple[Evidence, ...], set[str]]:
    new = [part for part in gathered.parts if part not in old]
    if objection and objection.strip():
        new.append(Evidence(OBJECTION, storable(objection).strip()))
    if not new:
        raise BadInput("Nothing is new. Reopen a decision with new evidence (--file) or an --objection.")
    # A file that has changed takes the place of its earlier text.
    changed = {part.name for part in new if is_file(part.name)}
    return (*(part for part in old if part.name not in changed), *new), {part.name for part in new}
