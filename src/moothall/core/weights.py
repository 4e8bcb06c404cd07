"""What was learned about a panel, and the chances that it gives to the options that were chosen.

The model is a conditional logit. Each ballot is evidence, in log-odds, for its choice. Models err together, so a
share of that evidence is common to them all and is counted once. That leaves each ballot a weight that is never
negative, and that can be worked out for whichever seats were heard.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import exp, log, sumprod
from typing import NamedTuple

from moothall.core.cases import Answers

# With fewer cases, learned weights did no better than a plain count on some sets.
FEWEST_CASES = 20
# The chance that the bound behind an error rate is wrong.
RISK = 0.1


@dataclass(frozen=True)
class Skill:
    model: str
    # The log-odds that its ballot is right, against one wrong answer.
    skill: float
    # Its mean sureness, if the record has its confidence.
    usual: float | None
    # The share of its calls that gave a ballot.
    answered: float
    cost_usd: float | None
    # The model that usually answered under this name, if that is another.
    substitute: str | None = None


class Backing(NamedTuple):
    evidence: float
    choice: str


@dataclass(frozen=True, kw_only=True)
class Weights:
    # The strongest first.
    skills: tuple[Skill, ...]
    cases: int
    # Log-odds for each unit of sureness above a model's usual.
    slope: float
    # How often two wrong ballots coincide, beyond chance.
    herding: float
    # The share of a ballot's evidence that the others repeat.
    overlap: float
    # The weights are scaled by the number of ballots to this power.
    growth: float
    # The least probability at which the record supports the error rate asked for; None if it does at none.
    threshold: float | None = None
    # Turns the features of `describe_median` into log-odds. Empty if the record has too few cases with a scale.
    median_calibration: tuple[float, ...] = ()

    def backings(self, answers: Answers) -> list[Backing]:
        """One for each ballot, in the order of `skills`."""
        found = []
        for one in self.skills:
            if (answer := answers.get(one.model)) and answer.choice is not None:
                lift = 0 if answer.confidence is None or one.usual is None else sureness(answer.confidence) - one.usual
                found.append(Backing(one.skill + self.slope * lift, answer.choice))
        return found

    def shares(self, backings: Sequence[Backing]) -> list[float]:
        """Each ballot's weight: its evidence, less what they have in common."""
        common = total = 0.0
        for others, evidence in enumerate(sorted((backing.evidence for backing in backings), reverse=True)):
            total += evidence
            common = max(common, self.overlap * total / (1 + self.overlap * others))
        scale = len(backings) ** self.growth / (1 - self.overlap)
        return [scale * max(backing.evidence - common, 0) for backing in backings]

    def chances(self, backings: Sequence[Backing], options: int) -> dict[str, float]:
        """For each option that was chosen. The strongest ballot's comes first, and so wins a tie."""
        backings = sorted(backings, key=lambda backing: -backing.evidence)
        scores: dict[str, float] = {}
        for backing, weight in zip(backings, self.shares(backings), strict=True):
            scores[backing.choice] = scores.get(backing.choice, 0) + weight
        unchosen = max(options - len(scores), 0) / max(options - 1, 1) if options else 1
        # If even the strongest seat is below chance, the options that no one chose gain by it.
        unchosen *= rivals(self.herding, options) * exp(-min(backings[0].evidence, 0))
        top = max(scores.values())
        total = sum(exp(score - top) for score in scores.values()) + unchosen * exp(-top)
        return {choice: exp(score - top) / total for choice, score in scores.items()}

    def best(self, answers: Answers, options: int, scale: Sequence[str] = ()) -> tuple[str, float] | None:
        """The poll's answer and its probability: the likeliest option, or the weighted median on a `scale`."""
        if not (backings := self.backings(answers)):
            return None
        if scale and self.median_calibration:
            median, features = self.describe_median(backings, options, scale)
            return median, 1 / (1 + exp(-sumprod(features, self.median_calibration)))
        chances = self.chances(backings, options)
        choice = _find_median(chances, scale) if scale else max(chances, key=chances.__getitem__)
        return choice, chances[choice]

    def describe_median(
        self, backings: Sequence[Backing], options: int, scale: Sequence[str]
    ) -> tuple[str, tuple[float, ...]]:
        """The median of the ballots by their weights, and the features that predict whether it is right.

        Ballots on both sides of a median support it, and ballots on one side do not. `chances` treats both alike.
        """
        chances = self.chances(backings, options)
        totals = dict.fromkeys(chances, 0.0)
        for backing, share in zip(backings, self.shares(backings), strict=True):
            totals[backing.choice] += share
        # No ballot has any weight if every seat is below chance.
        median = _find_median(totals if any(totals.values()) else chances, scale)
        offsets = [scale.index(backing.choice) - scale.index(median) for backing in backings]
        fewer, more = sorted((sum(offset < 0 for offset in offsets), sum(offset > 0 for offset in offsets)))
        chance, count = min(max(chances[median], 1e-4), 1 - 1e-4), len(backings)
        return median, (log(chance / (1 - chance)), 1, log(count), fewer / count, more / count)

    def supports(self, probability: float, ballots: int, max_error: float) -> bool:
        """An outage is not like the record, so a panel that is short must also meet the rate in this very case."""
        is_short = ballots < len(self.skills)
        return self.threshold is not None and probability >= max(self.threshold, is_short * (1 - max_error))


@dataclass(frozen=True, kw_only=True)
class TrackQuery:
    """The poll for which weights are needed."""

    models: tuple[str, ...]
    topic: str
    rubric_id: str
    max_error: float | None
    # The labels in order, if the options are a scale.
    scale: tuple[str, ...]


@dataclass(frozen=True)
class Learned:
    """What the track record has for a panel on a topic."""

    weights: Weights | None = None
    cases: int = 0
    other_topics: tuple[str, ...] = ()
    # Cases on this topic that were labelled under another rubric, and are not used.
    other_rubric_cases: int = 0


def _find_median(weights: Mapping[str, float], scale: Sequence[str]) -> str:
    ranked, half = sorted(weights, key=scale.index), sum(weights.values()) / 2
    return next(choice for end, choice in enumerate(ranked, 1) if sum(weights[low] for low in ranked[:end]) >= half)


def sureness(confidence: float) -> float:
    """Spreads out the top of the scale, where nearly all stated confidences lie."""
    return -log(1.02 - confidence)


def rivals(herding: float, options: int) -> float:
    """The number of wrong answers that there are in effect: one over the chance that two wrong ballots coincide."""
    by_chance = 1 / max(options - 1, 1) if options else 0
    return 1 / (herding + (1 - herding) * by_chance)
