import json
import math
from itertools import count, pairwise
from pathlib import Path

import networkx as nx
import pytest

import onlinelin as ol
from onlinelin.serving import codec
from tests.networks import LINKS, dag, grid, listing, mesh

TOPOLOGIES = Path(__file__).parents[3] / "shared/data/topologies"


def stored(paths):
    return ol.Paths.restore(codec.unpack(codec.pack(paths.arguments())))


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("seed", range(15))
def test_a_small_network_has_every_simple_path_once(seed, directed):
    graph = nx.gnm_random_graph(8, 22 if directed else 14, seed=seed, directed=directed)
    nx.add_path(graph, [0, 3, 7])
    paths = ol.Paths(graph, 0, 7)
    assert paths.complete
    assert sorted(paths) == sorted(listing(paths)[0]) == sorted(stored(paths))
    assert paths.count == len(list(paths))
    assert {paths.shortest + 1, paths.longest + 1} == {f(map(len, paths)) for f in (min, max)}


@pytest.mark.skipif(not TOPOLOGIES.exists(), reason="needs the public topologies")
@pytest.mark.parametrize(
    ("name", "ends", "total"), [("Geant2012", ("32", "17"), 8_593), ("Dfn", ("33", "40"), 21_384)]
)
def test_a_real_backbone_keeps_every_simple_path(name, ends, total):
    edges = json.loads((TOPOLOGIES / f"{name}.json").read_text())["edges"]
    paths = ol.Paths([(edge["source"], edge["target"]) for edge in edges], *ends, directed=False)
    assert paths.count == len(set(paths)) == total


def test_paths_are_counted_exactly_without_listing():
    assert grid(21).count == math.comb(40, 20)


def test_a_large_mesh_is_oriented_and_says_so():
    paths = ol.Paths(nx.grid_2d_graph(12, 12), (0, 0), (11, 11))
    assert (paths.complete, paths.count, paths.unused) == (False, 705_432, ())
    assert "705,432 of its paths, with each link one way" in repr(paths)


def test_an_orientation_keeps_the_shortest_paths_and_some_detours_and_is_stored(monkeypatch):
    graph = nx.random_regular_graph(4, 22, seed=1)
    paths = ol.Paths(graph, 0, 1)
    every = set(paths)
    assert not paths.complete
    assert every > set(map(tuple, nx.all_shortest_paths(graph, 0, 1)))
    assert all(nx.is_simple_path(graph, path) for path in every)
    assert len(paths.unused) < 5
    monkeypatch.delattr("onlinelin.actions.network.downhill_order")
    assert set(stored(paths)) == every


def test_links_on_no_path_are_reported():
    paths = ol.Paths([*LINKS, ("t", "s"), ("b", "b")], "s", "t")
    assert paths.unused == (("a", "x"), ("t", "s"), ("b", "b"))


def test_only_an_undirected_link_answers_to_either_order():
    assert mesh().number(("a", "s")) == mesh().number(["s", "a"]) == 0
    with pytest.raises(ol.InvalidInput, match=r"no link \('a', 's'\)"):
        dag().number(("a", "s"))


def test_nodes_keep_their_types():
    paths = stored(ol.Paths([[1, "1"], ["1", (2, "b")]], 1, (2, "b")))
    assert list(paths) == [(1, "1", (2, "b"))]
    assert paths.number(["1", [2, "b"]]) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((LINKS, "t", "s"), "'s' cannot be reached from 't'.*directed=False"),
        ((LINKS, "s", "sfo"), "target 'sfo' is on no link"),
        ((LINKS, "s", "s"), "must differ"),
        (([], "s", "t"), "source 's' is on no link"),
        (([*LINKS, ("s", "a")], "s", "t"), "parallel links between 's' and 'a'"),
        (([*LINKS, ("a", "s")], "s", "t", False), "parallel links"),
        ((nx.MultiGraph([(0, 1), (0, 1)]), 0, 1), "parallel links"),
        (([("s", "t", 3.5)], "s", "t"), "must be a .from, to. pair"),
        ((["st"], "s", "t"), "must be a .from, to. pair"),
        (([(0.5, 1)], 0.5, 1), "A node must be"),
        ((set(LINKS), "s", "t"), "sort it"),
        ((LINKS, "s", "t", "no"), "True or False"),
        ((pairwise(count()), 0, 1), "past the limit"),
    ],
)
def test_a_bad_network_is_refused_in_words(arguments, message):
    with pytest.raises(ol.InvalidInput, match=message):
        ol.Paths(*arguments)


def test_closing_every_path_is_refused():
    paths = mesh()
    assert paths.closed(frozenset([0]), paths.without(("t", "s"))).nonzero()[0].tolist() == [0, 2]
    with pytest.raises(ol.InvalidInput, match="no path from 's' to 't'"):
        paths.closed(frozenset([0]), paths.without(("t", "s"), ("s", "b")))
