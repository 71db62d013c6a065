"""A bounded convex polytope, given by its vertices or by inequalities."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from onlinelin import limits
from onlinelin.actions.points import Points, coordinates
from onlinelin.errors import InvalidInput
from onlinelin.parts.compiled import Floats


class Polytope(Points):
    """Every mixture of the rows of `vertices`, or every a with A a <= b for `inequalities=(A, b)`.

    Vertices may lie in a subspace, as those of a simplex do, and may include inner points.
    Inequalities must enclose a bounded set with an interior.

    >>> Polytope(inequalities=([[-1, 0], [0, -1], [1, 1]], [0, 0, 2])).vertices.round(9).tolist()
    [[0.0, 0.0], [0.0, 2.0], [2.0, 0.0]]
    """

    def __init__(
        self,
        vertices: ArrayLike | None = None,
        *,
        inequalities: tuple[ArrayLike, ArrayLike] | None = None,
    ) -> None:
        if (vertices is None) == (inequalities is None):
            raise InvalidInput("A Polytope takes either its vertices or inequalities=(A, b).")
        halfspaces = None
        if vertices is None:
            # SciPy's geometry is slow to import, and a worker that loads a set never needs it.
            from onlinelin.parts.hull import vertices_of

            halfspaces = _halfspaces(inequalities)
            vertices = vertices_of(halfspaces)
        self._define(vertices, halfspaces)

    def _define(self, vertices: Any, halfspaces: Floats | None) -> None:
        table = _table(vertices, "The vertices")
        self._set_dimension(table.shape[1])
        self.vertices, self.halfspaces = np.unique(table + 0.0, axis=0), halfspaces
        self.low, self.high = table.min(axis=0), table.max(axis=0)
        self.center = self.vertices.mean(axis=0)
        self.radius = float(np.linalg.norm(table - self.center, axis=1).max())
        if self.radius < 1 / limits.LOSS:
            raise InvalidInput("A Polytope needs at least two different vertices.")

    def __repr__(self) -> str:
        return f"Polytope(<{len(self.vertices):,} vertices in {self.dimension} dimensions>)"

    def arguments(self) -> dict[str, Any]:
        return {"vertices": self.vertices, "halfspaces": self.halfspaces}

    @classmethod
    def restore(cls, arguments: dict[str, Any]) -> "Polytope":
        polytope = cls.__new__(cls)
        polytope._define(**arguments)
        return polytope


def _table(values: Any, what: str) -> Floats:
    limits.check("coordinates", getattr(values, "size", 0), limits.FEATURE_CELLS)
    table = coordinates(values, what)
    if table.ndim != 2 or not table.size:
        raise InvalidInput(f"{what} must be a table with a row each; got shape {table.shape}.")
    limits.check("rows in a polytope", len(table), limits.ARMS)
    return table


def _halfspaces(inequalities: Any) -> Floats:
    """A and b side by side."""
    if not isinstance(inequalities, tuple | list) or len(inequalities) != 2:
        raise InvalidInput(f"`inequalities` must be a pair (A, b); got {inequalities!r:.80}.")
    normals, ends = _table(inequalities[0], "The inequalities"), coordinates(inequalities[1], "b")
    if ends.shape != (len(normals),):
        raise InvalidInput(f"b needs a number for each of {len(normals)} rows; got {ends.shape}.")
    return np.column_stack([normals, ends])
