"""FTRL for linear bandits on the ball."""

from math import log, sqrt

import numpy as np

from onlinelin.actions import Ball
from onlinelin.algorithms.base import SIGNED, Problem, Range, Tuning
from onlinelin.algorithms.linear import LinearBandit
from onlinelin.parts.ball import AxisSampler
from onlinelin.parts.placed import Placed
from onlinelin.parts.potentials import BallBarrier
from onlinelin.parts.rates import Rate, at_round, rate


class BallFTRL(LinearBandit):
    """FTRL with the ball's barrier, exploring along the axes (Algorithm 17, Theorem 28.11).

    Losses are linear and lie in [-1, 1] or the stated `loss_range`. In d dimensions,
    eta = min(1 / (3d), sqrt(ln n / (3dn))) gives regret at most 2 sqrt(3nd ln n). Anytime,
    eta = min(1 / (2d), sqrt(ln(t + 1) / (2dt))) gives 1 + 2d ln n + 2 sqrt(2dn ln(n + 1)).

    `baseline=True` removes a constant offset from the loss, which no theorem covers. Without a
    `loss_range` it then takes any loss, and is tuned for losses within 1 of the offset.

    A center away from the origin adds an offset that varies, and so do `noise` and
    `misspecification` (see `LinearBandit`). Where their size is s, d under the square roots
    becomes about d + (ds)^2. Misspecification also adds 2ns (1 + sqrt(d)) to the bound.

    >>> import onlinelin as ol
    >>> ol.Learner(ol.Ball(2), ol.BallFTRL()).choose().probability
    0.25
    """

    baseline: bool = False

    def assumed_range(self) -> Range | None:
        return None if self.baseline else SIGNED

    def build(self, problem: Problem) -> Placed:
        ball = self._require(problem.actions, Ball)
        d = ball.dimension
        sampler = AxisSampler(
            BallBarrier(),
            self._schedule(problem),
            self._units(problem),
            margin=2.0 * self._step(d) if self.horizon else 0.0,
            subtracts=self.baseline,
            estimates=np.zeros(d),
            explored=np.zeros(2),
            scores=np.zeros(d),
            centroid=np.zeros(d),
        )
        return Placed(sampler, ball.center, ball.radius)

    def tuning(self, problem: Problem, rounds: int) -> Tuning:
        d, variance = problem.actions.width, self.variance(problem)
        eta, n = at_round(self._schedule(problem), rounds), max(self.horizon or rounds, 2)
        if self.horizon:
            regret, radius = 2 * sqrt(3 * n * variance * log(n)), 1 - 2 * self._step(d) * eta
        else:
            regret, radius = 1 + 2 * d * log(n) + 2 * sqrt(2 * variance * n * log(n + 1)), 1.0
        bound = self._regret(problem, regret) + 2 * self.misspecification * rounds * (1 + sqrt(d))
        return Tuning(None if self.baseline else bound, {"learning_rate": eta, "radius": radius})

    def _step(self, d: int) -> int:
        """The largest estimate, times its chance."""
        return d * (2 if self.baseline else 1)

    def variance(self, problem: Problem) -> float:
        """The most that h E|estimate|^2 can be, where h is the chance of exploring."""
        ball, unit = self._require(problem.actions, Ball), self._unit(problem)
        d, away = ball.dimension, float(np.linalg.norm(ball.center))
        offset = away / (away + ball.radius)  # The most that the center adds to a loss of size 1.
        linear = d * (1 + sqrt(d) * min(self.misspecification / unit, 1)) ** 2
        return linear + d * d * (offset**2 + (self.noise / unit) ** 2)

    def _schedule(self, problem: Problem) -> Rate:
        variance, step = self.variance(problem), self._step(problem.actions.width)
        if self.horizon:
            n = max(self.horizon, 2)
            return rate(log(n) / 3, per_round=variance, horizon=n, cap=1 / (3 * step))
        return rate(0, growth=1 / 2, per_round=variance, cap=1 / (2 * step))
