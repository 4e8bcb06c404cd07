"""Fits a panel's weights to cases on which every seat was asked."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import mode
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, logit

from moothall.core.cases import Case
from moothall.core.weights import Skill, Weights, rivals, sureness
from moothall.track.median_calibration import fit_median_calibration

type Array = NDArray[Any]

_FAILED, _RIGHT = -1, 0
# Confidences that a model must have stated for its usual one to be known.
_FEWEST_STATED = 10
# Plenty to fit two numbers, and a bound on the time.
_POOLING_CASES = 1000
# The normal priors of overlap and growth: their means, and the spread of each.
_POOLING_PRIOR, _POOLING_SPREAD = np.array([0.4, 0.0]), 0.3


def fit(cases: Sequence[Case], models: Sequence[str]) -> Weights:
    """A row of each array is a case, and a column a model. In `votes`, each wrong answer has a number from 1."""
    models = sorted(models)
    answers = [[case.answers[model] for model in models] for case in cases]
    votes = np.array([_coded(case.truth, [a.choice for a in row]) for case, row in zip(cases, answers, strict=True)])
    sure = np.array([[np.nan if None in a[:2] else sureness(a.confidence or 0) for a in row] for row in answers])
    costs = np.array([[answer.cost_usd for answer in row] for row in answers], float)
    options = np.array([case.options for case in cases])

    usual = _means(sure, _FEWEST_STATED)
    sure = np.nan_to_num(sure - usual)
    herding = _herding(votes, options)
    wrong = np.array([rivals(herding, case.options) for case in cases])
    skill, slope = _skills(votes, sure, np.log(wrong))

    order = np.argsort(-skill, kind="stable")
    some = slice(None, None, -(-len(cases) // _POOLING_CASES))
    overlap, growth = _pooling(votes[some, order], (skill + slope * sure)[some, order], options[some], wrong[some])
    answered, cost = ((votes != _FAILED).sum(0) + 1) / (len(cases) + 1), _means(costs, _FEWEST_STATED)
    substitutes = [mode(answer.substitute for answer in column) for column in zip(*answers, strict=True)]
    weights = Weights(
        skills=tuple(
            Skill(models[m], _plain(skill[m]), _known(usual[m]), _plain(answered[m]), _known(cost[m]), substitutes[m])
            for m in order
        ),
        cases=len(cases),
        slope=_plain(slope),
        herding=_plain(herding),
        overlap=_plain(overlap),
        growth=_plain(growth),
    )
    calibration = fit_median_calibration(cases[some], weights, _list_seat_counts(1, len(models)))
    return replace(weights, median_calibration=calibration)


def _list_seat_counts(minimum: int, seat_count: int) -> list[int]:
    return sorted({min(count, seat_count) for count in (*range(minimum, 6), 8, 16, seat_count)})


def _coded(truth: str | None, choices: Sequence[str | None]) -> list[int]:
    codes = {None: _FAILED, truth: _RIGHT}
    return [codes.setdefault(choice, len(codes) - 1) for choice in choices]


def _means(values: Array, fewest: int) -> Array:
    known = (~np.isnan(values)).sum(0)
    return np.where(known >= fewest, np.nansum(values, 0) / np.maximum(known, 1), np.nan)


def _plain(number: float) -> float:
    return float(f"{number:.5g}")


def _known(number: float) -> float | None:
    return None if np.isnan(number) else _plain(number)


def _herding(votes: Array, options: Array) -> float:
    """The share of pairs of wrong ballots that coincide beyond chance, by Laplace's rule."""
    backers = np.stack([(votes == code).sum(1) for code in range(1, votes.shape[1] + 1)], 1)
    alike, pairs = (backers * (backers - 1) / 2).sum(1), backers.sum(1) * (backers.sum(1) - 1) / 2
    by_chance = np.where(options > 0, 1 / np.maximum(options - 1, 1), 0)
    return float((max((alike - by_chance * pairs).sum(), 0) + 1) / (((1 - by_chance) * pairs).sum() + 2))


def _skills(votes: Array, sure: Array, offset: Array) -> tuple[Array, float]:
    """A logistic regression: a ballot's log-odds of being right are its model's skill + slope × sureness − offset.

    Skills are shrunk toward their mean by the spread that is seen among them. The mean and the slope have standard
    normal priors.
    """
    cast, right = votes != _FAILED, votes == _RIGHT
    spread = max(logit((right.sum(0) + 1) / (cast.sum(0) + 2)).var(), 0.01)

    def loss(point: Array) -> tuple[float, Array]:
        skill, slope = point[:-1], point[-1]
        odds = skill + slope * sure - offset[:, None]
        miss = (expit(odds) - right) * cast
        apart, level = skill - skill.mean(), skill.mean() - offset.mean()
        prior = (apart @ apart / spread + level**2 + slope**2) / 2
        gradient = np.append(miss.sum(0) + apart / spread + level / len(skill), (miss * sure).sum() + slope)
        return ((np.logaddexp(0, odds) - right * odds) * cast).sum() + prior, gradient

    bounds = [(None, None)] * votes.shape[1] + [(0, None)]
    found = minimize(loss, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds).x
    return found[:-1], found[-1]


def _pooling(votes: Array, evidence: Array, options: Array, wrong: Array) -> Array:
    """Overlap and growth, fitted to the truth as it looks after the strongest 2, 3, ... seats."""
    seats = votes.shape[1]
    sizes = _list_seat_counts(2, seats)
    heard = np.concatenate([np.where(np.arange(seats) < size, votes, _FAILED) for size in sizes])
    kept = np.flatnonzero((heard != _FAILED).any(1))
    case = kept % len(options)
    surprise = Surprise(heard[kept], evidence[case], options[case], wrong[case])

    def loss(point: Array) -> float:
        prior = (((point - _POOLING_PRIOR) / _POOLING_SPREAD) ** 2).sum() / 2
        return float(surprise(*point).sum() / len(sizes) + prior)

    bounds = [(0.01, 0.95), (-1, 1)]
    found: Array = minimize(loss, _POOLING_PRIOR, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-6}).x
    return found


class Surprise:
    """Minus the log of the chance that `Weights.chances` gives the truth, for many cases at once."""

    def __init__(self, votes: Array, evidence: Array, options: Array, wrong: Array) -> None:
        self._evidence = np.where(votes != _FAILED, evidence, -np.inf)
        self._totals = np.cumsum(-np.sort(-self._evidence), 1)
        self._backs = votes[:, :, None] == np.arange(votes.shape[1] + 1)
        self._chosen = self._backs.any(1)
        self._ballots = (votes != _FAILED).sum(1, keepdims=True)
        left = np.maximum(options - self._chosen.sum(1), 1e-9) / np.maximum(options - 1, 1)
        self._unchosen = np.log(wrong * np.where(options > 0, left, 1)) - np.minimum(self._totals[:, 0], 0)

    def __call__(self, overlap: float, growth: float) -> Array:
        common = (overlap * self._totals / (1 + overlap * np.arange(self._totals.shape[1]))).max(1, initial=0)
        weights = np.maximum(self._evidence - common[:, None], 0) * self._ballots**growth / (1 - overlap)
        scores = np.where(self._chosen, np.einsum("cs,cso->co", weights, self._backs), -np.inf)
        total = np.logaddexp(np.logaddexp.reduce(scores, 1), self._unchosen)
        return np.asarray(total - np.where(self._chosen[:, _RIGHT], scores[:, _RIGHT], self._unchosen))
