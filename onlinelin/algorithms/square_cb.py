"""The learner for requests that have features."""

from math import isqrt

import numpy as np

from onlinelin.actions import ActionSet, Arms
from onlinelin.algorithms.base import Algorithm, Derived, Problem
from onlinelin.errors import InvalidState
from onlinelin.parts.forecaster import forecaster
from onlinelin.parts.inverse_gap import InverseGap
from onlinelin.parts.kernel import Kernel
from onlinelin.parts.menu import menu
from onlinelin.parts.request import habit

# An arm's own regression fits at most this many terms jointly, and fewer if there are so many
# arms that their matrices together would pass this many floats.
_OWN_TERMS, _OWN_FLOATS = 128, 2**18


class SquareCB(Algorithm):
    """Inverse-gap weighting over an online ridge model (after Foster and Rakhlin 2020).

    The model crosses the request's `context` with the arms, or with their features if they have
    fixed ones or the request gives `features`. An arm's probability is 1 / (level + gamma gap).
    Unlike the paper's, the gaps are between optimistic forecasts, and the model forgets when the
    world changes, so no regret bound is proved for it; docs/contexts.md has what is measured.

    It needs no range, scale or tuning: a * loss + b gives the same decisions for any a > 0, and so
    does multiplying a feature by a constant.

    >>> import onlinelin as ol
    >>> router = ol.Learner(["small", "large"], ol.SquareCB())
    >>> router.choose(context={"task": "law", "characters": 1_200}).probability
    0.5
    """

    needs_order = True

    def derive(self, actions: ActionSet, earlier: Derived) -> Derived:
        arms = self._require(actions, Arms)
        width = min(_OWN_TERMS, isqrt(_OWN_FLOATS // arms.units)) if arms.features is None else 0
        return earlier or {"width": np.array(float(width))}

    def build(self, problem: Problem) -> Kernel:
        arms, width = self._require(problem.actions, Arms), int(problem.derived["width"])
        if not 0 <= width <= _OWN_TERMS:
            raise InvalidState("The stored width of the model is impossible.")
        fixed = np.zeros((arms.units, 0)) if arms.features is None else arms.features.copy()
        policy = InverseGap(habit(), forecaster(fixed, width))
        return menu(policy, arms.units, problem.min_probability)
