"""What the cases say about a panel: who is right how often, who errs together, and who could be done without."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from moothall.core.cases import Case
from moothall.core.measures import Figure, binned, mean, share
from moothall.core.weights import FEWEST_CASES, Weights
from moothall.track.fit import Array
from moothall.track.learning import held_out, thinned

_RESAMPLES = 200
_SIZES = (2, 3, 5, 8)


@dataclass(frozen=True)
class Member:
    model: str
    # A call that gave no ballot counts as wrong.
    accuracy: Figure
    failed: int
    # For a ballot, where the record has it.
    cost_usd: Figure | None


@dataclass(frozen=True)
class Pair:
    models: tuple[str, str]
    correlation: Figure


@dataclass(frozen=True)
class Panel:
    """With all its seats asked, on cases that its weights were not fitted to."""

    models: tuple[str, ...]
    accuracy: Figure
    # Its accuracy less the whole panel's, case by case.
    gap: Figure
    cost_usd: float | None


@dataclass(frozen=True)
class Band:
    probability: float
    right: Figure


@dataclass(frozen=True, kw_only=True)
class Study:
    members: tuple[Member, ...]
    # The most alike first.
    pairs: tuple[Pair, ...] = ()
    correlation: Figure | None = None
    effective_votes: Figure | None = None
    whole: Panel | None = None
    cheapest: Panel | None = None
    calibration: tuple[Band, ...] = ()


def study(cases: Sequence[Case], models: Sequence[str]) -> Study:
    members = tuple(sorted((_member(cases, model) for model in models), key=lambda member: -member.accuracy.value))
    if len(cases) < FEWEST_CASES:
        return Study(members=members)
    cases = thinned(cases)
    trials = list(held_out(cases, models))
    picks = ((case, weights.best(case.answers, case.options, case.scale)) for case, weights in trials)
    forecasts = [(pick[1], float(pick[0] == case.truth)) for case, pick in picks if pick]
    calibration = tuple(
        Band(mean([said for said, _ in pairs]).value, share(sum(right for _, right in pairs), len(pairs)))
        for pairs in binned(forecasts)
    )
    if len(models) < 2:
        return Study(members=members, calibration=calibration)
    whole, cheapest = _panels(trials, members)
    wrong = np.array([[case.answers[model].choice != case.truth for model in models] for case in cases], float)
    samples = np.random.default_rng(0).integers(len(cases), size=(_RESAMPLES, len(cases)))
    alike = np.array([_correlations(errors) for errors in (wrong, *(wrong[sample] for sample in samples))])
    pairs = (Pair(pair, _resampled(alike[:, i], len(cases))) for i, pair in enumerate(combinations(models, 2)))
    return Study(
        members=members,
        pairs=tuple(sorted(pairs, key=lambda pair: -pair.correlation.value)),
        correlation=_resampled(alike.mean(1), len(cases)),
        # Kish's effective sample size.
        effective_votes=_resampled(len(models) / (1 + (len(models) - 1) * alike.mean(1).clip(0)), len(cases)),
        whole=whole,
        cheapest=cheapest,
        calibration=calibration,
    )


def _member(cases: Sequence[Case], model: str) -> Member:
    answers = [case.answers[model] for case in cases]
    right = sum(answer.choice == case.truth for answer, case in zip(answers, cases, strict=True))
    costs = [answer.cost_usd for answer in answers if answer.cost_usd is not None]
    failed = sum(answer.choice is None for answer in answers)
    return Member(model, share(right, len(cases)), failed, mean(costs) if costs else None)


def _correlations(wrong: Array) -> Array:
    """For each pair of models; 0 where one of them never errs, or always does."""
    centred = wrong - wrong.mean(0)
    scaled = centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-9)
    return np.asarray((scaled.T @ scaled)[np.triu_indices(wrong.shape[1], 1)])


def _resampled(values: Array, count: int) -> Figure:
    """The first value is the one measured, and the rest are from the bootstrap."""
    low, high = np.percentile(values[1:], [2.5, 97.5])
    return Figure(float(values[0]), float(low), float(high), count)


def _panels(trials: Sequence[tuple[Case, Weights]], members: Sequence[Member]) -> tuple[Panel, Panel]:
    """The whole panel, and the cheapest that is within one standard error of it."""
    costs = {member.model: member.cost_usd.value for member in members if member.cost_usd}
    priced = len(costs) == len(members)
    strongest = tuple(member.model for member in members)
    orders = [strongest, tuple(sorted(strongest, key=costs.__getitem__)) if priced else strongest]
    tried = [strongest, *((model,) for model in strongest), *(order[:size] for order in orders for size in _SIZES)]

    def hits(models: Sequence[str]) -> list[bool]:
        picks = (
            weights.best({m: case.answers[m] for m in models}, case.options, case.scale) for case, weights in trials
        )
        return [pick is not None and pick[0] == case.truth for pick, (case, _) in zip(picks, trials, strict=True)]

    right = {models: hits(models) for models in dict.fromkeys(tried)}
    panels = [
        Panel(
            models,
            share(sum(own), len(own)),
            mean([mine - whole for mine, whole in zip(own, right[strongest], strict=True)]),
            sum(costs[model] for model in models) if priced else None,
        )
        for models, own in right.items()
    ]
    as_good = [panel for panel in panels if panel.gap.value + panel.gap.high >= 0]
    return panels[0], min(as_good, key=lambda panel: (panel.cost_usd or 0, len(panel.models), -panel.accuracy.value))
