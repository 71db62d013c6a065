"""Finite covers: a few points, among which one is always nearly as good as the best action."""

from itertools import product
from typing import NamedTuple

import numpy as np

from onlinelin.parts.compiled import Floats, part
from onlinelin.parts.kernel import Ticket
from onlinelin.parts.menu import Menu
from onlinelin.parts.streams import Stream


@part
class Covered(NamedTuple):
    """Plays the row of `points` that a menu draws. Its policy must learn from the note alone."""

    inner: Menu
    points: Floats

    def note_width(self) -> int:
        return self.inner.note_width()

    def prepare(self, ticket: Ticket) -> None:
        self.inner.prepare(ticket)

    def sample(self, ticket: Ticket, rng: Stream) -> float:
        probability = self.inner.sample(ticket, rng)
        point = self.points[int(ticket.action[0])]
        for i in range(len(point)):
            ticket.action[i] = point[i]
        return probability

    def fits(self, ticket: Ticket) -> bool:
        return len(ticket.note) == self.inner.note_width()

    def update(self, ticket: Ticket, losses: Floats) -> None:
        self.inner.policy.learn(ticket, 0, losses[0])


def sphere_grid(d: int, cells: int) -> Floats:
    """The middles of a grid on each face of the cube, projected onto the unit sphere."""
    middles = (2 * np.arange(cells) + 1) / cells - 1
    face = np.array(list(product(middles, repeat=d - 1)))
    grid = np.vstack([np.insert(face, axis, side, 1) for axis in range(d) for side in (-1, 1)])
    return np.asarray(grid / np.linalg.norm(grid, axis=1, keepdims=True))


def sphere_radius(d: int, cells: int) -> float:
    """How much more than the best action the grid's best point can lose, for |y| <= 1.

    A unit vector is within s = sqrt(d - 1) / cells of the grid, which then loses s^2 / 2 more.
    The grid is symmetric, so its best loss is never above 0.
    """
    return min((d - 1) / (2 * cells**2), 1.0)


def farthest_points(points: Floats, radius: float, most: int) -> tuple[list[int], float]:
    """Rows picked greedily until all lie within `radius` of one, and the distance reached."""
    picked: list[int] = []
    distances = np.full(len(points), np.inf)
    farthest = int(np.linalg.norm(points, axis=1).argmax())
    while distances[farthest] > radius and len(picked) < most:
        picked.append(farthest)
        distances = np.minimum(distances, np.linalg.norm(points - points[farthest], axis=1))
        farthest = int(distances.argmax())
    return picked, float(distances[farthest])
