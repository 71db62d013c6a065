"""What the defaults that fit a regression share: the noise level, a change alarm, and a timetable.

They are Bayesian ridge regressions in units of the noise, so no scale is needed. Each is refitted
from sufficient statistics every few losses, and learns its own prior. The constants were chosen by
simulation, on other seeds than those that are reported.
"""

import math
from typing import NamedTuple

import numpy as np

from onlinelin.parts.clipping import Clipper, clipper
from onlinelin.parts.compiled import Learned, compiled, part

# The intercept's prior precision: next to none.
FLAT = 1e-3
# A first guess at the variance that features explain. Results are flat from 0.02 to 0.2.
SIGNAL = 0.1
# A first guess counts as this many observed coefficients.
_GUESS = 2.0
# The alarm's memories run from 16 to 16,384 losses, to catch both jumps and drift.
_WINDOWS, _SHORTEST, _RATIO = 6, 16.0, 4.0
# Its squared z-score: 4.5 sigma. It rises with age, so that long runs see few false alarms.
_ALARM = 20.0
_ALARM_RISES_AT = math.exp(_ALARM / 2)
# Losses between refits, for each coefficient. That makes a round's mean cost O(kd + d^2).
_REFIT = 0.5

_ORIGIN, _REACH, _NOISE, _AGE, _PENDING = range(5)


@part
class Watch(NamedTuple):
    recovers: bool
    decay: float  # For each loss; 1 without a half-life.
    clipper: Clipper
    totals: Learned
    leaning: Learned  # For each window: errors, their squares, and their expected squares.

    def noise_variance(self) -> float:
        return float(self.totals[_NOISE])

    def losses_seen(self) -> float:
        """Since the last alarm."""
        return float(self.totals[_AGE])

    def admit(self, loss: float) -> tuple[bool, float]:
        """Whether to learn from a loss yet, and the loss clipped and brought near 0."""
        usable = not self.clipper.exposes_freak(loss) and self.clipper.has_spread()
        loss = self.clipper.clipped(loss)
        if self.totals[_AGE] == 0:
            self.totals[_ORIGIN] = loss
        return usable, loss - self.totals[_ORIGIN]

    def alarmed(self, loss: float, error: float, leverage: float) -> bool:
        """Track the noise. If recent errors of prediction lean one way, start again and say so."""
        totals, sums, trust = self.totals, self.leaning, 1 / (1 + leverage)
        totals[_PENDING] += 1
        totals[_AGE] = totals[_AGE] * self.decay + 1
        totals[_REACH] = max(totals[_REACH], abs(loss))
        # Noiseless losses still have rounding error, which must not look like a change.
        square = trust * error**2 + (1e-6 * totals[_REACH]) ** 2
        totals[_NOISE] += (square - totals[_NOISE]) / totals[_AGE]
        limit = 2 * math.log(totals[_AGE]) if totals[_AGE] > _ALARM_RISES_AT else _ALARM
        alarm, window = False, _SHORTEST
        for j in range(_WINDOWS):
            keep = 1 - 1 / window
            sums[j, 0] = keep * sums[j, 0] + trust * error
            sums[j, 1] = keep**2 * sums[j, 1] + (trust * error) ** 2
            sums[j, 2] = keep**2 * sums[j, 2] + trust * totals[_NOISE]
            alarm |= sums[j, 0] ** 2 > limit * max(sums[j, 1], sums[j, 2])
            window *= _RATIO
        if not (alarm and self.recovers):
            return False
        sums.fill(0.0)
        totals[_REACH] = totals[_NOISE] = totals[_AGE] = 0.0
        return True

    def refit_due(self, coefficients: int) -> float:
        """If it is time to refit, how many losses have come since the last time; otherwise 0."""
        pending = float(self.totals[_PENDING])
        if self.totals[_AGE] > 0 and pending < _REFIT * coefficients:
            return 0.0
        self.totals[_PENDING] = 0.0
        return pending


def watch(recovers: bool, half_life: float) -> Watch:
    decay = 0.5 ** (1 / half_life) if half_life else 1.0
    return Watch(recovers, decay, clipper(), np.zeros(5), np.zeros((_WINDOWS, 3)))


@compiled
def prior_variance(squares: float, determined: float, guess: float) -> float:
    """One step of MacKay's evidence update, pulled towards a first guess."""
    return min((squares + _GUESS * guess) / (max(determined, 0.0) + _GUESS), 1e6)
