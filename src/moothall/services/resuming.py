"""Chooses the models that take over absent seats when a decision is resumed."""

from moothall.chamber.usher import Replacement
from moothall.core.events import Called, GivenUp
from moothall.core.faults import Cause
from moothall.core.minutes import Minutes
from moothall.core.seat import provider_of
from moothall.services.docket import Docket

# The ways in which providers refuse a model id that they do not have.
_UNKNOWN_MODEL_CAUSES = (Cause.NOT_FOUND, Cause.REJECTED)


def plan_replacement(docket: Docket) -> Replacement:
    """The caller's models replace every absent seat. With none, a default panel follows corrected model ids."""
    minutes = Minutes(docket.events)
    assignments = {event.seat: event.spare for event in minutes.replacements if event.spare}
    if docket.terms.replacements:
        return Replacement(
            models=docket.settings.replacements, seats=_find_absent_seats(minutes), assignments=assignments
        )
    if not (minutes.opened.is_default_panel and docket.terms.uses_default_panel):
        return Replacement(assignments=assignments)
    unknown = {event.model for event in minutes.ever(GivenUp) if event.cause in _UNKNOWN_MODEL_CAUSES}
    removed = unknown - set(docket.settings.models)
    # A correction stays with its provider: the evidence goes to another only when the caller names a model there.
    corrected = tuple(
        model
        for model in docket.settings.models
        if model not in minutes.opened.models and provider_of(model) in map(provider_of, removed)
    )
    removed = {model for model in removed if provider_of(model) in map(provider_of, corrected)}
    return Replacement(models=corrected, removed_models=frozenset(removed), is_correction=True, assignments=assignments)


def _find_absent_seats(minutes: Minutes) -> frozenset[str]:
    """Includes the seats that had not answered when the last run was killed."""
    unanswered = (seat for call in minutes.of(Called) for seat in call.seats if seat not in minutes.casts(call.step))
    return frozenset((*minutes.given_up, *unanswered))
