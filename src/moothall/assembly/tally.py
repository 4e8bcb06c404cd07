"""The assembly's tally, on exact fractions."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from moothall.assembly.bylaws import Bylaws, exactly

Stance = Literal["approve", "reject", "revise"]


@dataclass(frozen=True, kw_only=True)
class Vote:
    vote: Stance
    confidence: float
    member: bool
    reasoning: str = ""
    conditions: tuple[str, ...] = ()
    # Taken from a member's text, for want of any structured vote.
    inferred: bool = False


@dataclass(frozen=True)
class Result:
    winner: Stance | None
    scores: dict[str, float]
    confidence: float
    principle: bool


def weight(vote: Vote, bylaws: Bylaws) -> Fraction:
    return Fraction(1) if vote.member else exactly(bylaws.community_weight)


def tally(votes: Mapping[str, Vote], proposer: str, bylaws: Bylaws) -> Result:
    counted = [(vote, weight(vote, bylaws)) for agent, vote in votes.items() if agent != proposer]
    scores: dict[str, Fraction] = {}
    for vote, share in counted:
        scores[vote.vote] = scores.get(vote.vote, Fraction(0)) + share
    if not (total := sum(scores.values())):
        return Result(None, {}, 0, principle=False)
    winner: Stance = "revise"
    if scores.get("approve", 0) >= total * exactly(bylaws.approval):
        winner = "approve"
    elif scores.get("reject", 0) >= total * exactly(bylaws.rejection):
        winner = "reject"
    backing = sum(share * exactly(vote.confidence) for vote, share in counted if vote.vote == winner)
    confidence = backing / scores[winner] if scores.get(winner) else Fraction(0)
    principle = winner == "approve" and confidence >= exactly(bylaws.principle_confidence)
    return Result(winner, {stance: float(score) for stance, score in scores.items()}, float(confidence), principle)
