"""Exp3 for linear bandits."""

from math import isfinite, log

import numpy as np

from onlinelin.actions import ActionSet, Arms
from onlinelin.algorithms.base import Algorithm, Derived, Horizon, Problem, Range
from onlinelin.algorithms.features import derive_coordinates, stored_coordinates
from onlinelin.algorithms.shares import Shares, distribution
from onlinelin.errors import InvalidInput, InvalidState
from onlinelin.parts.design import certify, kiefer_wolfowitz
from onlinelin.parts.kernel import Kernel, loss_map
from onlinelin.parts.least_squares import LeastSquares
from onlinelin.parts.menu import menu
from onlinelin.parts.moments import moments
from onlinelin.parts.potentials import Negentropy
from onlinelin.parts.rates import rate

_SIGNED = (-1.0, 1.0)


class LinearExp3(Algorithm):
    """Exponential weights with least-squares estimates and an exploration design (Theorem 27.1).

    Losses are affine in the features and lie in [-1, 1] or the stated `loss_range`. With d the
    rank of the features and a constant, and g the design's largest leverage,
    eta = min(1 / (2g), sqrt(ln k / (n (2g + d)))) gives regret at most 2 sqrt((2g + d) n ln k).
    Anytime, eta = min(1 / (4g), sqrt(ln k / (2t (2g + d)))) multiplies that by sqrt(2).

    `exploration` replaces the Kiefer-Wolfowitz design, whose g is within 2% of d, with your own
    weights. While some arms are paused or ineligible, a design for the rest is used instead.

    >>> import onlinelin as ol
    >>> ads = ol.Arms(["a", "b", "c"], features=[[0, 1], [1, 0], [1, 1]])
    >>> round(ol.Learner(ads, ol.LinearExp3(horizon=10_000)).choose().probability, 3)
    0.333
    """

    horizon: Horizon = None
    exploration: Shares | None = None

    def assumed_range(self) -> Range:
        return _SIGNED

    def derive(self, actions: ActionSet, earlier: Derived) -> Derived:
        arms = self._require(actions, Arms)
        if arms.features is None:
            raise InvalidInput("LinearExp3 needs Arms(names, features=...). Without, use Exp3.")
        coordinates = derive_coordinates(arms.features, earlier)
        if self.exploration is None:
            design = kiefer_wolfowitz(coordinates)
        else:
            design = distribution(self.exploration, arms, "`exploration`", at_creation=not earlier)
        g = certify(coordinates, design)
        if not isfinite(g):
            raise InvalidInput(
                "The arms that `exploration` gives weight to do not span the features, so some "
                "losses could never be estimated. Give weight to more arms."
            )
        return {"coordinates": coordinates, "design": design, "g": np.array(g)}

    def build(self, problem: Problem) -> Kernel:
        k = len(self._require(problem.actions, Arms).names)
        coordinates = stored_coordinates(problem.derived, k)
        design, g = problem.derived["design"], float(problem.derived["g"])
        if design.shape != (k,) or design.min() < 0 or abs(design.sum() - 1) > 1e-9 or g <= 0:
            raise InvalidState("The stored design is not a distribution over the arms.")
        caution = 1 if self.horizon else 2
        policy = LeastSquares(
            Negentropy(),
            rate(
                log(k) / caution,
                per_round=2 * g + len(coordinates),
                horizon=self.horizon,
                cap=1 / (2 * caution * g),
            ),
            loss_map(problem.loss_range or _SIGNED, _SIGNED),
            design,
            g,
            estimates=np.zeros(k),
            second=moments(coordinates),
            factorised=np.zeros(1),
            weights=np.zeros(k),
            scores=np.zeros(k),
            redesign=np.zeros(k),
        )
        return menu(policy, k, problem.min_probability)
