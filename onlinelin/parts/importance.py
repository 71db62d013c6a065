"""FTRL on k arms with importance-weighted losses (chapters 11, 12 and 28)."""

import math
from typing import NamedTuple

from onlinelin.parts.compiled import Floats, Learned, part
from onlinelin.parts.kernel import LossMap, Ticket
from onlinelin.parts.potentials import SimplexPotential
from onlinelin.parts.rates import Rate
from onlinelin.parts.vectors import add_multiple, dot, rescale


@part
class ImportanceWeighted(NamedTuple):
    """Charge the played arm Y / (P + implicit * eta), and each unavailable arm Y.

    An unavailable arm thus fares as the learner did, and neither gains nor loses by its absence.
    A share `mixing` * sqrt(eta) of the choices is uniform.
    """

    potential: SimplexPotential
    rate: Rate
    units: LossMap
    implicit: float
    estimates: Learned
    scores: Floats
    mixing: float = 0.0

    def note_width(self) -> int:
        return 1 if self.implicit else 0

    def distribute(self, ticket: Ticket, available: Floats, out: Floats) -> None:
        eta = self.rate.current(ticket.waiting)
        for arm in range(len(out)):
            self.scores[arm] = -eta * self.estimates[arm]
        self.potential.on_simplex(self.scores, available, out)
        if self.mixing:
            gamma = min(self.mixing * math.sqrt(eta), 1.0)
            rescale(out, 1 - gamma)
            add_multiple(out, gamma / dot(available, available), available)

    def annotate(self, ticket: Ticket, arm: int, probabilities: Floats) -> None:
        if self.implicit:
            ticket.note[0] = self.implicit * self.rate.current(ticket.waiting)

    def learn(self, ticket: Ticket, arm: int, loss: float) -> None:
        loss = self.units.apply(loss)
        bias = ticket.note[0] if self.implicit else 0.0
        self.estimates[arm] += loss / (ticket.probability + bias)
        if len(ticket.closed):
            for other in range(len(self.estimates)):
                if ticket.excludes(other):
                    self.estimates[other] += loss
        self.rate.record(ticket.waiting, loss)

    def welcome(self, arm: int) -> None:
        self.estimates[arm] = self.estimates[:arm].min()
