"""Thompson sampling over paths, with exact probabilities.

The model holds a few draws from its belief. Each draw has a shortest open path, and one of those
is played, so a path's probability is the share of the draws that lead to it. A share that falls as
1/t goes to a walk that can take any open path.
"""

from typing import NamedTuple

import numpy as np

from onlinelin.parts.additive import Additive
from onlinelin.parts.compiled import Floats, part
from onlinelin.parts.diagram import BLOCKED, Diagram, Indices, Walk, walk
from onlinelin.parts.kernel import Ticket
from onlinelin.parts.streams import Stream

DRAWS = 16
# Draws stray by this share of the belief's deviation. Plain Thompson sampling, at 1, explores more.
_BOLDNESS = 0.85
# Until it is measured, a link is thought to cost this many prior deviations more: hops seldom help.
_HOP = 0.6


@part
class Ensemble(NamedTuple):
    """The kernel. All but `tracker` is scratch, with a column or a row for each draw."""

    tracker: Additive
    stray_walk: Walk
    drawn_costs: Floats
    distances: Floats
    routes: Indices
    lengths: Indices
    probabilities: Floats

    def note_width(self) -> int:
        return 0

    def prepare(self, ticket: Ticket) -> None:
        graph, chances = self.stray_walk.graph, self.probabilities
        self.draw_costs(ticket)
        costs, distances = self.drawn_costs, self.distances
        for node in range(graph.last_node() - 1, -1, -1):
            here = distances[node]
            for draw in range(DRAWS):
                here[draw] = BLOCKED
            for arc in range(graph.first_arc[node], graph.first_arc[node + 1]):
                cost, onward = costs[graph.arc_unit[arc]], distances[graph.arc_head[arc]]
                for draw in range(DRAWS):
                    here[draw] = min(here[draw], cost[draw] + onward[draw])
        self.stray_walk.keep_open(ticket)
        straying = self.tracker.straying()
        for unit in range(len(chances)):
            chances[unit] = straying * self.stray_walk.unit_chance[unit]
        for draw in range(DRAWS):
            self.trace_route(draw)
            for arc in self.routes[draw, : self.lengths[draw]]:
                chances[graph.arc_unit[arc]] += (1 - straying) / DRAWS

    def draw_costs(self, ticket: Ticket) -> None:
        means, posterior = self.probabilities, self.tracker.posterior
        self.tracker.score_items(ticket, means)
        for unit in range(len(means)):
            mean = means[unit] + _HOP * posterior.unmeasured[unit]
            if len(ticket.closed) and ticket.excludes(unit):
                mean = BLOCKED
            costs, deviations = self.drawn_costs[unit], posterior.deviations[unit]
            for draw in range(DRAWS):
                costs[draw] = mean + _BOLDNESS * deviations[draw]

    def trace_route(self, draw: int) -> None:
        graph, node, length = self.stray_walk.graph, 0, 0
        while node < graph.last_node():
            best, least = graph.first_arc[node], 4 * BLOCKED
            for arc in range(graph.first_arc[node], graph.first_arc[node + 1]):
                cost = self.drawn_costs[graph.arc_unit[arc], draw]
                cost += self.distances[graph.arc_head[arc], draw]
                if cost < least:
                    best, least = arc, cost
            self.routes[draw, length] = best
            node, length = int(graph.arc_head[best]), length + 1
        self.lengths[draw] = length

    def sample(self, ticket: Ticket, rng: Stream) -> float:
        stray, straying = self.stray_walk, self.tracker.straying()
        if rng.random() < straying:
            route = stray.route[: stray.wander(rng)]
        else:
            draw = int(rng.random() * DRAWS)
            route = self.routes[draw, : self.lengths[draw]]
        stray.graph.spell(route, ticket.action)
        agreeing = 0
        for draw in range(DRAWS):
            same = self.lengths[draw] == len(route)
            for place in range(len(route)):
                same &= self.routes[draw, place] == route[place]
            agreeing += int(same)
        return straying * stray.chance_of(route) + (1 - straying) * agreeing / DRAWS

    def fits(self, ticket: Ticket) -> bool:
        return self.stray_walk.graph.is_action(ticket.action)

    def update(self, ticket: Ticket, losses: Floats) -> None:
        self.tracker.update(ticket, losses)


def ensemble(tracker: Additive, graph: Diagram) -> Ensemble:
    return Ensemble(
        tracker,
        walk(graph, np.ones(len(graph.arc_head))),  # Each hop makes a path e times less likely.
        drawn_costs=np.zeros((graph.units, DRAWS)),
        distances=np.zeros((graph.last_node() + 1, DRAWS)),
        routes=np.zeros((DRAWS, graph.longest), np.uint32),
        lengths=np.zeros(DRAWS, np.uint32),
        probabilities=np.zeros(graph.units),
    )
