"""Turning the numbers that describe an environment into its table, actions and range."""

from typing import Any

from onlinelin import limits
from onlinelin.actions import ActionSet, Arms
from onlinelin.algorithms.base import Range
from onlinelin.checks import floats
from onlinelin.environments.geometry import geometry_of
from onlinelin.errors import InvalidInput
from onlinelin.parts.compiled import Floats

_USUAL_RANGES = (0.0, 1.0), (-1.0, 0.0), (-1.0, 1.0)


def array(values: Any, what: str, axes: int, bounds: Range = (-limits.LOSS, limits.LOSS)) -> Floats:
    """A non-empty list of numbers, or with two axes a list of such rows."""
    given = floats(values, what)
    if given.ndim != axes or not given.size:
        wanted = "a list of numbers" if axes == 1 else "a list of rows of numbers"
        raise InvalidInput(f"{what} must be {wanted}; got shape {given.shape}.")
    low, high = bounds
    if (outside := given[(given < low) | (given > high)]).size:
        raise InvalidInput(f"{what} must lie in [{low:g}, {high:g}]; got {outside[0]:g}.")
    return given


def action_set(actions: Any, size: int) -> ActionSet:
    """The actions for loss vectors of this size. Unless given, they are arms numbered from 0."""
    if not isinstance(actions, ActionSet):
        actions = Arms(range(size) if actions is None else actions)
    if (wanted := geometry_of(actions)[1]) != size:
        raise InvalidInput(f"{actions!r} needs {wanted} numbers in each row; got {size}.")
    return actions  # type: ignore[no-any-return]


def arms(actions: Any, size: int) -> Arms:
    """`action_set`, for environments that make sense only on arms."""
    chosen = action_set(actions, size)
    if not isinstance(chosen, Arms):
        raise InvalidInput(f"This environment works on arms, not on a {type(chosen).__name__}.")
    return chosen


def usual_range(low: float, high: float) -> Range:
    """The range that a user would state for losses between these two."""
    for usual in _USUAL_RANGES:
        if usual[0] - 1e-12 <= low and high <= usual[1] + 1e-12:
            return usual
    return (float(low), float(high)) if low < high else (min(low, 0.0), max(high, 0.0))
