"""FTRL for linear bandits on the ball."""

from math import log

import numpy as np

from onlinelin.actions import Ball
from onlinelin.algorithms.base import Algorithm, Horizon, Problem, Range
from onlinelin.parts.ball import AxisSampler
from onlinelin.parts.kernel import Kernel, loss_map
from onlinelin.parts.placed import Placed
from onlinelin.parts.potentials import BallBarrier
from onlinelin.parts.rates import rate

_SIGNED = (-1.0, 1.0)


class BallFTRL(Algorithm):
    """FTRL with the ball's barrier, exploring along the axes (Algorithm 17, Theorem 28.11).

    Losses are linear and lie in [-1, 1] or the stated `loss_range`. In d dimensions,
    eta = min(1 / (3d), sqrt(ln n / (3dn))) gives regret at most 2 sqrt(3nd ln n). Anytime,
    eta = min(1 / (2d), sqrt(ln(t + 1) / (2dt))) gives 1 + 2d ln n + 2 sqrt(2dn ln(n + 1)).

    `baseline=True` removes a constant offset from the loss. Without a `loss_range` it then takes
    any loss, and is tuned for losses within 1 of the offset. A center away from the origin adds
    an offset that varies, which the theorem does not cover; the rate is lowered to match.

    >>> import onlinelin as ol
    >>> ol.Learner(ol.Ball(2), ol.BallFTRL()).choose().probability
    0.25
    """

    horizon: Horizon = None
    baseline: bool = False

    def assumed_range(self) -> Range | None:
        return None if self.baseline else _SIGNED

    def build(self, problem: Problem) -> Kernel:
        ball = self._require(problem.actions, Ball)
        d, away = ball.dimension, float(np.linalg.norm(ball.center))
        offset = away / (away + ball.radius)  # The most that the center adds to a loss of size 1.
        variance = d + (d * offset) ** 2
        step = d * (2 if self.baseline else 1)  # The largest estimate, times its chance.
        if self.horizon:
            n = max(self.horizon, 2)
            eta = rate(log(n) / 3, per_round=variance, horizon=n, cap=1 / (3 * step))
        else:
            eta = rate(0, growth=1 / 2, per_round=variance, cap=1 / (2 * step))
        sampler = AxisSampler(
            BallBarrier(),
            eta,
            loss_map(problem.loss_range or _SIGNED, _SIGNED),
            margin=2.0 * step if self.horizon else 0.0,
            subtracts=self.baseline,
            estimates=np.zeros(d),
            explored=np.zeros(2),
            scores=np.zeros(d),
            centroid=np.zeros(d),
        )
        return Placed(sampler, ball.center, ball.radius)
