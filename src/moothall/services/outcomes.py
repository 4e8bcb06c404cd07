"""Adds to a decision's record what came of it."""

from typing import get_args

from moothall.chamber.journal import Journal
from moothall.core import limits
from moothall.core.chain import digest
from moothall.core.errors import BadInput, unknown
from moothall.core.events import Outcome, OutcomeWithdrawn
from moothall.core.minutes import Minutes
from moothall.core.text import match, storable
from moothall.core.verdict import Result
from moothall.models.keys import Keys
from moothall.services import home
from moothall.services.archive import load_whole
from moothall.services.dates import today
from moothall.services.procedures import procedure
from moothall.store.cases import Cases
from moothall.store.record import Stored

# The note on an outcome that a batch took from its file.
LABELLED = "The row's label."


def record_outcome(decision: str, result: Result | None, correct: str | None, note: str) -> tuple[Outcome, bool]:
    """Either of `result` and `correct` is enough, and gives the other where it can. Also says if a case was learned."""
    limits.at_most(limits.QUESTION_CHARS, len(note), "characters in the note", "Shorten it.")
    stored, minutes = load_whole(decision)
    if minutes.verdict is None:
        raise BadInput(f"{stored.id} has no verdict yet. Resume it first.")
    result, correct = _completed(result, correct, minutes.verdict.choice, minutes.labels)
    outcome, before = Outcome(result, correct, Keys().hide(storable(note)).strip(), today()), minutes.outcome
    # What the user has said of it outranks a label in a file.
    if before and (before == outcome or (note == LABELLED and (before.note != note or before.correct == correct))):
        outcome = before

    source, poll = _find_poll(stored.id, minutes)
    others = [label for label in minutes.labels if label != minutes.verdict.choice]
    is_unlabelled = _get_truth(outcome, minutes) is None and outcome.result != "inconclusive"
    if is_unlabelled and others and procedure(poll.opened.procedure).case(poll, others[0]):
        # Or the track record would get the successes and miss the failures.
        raise BadInput("This poll teaches the track record, so say which option was right, with --correct.")
    if outcome is not before:
        minutes = _append_event(stored, outcome)
    return outcome, _update_case(stored.id, minutes, source, poll)


def withdraw_outcome(decision: str) -> None:
    """Leaves the decision as if it had never had an outcome: its checks fall due again, and its case is removed."""
    stored, minutes = load_whole(decision)
    if minutes.outcome is None:
        raise BadInput(f"{stored.id} has no outcome to withdraw.")
    minutes = _append_event(stored, OutcomeWithdrawn(today()))
    _update_case(stored.id, minutes, *_find_poll(stored.id, minutes))


def update_outcome(
    decision: str, result: Result | None, correct: str | None, note: str, *, withdraw: bool
) -> tuple[Outcome | None, bool]:
    """Records an outcome or withdraws it, for an interface that has one command for both."""
    if not withdraw:
        return record_outcome(decision, result, correct, note)
    if result or correct or note:
        raise BadInput("To withdraw an outcome, give no result, correct label or note.")
    withdraw_outcome(decision)
    return None, False


def compute_escalation_key(decision: str) -> str:
    """The deduplication key of the decision that takes over from this one."""
    return digest([decision, "next"])


def find_escalation_partner(minutes: Minutes, decision: str) -> list[str]:
    """The id of the decision that this one was escalated from or to, if it is in the record."""
    record, opened = home.record(), minutes.opened
    partner = opened.escalated_from or (opened.escalation and record.deciding(compute_escalation_key(decision)))
    return [partner] if partner and record.has(partner) else []


def _append_event(stored: Stored, event: Outcome | OutcomeWithdrawn) -> Minutes:
    journal = Journal(home.record(), stored)
    journal.add(event)
    journal.flush_now()
    return journal.minutes


def _find_poll(decision: str, minutes: Minutes) -> tuple[str, Minutes]:
    """The track record learns from the poll, also where a jury took its question over."""
    first = minutes.opened.escalated_from
    return (first, load_whole(first)[1]) if first and home.record().has(first) else (decision, minutes)


def _get_truth(outcome: Outcome, minutes: Minutes) -> str | None:
    """The correct label: as given, or the only other option of a verdict that was reversed."""
    others = [label for label in minutes.labels if minutes.verdict and label != minutes.verdict.choice]
    return outcome.correct or (others[0] if outcome.result == "reversed" and len(others) == 1 else None)


def _update_case(decision: str, minutes: Minutes, source: str, poll: Minutes) -> bool:
    """Returns whether the poll now has a case. With no outcome of its own, a decision defers to its partner's."""
    if minutes.outcome is None and (partners := find_escalation_partner(minutes, decision)):
        minutes = load_whole(partners[0])[1]
    truth = _get_truth(minutes.outcome, minutes) if minutes.outcome else None
    case = procedure(poll.opened.procedure).case(poll, truth) if truth else None
    Cases(home.record()).set_for(source, case)
    return case is not None


def _completed(
    result: Result | None, given: str | None, choice: str | None, labels: list[str]
) -> tuple[Result, str | None]:
    if result not in (None, *get_args(Result)):
        raise unknown("result", result, get_args(Result))
    if given is None:
        if result is None:
            raise BadInput("Say how it turned out: confirmed, revised, reversed or inconclusive, or the correct label.")
        if result == "confirmed" and choice is None:
            raise BadInput("That decision chose nothing, so nothing can be confirmed. Give the correct label.")
        return result, choice if result == "confirmed" else None
    if (correct := match(given, labels)) is None:
        raise unknown("option", given, labels)
    implied: Result = "inconclusive" if choice is None else "confirmed" if correct == choice else "reversed"
    if result not in (None, "revised", implied):
        raise BadInput(f"The verdict was {choice or 'no choice'}, so it is not {result} if {correct} was right.")
    return result or implied, correct
