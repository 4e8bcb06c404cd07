"""Removes a decision, and every copy of its evidence that Moothall made for it."""

from dataclasses import dataclass

from moothall.core.errors import RecordError
from moothall.services import archive, home
from moothall.services.outcomes import find_escalation_partner
from moothall.services.prompt_directories import remove_prompt_directories
from moothall.store.record import as_id


@dataclass(frozen=True)
class ForgetResult:
    # The decision, and the other half of its escalation if it has one.
    removed: list[str]
    # Decisions that were asked separately, such as a reopening, and still hold some of the same evidence.
    holders: list[str]


def forget_decision(decision: str) -> ForgetResult:
    record, decision = home.record(), as_id(decision)
    try:
        minutes = archive.load(decision)[1]
        removed, key = [decision, *find_escalation_partner(minutes, decision)], minutes.opened.matter
        evidence = minutes.question.material
    except RecordError:
        # A damaged decision can be removed too.
        removed, key, evidence = [decision], None, []
    holders = [
        *(other for own in removed for other in record.find_relatives(own)),
        *record.find_evidence_holders(evidence),
    ]
    if key and home.is_shared():
        from moothall.services.batch.queue import delete_finished_chunks

        delete_finished_chunks(key)
    for own in removed:
        remove_prompt_directories(own)
        record.forget(own)
    return ForgetResult(removed, [other for other in dict.fromkeys(holders) if other not in removed])
