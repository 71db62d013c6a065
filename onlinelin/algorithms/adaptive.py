"""The default algorithm for arms, for arms with features, and for the ball."""

from typing import Annotated

from pydantic import Field

from onlinelin import limits
from onlinelin.actions import ActionSet, Arms, Ball
from onlinelin.algorithms.base import Algorithm, Derived, Problem
from onlinelin.algorithms.features import derive_coordinates, stored_coordinates
from onlinelin.algorithms.potentials import Negentropy, Potential, Tsallis
from onlinelin.errors import InvalidInput
from onlinelin.parts.feature_means import feature_means
from onlinelin.parts.kernel import Kernel
from onlinelin.parts.menu import Policy, menu
from onlinelin.parts.placed import Placed
from onlinelin.parts.sigma_points import sigma_points
from onlinelin.parts.tracking import tracked_means
from onlinelin.parts.watch import watch


class Adaptive(Algorithm):
    """For when you do not know whether the world is steady, shifting or hostile.

    It estimates each action's mean loss and how sure that is, and a potential turns the gaps into
    exact probabilities. It needs no horizon, rate or range: a * loss + b gives the same decisions
    for any a > 0. No regret bound is proved for it; docs/defaults.md has what is measured.

    Args:
        potential: For arms. The default is `Tsallis(exponent=7/8)`, or `Negentropy()` with
            features. Those with heavier tails explore more.
        recovery: Whether to test for change, and forget what no longer holds.
        half_life: Also forget steadily, by half in this many outcomes.

    >>> import onlinelin as ol
    >>> ol.Learner(["a", "b"], ol.Adaptive(half_life=10_000)).choose().probability
    0.5
    """

    default_for = (Arms, Ball)
    needs_order = True

    potential: Potential | None = None
    recovery: bool = True
    half_life: Annotated[float, Field(ge=1)] | None = None

    def derive(self, actions: ActionSet, earlier: Derived) -> Derived:
        if isinstance(actions, Arms) and actions.features is not None:
            # Nothing that it learns depends on the basis, so each new arm gets a fresh one.
            return {"coordinates": derive_coordinates(actions.features, {})}
        return {}

    def build(self, problem: Problem) -> Kernel:
        memory = self.recovery, self.half_life or 0.0
        if isinstance(ball := problem.actions, Ball):
            if self.potential:
                raise InvalidInput("On a Ball, Adaptive takes no potential. FTRL does.")
            advice = "The default's cost grows with its square; BallFTRL's does not."
            limits.check("dimensions", ball.dimension, limits.FEATURE_RANK, advice)
            return Placed(sigma_points(ball.dimension, watch(*memory)), ball.center, ball.radius)
        arms = self._require(problem.actions, Arms)
        policy: Policy
        if arms.features is None:
            potential = (self.potential or Tsallis(exponent=7 / 8)).on_simplex()
            policy = tracked_means(potential, arms.units, *memory)
        else:
            coordinates = stored_coordinates(problem.derived, arms.units)
            potential = (self.potential or Negentropy()).on_simplex()
            policy = feature_means(potential, coordinates, watch(*memory))
        return menu(policy, arms.units, problem.min_probability)
