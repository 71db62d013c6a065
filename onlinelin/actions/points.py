"""What the sets whose actions are arrays have in common."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from onlinelin import limits
from onlinelin.actions.base import ActionSet
from onlinelin.checks import count, floats
from onlinelin.errors import InvalidInput
from onlinelin.parts.compiled import Floats


class Points(ActionSet):
    """An action is an array of `dimension` floats."""

    dimension: int
    center: Floats
    radius: float  # The greatest distance from the center.
    low: Floats  # The corners of the smallest box around the set.
    high: Floats

    def decode(self, words: Sequence[float]) -> Floats:
        return np.array(words)

    def decode_many(self, words: Floats) -> Floats:
        return words.copy()

    def _set_dimension(self, dimension: object) -> None:
        self.width = self.dimension = count(dimension, "The dimension", least=1)
        limits.check("dimensions", self.dimension, limits.DIMENSION)

    def _point(self, values: ArrayLike, what: str) -> Floats:
        """A number for each coordinate, or one for all."""
        given = coordinates(values, what)
        if given.shape not in [(), (self.dimension,)]:
            raise InvalidInput(f"{what} must be 1 or {self.dimension} numbers; got {given.shape}.")
        return np.full(self.dimension, given)


def coordinates(values: ArrayLike, what: str) -> Floats:
    given = floats(values, what)
    if np.abs(given).max(initial=0) > limits.LOSS:
        raise InvalidInput(f"{what} must lie within {limits.LOSS:g}.")
    return given
