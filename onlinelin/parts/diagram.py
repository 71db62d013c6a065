"""Every action of a combinatorial set as a route through one acyclic diagram, and walks on it.

A *unit* is a link or an item. An *arc* of the diagram uses one unit or none, and many arcs may use
the same one. An action is written as its *steps*: each a unit's number, plus the number of units
if a link is crossed backwards. Words after the last step are -1.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from onlinelin.parts.compiled import Floats, compiled, part
from onlinelin.parts.kernel import Ticket
from onlinelin.parts.menu import pick
from onlinelin.parts.streams import Stream
from onlinelin.parts.vectors import add_multiple

Indices = NDArray[np.uint32]

# The cost of a closed unit. Compiled code has no infinity, and sums of this stay finite.
BLOCKED = 1e290


@part
class Diagram(NamedTuple):
    """Every arc leads to a later node, and lies on a route from the first node to the last."""

    units: int
    longest: int  # The most steps in an action.
    first_arc: Indices  # Node v owns the arcs first_arc[v]:first_arc[v + 1].
    arc_head: Indices
    arc_unit: Indices  # `units` for an arc that uses none.
    arc_step: Floats  # -1 for an arc that uses none.

    def last_node(self) -> int:
        return len(self.first_arc) - 2

    def spell(self, route: Indices, action: Floats) -> None:
        """Write the steps of a route, which is a list of arcs."""
        action.fill(-1.0)
        place = 0
        for arc in route:
            if self.arc_step[arc] >= 0:
                action[place] = self.arc_step[arc]
                place += 1

    def is_action(self, action: Floats) -> bool:
        """Whether every word is a step or padding."""
        sound = len(action) == self.longest
        for step in action:
            sound &= -1 <= step < 2 * self.units
        return bool(sound)


def diagram(arcs: Sequence[Sequence[tuple[int, int]]], units: int) -> Diagram:
    """From each node's arcs, as (head, step)."""
    heads, steps = np.array([arc for leaving in arcs for arc in leaving]).T
    depth = [0] * len(arcs)
    for node in reversed(range(len(arcs) - 1)):
        depth[node] = max(depth[head] + (step >= 0) for head, step in arcs[node])
    return Diagram(
        units,
        depth[0],
        np.cumsum([0, *map(len, arcs)]).astype(np.uint32),
        heads.astype(np.uint32),
        np.where(steps < 0, units, steps % units).astype(np.uint32),
        steps.astype(np.float64),
    )


def route_count(graph: Diagram) -> int:
    """Exactly how many actions there are."""
    first, heads = graph.first_arc.tolist(), graph.arc_head.tolist()
    counts = [1] * (graph.last_node() + 1)
    for node in reversed(range(graph.last_node())):
        counts[node] = sum(counts[head] for head in heads[first[node] : first[node + 1]])
    return counts[0]


@compiled
def unit_of(step: float, units: int) -> int:
    return int(step) - (units if step >= units else 0)


@part
class Walk(NamedTuple):
    """A distribution over routes, as the chance of each arc at its tail. All of it is scratch."""

    graph: Diagram
    arc_bias: Floats  # A constant cost of each arc.
    unit_cost: Floats  # The last entry is for arcs that use no unit.
    branching: Floats
    to_go: Floats  # -log of the total weight of the routes onward from each node.
    visits: Floats
    unit_chance: Floats
    route: Indices
    is_plain: Floats  # 1 while the distribution is that of `arc_bias` alone.

    def push_weights(self, ticket: Ticket) -> None:
        """Weigh each open route by exp(-its cost) (Takimoto and Warmuth 2003), in logs."""
        graph, branching, to_go = self.graph, self.branching, self.to_go
        if len(ticket.closed):
            for unit in range(graph.units):
                if ticket.excludes(unit):
                    self.unit_cost[unit] = BLOCKED
        for node in range(graph.last_node() - 1, -1, -1):
            arcs = range(graph.first_arc[node], graph.first_arc[node + 1])
            least, total = 4 * BLOCKED, 0.0
            for arc in arcs:
                cost = self.arc_bias[arc] + self.unit_cost[graph.arc_unit[arc]]
                branching[arc] = cost + to_go[graph.arc_head[arc]]
                least = min(least, branching[arc])
            for arc in arcs:
                excess = branching[arc] - least
                branching[arc] = math.exp(-excess) if excess > 0 else 1.0
                total += branching[arc]
            for arc in arcs:
                branching[arc] /= total
            to_go[node] = min(least - math.log(total), BLOCKED)
        self.find_marginals()

    def keep_open(self, ticket: Ticket) -> bool:
        """The walk of `arc_bias`, given that it avoids closed units. False if nothing changed."""
        if self.is_plain[0] and not len(ticket.closed):
            return False
        self.unit_cost.fill(0.0)
        self.push_weights(ticket)
        self.is_plain[0] = len(ticket.closed) == 0
        return True

    def find_marginals(self) -> None:
        graph, visits = self.graph, self.visits
        visits.fill(0.0)
        self.unit_chance.fill(0.0)
        visits[0] = 1.0
        for node in range(graph.last_node()):
            for arc in range(graph.first_arc[node], graph.first_arc[node + 1]):
                flow = visits[node] * self.branching[arc]
                visits[graph.arc_head[arc]] += flow
                self.unit_chance[graph.arc_unit[arc]] += flow

    def wander(self, rng: Stream) -> int:
        """Draw a route into `route`; return its length."""
        graph, node, length = self.graph, 0, 0
        while node < graph.last_node():
            start = int(graph.first_arc[node])
            arc = start + pick(self.branching[start : graph.first_arc[node + 1]], rng.random())
            self.route[length] = arc
            node, length = int(graph.arc_head[arc]), length + 1
        return length

    def chance_of(self, route: Indices) -> float:
        chance = 1.0
        for arc in route:
            chance *= self.branching[arc]
        return chance

    def second_moment(self, column: Indices, passed: Floats, out: Floats) -> None:
        """out = E[a a'], where unit u is coordinate `column[u]`, or is left out if that is too big.

        passed[v, i] becomes the chance of reaching node v having used coordinate i.
        """
        graph, rank = self.graph, len(out)
        passed.fill(0.0)
        out.fill(0.0)
        for node in range(graph.last_node()):
            for arc in range(graph.first_arc[node], graph.first_arc[node + 1]):
                chance, i = self.branching[arc], column[graph.arc_unit[arc]]
                onward = passed[graph.arc_head[arc]]
                add_multiple(onward, chance, passed[node])
                if i < rank:
                    add_multiple(out[i], chance, passed[node])
                    onward[i] += self.visits[node] * chance
                    out[i, i] += self.visits[node] * chance
        for i in range(rank):
            for j in range(i):
                out[i, j] = out[j, i] = out[i, j] + out[j, i]


def walk(graph: Diagram, bias: Floats | None = None) -> Walk:
    nodes, arcs = graph.last_node() + 1, len(graph.arc_head)
    return Walk(
        graph,
        np.zeros(arcs) if bias is None else bias,
        unit_cost=np.zeros(graph.units + 1),
        branching=np.zeros(arcs),
        to_go=np.zeros(nodes),
        visits=np.zeros(nodes),
        unit_chance=np.zeros(graph.units + 1),
        route=np.zeros(nodes, np.uint32),
        is_plain=np.zeros(1),
    )
