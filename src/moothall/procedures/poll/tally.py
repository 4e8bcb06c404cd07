"""Whom a poll asks next, and what its ballots come to. The live poll, `verify` and the backtest all come here."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import exp

from moothall.core.cases import Answers
from moothall.core.errors import BadInput
from moothall.core.seat import has_quorum
from moothall.core.verdict import Status
from moothall.core.weights import Backing, Skill, Weights, rivals

# What a call of average cost must be expected to buy, in accuracy gained plus Brier score saved.
_CALL_PRICE = 0.015
# Even a free model takes time.
_LEAST_COST = 0.1
# It can take two dissenters to overturn a leader that one cannot.
_LOOKAHEAD = 2
_LEAD = 2
_ANOTHER = "\0"


@dataclass(frozen=True)
class Result:
    status: Status
    # Where the status is not `decided`, these are the leader's, if there is one.
    leader: str | None = None
    probability: float | None = None

    @property
    def choice(self) -> str | None:
        return self.leader if self.status is Status.DECIDED else None

    @property
    def stated(self) -> float | None:
        """The probability of the choice, as it is given out. No record can show that an answer is certain."""
        return None if self.probability is None or self.choice is None else min(round(self.probability, 4), 0.9999)


@dataclass(frozen=True, kw_only=True)
class Poll:
    """`heard`, below, has an answer for each seat that has been asked, whether it cast a ballot or failed."""

    seats: Sequence[str]
    # How many there are; 0 if the answer is open-ended.
    options: int
    weights: Weights | None = None
    ask_all: bool = False
    max_error: float | None = None
    # The options in their order, if they are a scale.
    scale: Sequence[str] = ()
    # What a call to each seat costs by its price list, where that is known.
    prices: Mapping[str, float] = field(default_factory=dict)

    @property
    def can_decide(self) -> bool:
        return self.max_error is None or bool(self.weights and self.weights.threshold is not None)

    def ask_next(self, heard: Answers) -> list[str]:
        """The seats to ask at once; none to stop."""
        waiting = [seat for seat in self.seats if seat not in heard]
        if self.ask_all or self.max_error is not None:
            # The bound on the error rate was found with every seat asked.
            return waiting if self.ask_all or self.can_decide else []
        if self.weights:
            return self._worth_asking(self.weights, heard)
        if not self._quorate(heard) or self._is_settled(_choices(heard), len(waiting)):
            return []
        return waiting[: 1 if heard else 2]

    def result(self, heard: Answers) -> Result:
        if self.weights and (best := self.weights.best(heard, self.options, self.scale)):
            return self._weighed(self.weights, *best, heard)
        if not self._quorate(heard):
            return Result(Status.NO_QUORUM)
        leader = self._leader(_choices(heard))
        return Result(Status.DECIDED if leader and self.can_decide else Status.NO_CONSENSUS, leader)

    def _quorate(self, heard: Answers) -> bool:
        return has_quorum(len(self.seats) - len(heard) + len(_choices(heard)), len(self.seats))

    def _leader(self, choices: Sequence[str]) -> str | None:
        """By a plain count. None is a tie."""
        if not choices:
            return None
        if self.scale:
            ranked = sorted(choices, key=self.scale.index)
            return middle if (middle := ranked[len(ranked) // 2]) == ranked[(len(ranked) - 1) // 2] else None
        return Counter(choices).most_common(1)[0][0] if _lead(choices) else None

    def _is_settled(self, choices: list[str], waiting: int) -> bool:
        if not self.scale:
            return _lead(choices) >= min(_LEAD, waiting + 1)
        median = self._leader(choices)
        is_fixed = all(self._leader(choices + [end] * waiting) == median for end in (self.scale[0], self.scale[-1]))
        return median is not None and (is_fixed or 2 * choices.count(median) - len(choices) >= _LEAD)

    def _weighed(self, weights: Weights, leader: str, probability: float, heard: Answers) -> Result:
        if self.max_error is None:
            # The record supports a depleted panel whose answer is at least as sure as its average seat's usually is.
            usual = sum(map(self._accuracy, weights.skills)) / len(weights.skills)
            supported = self._quorate(heard) or probability >= max(usual, 1 / 2)
        else:
            supported = weights.supports(probability, len(weights.backings(heard)), self.max_error)
        status = Status.DECIDED if supported else Status.NO_CONSENSUS if self._quorate(heard) else Status.NO_QUORUM
        return Result(status, leader, probability)

    def _accuracy(self, seat: Skill) -> float:
        assert self.weights
        return 1 / (1 + rivals(self.weights.herding, self.options) * exp(-seat.skill))

    @cached_property
    def _queue(self) -> list[tuple[Skill, float]]:
        """The seats, and the price of a ballot from each, with the one that buys most first."""
        assert self.weights
        skills = self.weights.skills
        # What was really paid includes a model's thinking, which a price list leaves out.
        tables = ([one.cost_usd for one in skills], [self.prices.get(one.model) for one in skills])
        costs = next(([cost or 0 for cost in table] for table in tables if None not in table and any(table)), None)
        relative = [max(cost * len(costs) / sum(costs), _LEAST_COST) for cost in costs] if costs else [1] * len(skills)
        priced = [(one, _CALL_PRICE * cost / one.answered) for one, cost in zip(skills, relative, strict=True)]
        return sorted(priced, key=lambda seat: seat[1] - self._accuracy(seat[0]) ** 2)

    def _worth_asking(self, weights: Weights, heard: Answers) -> list[str]:
        """The first seat that, alone or with the one after it, is expected to buy more than it costs."""
        queue, backings = [seat for seat in self._queue if seat[0].model not in heard], weights.backings(heard)
        if not backings:
            return [one.model for one, _ in queue[:1]]
        for place, (one, price) in enumerate(queue):
            if any(one.skill <= other.skill and price >= cheaper for other, cheaper in queue[:place]):
                continue
            for ahead in (queue[place : place + count] for count in range(1, _LOOKAHEAD + 1)):
                if self._gain(weights, backings, [seat.skill for seat, _ in ahead]) > sum(cost for _, cost in ahead):
                    return [one.model]
        return []

    def _gain(self, weights: Weights, backings: list[Backing], skills: Sequence[float]) -> float:
        """An answer that is right with probability p is worth its accuracy less its Brier score, which is p².

        The seats are imagined all backing the leader, or all its rival. A calibrated probability does not move on
        average, and that fixes how likely each is.
        """
        chances = weights.chances(backings, self.options)
        leader, rival = [*sorted(chances, key=lambda choice: -chances[choice]), _ANOTHER][:2]
        backed, opposed = (
            weights.chances([*backings, *(Backing(skill, side) for skill in skills)], self.options)
            for side in (leader, rival)
        )
        rise, fall = backed[leader] - chances[leader], chances[leader] - opposed[leader]
        if rise <= 0 or fall <= 0:
            return 0
        dissent = rise / (rise + fall)
        return (1 - dissent) * backed[leader] ** 2 + dissent * max(opposed.values()) ** 2 - chances[leader] ** 2


def check_max_error(rate: float | None) -> None:
    if rate is not None and not 0 < rate < 1:
        raise BadInput(f"--max-error {rate:g} is not between 0 and 1. For 5%, give 0.05.")


def _choices(heard: Answers) -> list[str]:
    return [answer.choice for answer in heard.values() if answer.choice is not None]


def _lead(choices: Sequence[str]) -> int:
    first, second = [*(count for _, count in Counter(choices).most_common(2)), 0, 0][:2]
    return first - second
