"""Exponential weights on the sets where they have a closed form: boxes, corners and balls."""

from math import lgamma, log, pi

import numpy as np

from onlinelin.actions import Ball
from onlinelin.actions.box import Box
from onlinelin.actions.corners import Corners
from onlinelin.errors import LimitExceeded
from onlinelin.parts.bodies import Body, Cube, Globe
from onlinelin.parts.noise import Units
from onlinelin.parts.rates import Rate
from onlinelin.parts.tilted import Tilted

# Leaves room in a float for the exploration rate below, and for a peak above.
_LOG_VOLUME = 500


def _shape(actions: Ball | Box | Corners) -> tuple[Body, float, float]:
    """The unit body, a uniform coordinate's variance there, and ln of the set's own volume."""
    d = actions.dimension
    if isinstance(actions, Ball):
        return Globe(), 1 / (d + 2), d * log(pi**0.5 * actions.radius) - lgamma(d / 2 + 1)
    if isinstance(actions, Box):
        return Cube(True), 1 / 3, float(np.log(actions.high - actions.low).sum())
    return Cube(False), 1.0, d * log(2)


def uniform_leverage(actions: Ball | Box | Corners) -> float:
    """The g of uniform exploration, with the constant feature."""
    return 1 + (1 if isinstance(actions, Ball) else actions.dimension) / _shape(actions)[1]


def tilted(actions: Ball | Box | Corners, rate: Rate, units: Units) -> Tilted:
    body, variance, log_volume = _shape(actions)
    if abs(log_volume) > _LOG_VOLUME:
        raise LimitExceeded(
            f"A uniform action on this {type(actions).__name__} has a probability of about "
            f"1e{-log_volume / log(10):.0f}, past the limit of 1e±{_LOG_VOLUME / log(10):.0f}. "
            "Use fewer dimensions, or units in which a continuous set's volume is nearer 1."
        )
    d = actions.dimension
    return Tilted(
        body,
        rate,
        units,
        uniform_leverage(actions),
        variance,
        log_volume,
        actions.low,
        actions.high,
        estimates=np.zeros(d),
        scores=np.zeros(d),
        centroid=np.zeros(d),
        variances=np.zeros(d),
        prepared=np.zeros(3),
    )
