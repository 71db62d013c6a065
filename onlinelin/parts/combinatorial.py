"""Linear Exp3 over every route of a diagram, from the total loss alone.

Routes are written in a *basis*: d units whose use determines that of all the others. In it the
second moment Q is invertible, and a route's estimate a' inverse(Q) A Y is what the pseudo-inverse
over all the units would give.
"""

from typing import NamedTuple

from onlinelin.parts.compiled import Floats, Learned, part
from onlinelin.parts.diagram import Indices, Walk
from onlinelin.parts.kernel import LossMap, Ticket
from onlinelin.parts.moments import cholesky, cholesky_solve
from onlinelin.parts.rates import Rate
from onlinelin.parts.streams import Stream
from onlinelin.parts.vectors import add_multiple


@part
class ComBand(NamedTuple):
    """P = (1 - gamma) exponential weights + gamma design. The note is inverse(Q) A."""

    eta: Rate
    to_unit: LossMap
    g: float
    column: Indices  # Each unit's place in the basis; d for the others.
    estimates: Learned
    weighted_walk: Walk
    design_walk: Walk
    gamma: Floats
    passed: Floats
    design_moment: Floats
    lower: Floats
    probabilities: Floats

    def note_width(self) -> int:
        return len(self.estimates)

    def prepare(self, ticket: Ticket) -> None:
        weighted, design, rank = self.weighted_walk, self.design_walk, len(self.estimates)
        eta = self.eta.current(ticket.waiting)
        gamma = self.gamma[0] = eta * self.g
        for unit in range(len(self.probabilities)):
            i = self.column[unit]
            weighted.unit_cost[unit] = eta * self.estimates[i] if i < rank else 0.0
        weighted.push_weights(ticket)
        weighted.second_moment(self.column, self.passed, self.lower)
        if design.keep_open(ticket):
            design.second_moment(self.column, self.passed, self.design_moment)
        for i in range(rank):
            for j in range(i + 1):
                self.lower[i, j] += gamma * (self.design_moment[i, j] - self.lower[i, j])
        cholesky(self.lower)
        for unit in range(len(self.probabilities)):
            chance = weighted.unit_chance[unit]
            self.probabilities[unit] = chance + gamma * (design.unit_chance[unit] - chance)

    def sample(self, ticket: Ticket, rng: Stream) -> float:
        weighted, design, gamma = self.weighted_walk, self.design_walk, self.gamma[0]
        walk = design if rng.random() < gamma else weighted
        route = walk.route[: walk.wander(rng)]
        walk.graph.spell(route, ticket.action)
        ticket.note.fill(0.0)
        for arc in route:
            i = self.column[walk.graph.arc_unit[arc]]
            if i < len(ticket.note):
                ticket.note[i] = 1.0
        cholesky_solve(self.lower, ticket.note)
        return float((1 - gamma) * weighted.chance_of(route) + gamma * design.chance_of(route))

    def fits(self, ticket: Ticket) -> bool:
        graph = self.weighted_walk.graph
        return len(ticket.note) == len(self.estimates) and graph.is_action(ticket.action)

    def update(self, ticket: Ticket, losses: Floats) -> None:
        add_multiple(self.estimates, self.to_unit.apply(losses[0]), ticket.note)
        self.eta.record(ticket.waiting, 0.0)
