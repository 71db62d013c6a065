"""The published algorithms for k arms: one estimator under different potentials and rates.

They assume losses in [0, 1], or map a stated `loss_range` there. They ignore features. With a
`horizon` of n rounds each takes its theorem's constants, and past n its rate decays as 1/sqrt(t).
Theorem numbers are those of Lattimore and Szepesvari, *Bandit Algorithms*.
"""

from abc import abstractmethod
from math import log, sqrt

import numpy as np

from onlinelin.actions import Arms
from onlinelin.algorithms.base import UNIT, Algorithm, Horizon, Problem, Range, Tuning
from onlinelin.parts import potentials
from onlinelin.parts.importance import ImportanceWeighted
from onlinelin.parts.kernel import Kernel, loss_map
from onlinelin.parts.menu import menu
from onlinelin.parts.rates import Rate, at_round, rate

_RISK = 0.05


class _KArmed(Algorithm):
    horizon: Horizon = None

    def assumed_range(self) -> Range:
        return UNIT

    @abstractmethod
    def _recipe(self, k: int) -> tuple[potentials.SimplexPotential, Rate, float]:
        """The potential, the rate, and the implicit exploration as a multiple of the rate."""

    @abstractmethod
    def _regret(self, k: int, n: int) -> float:
        """The bound for losses in [0, 1]."""

    def build(self, problem: Problem) -> Kernel:
        k = len(self._require(problem.actions, Arms).names)
        potential, eta, bias = self._recipe(k)
        units = loss_map(problem.loss_range or UNIT, UNIT)
        policy = ImportanceWeighted(potential, eta, units, bias, np.zeros(k), np.zeros(k))
        return menu(policy, k, problem.min_probability)

    def tuning(self, problem: Problem, rounds: int) -> Tuning:
        k = len(self._require(problem.actions, Arms).names)
        _, schedule, bias = self._recipe(k)
        eta, regret = at_round(schedule, rounds), self._regret(k, self.horizon or rounds)
        return Tuning(
            regret * problem.stretch(UNIT),
            {"learning_rate": eta} | ({"implicit_exploration": bias * eta} if bias else {}),
        )


class Exp3(_KArmed):
    """Exponential weights (Theorem 11.2).

    eta = sqrt(2 ln k / (nk)) gives regret at most sqrt(2nk ln k). Anytime, eta = sqrt(ln k / (tk))
    gives 2 sqrt(nk ln k).

    >>> import onlinelin as ol
    >>> ol.Learner(["a", "b"], ol.Exp3(horizon=1_000)).choose().probability
    0.5
    """

    def _recipe(self, k: int) -> tuple[potentials.SimplexPotential, Rate, float]:
        eta = rate((2 if self.horizon else 1) * log(k), per_round=k, horizon=self.horizon)
        return potentials.Negentropy(), eta, 0.0

    def _regret(self, k: int, n: int) -> float:
        return sqrt((2 if self.horizon else 4) * n * k * log(k))


class Exp3IX(_KArmed):
    """Exp3 with implicit exploration, whose bound holds with high probability (Theorem 12.1).

    The estimate is Y / (P + eta / 2), with eta = sqrt(2 ln(k + 1) / (nk)). Anytime, it is
    eta = sqrt(ln k / (tk)) (Neu 2015). The probability reported is P itself. `bound` gives
    the regret that a run stays under with probability 95%.
    """

    def _recipe(self, k: int) -> tuple[potentials.SimplexPotential, Rate, float]:
        eta = rate(2 * log(k + 1) if self.horizon else log(k), per_round=k, horizon=self.horizon)
        return potentials.Negentropy(), eta, 0.5

    def _regret(self, k: int, n: int) -> float:
        if not self.horizon:  # Neu's Theorem 1.
            root = sqrt(n * k / log(max(k, 2)))
            return 4 * sqrt(n * k * log(k)) + (2 * root + 1) * log(2 / _RISK)
        root = sqrt(n * k / (2 * log(k + 1)))
        return sqrt(8 * n * k * log(k + 1)) + root * log(1 / _RISK) + log((k + 1) / _RISK)


class TsallisINF(_KArmed):
    """FTRL with the potential -2 sum(sqrt(a)).

    eta = sqrt(2 / n) gives regret at most sqrt(8kn). Anytime, eta = 1 / sqrt(t) gives 4 sqrt(kn),
    and logarithmic regret where losses are stochastic (Zimmert and Seldin 2019).
    """

    def _recipe(self, k: int) -> tuple[potentials.SimplexPotential, Rate, float]:
        root = sqrt(k)
        # Tsallis(0.5) is twice this potential, so it takes twice the rate.
        eta = rate(4 * (2 if self.horizon else 1) * root, per_round=root, horizon=self.horizon)
        return potentials.Tsallis(0.5), eta, 0.0

    def _regret(self, k: int, n: int) -> float:
        return sqrt((8 if self.horizon else 16) * k * n)


class LogBarrier(_KArmed):
    """FTRL with the potential -sum(ln a), whose regret shrinks with the losses themselves.

    eta = sqrt(C / (1 + S)), where S sums the squared losses. C = k ln(n / k) gives regret at most
    k + 2 sqrt(C (1 + S)), and plays uniformly if n <= k. Anytime, C = k. `bound` takes the worst
    case, S = n, and `parameters` gives the first rate, which losses then lower.
    """

    def _recipe(self, k: int) -> tuple[potentials.SimplexPotential, Rate, float]:
        budget = k * log(max(self.horizon, k) / k) if self.horizon else k
        return potentials.LogBarrier(), rate(budget, initial=1, per_square=1), 0.0

    def _regret(self, k: int, n: int) -> float:
        spread = log(max(n, k) / k)
        return k + (2 * sqrt(spread) if self.horizon else 1 + spread) * sqrt(k * (1 + n))
