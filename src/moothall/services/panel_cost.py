"""Estimates what a typical jury of a proposed panel costs, with a dry run."""

from dataclasses import replace

from moothall.core.question import Evidence
from moothall.core.seat import provider_of
from moothall.procedures.jury.params import JuryParams
from moothall.services.decide import dry_run
from moothall.services.discovery import Proposal
from moothall.services.docket import draw_up
from moothall.services.rehearsal import Estimate
from moothall.services.terms import Terms

EVIDENCE_TOKEN_COUNT = 2000


async def estimate_typical_jury(proposal: Proposal) -> Estimate:
    """The user's own endpoints and prices override the proposal's, as they will once it is saved."""
    # `estimate_tokens` counts four ASCII characters as one token.
    evidence = Evidence("notes", "the " * EVIDENCE_TOKEN_COUNT)
    terms = Terms(models=proposal.models, lang="en", seed=0)
    docket = draw_up("jury", "Which design should we choose?", ["first", "second"], [evidence], JuryParams(), terms)
    settings = docket.settings
    prices = {model: price for model, price in proposal.prices.items() if provider_of(model) not in settings.prices}
    settings = replace(
        settings, endpoints={**proposal.endpoints, **settings.endpoints}, prices={**prices, **settings.prices}
    )
    return await dry_run(replace(docket, settings=settings).amended(spares=(), max_cost=None))
