"""A Euclidean ball of continuous actions."""

from typing import Any

from numpy.typing import ArrayLike

from onlinelin import limits
from onlinelin.actions.points import Points
from onlinelin.checks import number
from onlinelin.errors import InvalidInput


class Centered(Points):
    """A set given by a center and a radius."""

    def __init__(self, dimension: int, center: ArrayLike = 0, radius: float = 1) -> None:
        self._set_dimension(dimension)
        self.center = self._point(center, "The center")
        self.radius = number(radius, "The radius")
        if not 1 / limits.LOSS <= self.radius <= limits.LOSS:
            within = f"from {1 / limits.LOSS:g} to {limits.LOSS:g}"
            raise InvalidInput(f"The radius must be positive, {within}; got {radius}.")
        self.low, self.high = self.center - self.radius, self.center + self.radius

    def __repr__(self) -> str:
        place = f"center={self.center.tolist()}, radius={self.radius}"
        return f"{type(self).__name__}({self.dimension}, {place})"

    def arguments(self) -> dict[str, Any]:
        return {"dimension": self.dimension, "center": self.center, "radius": self.radius}


class Ball(Centered):
    """Every point within `radius` of `center`. An action is an array of `dimension` floats.

    >>> Ball(3, center=0.5, radius=2)
    Ball(3, center=[0.5, 0.5, 0.5], radius=2.0)
    """
