"""A Gaussian belief about the mean loss of each link or item, from noisy sums of some of them.

This is a Kalman filter. Means are in the user's units, and variances are multiples of one scale
that is kept elsewhere. An extra last unit stands for whatever every total has in common.

Units share a prior mean, the *centre*, which is filtered apart from them (Friedland 1969): a unit's
estimate is `own_mean + unmeasured * centre`. Each column of `deviations` is a draw of the
estimates' errors, kept current by giving it its own noise (Lu and Van Roy 2017).
"""

import math
from typing import NamedTuple

import numpy as np

from onlinelin.parts.compiled import Floats, Learned, part
from onlinelin.parts.diagram import Indices
from onlinelin.parts.vectors import add_multiple, dot

_CENTRE, _CENTRE_VARIANCE, _COUPLED, _PLACE = range(4)
# Prior variances, next to a unit's own of 1. The first loss places both, so neither need be flat.
_CENTRE_PRIOR, _OFFSET_PRIOR = 1.5, 20.0

# An update must be a pure function of the model, so its noise is read from a table. NumPy promises
# never to change this generator's stream. The period and the stride are primes.
_PERIOD, _STRIDE = 8191, 1009
_NORMALS = np.random.RandomState(0).standard_normal(_PERIOD + 64)


class Forecast(NamedTuple):
    """Of a sum of units."""

    expected: float
    own_variance: float
    lean: float  # How many times the centre counts in it.
    centre_variance: float  # What that adds to the variance.


@part
class Belief(NamedTuple):
    """`covariance` is kept from the first total on. If it is empty, units count as unrelated."""

    shared: Learned
    own_mean: Learned
    unmeasured: Learned
    variances: Learned
    covariance: Learned
    deviations: Learned
    normals: Floats
    gains: Floats
    misses: Floats

    def forget_units(self) -> None:
        self.shared.fill(0.0)
        self.shared[_CENTRE_VARIANCE] = _CENTRE_PRIOR
        self.own_mean.fill(0.0)
        self.variances.fill(0.0)
        self.covariance.fill(0.0)
        self.deviations.fill(0.0)
        self.unmeasured.fill(1.0)
        self.unmeasured[-1] = 0.0
        for unit in range(len(self.variances)):
            self.loosen(unit, 1.0 if self.unmeasured[unit] else _OFFSET_PRIOR)

    def unit_mean(self, unit: int) -> float:
        return float(self.own_mean[unit] + self.unmeasured[unit] * self.shared[_CENTRE])

    def forecast_sum(self, units: Indices) -> Forecast:
        expected = variance = lean = 0.0
        for unit in units:
            expected += self.unit_mean(unit)
            lean += self.unmeasured[unit]
            if self.shared[_COUPLED]:
                for other in units:
                    variance += self.covariance[unit, other]
            else:
                variance += self.variances[unit]
        return Forecast(expected, max(variance, 0.0), lean, lean**2 * self.shared[_CENTRE_VARIANCE])

    def anchor_at(self, units: Indices, loss: float) -> None:
        """Expect this loss, by moving the offset if it is last in `units`, or else the centre."""
        error = loss - self.forecast_sum(units).expected
        if units[-1] == len(self.own_mean) - 1:
            self.own_mean[-1] += error
        else:
            self.shared[_CENTRE] += error / len(units)

    def couple_units(self) -> None:
        if len(self.covariance) and not self.shared[_COUPLED]:
            self.shared[_COUPLED] = 1.0
            for unit in range(len(self.variances)):
                self.covariance[unit, unit] = self.variances[unit]

    def loosen(self, unit: int, variance: float) -> None:
        """The unit may have moved by this much."""
        self.variances[unit] += variance
        if self.shared[_COUPLED]:
            self.covariance[unit, unit] += variance
        add_multiple(self.deviations[unit], math.sqrt(variance), self.normals[self.next_noise() :])

    def condition_on(self, units: Indices, forecast: Forecast, error: float, noise: float) -> None:
        """The sum of `units` exceeded its forecast by `error`, with noise of that variance."""
        shared, gains, misses, lean = self.shared, self.gains, self.misses, forecast.lean
        spread = forecast.own_variance + noise
        pull = shared[_CENTRE_VARIANCE] * lean / (spread + forecast.centre_variance)
        own_error = error + lean * shared[_CENTRE]
        shared[_CENTRE] += pull * error
        shared[_CENTRE_VARIANCE] *= 1 - pull * lean

        misses.fill(0.0)
        add_multiple(misses, math.sqrt(noise), self.normals[self.next_noise() :])
        for unit in units:
            add_multiple(misses, -1.0, self.deviations[unit])
        if not shared[_COUPLED]:
            for unit in units:
                gain = self.variances[unit] / spread
                self.variances[unit] *= 1 - gain
                self.move_unit(unit, gain, own_error, lean)
            return
        gains.fill(0.0)
        for unit in units:
            add_multiple(gains, 1.0, self.covariance[unit])
        # After a huge jump, rounding can break Cauchy-Schwarz, and the filter would then diverge.
        for other in range(len(gains)):
            most = math.sqrt(self.variances[other] * forecast.own_variance)
            gains[other] = min(max(gains[other], -most), most)
        for other in range(len(gains)):
            gain = gains[other] / spread
            add_multiple(self.covariance[other], -gain, gains)
            self.variances[other] = max(self.covariance[other, other], 0.0)
            self.move_unit(other, gain, own_error, lean)

    def move_unit(self, unit: int, gain: float, own_error: float, lean: float) -> None:
        self.own_mean[unit] += gain * own_error
        self.unmeasured[unit] -= gain * lean
        add_multiple(self.deviations[unit], gain, self.misses)

    def stir_draws(self) -> None:
        """Reflect the draws in a random mirror. Their law is the same, but none stays unlucky."""
        start = self.next_noise()
        mirror = self.normals[start : start + len(self.misses)]
        if len(mirror):
            factor = -2 / dot(mirror, mirror)
            for unit in range(len(self.deviations)):
                row = self.deviations[unit]
                add_multiple(row, factor * dot(row, mirror), mirror)

    def next_noise(self) -> int:
        """Where in `normals` to read next."""
        place = (int(min(abs(self.shared[_PLACE]), _PERIOD)) + _STRIDE) % _PERIOD
        self.shared[_PLACE] = place
        return place


def belief(units: int, draws: int, *, related: bool) -> Belief:
    n = units + 1
    new = Belief(
        shared=np.zeros(4),
        own_mean=np.zeros(n),
        unmeasured=np.zeros(n),
        variances=np.zeros(n),
        covariance=np.zeros((n, n) if related else (0, 0)),
        deviations=np.zeros((n, draws)),
        normals=_NORMALS,
        gains=np.zeros(n),
        misses=np.zeros(draws),
    )
    new.forget_units()
    return new
