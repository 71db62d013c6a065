"""The second moment Q = sum of p(a) a a' of a distribution over arms, and solves against it.

`coordinates` has a row for each dimension and a column for each arm, so that the long loops run
over adjacent memory. Q may be singular; solves are then right within the arms' span.
"""

import math
from typing import NamedTuple

import numpy as np

from onlinelin.parts.compiled import Floats, compiled, part
from onlinelin.parts.vectors import add_multiple

# A pivot this far below the trace is rounding error, and its direction is outside the span.
_NEGLIGIBLE = 1e-14

_Four = tuple[float, float, float, float]


@part
class Moments(NamedTuple):
    """Holds L, where Q = L L'. The diagonal is inverted, and 0 for a missing direction."""

    coordinates: Floats
    lower: Floats
    solved: Floats

    def factorise(self, probabilities: Floats) -> None:
        rank = len(self.lower)
        for top in range(0, rank, 4):
            for left in range(0, top + 1, 4):
                tile = weighted_products(self.coordinates, probabilities, top, left)
                for i in range(min(4, rank - top)):
                    for j in range(min(4, rank - left)):
                        self.lower[top + i, left + j] = tile[i][j]
        cholesky(self.lower)

    def solve_for(self, arm: int, out: Floats) -> None:
        """out = inverse(Q) a"""
        for i in range(len(out)):
            out[i] = self.coordinates[i, arm]
        cholesky_solve(self.lower, out)

    def leverages(self, out: Floats) -> None:
        """out = a' inverse(Q) a, for every arm."""
        out.fill(0.0)
        for i in range(len(self.lower)):
            row = self.solved[i]
            row.fill(0.0)
            add_multiple(row, self.lower[i, i], self.coordinates[i])
            for j in range(i):
                add_multiple(row, -self.lower[i, i] * self.lower[i, j], self.solved[j])
            for arm in range(len(out)):
                out[arm] += row[arm] * row[arm]


def moments(coordinates: Floats) -> Moments:
    rank, arms = coordinates.shape
    return Moments(coordinates, np.zeros((rank, rank)), np.zeros((rank, arms)))


@compiled
def weighted_products(
    rows: Floats, weights: Floats, top: int, left: int
) -> tuple[_Four, _Four, _Four, _Four]:
    """A 4 x 4 tile of Q. Its sums stay in registers, so each load serves four products."""
    a, b, c, d = _four_rows(rows, top)
    e, f, g, h = _four_rows(rows, left)
    first = second = third = fourth = (0.0, 0.0, 0.0, 0.0)
    for arm in range(len(weights)):
        weight, across = weights[arm], (e[arm], f[arm], g[arm], h[arm])
        first = _plus(first, weight * a[arm], across)
        second = _plus(second, weight * b[arm], across)
        third = _plus(third, weight * c[arm], across)
        fourth = _plus(fourth, weight * d[arm], across)
    return first, second, third, fourth


@compiled
def _four_rows(rows: Floats, i: int) -> tuple[Floats, Floats, Floats, Floats]:
    """Past the end, the last one stands in."""
    last = len(rows) - 1
    return rows[i], rows[min(i + 1, last)], rows[min(i + 2, last)], rows[min(i + 3, last)]


@compiled
def _plus(sums: _Four, x: float, ys: _Four) -> _Four:
    return sums[0] + x * ys[0], sums[1] + x * ys[1], sums[2] + x * ys[2], sums[3] + x * ys[3]


@compiled
def cholesky(lower: Floats) -> None:
    """Factorise in place the semidefinite matrix whose lower triangle is given."""
    trace = 0.0
    for i in range(len(lower)):
        trace += lower[i, i]
    for i in range(len(lower)):
        for j in range(i + 1):
            rest = lower[i, j]
            for m in range(j):
                rest -= lower[i, m] * lower[j, m]
            if j < i:
                lower[i, j] = rest * lower[j, j]
            else:
                lower[i, i] = 1 / math.sqrt(rest) if rest > _NEGLIGIBLE * trace else 0.0


@compiled
def cholesky_solve(lower: Floats, vector: Floats) -> None:
    """Solve L L' x = vector in place."""
    for i in range(len(vector)):
        rest = vector[i]
        for j in range(i):
            rest -= lower[i, j] * vector[j]
        vector[i] = rest * lower[i, i]
    for i in range(len(vector) - 1, -1, -1):
        vector[i] *= lower[i, i]
        for j in range(i):
            vector[j] -= lower[i, j] * vector[i]
