"""The stored exploration design for a finite set of points."""

from typing import NamedTuple

import numpy as np

from onlinelin.algorithms.base import Derived
from onlinelin.algorithms.features import derive_coordinates, stored_coordinates
from onlinelin.errors import InvalidState
from onlinelin.parts.compiled import Floats
from onlinelin.parts.design import certify, kiefer_wolfowitz


class Design(NamedTuple):
    coordinates: Floats
    chances: Floats
    g: float


def derive_design(points: Floats) -> Derived:
    coordinates = derive_coordinates(points - points.mean(axis=0), {})
    design = kiefer_wolfowitz(coordinates)
    return {
        "coordinates": coordinates,
        "design": design,
        "g": np.array(certify(coordinates, design)),
    }


def stored_design(derived: Derived, k: int) -> Design:
    design, g = derived["design"], float(derived["g"])
    if design.shape != (k,) or design.min() < 0 or abs(design.sum() - 1) > 1e-9 or g <= 0:
        raise InvalidState("The stored design is not a distribution over the arms.")
    return Design(stored_coordinates(derived, k), design, g)
