"""What the algorithms for linear bandits share: noise, and the tuning of exponential weights."""

from collections.abc import Iterator
from math import log, sqrt
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from onlinelin import limits
from onlinelin.actions import ActionSet
from onlinelin.algorithms.base import SIGNED, Algorithm, Horizon, Problem, Range, Tuning
from onlinelin.algorithms.feedback import Feedback
from onlinelin.parts.kernel import loss_map
from onlinelin.parts.noise import Clipped, Units
from onlinelin.parts.rates import Rate, at_round, rate

Size = Annotated[float, Field(ge=0, le=limits.LOSS)]

# Stands in for the horizon when there is none. Only its logarithm matters.
_MANY_ROUNDS = 10**9


class LinearBandit(Algorithm):
    """Losses are linear in the action, and lie in [-1, 1] or the stated `loss_range`.

    Noise that keeps them in that range needs no option, whether it is added to the loss or to the
    loss vector (chapter 29). Both options here are in the units of the loss:

    `noise` is the standard deviation of Gaussian or lighter-tailed noise that may leave the range,
    which then describes the mean loss. Any loss is accepted. The range is widened until a run
    has one chance in n of leaving it, and what does leave it is clipped.

    `misspecification` is how far the mean loss may be from linear.
    """

    horizon: Horizon = None
    noise: Size = 0.0
    misspecification: Size = 0.0

    def __repr_args__(self) -> Iterator[tuple[str, Any]]:
        rare = "noise", "misspecification", "confidence"
        return ((name, value) for name, value in self if value or name not in rare)

    def assumed_range(self) -> Range | None:
        return SIGNED

    def feedback(self, actions: ActionSet, loss_range: Range | None) -> Feedback:
        if self.noise:
            return Feedback(-limits.LOSS, limits.LOSS)
        return super().feedback(actions, loss_range)

    def _margin(self) -> float:
        return self.noise * sqrt(2 * log(2 * (self.horizon or _MANY_ROUNDS) ** 2))

    def _unit(self, problem: Problem) -> float:
        """The user's loss that the kernel sees as 1."""
        return problem.stretch(SIGNED) + self._margin()

    def _units(self, problem: Problem) -> Units:
        low, high = problem.loss_range or SIGNED
        units = loss_map((low - self._margin(), high + self._margin()), SIGNED)
        return Clipped(units) if self.noise else units

    def _regret(self, problem: Problem, bound: float) -> float:
        """A bound in the user's units. A run that is ever clipped costs at most 2n."""
        return bound * self._unit(problem) + (2 * problem.stretch(SIGNED) if self.noise else 0)


class Weights(NamedTuple):
    """The constants of Theorem 27.1: the prior costs H = entropy + growth ln(t + 1)."""

    entropy: float
    g: float
    rank: int
    growth: float = 0.0

    def schedule(self, horizon: int | None) -> Rate:
        caution = 1 if horizon else 2
        return rate(
            self.entropy / caution,
            growth=self.growth / caution,
            per_round=2 * self.g + self.rank,
            horizon=horizon,
            cap=1 / (2 * caution * self.g),
        )

    def regret(self, horizon: int | None, rounds: int) -> float:
        n = horizon or rounds
        entropy = self.entropy + self.growth * log(n + 1)
        return 2 * sqrt((1 if horizon else 2) * (2 * self.g + self.rank) * n * entropy)


class ExponentialWeights(LinearBandit):
    """No bound is known for these under misspecification."""

    def _report(self, problem: Problem, rounds: int, weights: Weights) -> Tuning:
        eta = at_round(weights.schedule(self.horizon), rounds)
        bound = self._regret(problem, weights.regret(self.horizon, rounds))
        tuned = {"learning_rate": eta, "exploration": eta * weights.g}
        return Tuning(
            None if self.misspecification else bound,
            tuned | {"leverage": weights.g, "rank": weights.rank},
        )
