"""From a network, which may have cycles, to an acyclic diagram of loop-free paths.

Nodes are numbers here. `Exits` lists, for each node, the (next node, step) of each way out.
"""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import laplacian
from scipy.sparse.linalg import spsolve

Exits = list[list[tuple[int, int]]]

# Up to these, every simple path is in play. The search then takes under a second.
# Saved learners repeat the search, so neither limit may ever be lowered.
MOST_SIMPLE_PATHS = 200_000
_MOST_SEARCH = 300_000  # Nodes visited.


def reverse(exits: Exits) -> Exits:
    entries: Exits = [[] for _ in exits]
    for tail, leaving in enumerate(exits):
        for head, step in leaving:
            entries[head].append((tail, step))
    return entries


def hops(exits: Exits, start: int) -> dict[int, int]:
    """The fewest steps to each node that can be reached."""
    found, queue = {start: 0}, [start]
    for node in queue:
        for head, _ in exits[node]:
            if head not in found:
                found[head] = found[node] + 1
                queue.append(head)
    return found


def pruned(exits: Exits, source: int, target: int) -> Exits:
    """Without the ways that cannot lie between the source and the target."""
    exits = [
        [way for way in leaving if way[0] != source and tail != target]
        for tail, leaving in enumerate(exits)
    ]
    kept = hops(exits, source).keys() & hops(reverse(exits), target).keys()
    return [
        [way for way in leaving if way[0] in kept and tail in kept]
        for tail, leaving in enumerate(exits)
    ]


def natural_order(exits: Exits) -> list[int] | None:
    """An order in which every way leads forwards, unless there is a cycle."""
    earlier = {head: [tail for tail, _ in ways] for head, ways in enumerate(reverse(exits))}
    try:
        return list(TopologicalSorter(earlier).static_order())
    except CycleError:
        return None


def downhill_order(exits: Exits, source: int, target: int) -> list[int]:
    """An order that keeps every path of fewest hops, and as many detours as it readily can.

    A node on such a path stands at its distance from the source. Any other stands at the mean of
    its neighbours, as a voltage would, so it has one on each side and is no dead end.
    """
    out, back = hops(exits, source), hops(reverse(exits), target)
    fixed = [node for node in out if out[node] + back[node] == out[target]]
    free = sorted(out.keys() - fixed)
    level = np.zeros(len(exits))
    level[fixed] = [out[node] for node in fixed]
    if free:
        tails, heads = np.array([(t, h) for t, ways in enumerate(exits) for h, _ in ways]).T
        joined = scipy.sparse.coo_array((np.ones(len(tails)), (tails, heads)), (len(exits),) * 2)
        rows = laplacian(joined, symmetrized=True).tocsr()[free]
        level[free] = spsolve(rows[:, free], -(rows @ level))
    # Rounded, so that machines break ties alike.
    return sorted(out, key=lambda node: (round(float(level[node]), 9), node))


def forward_paths(exits: Exits, order: Sequence[int], source: int, target: int) -> Exits:
    """The diagram of the paths that visit nodes in `order`."""
    place = {node: i for i, node in enumerate(order)}
    forwards = [
        [way for way in leaving if place[tail] < place[way[0]]]
        for tail, leaving in enumerate(exits)
    ]
    forwards = pruned(forwards, source, target)
    kept = [node for node in place if forwards[node]] + [target]
    place = {node: i for i, node in enumerate(kept)}
    return [[(place[head], step) for head, step in forwards[node]] for node in kept]


def simple_paths(exits: Exits, source: int, target: int) -> Exits | None:
    """The diagram of every path that repeats no node, or None if there are too many.

    A state is a node, and the nodes that can still reach the target without going back over the
    path. States whose ways onward turn out the same become one node of the diagram.
    """
    entries, budget = reverse(exits), _MOST_SEARCH
    start = source, frozenset(range(len(exits)))
    states: dict[tuple[int, frozenset[int]], list[tuple[tuple[int, frozenset[int]], int]]] = {}
    pending = [start]
    while pending:
        node, usable = state = pending.pop()
        if state in states or node == target:
            continue
        left, queue = {target}, [target]
        for head in queue:
            for tail, _ in entries[head]:
                if tail in usable and tail not in left and tail != node:
                    left.add(tail)
                    queue.append(tail)
        if (budget := budget - len(left)) < 0:
            return None
        usable = frozenset(left)
        states[state] = [((head, usable), step) for head, step in exits[node] if head in left]
        pending += [onward for onward, _ in states[state]]

    # Numbered backwards from the target, which is 0 and has no state.
    merged: dict[tuple[tuple[int, int], ...], int] = {(): 0}
    numbers: dict[tuple[int, frozenset[int]], int] = {}
    counts = {0: 1}
    for state in sorted(states, key=lambda state: len(state[1])):
        ways = tuple((numbers.get(onward, 0), step) for onward, step in states[state])
        numbers[state] = merged.setdefault(ways, len(merged))
        counts[numbers[state]] = sum(counts[head] for head, _ in ways)
    if counts[numbers[start]] > MOST_SIMPLE_PATHS:
        return None
    last = len(merged) - 1
    return [[(last - head, step) for head, step in ways] for ways in reversed(merged)]
