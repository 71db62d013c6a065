"""A Euclidean ball of continuous actions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from onlinelin import limits
from onlinelin.actions.base import ActionSet
from onlinelin.checks import count, floats, number
from onlinelin.errors import InvalidInput
from onlinelin.parts.compiled import Floats


class Ball(ActionSet):
    """Every point within `radius` of `center`. An action is an array of `dimension` floats.

    >>> Ball(3, center=0.5, radius=2)
    Ball(3, center=[0.5, 0.5, 0.5], radius=2.0)
    """

    def __init__(self, dimension: int, center: ArrayLike = 0, radius: float = 1) -> None:
        self.width = self.dimension = count(dimension, "The dimension", least=1)
        limits.check("dimensions", self.dimension, limits.DIMENSION)
        given = floats(center, "The center")
        if given.shape not in [(), (dimension,)]:
            raise InvalidInput(f"The center must be 1 or {dimension} numbers; got {given.shape}.")
        self.center = np.full(dimension, given)
        self.radius = number(radius, "The radius")
        if self.radius <= 0:
            raise InvalidInput(f"The radius must be positive; got {radius}.")
        if max(self.radius, np.abs(given).max()) > limits.LOSS:
            raise InvalidInput(f"The center and the radius must lie within {limits.LOSS:g}.")

    def __repr__(self) -> str:
        return f"Ball({self.dimension}, center={self.center.tolist()}, radius={self.radius})"

    def decode(self, words: Sequence[float]) -> Floats:
        return np.array(words)

    def decode_many(self, words: Floats) -> Floats:
        return words.copy()

    def arguments(self) -> dict[str, Any]:
        return {"dimension": self.dimension, "center": self.center, "radius": self.radius}
