"""How what the learner sees differs from the expected loss. All noise is bounded and unbiased."""

from dataclasses import dataclass
from math import sqrt
from typing import NamedTuple

import numpy as np

from onlinelin.algorithms.base import Range
from onlinelin.environments.geometry import Geometry
from onlinelin.parts.compiled import Floats, part
from onlinelin.parts.streams import Stream


@dataclass(frozen=True)
class Noise:
    """The default is none.

    Attributes:
        coins: Each loss is one end of the loss range or the other, as a click is.
        additive: Add a uniform number within this distance of 0.
        parameter: Add to the linear model's parameter a vector of random signs with this norm.
    """

    coins: bool = False
    additive: float = 0.0
    parameter: float = 0.0


@part
class Sensor(NamedTuple):
    """Draws as many numbers whatever the action, so that all learners meet the same luck."""

    coins: bool
    additive: float
    step: float
    low: float
    high: float
    shock: Floats
    shaken: Floats
    rng: Stream
    reveals_all: bool = False

    def sense(self, geometry: Geometry, action: Floats, losses: Floats, out: Floats) -> None:
        """Write the action's loss, or with full feedback every entry of the losses."""
        if self.step:
            for i in range(len(self.shock)):
                self.shock[i] = self.step if self.rng.random() < 0.5 else -self.step
            for i in range(len(losses)):
                self.shaken[i] = losses[i]
            geometry.perturb(self.shock, self.shaken)
            losses = self.shaken
        for i in range(len(out)):
            loss = losses[i] if self.reveals_all else geometry.cost_of(action, losses)
            luck = self.rng.random()
            if self.coins:
                out[i] = self.high if self.low + luck * (self.high - self.low) < loss else self.low
            else:
                out[i] = loss + self.additive * (2 * luck - 1)


def sensor(noise: Noise, loss_range: Range, geometry: Geometry, size: int, rng: Stream) -> Sensor:
    parameters, (low, high) = geometry.parameter_count(), map(float, loss_range)
    step = noise.parameter / sqrt(max(parameters, 1))
    scratch = np.zeros(parameters), np.zeros(size)
    return Sensor(bool(noise.coins), float(noise.additive), step, low, high, *scratch, rng)
