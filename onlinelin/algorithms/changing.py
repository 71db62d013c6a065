"""Linear Exp3 where the arms' features change each round, and come with the request."""

from abc import abstractmethod
from math import log
from typing import Annotated

import numpy as np
from pydantic import Field, field_validator

from onlinelin import limits
from onlinelin.actions import Arms
from onlinelin.algorithms.base import Problem, Tuning
from onlinelin.algorithms.linear import ExponentialWeights, Weights
from onlinelin.errors import InvalidInput
from onlinelin.parts.advice import TOLERANCE, advised
from onlinelin.parts.compiled import Floats
from onlinelin.parts.kernel import Kernel
from onlinelin.parts.menu import menu

_MOST_COLUMNS = limits.FEATURE_RANK - 1  # The constant is one more.
_Weight = Annotated[float, Field(ge=-limits.LOSS, le=limits.LOSS)]
_Policy = Annotated[tuple[_Weight, ...], Field(min_length=1, max_length=_MOST_COLUMNS)]


class _Changing(ExponentialWeights):
    @abstractmethod
    def _policies(self) -> Floats:
        """A column for each feature, and no rows if the arms themselves compete."""

    def _weights(self, problem: Problem) -> Weights:
        """With bounds on the rank and on g, which hold whatever a round's features are."""
        arms, (policies, dimension) = self._require(problem.actions, Arms), self._policies().shape
        if arms.features is not None:
            raise InvalidInput(
                f"{type(self).__name__} takes features with each request, so give it only the "
                "arms' names. For features that never change, use LinearExp3."
            )
        limits.check("feature values in a request", arms.units * dimension, limits.REQUEST_FEATURES)
        rank = min(dimension + 1, arms.units)
        return Weights(log(policies or arms.units), (1 + TOLERANCE) * rank, rank)

    def build(self, problem: Problem) -> Kernel:
        weights, k = self._weights(problem), problem.actions.units
        eta = weights.schedule(self.horizon)
        policy = advised(eta, self._units(problem), k, weights.rank, self._policies())
        return menu(policy, k, problem.min_probability)

    def tuning(self, problem: Problem, rounds: int) -> Tuning:
        return self._report(problem, rounds, self._weights(problem))


class ChangingExp3(_Changing):
    """`LinearExp3` for arms that have `dimension` new features in each round.

    It competes with the best fixed *arm*. Features only tell it what one arm's loss says about the
    others' in the same round. To choose by the features, use `PolicyExp3` or `SquareCB`.

    Each round's losses are affine in that round's features, and lie in [-1, 1] or the stated
    `loss_range`. The rates and bounds are those of `LinearExp3`, with d = min(dimension + 1, k) and
    g = 1.25 d. A round explores by its own design's g, so `exploration` is an upper bound.

    >>> import onlinelin as ol
    >>> backends = ol.Learner(["a", "b"], ol.ChangingExp3(dimension=1))
    >>> round(backends.choose(features={"a": 0.2, "b": 0.9}).probability, 3)
    0.5
    """

    dimension: Annotated[int, Field(ge=1, le=_MOST_COLUMNS)]

    def _policies(self) -> Floats:
        return np.zeros((0, self.dimension))


class PolicyExp3(_Changing):
    """Exponential weights over a finite class of linear policies (section 29.4).

    Each row theta of `policies` picks the eligible arm whose features a have the least a.theta, and
    the first such arm on a tie. The learner competes with the best of these policies. Losses, rates
    and bounds are as for `ChangingExp3`, with the logarithm of the number of policies for ln k.

    >>> import onlinelin as ol
    >>> cheapest, quickest = [1, 0], [0, 1]
    >>> backends = ol.Learner(["a", "b", "c"], ol.PolicyExp3(policies=[cheapest, quickest]))
    >>> chances = backends.probabilities(features=[[1, 90], [5, 20], [6, 95]])
    >>> [round(chance, 3) for chance in chances.values()]
    [0.467, 0.467, 0.067]
    """

    policies: Annotated[tuple[_Policy, ...], Field(min_length=1, max_length=limits.POLICIES)]

    @field_validator("policies")
    @classmethod
    def _equally_long(cls, policies: tuple[_Policy, ...]) -> tuple[_Policy, ...]:
        if len(set(map(len, policies))) > 1:
            raise ValueError("every policy needs one weight for each feature")
        return policies

    def _policies(self) -> Floats:
        return np.array(self.policies)
