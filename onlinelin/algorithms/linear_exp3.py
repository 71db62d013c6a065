"""Exp3 for linear bandits."""

from math import isfinite, log, sqrt
from typing import Annotated

import numpy as np
from pydantic import Field

from onlinelin.actions import ActionSet, Arms
from onlinelin.actions.corners import Corners
from onlinelin.algorithms.base import Derived, Problem, Tuning
from onlinelin.algorithms.bodies import tilted, uniform_leverage
from onlinelin.algorithms.designs import Design, stored_design
from onlinelin.algorithms.features import derive_coordinates
from onlinelin.algorithms.linear import ExponentialWeights, Weights
from onlinelin.algorithms.shares import Shares, distribution
from onlinelin.errors import InvalidInput
from onlinelin.parts.design import certify, kiefer_wolfowitz
from onlinelin.parts.kernel import Kernel
from onlinelin.parts.least_squares import LeastSquares
from onlinelin.parts.menu import Menu, menu
from onlinelin.parts.moments import moments
from onlinelin.parts.potentials import Negentropy
from onlinelin.parts.rates import Rate, at_round, rate


class ListedWeights(ExponentialWeights):
    """Algorithm 15 on a list of points, and its high-probability form."""

    confidence: Annotated[float, Field(gt=0, lt=1)] | None = None

    def _menu(self, problem: Problem, design: Design) -> Menu:
        k = len(design.chances)
        policy = LeastSquares(
            Negentropy(),
            self._schedule(design),
            self._units(problem),
            design.chances,
            design.g,
            estimates=np.zeros(k),
            second=moments(design.coordinates),
            factorised=np.zeros(1),
            weights=np.zeros(k),
            scores=np.zeros(k),
            redesign=np.zeros(k),
            optimistic=bool(self.confidence),
        )
        return menu(policy, k, problem.min_probability)

    def _weights(self, design: Design) -> Weights:
        k = len(design.chances)
        entropy = log(3 * k / (1 - self.confidence) if self.confidence else k)
        return Weights(entropy, design.g, len(design.coordinates))

    def _schedule(self, design: Design) -> Rate:
        entropy, g, d, _ = weights = self._weights(design)
        if not self.confidence:
            return weights.schedule(self.horizon)
        return rate(entropy / 2, per_round=g + d + 1, horizon=self.horizon, cap=1 / (4 * g))

    def _listed_tuning(self, problem: Problem, rounds: int, design: Design) -> Tuning:
        entropy, g, d, _ = weights = self._weights(design)
        tuning = self._report(problem, rounds, weights)
        if not self.confidence:
            return tuning
        eta, bound = at_round(self._schedule(design), rounds), None
        if self.horizon and tuning.bound is not None:
            regret = 4 * sqrt(2 * self.horizon * (g + d + 1) * entropy) + 2 * entropy
            bound = self._regret(problem, regret)
        return Tuning(bound, tuning.parameters | {"learning_rate": eta, "exploration": 2 * eta * g})


class LinearExp3(ListedWeights):
    """Exponential weights with least-squares estimates and an exploration design (Theorem 27.1).

    Losses are affine in the features and lie in [-1, 1] or the stated `loss_range`. With d the
    rank of the features and a constant, and g the design's largest leverage,
    eta = min(1 / (2g), sqrt(ln k / (n (2g + d)))) gives regret at most 2 sqrt((2g + d) n ln k).
    Anytime, eta = min(1 / (4g), sqrt(ln k / (2t (2g + d)))) multiplies that by sqrt(2).

    `exploration` replaces the Kiefer-Wolfowitz design, whose g is within 2% of d, with your own
    weights. While some arms are paused or ineligible, a design for the rest is used instead.

    `confidence=0.95` favours poorly estimated arms (after Bartlett et al. 2008). With that
    probability, even against an adversary who adapts, regret is at most
    4 sqrt(2n (g + d + 1) H) + 2H, where H = ln(3k / (1 - confidence)).

    On `Corners` the weights factorise, so a round costs O(d) and the corners are never listed.
    For `noise` and `misspecification`, see `LinearBandit`.

    >>> import onlinelin as ol
    >>> ads = ol.Arms(["a", "b", "c"], features=[[0, 1], [1, 0], [1, 1]])
    >>> round(ol.Learner(ads, ol.LinearExp3(horizon=10_000)).choose().probability, 3)
    0.333
    """

    default_for = (Corners,)

    exploration: Shares | None = None

    def derive(self, actions: ActionSet, earlier: Derived) -> Derived:
        if not isinstance(actions, Arms | Corners):
            raise InvalidInput(
                f"Corners aside, LinearExp3 works on Arms, not on {type(actions).__name__}. The "
                "same algorithm is CombinatorialExp3 on paths and slates, and CoverExp3 or "
                "ContinuousExp on continuous sets."
            )
        if not isinstance(arms := actions, Arms):
            return {}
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
        actions = self._require(problem.actions, Arms, Corners)
        if isinstance(actions, Corners):
            eta = self._on_corners(actions).schedule(self.horizon)
            return tilted(actions, eta, self._units(problem))
        return self._menu(problem, stored_design(problem.derived, actions.units))

    def tuning(self, problem: Problem, rounds: int) -> Tuning:
        actions = problem.actions
        if isinstance(actions, Corners):
            return self._report(problem, rounds, self._on_corners(actions))
        return self._listed_tuning(problem, rounds, stored_design(problem.derived, actions.units))

    def _on_corners(self, corners: Corners) -> Weights:
        if self.confidence or self.exploration is not None:
            raise InvalidInput(
                "`confidence` and `exploration` need the actions listed, which Corners are not. "
                "For up to 16 coordinates, CoverExp3(confidence=...) lists them."
            )
        return Weights(corners.dimension * log(2), uniform_leverage(corners), corners.dimension + 1)
