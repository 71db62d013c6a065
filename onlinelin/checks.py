"""The one boundary at which users' numbers become the floats that compiled code assumes."""

from decimal import Decimal
from numbers import Real

import numpy as np
from numpy.typing import NDArray

from onlinelin.errors import InvalidInput


def floats(values: object, what: str) -> NDArray[np.float64]:
    """A new, contiguous array of finite floats. Text is refused even where it would parse."""
    try:
        given = np.asarray(values)
        numeric = given.dtype.kind in "biuf" or all(
            isinstance(value, Real | Decimal) for value in given.flat
        )
        array = np.array(given, dtype=np.float64, order="C") if numeric else None
    except (ValueError, OverflowError):
        array = None
    if array is None:
        raise InvalidInput(f"{what} must be numeric, and rows equally long; got {values!r:.80}.")
    if np.count_nonzero(np.isfinite(array)) < array.size:  # Quicker than `all`.
        place = np.argwhere(~np.isfinite(array))[0].tolist()
        where = f" at index {', '.join(map(str, place))}" if place else ""
        raise InvalidInput(f"{what} must be finite; got {array[tuple(place)]}{where}.")
    return array


def number(value: object, what: str) -> float:
    """One finite float."""
    array = floats(value, what)
    if array.ndim:
        raise InvalidInput(f"{what} must be one number; got shape {array.shape}.")
    return float(array)


def count(value: object, what: str, least: int = 0) -> int:
    """A whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
        raise InvalidInput(f"{what} must be a whole number of at least {least}; got {value!r:.80}.")
    return int(value)


def seconds(value: object, what: str) -> float:
    """A positive duration of at most a century, which sockets and timers can all represent."""
    duration = number(value, what)
    if not 0 < duration <= 100 * 365 * 86_400:
        raise InvalidInput(f"{what} must be a positive number of seconds; got {value!r}.")
    return duration
