"""The scale of each feature, learned from its values, so that units do not matter."""

from typing import NamedTuple

import numpy as np

from onlinelin.parts.compiled import Floats, Learned, part

# A value is held within this many spreads of its mean, so that one wild value does little harm.
_REACH = 8.0
# Categories are many and mostly alike, so their effects are shrunk this much more than numbers'.
_CATEGORY = 4.0


@part
class Spreads(NamedTuple):
    """A spread is twice the mean square deviation over the mean absolute one.

    That is 2.5 standard deviations for a normal feature, and 1 for a category however rare.
    """

    seen: Learned
    averages: Learned
    deviations: Learned  # Summed.
    squares: Learned
    levels: Learned  # The first value that was not 0.
    graded: Learned  # Whether there has been a third value, so that it is no category.
    sizes: Learned  # The spreads.

    def tamed(self, feature: int, value: float) -> float:
        mean, reach = self.averages[feature], _REACH * self.sizes[feature]
        return float(min(max(value, mean - reach), mean + reach)) if reach else value

    def measure(self, point: Floats) -> None:
        self.seen[0] += 1
        share = 1 / self.seen[0]
        for j in range(len(point)):
            if not self.levels[j]:
                self.levels[j] = point[j]
            if point[j] and point[j] != self.levels[j]:
                self.graded[j] = True
            deviation = point[j] - self.averages[j]
            self.averages[j] += share * deviation
            if deviation and share < 1:
                self.deviations[j] += abs(deviation)
                self.squares[j] += deviation * deviation
                self.sizes[j] = 2 * self.squares[j] / self.deviations[j]

    def penalise(self, shared: Floats, own: Floats, shared_prior: float, own_prior: float) -> None:
        """Write ridge penalties, given the variance of the effect of one spread of a feature."""
        for j in range(len(shared)):
            square = self.sizes[j] ** 2
            shared[j] = square / shared_prior
            own[j] = square / own_prior * (1.0 if self.graded[j] else _CATEGORY)


def spreads(width: int) -> Spreads:
    return Spreads(np.zeros(1), *(np.zeros(width) for _ in range(6)))
