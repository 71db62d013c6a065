"""Exploration designs for the routes of a diagram, as the chance of each arc at its tail.

Uniform routes can starve a link. Each function returns a design and its g, the largest leverage
a' inverse(Q) a of any route, which is computed and not estimated.
"""

import numpy as np
import scipy.linalg
import scipy.sparse

from onlinelin.parts.compiled import Floats, bind
from onlinelin.parts.design import certify, kiefer_wolfowitz
from onlinelin.parts.diagram import Diagram, Indices, walk

TOLERANCE = 0.05
# A few steps for each dimension are enough; the limit only bounds the time.
_STEPS_PER_ARC = 50


def spanning_units(graph: Diagram) -> Indices:
    """A basis: as few units as determine a route's use of all the others."""
    # Routes span the same space as one route for each arc: any way to it, then any way onward.
    first, heads, units = graph.first_arc, graph.arc_head, graph.arc_unit
    before, after = np.zeros((2, graph.last_node() + 1, graph.units + 1), np.int8)
    tails = _tails(graph)
    for arc in range(len(heads)):
        before[heads[arc]] = before[tails[arc]]
        before[heads[arc], units[arc]] = 1
    for node in reversed(range(graph.last_node())):
        after[node] = after[heads[first[node]]]
        after[node, units[first[node]]] = 1
    routes = before[tails] + after[heads]
    routes[np.arange(len(heads)), units] = 1
    triangle, order = scipy.linalg.qr(routes[:, :-1].astype(float), mode="r", pivoting=True)
    # The matrix is of zeros and ones, so its true pivots are far above rounding error.
    rank = np.count_nonzero(np.abs(triangle.diagonal()) > 1e-7)
    return np.sort(order[:rank]).astype(np.uint32)


def design_by_flows(graph: Diagram) -> tuple[Floats, float]:
    """For a diagram whose arcs all use different units: Frank-Wolfe, to g <= 1.05 d."""
    flows = _flows(graph, branching_of(graph, np.ones(len(graph.arc_head))))
    arguments = graph, flows, np.zeros((2, graph.last_node() + 1))
    g = bind(_balance, *arguments, nogil=True)(*arguments)
    return branching_of(graph, flows), float(g)


def _balance(graph: Diagram, flows: Floats, scratch: Floats) -> float:
    """A route's leverage is 1 + the sum over its arcs of 1/flow - 1/(the tail's outflow)."""
    onward, best = scratch[0], scratch[1]
    rank, limit = len(flows) - graph.last_node() + 1, _STEPS_PER_ARC * len(flows)
    for step in range(limit + 1):
        for node in range(graph.last_node() - 1, -1, -1):
            outflow, most = 0.0, -1.0
            for arc in range(graph.first_arc[node], graph.first_arc[node + 1]):
                outflow += flows[arc]
                if 1 / flows[arc] + onward[graph.arc_head[arc]] > most:
                    most, best[node] = 1 / flows[arc] + onward[graph.arc_head[arc]], arc
            onward[node] = most - 1 / outflow
        g = 1 + float(onward[0])
        if g <= (1 + TOLERANCE) * rank or step == limit:
            break
        share, node = (g - rank) / (rank * (g - 1)), 0
        for arc in range(len(flows)):
            flows[arc] *= 1 - share
        while node < graph.last_node():
            flows[int(best[node])] += share
            node = int(graph.arc_head[int(best[node])])
    return g


def design_by_listing(graph: Diagram, basis: Indices) -> tuple[Floats, float]:
    """For a diagram with few routes: the walk with the flows of their Kiefer-Wolfowitz design."""
    routes = _listed(graph)
    coordinates = np.ascontiguousarray((routes @ (graph.arc_unit[:, None] == basis)).T)
    flows = routes.T @ kiefer_wolfowitz(coordinates)
    branching = branching_of(graph, flows + 1e-9)  # Closed links may leave only a shunned route.
    return branching, certify(coordinates, np.exp(routes @ np.log(branching)))


def branching_of(graph: Diagram, flows: Floats) -> Floats:
    tails = _tails(graph)
    return flows / np.bincount(tails, flows)[tails]


def _tails(graph: Diagram) -> Indices:
    return np.repeat(np.arange(graph.last_node() + 1, dtype=np.uint32), np.diff(graph.first_arc))


def _flows(graph: Diagram, branching: Floats) -> Floats:
    plain = walk(graph)._replace(branching=branching)
    plain.find_marginals()
    return np.maximum(plain.visits[_tails(graph)] * branching, 1e-100)


def _listed(graph: Diagram) -> scipy.sparse.csr_array:
    """A row for each route and a column for each arc."""
    first, heads = graph.first_arc.tolist(), graph.arc_head.tolist()
    onward: dict[int, list[tuple[int, ...]]] = {graph.last_node(): [()]}
    for node in reversed(range(graph.last_node())):
        arcs = range(first[node], first[node + 1])
        onward[node] = [(arc, *rest) for arc in arcs for rest in onward[heads[arc]]]
    used, starts = np.concatenate(onward[0]), np.cumsum([0, *map(len, onward[0])])
    return scipy.sparse.csr_array((np.ones(len(used)), used, starts))
