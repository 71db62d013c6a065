"""Between a polytope's vertices and its facets. Either can be exponentially many."""

from math import comb

import numpy as np
from scipy.optimize import linprog
from scipy.spatial import ConvexHull, HalfspaceIntersection, QhullError

from onlinelin import limits
from onlinelin.errors import InvalidInput, LimitExceeded
from onlinelin.parts.compiled import Floats

# Qhull takes some seconds for this many, and cannot be interrupted.
_MOST_FACES = 500_000
# Differences this small, relative to the set, are rounding.
_DIGITS = 9


def vertices_of(halfspaces: Floats) -> Floats:
    """The vertices of {a: A a <= b}, given A and b side by side."""
    normals, ends = halfspaces[:, :-1], halfspaces[:, -1]
    d = normals.shape[1]
    limits.check("dimensions in inequalities", d, 64, "Give the vertices instead.")
    _check_faces(len(ends), d, "inequalities", "vertices", "Give the vertices, or use a Box.")
    low = np.array([_least(axis, normals, ends)[i] for i, axis in enumerate(np.eye(d))])
    high = np.array([_least(-axis, normals, ends)[i] for i, axis in enumerate(np.eye(d))])
    # Work in the unit box, so that tolerances suit every coordinate.
    normals, ends = normals * (high - low), ends - normals @ low
    lengths = np.linalg.norm(normals, axis=1)
    kept = lengths > 0
    normals, ends = normals[kept] / lengths[kept, None], ends[kept] / lengths[kept]
    inside = np.zeros(d + 1)  # The center and the radius of the largest ball in the set.
    if (high > low).all():
        inside = _least(-np.eye(d + 1)[d], np.column_stack([normals, np.ones(len(ends))]), ends)
    if inside[d] < 1e-7:  # The solver's tolerance.
        raise InvalidInput("The inequalities enclose a flat set. Give its vertices instead.")
    if d == 1:
        return np.array([low, high])
    try:
        found = HalfspaceIntersection(np.column_stack([normals, -ends]), inside[:d]).intersections
    except QhullError as error:
        raise InvalidInput(f"The inequalities are too nearly degenerate: {error!s:.80}") from None
    found = _distinct(found)
    vertices = np.where(found.round(_DIGITS) == 1, high, low + found * (high - low))
    return np.where(found.round(_DIGITS) == 0, low, vertices)


def slacks_of(vertices: Floats, halfspaces: Floats | None, coordinates: Floats) -> Floats:
    """How far each vertex (a row) is inside each facet (a column).

    `coordinates` are orthonormal for the vertices and a constant, with a row for each dimension.
    """
    if halfspaces is None:
        flat = len(coordinates) - 1
        _check_faces(len(vertices), flat, "vertices", "facets", "Give inequalities=(A, b).")
        centered = coordinates.T - coordinates.mean(axis=1)
        vertices = np.linalg.svd(centered, full_matrices=False)[0][:, :flat]
        if flat == 1:
            halfspaces = np.array([[1, vertices.max()], [-1, -vertices.min()]])
        else:
            try:
                halfspaces = _distinct(ConvexHull(vertices).equations) * [*[1] * flat, -1]
            except QhullError as error:
                raise InvalidInput(f"The vertices are too nearly flat: {error!s:.80}") from None
    limits.check("vertices times facets", len(vertices) * len(halfspaces), limits.FEATURE_CELLS)
    return np.maximum(halfspaces[:, -1] - vertices @ halfspaces[:, :-1].T, 0)


def _least(cost: Floats, normals: Floats, ends: Floats) -> Floats:
    result = linprog(cost, normals, ends, bounds=(None, None))
    if not result.success:
        fault = "no point" if result.status == 2 else "an unbounded set"
        raise InvalidInput(f"The inequalities A a <= b enclose {fault}.")
    return np.array(result.x)


def _distinct(rows: Floats) -> Floats:
    return rows[np.unique(rows.round(_DIGITS) + 0.0, axis=0, return_index=True)[1]]


def _check_faces(n: int, d: int, given: str, wanted: str, advice: str) -> None:
    """Refuse by McMullen's upper bound theorem, before any work is done."""
    if n > d and comb(n - (d + 1) // 2, d // 2) + comb(n - d // 2 - 1, (d - 1) // 2) > _MOST_FACES:
        raise LimitExceeded(
            f"{n:,} {given} in {d} dimensions may have more than the limit of "
            f"{_MOST_FACES:,} {wanted}. {advice}"
        )
