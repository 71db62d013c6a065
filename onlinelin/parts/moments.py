"""The second moment Q = sum of p(a) a a' of a distribution over arms, and solves against it.

`coordinates` has a row for each dimension and a column for each arm, so that the long loops run
over adjacent memory. Q may be singular; solves are then right within the arms' span.
"""

import math
from typing import NamedTuple

import numpy as np

from onlinelin.parts.compiled import Floats, compiled, part
from onlinelin.parts.vectors import add_multiple, dot

# A pivot this far below the trace is rounding error, and its direction is outside the span.
_NEGLIGIBLE = 1e-14


@part
class Moments(NamedTuple):
    """Holds L, where Q = L L'. The diagonal is inverted, and 0 for a missing direction."""

    coordinates: Floats
    lower: Floats
    weighted: Floats
    solved: Floats

    def factorise(self, probabilities: Floats) -> None:
        for i in range(len(self.lower)):
            row = self.coordinates[i]
            for arm in range(len(row)):
                self.weighted[arm] = probabilities[arm] * row[arm]
            for j in range(i + 1):
                self.lower[i, j] = dot(self.weighted, self.coordinates[j])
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
    return Moments(coordinates, np.zeros((rank, rank)), np.zeros(arms), np.zeros((rank, arms)))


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
