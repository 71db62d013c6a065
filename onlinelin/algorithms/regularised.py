"""Follow-the-regularised-leader: any potential, on any set that it fits."""

from math import sqrt

import numpy as np

from onlinelin.actions import Arms
from onlinelin.algorithms.base import UNIT, Algorithm, Horizon, Problem, Range
from onlinelin.algorithms.potentials import Negentropy, Potential
from onlinelin.parts.importance import ImportanceWeighted
from onlinelin.parts.kernel import Kernel, loss_map
from onlinelin.parts.menu import menu
from onlinelin.parts.rates import rate


class FTRL(Algorithm):
    """Play the maximiser of -eta (estimated losses so far).a - F(a) (Theorem 28.5)."""

    potential: Potential = Negentropy()
    horizon: Horizon = None

    def assumed_range(self) -> Range:
        return UNIT

    def build(self, problem: Problem) -> Kernel:
        k, f = len(self._require(problem.actions, Arms).names), self.potential.separable()
        budget = self.potential.spread(k, max(self.horizon or 10**6, 2)) * (
            2 if self.horizon else 1
        )
        variance = k * k * f.sensitivity(1 / k)
        if self.potential.is_steep():
            eta, mixing = rate(budget, per_round=variance, horizon=self.horizon), 0.0
        else:
            eta = rate(budget, per_round=sqrt(2 * variance), horizon=self.horizon, power=2 / 3)
            mixing = sqrt(variance / 2)
        units = loss_map(problem.loss_range or UNIT, UNIT)
        policy = ImportanceWeighted(
            self.potential.on_simplex(), eta, units, 0.0, np.zeros(k), np.zeros(k), mixing
        )
        return menu(policy, k, problem.min_probability)
