"""What a vector of losses means on a box, on its corners, and on a polytope."""

from typing import NamedTuple

import numpy as np

from onlinelin.algorithms.base import Range
from onlinelin.parts.compiled import Floats, part
from onlinelin.parts.vectors import add_multiple, dot


@part
class OnPolyhedron(NamedTuple):
    """Any of `vertices`, moved by up to `sides` along each axis. A box has one: its center."""

    vertices: Floats
    sides: Floats

    def cost_of(self, action: Floats, losses: Floats) -> float:
        return dot(action, losses)

    def least_cost(self, losses: Floats) -> float:
        least = dot(self.vertices[0], losses)
        for vertex in range(1, len(self.vertices)):
            least = min(least, dot(self.vertices[vertex], losses))
        for i in range(len(losses)):
            least -= self.sides[i] * abs(losses[i])
        return least

    def add_usage(self, action: Floats, weight: float, out: Floats) -> None:
        add_multiple(out, weight, action)

    def perturb(self, shock: Floats, losses: Floats) -> None:
        add_multiple(losses, 1.0, shock)

    def parameter_count(self) -> int:
        return len(self.sides)

    def cost_range(self, rows: Floats, shock: float) -> Range:
        farthest = np.linalg.norm(np.abs(self.vertices) + self.sides, axis=1).max()
        costs, reach = rows @ self.vertices.T, np.abs(rows) @ self.sides + shock * farthest
        return float((costs.min(axis=1) - reach).min()), float((costs.max(axis=1) + reach).max())
