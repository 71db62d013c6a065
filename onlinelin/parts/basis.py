"""Well-conditioned coordinates for features as people have them.

A constant feature is always included, which absorbs any offset in the loss. Coordinates have a
row for each dimension and a column for each arm. They differ between BLAS builds, so they are
computed once and stored.
"""

import numpy as np

from onlinelin.parts.compiled import Floats

# An added arm closer than this to the span of the others lies in it, up to rounding.
_IN_SPAN = 1e-9


def coordinates_of(features: Floats) -> Floats:
    """Orthonormal coordinates for the span of the columns and the constant."""
    scaled = _scaled(features)
    left, singular, _ = np.linalg.svd(scaled, full_matrices=False)
    kept = singular > max(scaled.shape) * np.finfo(float).eps * singular[0]
    return np.ascontiguousarray(left[:, kept].T)


def extended(coordinates: Floats, features: Floats) -> Floats:
    """Add the last row of `features` as an arm, and a dimension if it needs one.

    The other arms keep their coordinates, so the model and open decisions stay valid.
    """
    scaled = _scaled(features)
    axes = np.linalg.lstsq(coordinates.T, scaled[:-1])[0]
    point = np.linalg.lstsq(axes.T, scaled[-1])[0]
    grown = np.column_stack([coordinates, point])
    if np.abs(point @ axes - scaled[-1]).max() > _IN_SPAN:
        grown = np.vstack([grown, np.arange(len(features)) == len(features) - 1])
    return np.ascontiguousarray(grown)


def _scaled(features: Floats) -> Floats:
    largest = np.abs(features).max(axis=0)
    used = largest > 0
    return np.column_stack([features[:, used] / largest[used], np.ones(len(features))])
