"""The published algorithms for k arms: one estimator under different potentials and rates.

They assume losses in [0, 1], or map a stated `loss_range` there. They ignore features. With a
`horizon` of n rounds each takes its theorem's constants, and past n its rate decays as 1/sqrt(t).
Theorem numbers are those of Lattimore and Szepesvari, *Bandit Algorithms*.
"""

from math import log, sqrt

import numpy as np

from onlinelin.actions import Arms
from onlinelin.algorithms.base import Algorithm, Horizon, Problem, Range
from onlinelin.parts import potentials
from onlinelin.parts.importance import ImportanceWeighted
from onlinelin.parts.kernel import Kernel, loss_map
from onlinelin.parts.menu import menu
from onlinelin.parts.rates import Rate, rate

_UNIT = (0.0, 1.0)


class _KArmed(Algorithm):
    horizon: Horizon = None

    def assumed_range(self) -> Range:
        return _UNIT

    def _arms(self, problem: Problem) -> int:
        return len(self._require(problem.actions, Arms).names)

    def _ftrl(
        self, problem: Problem, potential: potentials.SimplexPotential, eta: Rate, bias: float = 0.0
    ) -> Kernel:
        k = self._arms(problem)
        units = loss_map(problem.loss_range or _UNIT, _UNIT)
        policy = ImportanceWeighted(potential, eta, units, bias, np.zeros(k), np.zeros(k))
        return menu(policy, k, problem.min_probability)


class Exp3(_KArmed):
    """Exponential weights (Theorem 11.2).

    eta = sqrt(2 ln k / (nk)) gives regret at most sqrt(2nk ln k). Anytime, eta = sqrt(ln k / (tk))
    gives 2 sqrt(nk ln k).

    >>> import onlinelin as ol
    >>> ol.Learner(["a", "b"], ol.Exp3(horizon=1_000)).choose().probability
    0.5
    """

    def build(self, problem: Problem) -> Kernel:
        k = self._arms(problem)
        eta = rate((2 if self.horizon else 1) * log(k), per_round=k, horizon=self.horizon)
        return self._ftrl(problem, potentials.Negentropy(), eta)


class Exp3IX(_KArmed):
    """Exp3 with implicit exploration, whose bound holds with high probability (Theorem 12.1).

    The estimate is Y / (P + eta / 2), with eta = sqrt(2 ln(k + 1) / (nk)). Anytime, it is
    eta = sqrt(ln k / (tk)) (Neu 2015). The probability reported is P itself.
    """

    def build(self, problem: Problem) -> Kernel:
        k = self._arms(problem)
        eta = rate(2 * log(k + 1) if self.horizon else log(k), per_round=k, horizon=self.horizon)
        return self._ftrl(problem, potentials.Negentropy(), eta, bias=0.5)


class TsallisINF(_KArmed):
    """FTRL with the potential -2 sum(sqrt(a)).

    eta = sqrt(2 / n) gives regret at most sqrt(8kn). Anytime, eta = 1 / sqrt(t) gives 4 sqrt(kn),
    and logarithmic regret where losses are stochastic (Zimmert and Seldin 2019).
    """

    default_for = (Arms,)

    def build(self, problem: Problem) -> Kernel:
        root = sqrt(self._arms(problem))
        # Tsallis(0.5) is twice this potential, so it takes twice the rate.
        eta = rate(4 * (2 if self.horizon else 1) * root, per_round=root, horizon=self.horizon)
        return self._ftrl(problem, potentials.Tsallis(0.5), eta)


class LogBarrier(_KArmed):
    """FTRL with the potential -sum(ln a), whose regret shrinks with the losses themselves.

    eta = sqrt(C / (1 + S)), where S sums the squared losses. C = k ln(n / k) gives regret at most
    k + 2 sqrt(C (1 + S)), and plays uniformly if n <= k. Anytime, C = k.
    """

    def build(self, problem: Problem) -> Kernel:
        k = self._arms(problem)
        budget = k * log(max(self.horizon, k) / k) if self.horizon else k
        return self._ftrl(problem, potentials.LogBarrier(), rate(budget, initial=1, per_square=1))
