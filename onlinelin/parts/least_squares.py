"""Exponential weights on arms with features, with least-squares estimates (Algorithm 15)."""

from typing import NamedTuple

from onlinelin.parts.compiled import Floats, Learned, part
from onlinelin.parts.design import improve
from onlinelin.parts.kernel import LossMap, Ticket
from onlinelin.parts.moments import Moments
from onlinelin.parts.potentials import SimplexPotential
from onlinelin.parts.rates import Rate
from onlinelin.parts.vectors import add_multiple, dot

# A design for one request's eligible arms is made in a few steps, to within twice the best g.
_REDESIGN_TOLERANCE = 1.0


@part
class LeastSquares(NamedTuple):
    """P = (1 - eta g) weights + eta g design; charge each arm a' inverse(Q) A Y.

    An unavailable arm is charged the weights' mean estimate. The note holds that mean, for
    Y = 1, and then inverse(Q) A.
    """

    potential: SimplexPotential
    rate: Rate
    units: LossMap
    design: Floats
    g: float
    estimates: Learned
    second: Moments
    factorised: Floats  # Whether `second` belongs to the current distribution.
    weights: Floats
    scores: Floats
    redesign: Floats

    def note_width(self) -> int:
        return 1 + len(self.second.lower)

    def distribute(self, ticket: Ticket, available: Floats, out: Floats) -> None:
        eta = self.rate.current(ticket.waiting)
        design, g = self.design, self.g
        if len(ticket.closed):
            design = self.redesign
            design.fill(0.0)
            add_multiple(design, 1 / dot(available, available), available)
            g = improve(self.second, design, self.scores, _REDESIGN_TOLERANCE)
        for arm in range(len(out)):
            self.scores[arm] = -eta * self.estimates[arm]
        self.potential.on_simplex(self.scores, available, self.weights)
        gamma = min(eta * g, 1.0)
        for arm in range(len(out)):
            out[arm] = (1 - gamma) * self.weights[arm] + gamma * design[arm]
        self.factorised[0] = False

    def annotate(self, ticket: Ticket, arm: int, probabilities: Floats) -> None:
        if not self.factorised[0]:
            self.second.factorise(probabilities)
            self.factorised[0] = True
        solved = ticket.note[1:]
        self.second.solve_for(arm, solved)
        ticket.note[0] = 0.0
        if len(ticket.closed):
            for i in range(len(solved)):
                ticket.note[0] += solved[i] * dot(self.weights, self.second.coordinates[i])

    def learn(self, ticket: Ticket, arm: int, loss: float) -> None:
        loss = self.units.apply(loss)
        solved, coordinates = ticket.note[1:], self.second.coordinates
        for i in range(len(solved)):
            add_multiple(self.estimates, loss * solved[i], coordinates[i])
        if len(ticket.closed):
            for other in range(len(self.estimates)):
                if ticket.excludes(other):
                    self.estimates[other] += loss * ticket.note[0]
                    for i in range(len(solved)):
                        self.estimates[other] -= loss * solved[i] * coordinates[i, other]
        self.rate.record(ticket.waiting, loss)

    def welcome(self, arm: int) -> None:
        self.estimates[arm] = self.estimates[:arm].min()
