"""A box of continuous actions."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from onlinelin import limits
from onlinelin.actions.points import Points, coordinates
from onlinelin.errors import InvalidInput


class Rectangular(Points):
    """A set given by the ends of each coordinate."""

    def __init__(
        self, dimension: int | None = None, low: ArrayLike = -1, high: ArrayLike = 1
    ) -> None:
        if dimension is None:
            dimension = max(coordinates(low, "`low`").size, coordinates(high, "`high`").size)
        elif not isinstance(dimension, int | np.integer) or dimension < 1:
            name = type(self).__name__
            raise InvalidInput(
                f"The dimension must be a whole number of at least 1; got {dimension!r:.80}. "
                f"Write {name}(3, low=0, high=1) or {name}(low=[0, 0], high=[1, 5])."
            )
        self._set_dimension(dimension)
        self.low, self.high = self._point(low, "`low`"), self._point(high, "`high`")
        if (narrow := np.flatnonzero(self.high - self.low < 1 / limits.LOSS)).size:
            ends = f"{self.low[narrow[0]]:g} and {self.high[narrow[0]]:g}"
            raise InvalidInput(f"`low` must be below `high`; coordinate {narrow[0]} has {ends}.")
        self.center = (self.low + self.high) / 2
        self.radius = float(np.linalg.norm(self.high - self.center))

    def __repr__(self) -> str:
        return f"{type(self).__name__}(low={self.low.tolist()}, high={self.high.tolist()})"

    def arguments(self) -> dict[str, Any]:
        return {"dimension": self.dimension, "low": self.low, "high": self.high}


class Box(Rectangular):
    """Every array whose coordinates lie between `low` and `high`.

    >>> Box(2, low=0, high=[1, 5])
    Box(low=[0.0, 0.0], high=[1.0, 5.0])
    """
