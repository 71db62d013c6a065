"""An alarm for a regression whose recent errors lean one way.

Unlike `parts.watch`, it allows for the lean that choosing causes: among many uncertain forecasts,
the lowest is too low. Without that allowance, false alarms doubled regret on 50 arms.
"""

import math
from typing import NamedTuple

import numpy as np

from onlinelin.parts.compiled import Learned, part

# Memories of 16 to 16,384 losses, to catch both jumps and drift.
_WINDOWS, _SHORTEST, _RATIO = 6, 16.0, 4.0
# In standard errors of the forecast.
_ALLOWANCE = 0.4
# The squared z-score that sounds the alarm, which rises so that long runs see few false ones.
_ALARM = 14.0

_ERRORS, _SQUARES, _EXPECTED, _ALLOWED = range(4)


@part
class Leaning(NamedTuple):
    """Several alarms, each with discounted sums for every window."""

    sums: Learned

    def leans(self, alarm: int, error: float, doubt: float, noise: float, age: float) -> bool:
        """Count an error. `noise` is a variance, and `doubt` the forecast's in units of it."""
        trust, window = 1 / (1 + doubt), _SHORTEST
        allowed = trust * _ALLOWANCE * math.sqrt(doubt * noise)
        limit = max(_ALARM, 2 * math.log(age))
        for sums in self.sums[alarm]:
            keep = 1 - 1 / window
            sums[_ERRORS] = keep * sums[_ERRORS] + trust * error
            sums[_SQUARES] = keep**2 * sums[_SQUARES] + (trust * error) ** 2
            sums[_EXPECTED] = keep**2 * sums[_EXPECTED] + trust * noise
            sums[_ALLOWED] = keep * sums[_ALLOWED] + allowed
            lean = max(abs(sums[_ERRORS]) - sums[_ALLOWED], 0.0)
            if lean**2 > limit * max(sums[_SQUARES], sums[_EXPECTED]):
                self.sums[alarm].fill(0.0)
                return True
            window *= _RATIO
        return False


def leaning(alarms: int) -> Leaning:
    return Leaning(np.zeros((alarms, _WINDOWS, 4)))
