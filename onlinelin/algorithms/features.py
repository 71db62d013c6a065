"""The stored coordinates that algorithms for arms with features share."""

from onlinelin import limits
from onlinelin.algorithms.base import Derived
from onlinelin.errors import InvalidState
from onlinelin.parts.basis import coordinates_of, extended
from onlinelin.parts.compiled import Floats


def derive_coordinates(features: Floats, earlier: Derived) -> Floats:
    coordinates = (
        extended(earlier["coordinates"], features) if earlier else coordinates_of(features)
    )
    advice = "Reduce the features first, for instance to their principal components."
    limits.check("independent features", len(coordinates), limits.FEATURE_RANK, advice)
    return coordinates


def stored_coordinates(derived: Derived, arms: int) -> Floats:
    coordinates = derived["coordinates"]
    if coordinates.shape[1:] != (arms,) or not 0 < len(coordinates) <= limits.FEATURE_RANK:
        raise InvalidState("The stored coordinates do not match the arms.")
    return coordinates
