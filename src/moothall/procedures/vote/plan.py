"""Checks what a caller asks of an expert vote, and triages its evidence, before anyone is convened."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from moothall.chamber.procedure import Plan, Venue
from moothall.core.errors import BadInput, unknown
from moothall.core.fields import field_name
from moothall.core.minutes import Minutes
from moothall.core.question import Question, parse_criteria
from moothall.core.text import match, split_names
from moothall.procedures.vote.params import VoteParams, VoteSetup
from moothall.procedures.vote.roster import DOMAINS, EXPERTS
from moothall.procedures.vote.tally import REJECT, Mode
from moothall.procedures.vote.triage import triage_evidence

_DEFAULT_SCREENER = "security"


def plan(question: Question, params: VoteParams, venue: Venue) -> Plan[VoteSetup]:
    def known(kind: str, name: str, names: Iterable[str]) -> str:
        if (found := match(field_name(name).replace("_", "-"), names)) is None:
            raise unknown(kind, name, names)
        return found

    def experts(given: Sequence[str]) -> tuple[str, ...]:
        names = split_names(given)
        return tuple(
            EXPERTS if match("all", names) else dict.fromkeys(known("expert", name, EXPERTS) for name in names)
        )

    if len(question.options) == 1 and match(question.options[0].label, [REJECT]):
        raise BadInput("reject is always an option. Give the one that it is the alternative to.")
    triage = triage_evidence(question, params, venue)
    setup = VoteSetup(
        domain=known("domain", params.domain, DOMAINS) if params.domain else None,
        experts=experts(params.experts),
        mode=known("mode", params.mode, [mode.value for mode in Mode]),
        require=experts(params.require),
        criteria=parse_criteria(params.criteria),
        escalate=params.escalate,
        only_if_risky=params.only_if_risky,
        skipped=triage.skipped,
        risks=triage.risks,
    )
    if len({*setup.experts, *setup.require}) == 1 and setup.experts:
        raise BadInput("One expert is no vote. Name at least two.")
    return Plan(
        replace(setup, screener=_select_screener(setup)),
        notices=triage.notices,
        question=triage.question,
        idle=bool(setup.skipped),
        once=venue.gate or setup.only_if_risky,
    )


def _select_screener(setup: VoteSetup) -> str | None:
    """One expert cannot pass a change that requires the votes of two."""
    if not setup.only_if_risky or setup.skipped or setup.risks or len(setup.require) > 1:
        return None
    if setup.require:
        return setup.require[0]
    return _DEFAULT_SCREENER if _DEFAULT_SCREENER in (setup.experts or EXPERTS) else setup.experts[0]


def get_identity(minutes: Minutes) -> object:
    """Excludes the language, so that --lang is no way to get a second vote on a change."""
    setup = minutes.opened.setup
    names = ("domain", "experts", "mode", "require", "criteria", "escalate", "only_if_risky")
    return [{name: setup[name] for name in names}, bool(setup.get("screener"))]
