"""Fits the probability that a weighted median is right, which depends on where on the scale the other ballots lie."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from moothall.core.cases import Case
from moothall.core.weights import FEWEST_CASES, Weights

# These coefficients leave the uncalibrated probability as it is. They are the means of the normal priors.
_PRIOR_MEANS = np.array([1.0, 0, 0, 0, 0])
_PRIOR_DEVIATIONS = np.array([0.5, 1, 0.5, 4, 4])


def fit_median_calibration(cases: Sequence[Case], weights: Weights, seat_counts: Sequence[int]) -> tuple[float, ...]:
    """A logistic regression on each case as it looks after each of `seat_counts` seats, the strongest first.

    Returns no coefficients if too few of the cases have a scale.
    """
    cases = [case for case in cases if case.scale]
    if len(cases) < FEWEST_CASES:
        return ()
    rows, is_right = [], []
    for case in cases:
        backings = weights.backings(case.answers)
        for seat_count in seat_counts if backings else ():
            median, features = weights.describe_median(backings[:seat_count], case.options, case.scale)
            rows.append(features)
            is_right.append(median == case.truth)
    matrix, labels = np.array(rows).reshape(-1, len(_PRIOR_MEANS)), np.array(is_right)

    def compute_loss(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds, deviation = matrix @ coefficients, (coefficients - _PRIOR_MEANS) / _PRIOR_DEVIATIONS
        loss = (np.logaddexp(0, log_odds) - labels * log_odds).sum() / len(seat_counts) + deviation @ deviation / 2
        return loss, matrix.T @ (expit(log_odds) - labels) / len(seat_counts) + deviation / _PRIOR_DEVIATIONS

    return tuple(round(float(value), 4) for value in minimize(compute_loss, _PRIOR_MEANS, jac=True).x)
