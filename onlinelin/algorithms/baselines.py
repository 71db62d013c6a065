"""What people run today, as specs, so that it can be compared with the rest."""

from typing import Annotated

import numpy as np
from pydantic import Field

from onlinelin.actions import ActionSet, Arms, Ball
from onlinelin.algorithms.base import UNIT, Algorithm, Derived, Problem, Range
from onlinelin.algorithms.shares import Shares, distribution
from onlinelin.errors import InvalidState
from onlinelin.parts.ball import AxisSampler
from onlinelin.parts.baselines import BetaPosterior, Greedy, Weighted
from onlinelin.parts.kernel import Kernel, loss_map
from onlinelin.parts.menu import menu
from onlinelin.parts.placed import Placed
from onlinelin.parts.potentials import BallBarrier
from onlinelin.parts.rates import rate


class Uniform(Algorithm):
    """Plays every arm equally often; on a ball, every end of an axis. It learns nothing.

    >>> import onlinelin as ol
    >>> ol.Learner(["a", "b"], ol.Uniform()).probabilities()
    {'a': 0.5, 'b': 0.5}
    """

    def build(self, problem: Problem) -> Kernel:
        if isinstance(ball := problem.actions, Ball):
            estimates, scores, centroid = np.zeros((3, ball.dimension))
            still = rate(0, per_round=1), loss_map(UNIT, UNIT), 0.0, False
            sampler = AxisSampler(BallBarrier(), *still, estimates, np.zeros(2), scores, centroid)
            return Placed(sampler, ball.center, ball.radius)
        k = self._require(problem.actions, Arms).units
        return menu(Weighted(np.ones(k)), k, problem.min_probability)


class Fixed(Algorithm):
    """Plays the given `shares`, by name or in the arms' order. It learns nothing.

    Arms without a share, and arms added later, are played only if no eligible arm has one.

    >>> import onlinelin as ol
    >>> ol.Learner(["a", "b"], ol.Fixed(shares={"a": 3, "b": 1})).probabilities()
    {'a': 0.75, 'b': 0.25}
    """

    shares: Shares

    def __init__(self, shares: object = None, **options: object) -> None:
        super().__init__(**options | {"shares": shares})

    def derive(self, actions: ActionSet, earlier: Derived) -> Derived:
        if earlier:
            return {"weights": np.append(earlier["weights"], 0.0)}
        arms = self._require(actions, Arms)
        return {"weights": distribution(self.shares, arms, "`shares`", at_creation=True)}

    def build(self, problem: Problem) -> Kernel:
        k, weights = self._require(problem.actions, Arms).units, problem.derived["weights"]
        if weights.shape != (k,) or weights.min() < 0:
            raise InvalidState("The stored shares are not a distribution over the arms.")
        return menu(Weighted(weights), k, problem.min_probability)


class EpsilonGreedy(Algorithm):
    """Plays uniformly with chance `epsilon`, and otherwise the arm with the least mean loss.

    Untried arms come first, and ties are shared. It takes losses of any range.

    >>> import onlinelin as ol
    >>> ol.Learner(["a", "b"], ol.EpsilonGreedy(epsilon=0.05)).choose().probability
    0.5
    """

    needs_order = True
    epsilon: Annotated[float, Field(ge=0, le=1)] = 0.1

    def build(self, problem: Problem) -> Kernel:
        k = self._require(problem.actions, Arms).units
        return menu(Greedy(self.epsilon, np.zeros(k), np.zeros(k)), k, problem.min_probability)


class Thompson(Algorithm):
    """Thompson sampling from uniform Beta priors, for losses in [0, 1] or the stated range.

    Each arm's chance of being best is integrated numerically, and the action is drawn from the
    result. So the probability reported is exactly the one that was used.

    >>> import onlinelin as ol
    >>> round(ol.Learner(["a", "b"], ol.Thompson(), loss_range=(-1, 0)).choose().probability, 9)
    0.5
    """

    needs_order = True

    def assumed_range(self) -> Range:
        return UNIT

    def build(self, problem: Problem) -> Kernel:
        k = self._require(problem.actions, Arms).units
        policy = BetaPosterior(loss_map(problem.loss_range or UNIT, UNIT), *np.zeros((5, k)))
        return menu(policy, k, problem.min_probability)
