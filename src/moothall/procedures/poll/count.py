"""From the recorded ballots to the tally. The live poll and `verify` both come through here."""

from collections import Counter

from moothall.core.cases import Answer, Case, compute_rubric_id
from moothall.core.chain import digest
from moothall.core.events import Replied
from moothall.core.minutes import Minutes
from moothall.core.verdict import Count, Status
from moothall.procedures.poll.params import PollSetup
from moothall.procedures.poll.tally import Poll
from moothall.store.codec import codec_of

POLL = "poll"


def heard(minutes: Minutes) -> dict[str, Answer]:
    ballots, gone = minutes.ballots(POLL), minutes.given_up
    return {
        seat.name: Answer(ballot["choice"], ballot["confidence"] / 100) if ballot else Answer()
        for seat in minutes.seats
        if (ballot := ballots.get(seat.name)) or seat.name in gone
    }


def poll(minutes: Minutes) -> Poll:
    setup = _setup(minutes)
    seats, weights = [seat.name for seat in minutes.seats], setup.learned.weights
    # The weights are those of particular models, and say nothing of a spare, a substitute or another panel.
    known_substitutes = {skill.model: skill.substitute for skill in weights.skills} if weights else {}
    casts = minutes.casts(POLL).items()
    is_same_panel = all(
        cast.model == seat and cast.substitute in (None, known_substitutes.get(seat)) for seat, cast in casts
    )
    return Poll(
        seats=seats,
        options=len(minutes.labels),
        weights=weights if weights and is_same_panel and {one.model for one in weights.skills} == set(seats) else None,
        ask_all=setup.ask_all,
        max_error=setup.max_error,
        scale=minutes.labels if setup.ordered else (),
        prices=minutes.noted("prices"),
    )


def count(minutes: Minutes) -> Count:
    if not minutes.labels:
        return Count(Status.NO_QUORUM)
    answers, rule = heard(minutes), poll(minutes)
    result = rule.result(answers)
    votes = {seat: answer.choice for seat, answer in answers.items() if answer.choice}
    probability = None if result.probability is None else round(result.probability, 4)
    sums = {
        "votes": dict(Counter(votes.values())),
        "leader": result.leader,
        "probability": probability,
        "cases": _setup(minutes).learned.cases,
    }
    return Count(result.status, result.choice, tally=sums, votes=dict(votes), probability=result.stated)


def case(minutes: Minutes, truth: str) -> Case | None:
    """Only where asking everyone was settled beforehand: otherwise those who were all asked are the disputes."""
    setup, answers = _setup(minutes), heard(minutes)
    unbiased = (setup.ask_all or setup.max_error is not None) and not minutes.opened.reopens
    if not unbiased or len(answers) < len(minutes.seats) or minutes.had_outage:
        return None
    casts = {seat: cast for seat, cast in minutes.casts(POLL).items() if cast.model == seat}
    for seat in answers:
        paid = [reply.cost_usd for reply in minutes.ever(Replied) if reply.step == POLL and reply.model == seat]
        cost = None if None in paid else sum(cost or 0 for cost in paid)
        answer = answers[seat]._replace(substitute=casts[seat].substitute) if seat in casts else Answer()
        answers[seat] = answer._replace(cost_usd=cost)
    rubric = minutes.opened.rubric
    item = digest([minutes.question.get_unordered_content(), rubric])
    rubric_id = setup.rubric_id or compute_rubric_id(rubric, setup.criteria)
    scale = tuple(minutes.labels) if setup.ordered else ()
    return Case(item, truth, len(minutes.labels), answers, setup.topic, rubric_id, scale)


def _setup(minutes: Minutes) -> PollSetup:
    return codec_of(PollSetup).validate_python(minutes.opened.setup)
