"""FTRL on the ball with bandit feedback (Algorithm 17).

The kernel plays the direction of its mean, or explores along an axis; only exploration teaches.
"""

import math
from typing import NamedTuple

from onlinelin.parts.compiled import Floats, Learned, part
from onlinelin.parts.kernel import Ticket
from onlinelin.parts.noise import Units
from onlinelin.parts.rates import Rate
from onlinelin.parts.regions import BallPotential
from onlinelin.parts.streams import Stream
from onlinelin.parts.vectors import norm

# The note: the signed axis counted from 1 (0 if the coin said exploit), the chance h of
# exploring, the baseline, and the number of losses behind the baseline.
_AXIS, _CHANCE, _BASELINE, _SEEN = range(4)


@part
class AxisSampler(NamedTuple):
    """On the unit ball: with chance h = 1 - |mean| play some +-e_i and estimate d A (Y - b) / h.

    The mean stays within radius 1 - margin * eta. With `subtracts`, b is the mean of earlier
    exploration losses; otherwise it is 0.
    """

    potential: BallPotential
    rate: Rate
    units: Units
    margin: float
    subtracts: bool
    estimates: Learned
    explored: Learned  # The number and the mean of exploration losses.
    scores: Floats
    centroid: Floats

    def note_width(self) -> int:
        return 4

    def prepare(self, ticket: Ticket) -> None:
        eta = self.rate.current(ticket.waiting)
        for i in range(len(self.scores)):
            self.scores[i] = -eta * self.estimates[i]
        self.potential.on_ball(self.scores, 1 - self.margin * eta, self.centroid)

    def sample(self, ticket: Ticket, rng: Stream) -> float:
        mean, action, dimension = self.centroid, ticket.action, len(self.centroid)
        length = norm(mean)
        chance = max(1 - length, 0.0)
        axis = 0
        if rng.random() < chance:
            drawn = int(rng.random() * 2 * dimension)
            sign = 1 if drawn % 2 else -1
            axis = sign * (drawn // 2 + 1)
            action.fill(0.0)
            action[drawn // 2] = sign
        else:
            for i in range(dimension):
                action[i] = mean[i] / length
        ticket.note[_AXIS], ticket.note[_CHANCE] = axis, chance
        ticket.note[_SEEN], ticket.note[_BASELINE] = self.explored[0], self.explored[1]

        # Where the mean lies along an axis, both sides of the coin can give the same action.
        nonzero, alignment = 0, 0.0
        for i in range(dimension):
            nonzero += mean[i] != 0
            alignment += mean[i] * action[i]
        if nonzero == 1 and alignment > 0:
            return (1 - chance) + chance / (2 * dimension)
        return chance / (2 * dimension) if axis else 1 - chance

    def fits(self, ticket: Ticket) -> bool:
        note = ticket.note
        if len(note) != 4:
            return False
        return bool(
            note[_AXIS] == 0 or (abs(note[_AXIS]) <= len(self.scores) and note[_CHANCE] > 0)
        )

    def update(self, ticket: Ticket, losses: Floats) -> None:
        loss, axis = self.units.apply(losses[0]), int(ticket.note[_AXIS])
        if axis == 0:
            self.rate.record(ticket.waiting, 0.0)
            return
        if self.subtracts:
            self.explored[0] += 1
            self.explored[1] += (loss - self.explored[1]) / self.explored[0]
            loss = loss - ticket.note[_BASELINE] if ticket.note[_SEEN] else 0.0
        estimate = len(self.estimates) * loss / ticket.note[_CHANCE]
        self.estimates[abs(axis) - 1] += estimate if axis > 0 else -estimate
        # On average the square of this is |y|^2.
        self.rate.record(ticket.waiting, loss * math.sqrt(len(self.scores) / ticket.note[_CHANCE]))

    def account(self) -> tuple[Floats, Rate]:
        return self.estimates, self.rate
