"""How much units differ, how noisy losses are, and how heavy their tails: all from the errors.

Every figure scales with the losses and ignores their offset. Constants were tuned on random
networks and slates, with delays and with clicks, steady and changing.
"""

import math
from typing import NamedTuple

import numpy as np

from onlinelin.parts.compiled import Learned, part

_SCALE, _SCALE_WEIGHT, _TAIL, _SEEN, _CHANGES, _LAST = range(6)
_NOISE, _NOISE_WEIGHT = range(2)

# Warm-up lasts until the loss has changed this often, which for clicks can take many rounds.
_WARM_UP = 5
# Meanwhile one unit's noise is taken as this share of the scale.
_FIRST_NOISE = 0.3
# A warm-up is void if one loss made its range this many times that of the rest.
_FREAK = 5.0
# How much of each error's weight stays in an average. Below 1, early errors fade.
_NOISE_MEMORY, _SCALE_MEMORY = 0.15, 0.5
# The tail is the largest recent error, in standard deviations. It grows in steps of this ratio.
_LEAST_TAIL, _TAIL_GROWTH = 3.0, 1.3
# Keep the filter well conditioned where losses have no noise, and every division safe.
_LEAST_NOISE, _LEAST_SCALE = 1e-9, 1e-250


@part
class Gauge(NamedTuple):
    """The scale is the prior variance of a unit's mean. Other variances are multiples of it."""

    readouts: Learned
    noises: Learned  # A row for parts and a row for totals.
    extremes: Learned  # The two least and the two greatest losses of the warm-up.

    def forget_errors(self) -> None:
        self.readouts.fill(0.0)
        self.noises.fill(0.0)

    def losses_seen(self) -> float:
        return float(self.readouts[_SEEN])

    def has_scale(self) -> bool:
        return bool(self.readouts[_CHANGES] > 0)

    def is_warm(self) -> bool:
        return bool(self.readouts[_CHANGES] > _WARM_UP)

    def unit_spread(self) -> float:
        """The square root of the scale."""
        return math.sqrt(max(self.readouts[_SCALE], _LEAST_SCALE))

    def tail_size(self) -> float:
        return max(float(self.readouts[_TAIL]), _LEAST_TAIL)

    def warm_up(self, loss: float, error: float, variance: float) -> float:
        """Take an error of that variance. Return it, or 0 if it can only be rounding."""
        state, ends = self.readouts, self.extremes
        if state[_SEEN] == 0:
            state[_LAST], ends[0], ends[1], ends[2], ends[3] = loss, loss, 1e300, -1e300, loss
        else:
            ends[0], ends[1] = min(ends[0], loss), min(ends[1], max(ends[0], loss))
            ends[3], ends[2] = max(ends[3], loss), max(ends[2], min(ends[3], loss))
        state[_CHANGES] += loss != state[_LAST]
        state[_LAST] = loss
        state[_SEEN] += 1
        if state[_CHANGES] == 0:
            return 0.0
        state[_SCALE] += (error**2 / variance - state[_SCALE]) / (state[_SEEN] - 1)
        state[_SCALE_WEIGHT] = 0.6 * state[_SEEN]
        state[_TAIL] = abs(error) / (self.unit_spread() * math.sqrt(variance))
        return error

    def met_freak(self) -> bool:
        ends = self.extremes
        return self.is_warm() and bool(ends[3] - ends[0] > _FREAK * (ends[2] - ends[1]))

    def noise_of(self, kind: int, size: int) -> float:
        """The noise of a part (kind 0), or of a total (1) of `size` units."""
        noise, scale = self.noises[kind], self.unit_spread() ** 2
        if noise[_NOISE_WEIGHT] <= 0:
            return _FIRST_NOISE * size
        return max(float(noise[_NOISE]) / scale, _LEAST_NOISE)

    def rate_error(self, kind: int, z: float, noise: float, own: float, variance: float) -> None:
        """Take an error of z deviations. Of its `variance`, `noise` and `own` are two parts.

        The noise and the scale each move towards the error by their share in it.
        """
        state, row, tail = self.readouts, self.noises[kind], self.tail_size()
        scale, surprise = self.unit_spread() ** 2, z * z - 1
        # An error as large as the tail is expected about once in tail^2 losses.
        state[_TAIL] = max(min(abs(z), _TAIL_GROWTH * tail), tail - 0.02 / tail)
        if row[_NOISE_WEIGHT] <= 0:
            row[_NOISE_WEIGHT] = max(1.0, 0.6 * (state[_SEEN] - _WARM_UP))
        share = noise / variance
        row[_NOISE_WEIGHT] = min(row[_NOISE_WEIGHT] + _NOISE_MEMORY * share, 100 * tail**2)
        row[_NOISE] = noise * scale * (1 + surprise * share / (row[_NOISE_WEIGHT] + share))
        share = (own / variance) ** 2
        state[_SCALE_WEIGHT] += _SCALE_MEMORY * share
        state[_SCALE] = scale * (1 + surprise * share / (state[_SCALE_WEIGHT] + share))


def gauge() -> Gauge:
    return Gauge(np.zeros(6), np.zeros((2, 2)), np.zeros(4))
