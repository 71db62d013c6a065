"""Linear Exp3 on a finite cover of a continuous set."""

from itertools import product
from math import ceil, sqrt
from typing import Annotated

import numpy as np
from pydantic import Field

from onlinelin import limits
from onlinelin.actions import ActionSet, Ball
from onlinelin.actions.box import Box
from onlinelin.actions.corners import Corners
from onlinelin.actions.points import Points
from onlinelin.actions.polytope import Polytope
from onlinelin.algorithms.base import SIGNED, Derived, Problem, Tuning
from onlinelin.algorithms.designs import derive_design, stored_design
from onlinelin.algorithms.linear_exp3 import ListedWeights
from onlinelin.errors import InvalidState, LimitExceeded
from onlinelin.parts.compiled import Floats
from onlinelin.parts.cover import Covered, farthest_points, sphere_grid, sphere_radius
from onlinelin.parts.kernel import Kernel

# A round on this many points takes some milliseconds.
MOST_POINTS = 2**16
# Without a `radius`, a ball's cover keeps a round to some microseconds.
_USUAL_POINTS = 1_000
# A finer cover would not show in the regret before 10^9 rounds.
_USUAL_RADIUS = 1e-4
# Bounds the time of thinning, which compares each point that it keeps with every vertex.
_COMPARISONS = 10**9


class CoverExp3(ListedWeights):
    """`LinearExp3` on a few points of the set, so that every probability is a mass.

    Under any linear loss in [-1, 1], some point of the cover is within `radius` of the best
    action, which adds n * radius to the bound. A Box's corners and a Polytope's vertices have
    radius 0; given a `radius`, the vertices are thinned by greedy farthest points. A Ball is
    covered by a grid on its sphere, by default one of at most 1,000 points. Covers grow
    exponentially with the dimension, and one past 65,536 points is refused.

    >>> import onlinelin as ol
    >>> ol.CoverExp3(radius=0.01).parameters(ol.Ball(3), 1_000)["points"]
    600
    """

    radius: Annotated[float, Field(ge=1e-12)] | None = None

    def derive(self, actions: ActionSet, earlier: Derived) -> Derived:
        self._require(actions, Ball, Box, Corners, Polytope)
        if isinstance(actions, Ball):
            points, radius = self._on_sphere(actions)
        elif isinstance(actions, Polytope):
            points, radius = self._thinned(actions.vertices)
        else:
            assert isinstance(actions, Points)
            _check_size(2**actions.dimension)
            points, radius = (
                np.array(list(product(*zip(actions.low, actions.high, strict=True)))),
                0.0,
            )
        return derive_design(points) | {"points": points, "radius": np.array(radius)}

    def build(self, problem: Problem) -> Kernel:
        points = problem.derived["points"]
        if points.shape[1:] != (problem.actions.width,):
            raise InvalidState("The stored cover does not match the actions.")
        return Covered(self._menu(problem, stored_design(problem.derived, len(points))), points)

    def tuning(self, problem: Problem, rounds: int) -> Tuning:
        k, radius = len(problem.derived["points"]), float(problem.derived["radius"])
        bound, tuned = self._listed_tuning(problem, rounds, stored_design(problem.derived, k))
        return Tuning(
            None if bound is None else bound + rounds * radius * problem.stretch(SIGNED),
            tuned | {"points": k, "radius": radius},
        )

    def _on_sphere(self, ball: Ball) -> tuple[Floats, float]:
        d = ball.dimension
        limits.check("dimensions in a cover", d, limits.FEATURE_RANK - 1)
        cells = max(ceil(sqrt((d - 1) / (2 * (self.radius or _USUAL_RADIUS)))), 1)
        while not self.radius and cells > 1 and 2 * d * cells ** (d - 1) > _USUAL_POINTS:
            cells -= 1
        _check_size(2 * d * cells ** (d - 1))
        return ball.center + ball.radius * sphere_grid(d, cells), sphere_radius(d, cells)

    def _thinned(self, vertices: Floats) -> tuple[Floats, float]:
        if not self.radius:
            _check_size(len(vertices))
            return vertices, 0.0
        # The norm sqrt(x' inverse(Q) x) bounds the difference that x makes to any loss in [-1, 1].
        coordinates, design, _ = stored_design(derive_design(vertices), len(vertices))
        root = np.linalg.cholesky((coordinates * design) @ coordinates.T)
        most = min(MOST_POINTS, _COMPARISONS // coordinates.size)
        picked, radius = farthest_points(np.linalg.solve(root, coordinates).T, self.radius, most)
        _check_size(len(picked) + (radius > self.radius), most)
        return vertices[picked], radius


def _check_size(points: int, most: int = MOST_POINTS) -> None:
    if points > most:
        raise LimitExceeded(
            f"That cover needs more than the limit of {most:,} points. Allow a larger `radius` on "
            "a Ball or a Polytope, or leave the algorithm out to get one that needs no cover."
        )
