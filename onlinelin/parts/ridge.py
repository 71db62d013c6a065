"""Online ridge regressions that never factorise a matrix.

Each keeps the exact centred moments of its data, and takes Gauss-Seidel sweeps towards their
solution. So the penalties and the prior may change at any time, a new feature needs no setting up,
and forgetting is a multiplication.
"""

from typing import NamedTuple

import numpy as np

from onlinelin.parts.compiled import Floats, Learned, part
from onlinelin.parts.vectors import rescale

# Keeps quotients finite for a feature that has never varied.
_TINY = 1e-200
# A regression this narrow is swept for every point, and a wider one as often as costs the same.
_CHEAP = 25


@part
class Ridges(NamedTuple):
    """Several regressions over the same features. A point may be shorter than they are wide."""

    plays: Learned
    mean_losses: Learned
    centres: Learned
    products: Learned  # Of each centred feature with the centred loss.
    gram: Learned
    slopes: Learned
    unsolved: Learned  # A sweep is due at 1.
    centred: Floats

    def fitted(self, model: int, point: Floats) -> float:
        centre, slopes, total = self.centres[model], self.slopes[model], 0.0
        for j in range(len(point)):
            total += slopes[j] * (point[j] - centre[j])
        return float(self.mean_losses[model] + total)

    def novelty(self, model: int, point: Floats, penalties: Floats) -> float:
        """The variance of `fitted` in noise variances, if features were uncorrelated."""
        centre, gram, total = self.centres[model], self.gram[model], 0.0
        for j in range(len(point)):
            if penalties[j] > 0:
                total += (point[j] - centre[j]) ** 2 / (gram[j, j] + penalties[j] + _TINY)
        return total

    def absorb(self, model: int, point: Floats, loss: float, weight: float, kept: float) -> None:
        """Welford's update, after the past is multiplied by `kept`."""
        centre, centred, products = self.centres[model], self.centred, self.products[model]
        before = self.plays[model] * kept
        self.plays[model] = before + weight
        share = weight / (before + weight)
        error = loss - self.mean_losses[model]
        self.mean_losses[model] += share * error
        for j in range(len(point)):
            centred[j] = point[j] - centre[j]
            centre[j] += share * centred[j]
        for i in range(len(point)):
            row, factor = self.gram[model, i], share * before * centred[i]
            products[i] = kept * products[i] + factor * error
            for j in range(len(point)):
                row[j] = kept * row[j] + factor * centred[j]

    def sweep(self, model: int, prior: Floats, penalties: Floats, doubt: float) -> None:
        """Lower the squared error plus sum of penalty (slope - prior)^2, a slope at a time.

        `doubt` is the variance of the last point's forecast. A large one brings a sweep forward.
        """
        self.unsolved[model] += 2 * doubt + (_CHEAP / (len(penalties) + 1)) ** 2
        if self.unsolved[model] < 1:
            return
        self.unsolved[model] = 0.0
        slopes = self.slopes[model]
        for i in range(len(penalties)):
            if not penalties[i]:  # The feature has no spread yet, so nothing bounds its slope.
                continue
            row, rest = self.gram[model, i], self.products[model, i]
            for j in range(len(penalties)):
                rest -= row[j] * slopes[j]
            rest -= penalties[i] * (slopes[i] - prior[i])
            slopes[i] += rest / (row[i] + penalties[i] + _TINY)

    def weaken(self, model: int, kept: float) -> None:
        self.plays[model] *= kept
        rescale(self.products[model], kept)
        for row in self.gram[model]:
            rescale(row, kept)


def ridges(models: int, width: int) -> Ridges:
    return Ridges(
        plays=np.zeros(models),
        mean_losses=np.zeros(models),
        centres=np.zeros((models, width)),
        products=np.zeros((models, width)),
        gram=np.zeros((models, width, width)),
        slopes=np.zeros((models, width)),
        unsolved=np.zeros(models),
        centred=np.zeros(width),
    )
