"""Exponential weights on a body whose moments have closed forms, in O(d) a round."""

import math
from typing import NamedTuple

from onlinelin.parts.bodies import Body
from onlinelin.parts.compiled import Floats, Learned, part
from onlinelin.parts.kernel import Ticket
from onlinelin.parts.noise import Units
from onlinelin.parts.rates import Rate
from onlinelin.parts.streams import Stream
from onlinelin.parts.vectors import add_multiple, dot

_GAMMA, _LOG_NORMALISER, _CORRECTION = range(3)
# The largest logarithm of a density that a float holds, with room to spare.
_LOG_MOST = 700.0


@part
class Tilted(NamedTuple):
    """P = (1 - eta g) exp(-eta estimates.a) / Z + eta g uniform; estimate inverse(C) (A - mean) Y.

    That is least squares on the features (a, 1), so an offset does no harm. P's covariance C is
    diagonal plus rank one, and Sherman-Morrison solves it. The body is stretched so that -1 and 1
    become `low` and `high`, and the note holds the estimate for Y = 1.
    """

    body: Body
    rate: Rate
    units: Units
    g: float
    uniform_variance: float  # Of one coordinate.
    log_volume: float  # After stretching; for corners, ln of their number.
    low: Floats
    high: Floats
    estimates: Learned
    scores: Floats
    centroid: Floats  # Of the tilted part alone.
    variances: Floats
    prepared: Floats

    def note_width(self) -> int:
        return len(self.estimates)

    def prepare(self, ticket: Ticket) -> None:
        eta = self.rate.current(ticket.waiting)
        gamma = min(eta * self.g, 1.0)
        self.scores.fill(0.0)
        add_multiple(self.scores, -eta, self.estimates)
        stretch, log_normaliser = self.body.tilt(self.scores, self.centroid, self.variances)
        stretch, length = (1 - gamma) * (stretch + gamma), 0.0
        for i in range(len(self.scores)):
            self.variances[i] = (1 - gamma) * self.variances[i] + gamma * self.uniform_variance
            length += self.centroid[i] ** 2 / self.variances[i]
        self.prepared[_GAMMA], self.prepared[_LOG_NORMALISER] = gamma, log_normaliser
        self.prepared[_CORRECTION] = stretch / (1 + stretch * length)

    def sample(self, ticket: Ticket, rng: Stream) -> float:
        action, solved, gamma = ticket.action, ticket.note, self.prepared[_GAMMA]
        self.body.draw_tilted(self.scores, 0.0 if rng.random() < gamma else 1.0, rng, action)
        log_ratio = dot(self.scores, action) - self.prepared[_LOG_NORMALISER]
        for i in range(len(action)):
            solved[i] = (action[i] - (1 - gamma) * self.centroid[i]) / self.variances[i]
        correction = self.prepared[_CORRECTION] * dot(self.centroid, solved)
        for i in range(len(action)):
            solved[i] -= correction * self.centroid[i] / self.variances[i]
            share = (action[i] + 1) / 2
            between = min(self.low[i] + share * (self.high[i] - self.low[i]), self.high[i])
            action[i] = between if share < 1 else self.high[i]
        tilted = math.exp(min(log_ratio - self.log_volume, _LOG_MOST))
        return float((1 - gamma) * tilted + gamma * math.exp(-self.log_volume))

    def fits(self, ticket: Ticket) -> bool:
        return len(ticket.note) == len(self.estimates)

    def update(self, ticket: Ticket, losses: Floats) -> None:
        loss = self.units.apply(losses[0])
        add_multiple(self.estimates, loss, ticket.note)
        self.rate.record(ticket.waiting, loss)
