"""Continuous exponential weights."""

from math import log

from onlinelin.actions import ActionSet, Ball
from onlinelin.actions.box import Box
from onlinelin.actions.polytope import Polytope
from onlinelin.algorithms.base import Derived, Problem, Tuning
from onlinelin.algorithms.bodies import tilted, uniform_leverage
from onlinelin.algorithms.designs import derive_design, stored_design
from onlinelin.algorithms.linear import ExponentialWeights, Weights
from onlinelin.errors import InvalidState
from onlinelin.parts.hit_and_run import hit_and_run
from onlinelin.parts.kernel import Kernel


class ContinuousExp(ExponentialWeights):
    """A density proportional to exp(-eta estimates.a) over a convex body (Theorem 27.3).

    It is tuned as `LinearExp3` is, with H = d (1 + max(0, ln(2n / d))) in place of ln k, and any
    offset in the loss is absorbed. On a Box or a Ball, draws are exact, exploration is uniform
    (g = 3d + 1 and d + 3), and a decision's probability is a density. On a Polytope, hit-and-run
    fills a pool, and the probability is the action's mass given that pool. The theorem would
    need the walk to have mixed, so there `bound` is None.

    >>> import onlinelin as ol
    >>> decision = ol.Learner(ol.Box(2, low=0, high=2), ol.ContinuousExp()).choose()
    >>> round(decision.probability, 9), decision.measure
    (0.25, 'density')
    """

    default_for = (Box, Polytope)

    def has_density(self, actions: ActionSet) -> bool:
        return not isinstance(actions, Polytope)

    def derive(self, actions: ActionSet, earlier: Derived) -> Derived:
        if not isinstance(actions, Polytope):
            return {}
        from onlinelin.parts.hull import slacks_of  # Slow to import, and only for creation.

        derived = derive_design(actions.vertices)
        slacks = slacks_of(actions.vertices, actions.halfspaces, derived["coordinates"])
        return derived | {"slacks": slacks}

    def build(self, problem: Problem) -> Kernel:
        body, units = self._body(problem), self._units(problem)
        eta = self._weights(problem).schedule(self.horizon)
        if not isinstance(body, Polytope):
            return tilted(body, eta, units)
        coordinates, design, g = stored_design(problem.derived, len(body.vertices))
        slacks = problem.derived["slacks"]
        if slacks.ndim != 2 or len(slacks) != len(design):
            raise InvalidState("The stored facets do not match the vertices.")
        return hit_and_run(eta, units, g, design, (body.vertices, coordinates.T, slacks))

    def tuning(self, problem: Problem, rounds: int) -> Tuning:
        tuning = self._report(problem, rounds, self._weights(problem))
        return tuning if self.has_density(problem.actions) else tuning._replace(bound=None)

    def _body(self, problem: Problem) -> Ball | Box | Polytope:
        return self._require(problem.actions, Ball, Box, Polytope)  # type: ignore[return-value]

    def _weights(self, problem: Problem) -> Weights:
        body = self._body(problem)
        if isinstance(body, Polytope):
            coordinates, _, g = stored_design(problem.derived, len(body.vertices))
            d = max(len(coordinates) - 1, 1)
        else:
            g, d = uniform_leverage(body), body.dimension
        if self.horizon:
            return Weights(d * (1 + max(0, log(2 * self.horizon / d))), g, d + 1)
        return Weights(d * max(0, 1 + log(2 / d)), g, d + 1, growth=d)
