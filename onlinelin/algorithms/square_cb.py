"""The learner for requests that have features."""

from math import isqrt

import numpy as np

from onlinelin.actions import ActionSet, Arms
from onlinelin.algorithms.base import Algorithm, Derived, Problem
from onlinelin.errors import InvalidState
from onlinelin.parts.inverse_gap import KNOBS, InverseGap
from onlinelin.parts.kernel import Kernel
from onlinelin.parts.menu import menu
from onlinelin.parts.request import habit
from onlinelin.parts.ridge import ridges
from onlinelin.parts.strays import strays
from onlinelin.parts.terms import MOST_TERMS, terms

# Terms that are fitted jointly cost their number squared, in time and in floats.
_SHARED_TERMS, _OWN_TERMS, _OWN_FLOATS = 256, 128, 2**18
_STRAY_CELLS = 2**14


class SquareCB(Algorithm):
    """Inverse-gap weighting over an online ridge model (Foster and Rakhlin 2020)."""

    needs_order = True

    def derive(self, actions: ActionSet, earlier: Derived) -> Derived:
        arms = self._require(actions, Arms)
        width = min(_OWN_TERMS, isqrt(_OWN_FLOATS // arms.units)) if arms.features is None else 0
        return earlier or {"width": np.array(float(width))}

    def build(self, problem: Problem) -> Kernel:
        arms, width = self._require(problem.actions, Arms), int(problem.derived["width"])
        if not 0 <= width <= _OWN_TERMS:
            raise InvalidState("The stored width of the model is impossible.")
        k = arms.units
        policy = InverseGap(
            KNOBS.copy(),
            habit(),
            np.zeros((k, 0)) if arms.features is None else arms.features.copy(),
            terms(_SHARED_TERMS),
            ridges(1, _SHARED_TERMS),
            ridges(k, width),
            strays(_STRAY_CELLS),
            np.zeros((3, _SHARED_TERMS)),
            np.zeros(5),
            np.zeros((k + 1, 6, 3)),
            np.zeros(_SHARED_TERMS),
            np.zeros(MOST_TERMS - 1),
        )
        return menu(policy, k, problem.min_probability)
