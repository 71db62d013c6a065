"""The policies that people run today, with exact probabilities so that their logs can be judged."""

import math
from typing import NamedTuple

from onlinelin.parts.compiled import Floats, Learned, part
from onlinelin.parts.kernel import LossMap, Ticket
from onlinelin.parts.vectors import dot, exp_of_negative, rescale

# Against exact integration, these give each arm's chance of being best to about 0.001.
_CELLS = 128
_DEVIATIONS = 8.0


@part
class Weighted(NamedTuple):
    """Plays fixed weights; evenly, if no available arm has any."""

    weights: Floats

    def note_width(self) -> int:
        return 0

    def distribute(self, ticket: Ticket, available: Floats, out: Floats) -> None:
        weights = self.weights if dot(self.weights, available) > 0 else available
        total = dot(weights, available)
        for arm in range(len(out)):
            out[arm] = available[arm] * weights[arm] / total

    def annotate(self, ticket: Ticket, arm: int, probabilities: Floats) -> None:
        pass

    def learn(self, ticket: Ticket, arm: int, loss: float) -> None:
        pass

    def welcome(self, arm: int) -> None:
        pass


@part
class Greedy(NamedTuple):
    """With chance 1 - epsilon, plays an untried arm or else one with the least mean loss."""

    epsilon: float
    plays: Learned
    means: Learned

    def note_width(self) -> int:
        return 0

    def distribute(self, ticket: Ticket, available: Floats, out: Floats) -> None:
        least = 1e300
        for arm in range(len(out)):
            out[arm] = self.means[arm] if self.plays[arm] > 0 else -1e300
            least = min(least, out[arm] if available[arm] > 0 else 1e300)
        for arm in range(len(out)):
            out[arm] = available[arm] if out[arm] == least else 0.0
        greedy = (1 - self.epsilon) / dot(out, out)
        uniform = self.epsilon / dot(available, available)
        for arm in range(len(out)):
            out[arm] = greedy * out[arm] + uniform * available[arm]

    def annotate(self, ticket: Ticket, arm: int, probabilities: Floats) -> None:
        pass

    def learn(self, ticket: Ticket, arm: int, loss: float) -> None:
        self.plays[arm] += 1
        self.means[arm] += (loss - self.means[arm]) / self.plays[arm]

    def welcome(self, arm: int) -> None:
        pass


@part
class BetaPosterior(NamedTuple):
    """Plays each arm with its chance of having the least mean, under Beta(1 + bad, 1 + good).

    The chances come from a midpoint rule over where the least mean can lie. Its cells are finest
    around the arm that bounds that range, and widen geometrically from there.
    """

    units: LossMap
    bad: Learned
    good: Learned
    log_normaliser: Floats
    survival: Floats
    mass: Floats

    def note_width(self) -> int:
        return 0

    def distribute(self, ticket: Ticket, available: Floats, out: Floats) -> None:
        low, high, center, scale = 1.0, 1e300, 0.5, 1.0
        for arm in range(len(out)):
            a, b = 1 + self.bad[arm], 1 + self.good[arm]
            mean = a / (a + b)
            deviation = math.sqrt(mean * (1 - mean) / (a + b + 1))
            self.log_normaliser[arm] = math.lgamma(a + b) - math.lgamma(a) - math.lgamma(b)
            self.survival[arm], out[arm] = 1.0, 1e-200 * available[arm]
            if available[arm] > 0:
                low = min(low, mean - _DEVIATIONS * deviation)
                if mean + _DEVIATIONS * deviation < high:
                    high, center, scale = mean + _DEVIATIONS * deviation, mean, deviation
        start = math.asinh((max(low, 0.0) - center) / scale)
        step = (math.asinh((min(high, 1.0) - center) / scale) - start) / _CELLS
        for cell in range(_CELLS):
            at = start + (cell + 0.5) * step
            self.add_cell(
                center + scale * math.sinh(at), scale * math.cosh(at) * step, available, out
            )
        rescale(out, 1 / dot(out, available))

    def add_cell(self, x: float, width: float, available: Floats, out: Floats) -> None:
        """Add each arm's chance of lying in this cell while every other lies above it."""
        log_x, log_rest, log_width, all_above = math.log(x), math.log1p(-x), math.log(width), 1.0
        for arm in range(len(out)):
            log_density = (
                self.bad[arm] * log_x + self.good[arm] * log_rest + self.log_normaliser[arm]
            )
            mass = available[arm] * exp_of_negative(min(log_density + log_width, 0.0))
            self.mass[arm] = min(mass, 0.999 * self.survival[arm])
            all_above *= self.survival[arm] - self.mass[arm] / 2
        for arm in range(len(out)):
            out[arm] += self.mass[arm] * all_above / (self.survival[arm] - self.mass[arm] / 2)
            self.survival[arm] = max(self.survival[arm] - self.mass[arm], 1e-30)

    def annotate(self, ticket: Ticket, arm: int, probabilities: Floats) -> None:
        pass

    def learn(self, ticket: Ticket, arm: int, loss: float) -> None:
        share = self.units.apply(loss)
        self.bad[arm] += share
        self.good[arm] += 1 - share

    def welcome(self, arm: int) -> None:
        pass
