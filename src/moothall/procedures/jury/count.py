"""From the recorded ballots to the tally. The live jury and `verify` both come through here."""

import re
from fractions import Fraction
from itertools import pairwise

from moothall.core.minutes import Minutes
from moothall.core.seat import has_quorum
from moothall.core.text import is_placeholder, words
from moothall.core.verdict import Count, Json, Status
from moothall.procedures.jury.tally import Juror, Result, Vote, tally

BLIND = "blind"
DELIBERATIONS = ("deliberation", "second deliberation")
VERDICT = "verdict"

# Only phrases about the jury itself: a consensus protocol and a majority quorum are arguments.
_HEAD_COUNT = re.compile(
    r"\b(most|other|fellow) jurors\b|\b(majority|rest|most) of the (jury|jurors|panel|votes)\b|\bout(voted|numbered)\b"
    r"|\b(the majority|the consensus|the others|everyone|everybody) (else )?"
    r"(agree|prefer|vote|chose|favou?r|think|is for)"
    r"|\b(with|follow\w*|join\w*|to) the (majority|consensus)\W*$|^\W*(the )?(majority|consensus)\W*$"
    r"|少数服从多数|多数(人都|意见|陪审员)|其他陪审员|大家都(选|同意|支持|认为)",
    re.IGNORECASE,
)
# A reason of more words than this has room for an argument beside the appeal.
_ONLY_AN_APPEAL = 16


def argument_id(label: str, number: int | None) -> str:
    """How a flip points at an argument: a numbered one for an option, or the objection to it."""
    return f"{label}/{number or 'objection'}"


def history(minutes: Minutes) -> dict[str, list[Json]]:
    """Each juror's ballots, the blind one first."""
    later = [minutes.ballots(step) for step in DELIBERATIONS]
    return {
        seat: [blind, *(ballots[seat] for ballots in later if seat in ballots)]
        for seat, blind in minutes.ballots(BLIND).items()
    }


def jurors(minutes: Minutes) -> list[Juror]:
    return [
        Juror(seat, _vote(ballots[0]), _vote(ballots[-1]), _last_flip_is_reasoned(ballots))
        for seat, ballots in history(minutes).items()
    ]


def models_heard(minutes: Minutes) -> list[str]:
    """The identity of the model behind each juror's last ballot."""
    casts = {seat: cast for step in (BLIND, *DELIBERATIONS) for seat, cast in minutes.casts(step).items()}
    return minutes.get_identities(casts.values())


def result(minutes: Minutes) -> Result:
    heard = jurors(minutes)
    models = set(models_heard(minutes))
    return tally(
        heard,
        order=minutes.labels,
        pick=minutes.ballots(VERDICT).get("foreman", {}).get("choice"),
        low_diversity=len(models) == 1,
        absent=len(heard) < len(minutes.seats),
        small=minutes.all_small(models),
    )


def counted(minutes: Minutes, outcome: Result) -> dict[str, Json]:
    return {seat: ballots[0 if outcome.suspect else -1] for seat, ballots in history(minutes).items()}


def reframing(ballots: dict[str, Json]) -> str | None:
    """The surest juror's better framing, if most jurors offer one."""
    offers = [ballot for ballot in ballots.values() if ballot["better_framing"] and not ballot["question_is_sound"]]
    if 2 * len(offers) <= len(ballots):
        return None
    return str(max(offers, key=lambda ballot: ballot["confidence"])["better_framing"])


def confidence_of(minutes: Minutes, outcome: Result) -> str:
    pivot = reframing(counted(minutes, outcome)) and not minutes.all_small(set(models_heard(minutes)))
    return "PIVOT" if pivot else outcome.confidence


def count(minutes: Minutes) -> Count:
    heard = jurors(minutes)
    if not has_quorum(len(heard), len(minutes.seats)):
        return Count(Status.NO_QUORUM, votes={juror.name: juror.last.choice for juror in heard})
    outcome = result(minutes)
    confidence = confidence_of(minutes, outcome)
    votes: dict[str, str | None] = {seat: vote.choice for seat, vote in outcome.votes.items()}
    return Count(Status.DECIDED, outcome.winner, confidence, outcome.as_json() | {"confidence": confidence}, votes)


def _vote(ballot: Json) -> Vote:
    return Vote(ballot["choice"], Fraction(ballot["confidence"]), ballot["evidence_grade"])


def _last_flip_is_reasoned(ballots: list[Json]) -> bool:
    flips = [(before["choice"], after) for before, after in pairwise(ballots) if before["choice"] != after["choice"]]
    if not flips:
        return False
    left, ballot = flips[-1]
    reason = ballot["flip_reason"] or ""
    if is_placeholder(reason) or (_HEAD_COUNT.search(reason) and len(words(reason)) <= _ONLY_AN_APPEAL):
        return False
    # What can move a juror is an argument for another option, or the objection to its own.
    label, _, number = (ballot["moved_by"] or "").rpartition("/")
    return bool(label) and (label == left) == (number == "objection")
