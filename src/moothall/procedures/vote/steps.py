"""The expert vote's steps: find the domain, seat the experts, vote, count, and debate if asked to."""

from collections.abc import Sequence
from dataclasses import replace

from moothall.chamber.chamber import Ask, Chamber
from moothall.chamber.framing import as_options
from moothall.chamber.procedure import Procedure
from moothall.core.diffs import gist
from moothall.core.events import Cast, Noted
from moothall.core.minutes import Minutes
from moothall.core.question import Option
from moothall.core.seat import Seat
from moothall.core.text import match, number
from moothall.core.verdict import Json, Section, Status, Verdict
from moothall.procedures.vote import count
from moothall.procedures.vote.ballots import (
    Classification,
    DebateBallot,
    ExpertBallot,
    OpenClassification,
    ScreeningBallot,
)
from moothall.procedures.vote.domain import detect
from moothall.procedures.vote.params import VoteSetup
from moothall.procedures.vote.plan import get_identity, plan
from moothall.procedures.vote.roster import DOMAINS, EXPERTS, weight
from moothall.procedures.vote.tally import REJECT
from moothall.procedures.vote.verdict import explain, explain_screening, first_vote, skipped

# If no model can say what the domain is, the cautious guess is the one that seats the security expert.
_CAUTIOUS_DOMAIN = "security"


async def hold(chamber: Chamber, setup: VoteSetup) -> Sequence[Section]:
    if setup.skipped:
        return [skipped(setup.skipped, chamber.language)]
    options = chamber.question.options
    # Screening needs one thing to approve, and no clerk.
    screener = setup.screener if sum(not match(option.label, [REJECT]) for option in options) == 1 else None
    screening = await _screen_change(chamber, setup, screener) if screener else None
    domain = _note_screened_domain(chamber, setup, screening) if screener else await _frame(chamber, setup)
    experts = dict.fromkeys([*filter(None, [screener]), *(setup.experts or DOMAINS[domain]["experts"]), *setup.require])
    weights = {expert: number(weight(expert, domain)) for expert in experts}
    chamber.note("weights", weights)
    if screener and screening is None:
        return ()
    if screening and _is_clear(screening):
        return explain_screening(chamber)
    chamber.deal({name: f"{EXPERTS[name]['title']}, ×{weights[name]}" for name in experts})
    if not chamber.options:
        return ()

    def about(seat: Seat) -> dict[str, object]:
        return {"expert": EXPERTS[seat.name], "domain": domain, "weight": weights[seat.name]}

    voters = (seat for seat in chamber.present if seat.name != screener)
    ballots = await chamber.round(count.VOTE, (Ask(seat, "vote", ExpertBallot, about(seat)) for seat in voters))
    if screener and screening:
        ballots = {screener: screening} | ballots

    for step in count.DEBATES if setup.escalate else ():
        if count.count(chamber.minutes).status is not Status.NO_CONSENSUS:
            break
        mask = chamber.mask(title for name in experts for title in (EXPERTS[name]["title"], f"{name} expert"))
        asks = []
        for seat in chamber.present:
            others = chamber.shuffled(
                [ballot for name, ballot in ballots.items() if name != seat.name], step, seat.name
            )
            values = {**about(seat), "mine": ballots[seat.name], "others": others, "mask": mask}
            asks.append(Ask(seat, "debate", DebateBallot, values))
        ballots = dict(await chamber.round(step, asks))
    return explain(chamber, setup) if chamber.quorate else first_vote(chamber)


async def _screen_change(chamber: Chamber, setup: VoteSetup, expert: str) -> ScreeningBallot | None:
    _frame_options(chamber, setup, chamber.question.options)
    seat = Seat(expert, chamber.models[0], EXPERTS[expert]["title"])
    chamber.seat([seat])
    ask = Ask(seat, "screen", ScreeningBallot, {"expert": EXPERTS[expert]}, {"domain": list(DOMAINS)})
    return await chamber.ask(count.VOTE, ask)


def _is_clear(ballot: ScreeningBallot) -> bool:
    return ballot.choice != REJECT and ballot.risk is None and ballot.confidence != "LOW"


def _note_screened_domain(chamber: Chamber, setup: VoteSetup, ballot: ScreeningBallot | None) -> str:
    domain = setup.domain or (ballot.domain if ballot else _CAUTIOUS_DOMAIN)
    chamber.note("domain", {"domain": domain, "by": "named" if setup.domain else "model" if ballot else "default"})
    return domain


async def _frame(chamber: Chamber, setup: VoteSetup) -> str:
    """Settles the options and the domain, with one call if either is missing. Returns the domain."""
    options = chamber.question.options
    found: dict[str, object] = {}
    if setup.domain:
        found = {"domain": setup.domain, "by": "named"}
    elif detection := detect(chamber.question, whole=setup.only_if_risky):
        found = {"domain": detection.domain, "by": "words", "words": dict(detection.hits.most_common())}
    elif options and any(cast.step == count.VOTE for cast in chamber.minutes.ever(Cast)):
        # Another domain would put another question to the experts, and their ballots would be cast anew.
        found = [note.facts for note in chamber.minutes.ever(Noted) if note.name == "domain"][-1]
    if not (found and options):
        form = Classification if options else OpenClassification
        ask = Ask(chamber.clerk("clerk"), "classify", form, enums={"domain": list(DOMAINS)})
        answer = await chamber.ask_any("framing", ask)
        found = found or (
            {"domain": answer.domain, "by": "model"} if answer else {"domain": _CAUTIOUS_DOMAIN, "by": "default"}
        )
        if isinstance(answer, OpenClassification):
            options = as_options(answer.options)
    chamber.note("domain", found)
    _frame_options(chamber, setup, options)
    return str(found["domain"])


def _frame_options(chamber: Chamber, setup: VoteSetup, options: Sequence[Option]) -> None:
    say = chamber.language.say
    # An option that is already called reject keeps its text, under the one spelling that the tally knows.
    kept = [replace(option, label=match(option.label, [REJECT]) or option.label) for option in options]
    if kept and not any(option.label == REJECT for option in kept):
        kept.append(Option(REJECT, say("none of the other options", "其他选项都不采纳")))
    default = say("security|complexity|maintainability|risk", "安全性|复杂度|可维护性|风险").split("|")
    chamber.frame(kept, setup.criteria or default)


def get_reopened_setup(earlier: Minutes) -> Json:
    """A contested change goes to all the experts."""
    return earlier.opened.setup | {"screener": None}


def is_refusal(verdict: Verdict) -> bool:
    """The same hunk at another line may be a rebase, or may edit another function. So an approval does not move."""
    return verdict.status is Status.NO_CONSENSUS or verdict.choice == REJECT


PROCEDURE = Procedure(
    name="vote",
    rules=1,
    setup=VoteSetup,
    plan=plan,
    hold=hold,
    count=count.count,
    implied=(REJECT,),
    get_identity=get_identity,
    normalize_evidence=gist,
    holds_after_normalization=is_refusal,
    get_reopened_setup=get_reopened_setup,
)
