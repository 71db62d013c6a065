"""The paths between two nodes of a network."""

import math
from collections.abc import Iterable, Iterator, Sequence, Set
from itertools import islice
from typing import Any, Self

from onlinelin import limits
from onlinelin.actions import network
from onlinelin.actions.arms import Name, _name
from onlinelin.actions.base import Mask
from onlinelin.actions.combinations import Combinations
from onlinelin.actions.slates import MOST_DIGITS
from onlinelin.errors import InvalidInput
from onlinelin.parts.diagram import Diagram, diagram, route_count

Node = Name | tuple[Name, ...]
Link = tuple[Node, Node]

MOST_LINKS = 100_000


class Paths(Combinations):
    """The loop-free paths from `source` to `target`. An action is a tuple of nodes.

    `edges` lists (from, to) pairs, or is a NetworkX graph, which says itself whether it is
    directed. A node is text, an integer, or a tuple of those. A link is named by its pair of
    nodes; an undirected one answers to either order, and has one loss for both directions.

    Every path is in play if the network has no cycle, or few paths. Otherwise each link is given
    one direction, which keeps every path of fewest hops and rules out some detours. The repr says
    which happened, as do `complete`, `count` and `unused`; iterating gives the paths in play.

    >>> Paths([("fra", "ams"), ("ams", "sfo"), ("fra", "sfo")], "fra", "sfo")
    Paths('fra' to 'sfo' over 3 links: all 2 paths)
    """

    noun = "link"

    def __init__(self, edges: Any, source: Node, target: Node, directed: bool = True) -> None:
        if hasattr(edges, "is_directed"):
            edges, directed = edges.edges(), edges.is_directed()
        exits = self._read(edges, source, target, directed)
        order, arcs = network.natural_order(exits), None
        self.complete = True
        """Whether every loop-free path is in play."""
        if order is None and (arcs := network.simple_paths(exits, *self._ends)) is None:
            order, self.complete = network.downhill_order(exits, *self._ends), False
        self._lay_out(exits, order, arcs)

    @classmethod
    def restore(cls, arguments: dict[str, Any]) -> Self:
        paths, given = cls.__new__(cls), dict(arguments)
        order, paths.complete = given.pop("order"), bool(given.pop("complete"))
        exits = paths._read(**given)
        arcs = network.simple_paths(exits, *paths._ends) if order is None else None
        paths._lay_out(exits, order, arcs)
        return paths

    def arguments(self) -> dict[str, Any]:
        ends = {"source": self.source, "target": self.target, "directed": self.directed}
        return {"edges": self.links, **ends, "order": self._order, "complete": self.complete}

    def _read(self, edges: Any, source: Any, target: Any, directed: Any) -> network.Exits:
        if not isinstance(directed, bool):
            raise InvalidInput(f"`directed` must be True or False; got {directed!r:.80}.")
        self.links, self.directed = _links(edges), directed
        self.source, self.target, self.units = _node(source), _node(target), len(self.links)
        self.numbers = {link: number for number, link in enumerate(self.links)}
        ways = self.links if directed else (*self.links, *((b, a) for a, b in self.links))
        nodes = {node: i for i, node in enumerate(dict.fromkeys(n for way in ways for n in way))}
        exits: network.Exits = [[] for _ in nodes]
        self.spellings = {}
        for step, (tail, head) in enumerate(ways):
            if self.spellings.setdefault((tail, head), step % self.units) != step % self.units:
                raise InvalidInput(
                    f"There are parallel links between {tail!r} and {head!r}, and a path of nodes "
                    "cannot say which it takes. Keep one, or put a node of its own on each."
                )
            if tail != head:
                exits[nodes[tail]].append((nodes[head], step))
        for role, end in ("source", self.source), ("target", self.target):
            if end not in nodes:
                raise InvalidInput(
                    f"The {role} {end!r:.80} is on no link; the nodes include "
                    f"{list(islice(nodes, 8))}."
                )
        if self.source == self.target:
            raise InvalidInput(f"The source and the target must differ; both are {source!r}.")
        self._ends = nodes[self.source], nodes[self.target]
        self._arrivals = {float(step): head for step, (_, head) in enumerate(ways)}
        if self._ends[1] not in network.hops(exits, self._ends[0]):
            advice = " If links work both ways, pass directed=False." if directed else ""
            raise InvalidInput(f"{self.target!r} cannot be reached from {self.source!r}.{advice}")
        return network.pruned(exits, *self._ends)

    def _lay_out(self, exits: network.Exits, order: Any, arcs: network.Exits | None) -> None:
        self._order = order
        self._arcs = arcs or network.forward_paths(exits, order, *self._ends)
        self._diagram = diagram(self._arcs, self.units)
        self.width = self.longest = self._diagram.longest
        self.shortest = network.hops(self._arcs, 0)[len(self._arcs) - 1]
        self.count = route_count(self._diagram)
        limits.check("digits in the number of paths", int(math.log10(self.count)), MOST_DIGITS)

    @property
    def diagram(self) -> Diagram:
        return self._diagram

    @property
    def unused(self) -> tuple[Link, ...]:
        """The links that lie on no path in play."""
        used = set(self._diagram.arc_unit.tolist())
        return tuple(link for number, link in enumerate(self.links) if number not in used)

    def __repr__(self) -> str:
        played = f"all {self.count:,} paths" if self.complete else f"{self.count:,} of its paths"
        detail = "" if self.complete else ", with each link one way"
        return (
            f"Paths({self.source!r} to {self.target!r} over {self.units:,} links: {played}{detail})"
        )

    def __iter__(self) -> Iterator[tuple[Node, ...]]:
        pending: list[tuple[int, tuple[Node, ...]]] = [(0, (self.source,))]
        while pending:
            node, path = pending.pop()
            if not self._arcs[node]:
                yield path
            pending += [(head, (*path, self._arrivals[step])) for head, step in self._arcs[node]]

    def decode(self, words: Sequence[float]) -> tuple[Node, ...]:
        path: tuple[Any, ...] = (self.source, *map(self._arrivals.get, words))
        return path[: path.index(None)] if path[-1] is None else path

    def number(self, name: Any) -> int:
        try:
            return self.spellings[name]
        except (KeyError, TypeError):
            link = tuple(map(_node, name)) if isinstance(name, list | tuple) else None
        if link not in self.spellings:
            raise InvalidInput(
                f"There is no link {name!r:.80}. A link is a pair of nodes, "
                f"such as {self.links[0]!r}."
            )
        return self.spellings[link]

    def check_open(self, closed: Mask) -> None:
        down, seen, pending = closed.tolist() * 2, {0}, [0]
        while pending:
            if not (ways := self._arcs[pending.pop()]):
                return
            onward = {head for head, step in ways if not down[step]} - seen
            seen |= onward
            pending += onward
        raise InvalidInput(
            f"That leaves no path{'' if self.complete else ' in play'} from {self.source!r} to "
            f"{self.target!r}: each has a link that is ineligible or paused."
        )


def _links(edges: Any) -> tuple[Link, ...]:
    if isinstance(edges, str | bytes | set | frozenset) or not isinstance(edges, Iterable):
        order = " A set has no order: sort it." if isinstance(edges, Set) else ""
        raise InvalidInput(f"Paths need a list of (from, to) pairs; got {edges!r:.80}.{order}")
    listed = list(islice(edges, MOST_LINKS + 1))
    limits.check("links", len(listed), MOST_LINKS)
    links = []
    for edge in listed:
        pair = () if isinstance(edge, str | bytes) or not isinstance(edge, Iterable) else (*edge,)
        if len(pair) != 2:
            raise InvalidInput(f"A link must be a (from, to) pair; got {edge!r:.80}.")
        links.append((_node(pair[0]), _node(pair[1])))
    return tuple(links)


def _node(node: Any) -> Node:
    try:
        if isinstance(node, tuple | list):  # A stored tuple comes back as a list.
            return tuple(map(_name, node))
        return _name(node)
    except InvalidInput:
        raise InvalidInput(
            f"A node must be text, a 64-bit integer or a tuple of those; got {node!r:.80}."
        ) from None
