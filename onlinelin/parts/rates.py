"""Learning rates of the form sqrt(budget / variance so far).

Late feedback adds to the variance the number of decisions that were open at each draw (Gyorgy
and Joulani 2021). That is proved for anytime Exp3 and a heuristic for the rest.
"""

import math
from typing import NamedTuple

import numpy as np

from onlinelin.parts.compiled import Learned, part

_ROUNDS, _EXTRA = 0, 1


@part
class Rate(NamedTuple):
    """min(cap, sqrt((budget + growth ln(t + 1)) / (initial + per_round t + per_square S + D))).

    t is the round, or the horizon until that is passed. S sums the squared losses, and D the
    decisions that were open at each draw. Learners that must force exploration replace the
    square root with another `power`.
    """

    budget: float
    growth: float
    initial: float
    per_round: float
    per_square: float
    horizon: float
    cap: float
    totals: Learned
    power: float = 0.5

    def current(self, waiting: float) -> float:
        rounds = max(self.totals[_ROUNDS] + waiting + 1, self.horizon)
        budget = self.budget + (self.growth * math.log(rounds + 1) if self.growth else 0.0)
        # The least that the open decisions and this one will add to D.
        pending = waiting * (waiting + 1) / 2
        variance = self.initial + self.per_round * rounds + self.totals[_EXTRA] + pending
        ratio = budget / variance
        return min(self.cap, math.sqrt(ratio) if self.power == 0.5 else math.pow(ratio, self.power))

    def record(self, waiting: float, loss: float) -> None:
        self.totals[_ROUNDS] += 1
        self.totals[_EXTRA] += waiting + self.per_square * loss * loss


def rate(
    budget: float,
    *,
    growth: float = 0,
    initial: float = 0,
    per_round: float = 0,
    per_square: float = 0,
    horizon: int | None = None,
    cap: float = 1e300,
    power: float = 0.5,
) -> Rate:
    constants = budget, growth, initial, per_round, per_square, horizon or 0, cap
    return Rate._make([*map(float, constants), np.zeros(2), power])


def constant(value: float) -> Rate:
    return rate(1e300, initial=1, cap=value)


def at_round(schedule: Rate, t: int) -> float:
    """The rate in round t, if feedback is prompt and adds nothing to S."""
    return float(schedule._replace(totals=np.array([t - 1.0, 0.0])).current(0.0))
