"""What a vector of losses means for an action."""

from typing import NamedTuple, Protocol

import numpy as np

from onlinelin.actions import Arms, Ball
from onlinelin.actions.box import Rectangular
from onlinelin.actions.polytope import Polytope
from onlinelin.algorithms.base import Range
from onlinelin.errors import InvalidInput
from onlinelin.parts.compiled import Floats, part
from onlinelin.parts.vectors import add_multiple, dot, norm


class Geometry(Protocol):
    def cost_of(self, action: Floats, losses: Floats) -> float: ...

    def least_cost(self, losses: Floats) -> float:
        """The cost of the best action."""

    def add_usage(self, action: Floats, weight: float, out: Floats) -> None:
        """Add a multiple of the vector whose product with the losses is the action's cost."""

    def perturb(self, shock: Floats, losses: Floats) -> None:
        """Change the losses as adding `shock` to a linear model's parameter would."""

    def parameter_count(self) -> int: ...

    def cost_range(self, rows: Floats, shock: float) -> Range:
        """Bounds on costs, for these rows of losses and shocks of this norm. Runs as Python."""


@part
class OnArms(NamedTuple):
    features: Floats

    def cost_of(self, action: Floats, losses: Floats) -> float:
        return float(losses[int(action[0])])

    def least_cost(self, losses: Floats) -> float:
        least = losses[0]
        for arm in range(1, len(losses)):
            least = min(least, losses[arm])
        return float(least)

    def add_usage(self, action: Floats, weight: float, out: Floats) -> None:
        out[int(action[0])] += weight

    def perturb(self, shock: Floats, losses: Floats) -> None:
        for arm in range(len(losses)):
            losses[arm] += dot(self.features[arm], shock)

    def parameter_count(self) -> int:
        return int(self.features.shape[1])

    def cost_range(self, rows: Floats, shock: float) -> Range:
        reach = shock * np.linalg.norm(self.features, axis=1)
        return float((rows - reach).min()), float((rows + reach).max())


@part
class OnPoints(NamedTuple):
    """Any of `vertices`, moved by up to `sides` along each axis and `radius` in any direction."""

    vertices: Floats
    sides: Floats
    radius: float

    def cost_of(self, action: Floats, losses: Floats) -> float:
        return dot(action, losses)

    def least_cost(self, losses: Floats) -> float:
        least = dot(self.vertices[0], losses)
        for vertex in range(1, len(self.vertices)):
            least = min(least, dot(self.vertices[vertex], losses))
        for i in range(len(losses)):
            least -= self.sides[i] * abs(losses[i])
        return least - self.radius * norm(losses)

    def add_usage(self, action: Floats, weight: float, out: Floats) -> None:
        add_multiple(out, weight, action)

    def perturb(self, shock: Floats, losses: Floats) -> None:
        add_multiple(losses, 1.0, shock)

    def parameter_count(self) -> int:
        return len(self.sides)

    def cost_range(self, rows: Floats, shock: float) -> Range:
        # Symmetric, so that mapping it to a theorem's range keeps the loss linear.
        reaches = np.abs(rows @ self.vertices.T).max(axis=1) + np.abs(rows) @ self.sides
        reaches += self.radius * np.linalg.norm(rows, axis=1)
        farthest = np.linalg.norm(np.abs(self.vertices) + self.sides, axis=1).max() + self.radius
        reach = float(reaches.max() + shock * farthest)
        return -reach, reach


def geometry_of(actions: object) -> tuple[Geometry, int]:
    """The geometry of an action set, and the length of its vectors of losses."""
    # The arrays are copies, since a read-only one would be another type to compile for.
    if isinstance(actions, Arms):
        given = np.zeros((actions.units, 0)) if actions.features is None else actions.features
        return OnArms(given.copy()), actions.units
    if not isinstance(actions, Ball | Rectangular | Polytope):
        raise InvalidInput(
            "An environment's `actions` must be Arms, a Ball, a Box, Corners or a Polytope; "
            f"got {actions!r:.80}."
        )
    d = actions.dimension
    vertices = actions.vertices if isinstance(actions, Polytope) else actions.center[None]
    sides = actions.high - actions.center if isinstance(actions, Rectangular) else np.zeros(d)
    radius = actions.radius if isinstance(actions, Ball) else 0.0
    return OnPoints(vertices.copy(), sides, radius), d
