"""Exponential weights on arms with features, with least-squares estimates (Algorithm 15)."""

import math
from typing import NamedTuple

from onlinelin.parts.compiled import Floats, Learned, part
from onlinelin.parts.design import improve
from onlinelin.parts.kernel import Ticket
from onlinelin.parts.moments import Moments
from onlinelin.parts.noise import Units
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

    If `optimistic`, exploration doubles and each arm is credited eta a' inverse(Q) a. The note
    then goes on with eta and the factor of Q.
    """

    potential: SimplexPotential
    rate: Rate
    units: Units
    design: Floats
    g: float
    estimates: Learned
    second: Moments
    factorised: Floats  # Whether `second` belongs to the current distribution.
    weights: Floats
    scores: Floats
    redesign: Floats
    optimistic: bool = False

    def note_width(self) -> int:
        rank = len(self.second.lower)
        return 1 + rank + (1 + rank * rank if self.optimistic else 0)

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
        gamma = min((2 if self.optimistic else 1) * eta * g, 1.0)
        for arm in range(len(out)):
            out[arm] = (1 - gamma) * self.weights[arm] + gamma * design[arm]
        self.factorised[0] = False

    def annotate(self, ticket: Ticket, arm: int, probabilities: Floats) -> None:
        if not self.factorised[0]:
            self.second.factorise(probabilities)
            self.factorised[0] = True
        rank = len(self.second.lower)
        solved = ticket.note[1 : 1 + rank]
        self.second.solve_for(arm, solved)
        if self.optimistic:
            ticket.note[1 + rank] = self.rate.current(ticket.waiting)
            for cell in range(rank * rank):
                ticket.note[2 + rank + cell] = self.second.lower[cell // rank, cell % rank]
        ticket.note[0] = 0.0
        if len(ticket.closed):
            for i in range(len(solved)):
                ticket.note[0] += solved[i] * dot(self.weights, self.second.coordinates[i])

    def learn(self, ticket: Ticket, arm: int, loss: float) -> None:
        loss = self.units.apply(loss)
        # The rank at the draw, since when arms may have been added.
        rank = len(ticket.note) - 1
        if self.optimistic:
            rank = int(math.sqrt(max(rank - 1, 0)))
            self.credit_leverage(ticket, rank)
        solved, coordinates = ticket.note[1 : 1 + rank], self.second.coordinates
        for i in range(len(solved)):
            add_multiple(self.estimates, loss * solved[i], coordinates[i])
        if len(ticket.closed):
            for other in range(len(self.estimates)):
                if ticket.excludes(other):
                    self.estimates[other] += loss * ticket.note[0]
                    for i in range(len(solved)):
                        self.estimates[other] -= loss * solved[i] * coordinates[i, other]
        self.rate.record(ticket.waiting, loss)

    def credit_leverage(self, ticket: Ticket, rank: int) -> None:
        if len(ticket.note) != 2 + rank + rank * rank:
            return
        lower, eta = self.second.lower, ticket.note[1 + rank]
        lower.fill(0.0)
        for cell in range(rank * rank):
            lower[cell // rank, cell % rank] = ticket.note[2 + rank + cell]
        self.second.leverages(self.scores)
        for arm in range(len(self.scores)):  # The mean leverage of the available arms is the rank.
            self.estimates[arm] -= eta * (rank if ticket.excludes(arm) else self.scores[arm])

    def welcome(self, arm: int) -> None:
        self.estimates[arm] = self.estimates[:arm].min()
