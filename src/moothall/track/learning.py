"""Learns a panel's weights, and how sure a poll must be to keep to an error rate."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import betaincinv

from moothall.core.cases import Case
from moothall.core.weights import FEWEST_CASES, RISK, Weights
from moothall.track.fit import Array, fit

_FOLDS = 5
# More would hardly move a weight.
MOST_CASES = 5000


def learn(cases: Sequence[Case], models: Sequence[str], max_error: float | None = None) -> Weights | None:
    """None if the cases are too few."""
    cases = thinned(cases)
    if len(cases) < FEWEST_CASES:
        return None
    weights = fit(cases, models)
    return weights if max_error is None else replace(weights, threshold=_threshold(cases, models, max_error))


def thinned(cases: Sequence[Case]) -> Sequence[Case]:
    """Evenly, since a file may be sorted."""
    return cases[:: -(-len(cases) // MOST_CASES) or 1]


def held_out(cases: Sequence[Case], models: Sequence[str]) -> Iterator[tuple[Case, Weights]]:
    """Each case, with weights that were fitted without it."""
    for fold in range(_FOLDS):
        weights = fit([case for index, case in enumerate(cases) if index % _FOLDS != fold], models)
        yield from ((case, weights) for case in cases[fold::_FOLDS])


def _threshold(cases: Sequence[Case], models: Sequence[str], max_error: float) -> float | None:
    """The least probability down to which the errors on held-out cases stay within the rate, by Clopper-Pearson."""
    tried = [
        (best[1], best[0] != case.truth)
        for case, weights in held_out(cases, models)
        if (best := weights.best(case.answers, case.options, case.scale))
        and replace(weights, threshold=0).supports(best[1], len(weights.backings(case.answers)), max_error)
    ]
    if not tried:
        return None
    probability, wrong = np.array(sorted(tried, reverse=True)).T
    cuts = np.flatnonzero(np.append(np.diff(probability) < 0, True))

    def bound(errors: Array) -> Array:
        errors = np.cumsum(errors)[cuts]
        return np.asarray(betaincinv(errors + 1, np.maximum(cuts + 1 - errors, 1e-9), 1 - RISK))

    # The cuts are tested in an order that is fixed without the outcomes, from the one where the forecasts promise the
    # tightest bound, and testing stops at the first that fails. So trying many needs no correction.
    first = bound(1 - probability).argmin()
    passed = np.logical_and.accumulate(bound(wrong)[first:] <= max_error).sum()
    return float(probability[cuts[first + passed - 1]]) if passed else None
