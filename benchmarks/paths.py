"""Paths and slates: regret on real backbones against peers, and the cost of a round.

`python -m benchmarks.paths regret` or `timing` runs one half. Regret needs TopoHub's JSON files of
the Topology Zoo, in the directory that `--topologies` names.
"""

import argparse
import json
import statistics
from itertools import cycle, pairwise
from pathlib import Path

import networkx as nx
import numpy as np

import onlinelin as ol
from benchmarks import peers
from benchmarks.timing import race, verdict
from benchmarks.worlds import DATA

TOPOLOGIES = DATA / "topologies"
ROUNDS, SEEDS = 4_000, range(5)
FAILURE, TIMEOUT = 100.0, 400.0  # Milliseconds: what a failed link adds, and the peers' loss of 1.
SHORTLIST = 60


class Backbone:
    """Round trips between two distant nodes. Midway, a link of the best path fails.

    A link takes 1 ms for each 100 km, and an exponential wait whose mean is from 1 to 5 ms.
    """

    def __init__(self, graph, seed):
        rng = np.random.default_rng([seed, 1])
        # Without bridges, every failure leaves a way round.
        self.graph = graph = nx.Graph(
            graph.subgraph(sorted(max(nx.k_edge_components(graph, 2), key=len)))
        )
        hops = dict(nx.shortest_path_length(graph))
        pairs = sorted(
            (a, b) for a in hops for b in hops[a] if hops[a][b] >= nx.diameter(graph) - 1
        )
        self.ends = pairs[rng.integers(len(pairs))]
        links = sorted(tuple(sorted(link)) for link in graph.edges)
        self.paths = ol.Paths(links, *self.ends, directed=False)
        waits = rng.uniform(1, 5, len(links))
        self.noise = rng.exponential(waits, (ROUNDS, len(links))) - waits
        before = waits + [graph.edges[link]["dist"] / 100 for link in links]
        self.means = [before, before.copy()]
        self.means[1][rng.choice(self.links_of(self.quickest(before)))] += FAILURE
        self.best = [self.quickest(means) for means in self.means]

    def links_of(self, path):
        return list(map(self.paths.number, pairwise(path)))

    def quickest(self, means):
        weight = lambda a, b, _: means[self.paths.number((a, b))]  # noqa: E731
        return tuple(nx.shortest_path(self.graph, *self.ends, weight=weight))

    def regret(self, choose, observe):
        """In milliseconds a round, against the best path of each half."""
        total = 0.0
        for means, best, noise in zip(self.means, self.best, np.split(self.noise, 2), strict=True):
            least = means[self.links_of(best)].sum()
            for delays in means + noise:
                links = self.links_of(choose())
                observe(float(delays[links].sum()))
                total += means[links].sum() - least
        return total / ROUNDS


def ours(world, seed):
    learner = ol.Learner(world.paths, seed=seed)
    return world.regret(lambda: learner.choose().action, learner.observe)


def theirs(peer, world, seed):
    """Peers cannot score thousands of paths a round, so they get a list that holds the answers."""
    listed = sorted({*sorted(world.paths, key=len)[:SHORTLIST], *world.best})
    np.random.default_rng([seed, 2]).shuffle(order := np.arange(len(listed)))
    listed, features = [listed[i] for i in order], np.zeros((len(listed), world.paths.units))
    for row, path in zip(features, listed, strict=True):
        row[world.links_of(path)] = 1
    policy, played = peer(len(listed), seed, features[:, features.any(axis=0)]), []

    def choose():
        played.append(policy.choose())
        return listed[played[-1]]

    return world.regret(choose, lambda loss: policy.update(played.pop(), min(loss / TIMEOUT, 1)))


class NarrowLinUCB(peers.ContextualBanditsLinUCB):
    """With a narrower bonus than its default of 1, which is far above the noise here."""

    ALPHA = 0.1

    def choose(self):
        return int(self.model.predict_ucb(self.features, alpha=self.ALPHA).argmax())


PEERS = {
    "LinUCB": peers.ContextualBanditsLinUCB,
    "LinUCB, 0.1": NarrowLinUCB,
    "VW": peers.Vowpal,
    "VW SquareCB": peers.VowpalSquareCB,
}


def regrets(directory):
    print(f"Regret in ms a round, over {ROUNDS:,} rounds; the mean of {len(SEEDS)} seeds")
    print(f"{'':12}" + "".join(f"{name:>14}" for name in ["default", *PEERS]))
    for file in sorted(directory.glob("*.json")):
        graph = nx.node_link_graph(json.loads(file.read_text()), edges="edges")
        worlds = [(Backbone(graph, seed), seed) for seed in SEEDS]
        own = statistics.mean(ours(*world) for world in worlds)
        others = [statistics.mean(theirs(peer, *w) for w in worlds) for peer in PEERS.values()]
        figures, ratio = "".join(f"{x:14.3f}" for x in [own, *others]), own / min(others)
        print(f"{file.stem:12}{figures}  {ratio:.2f}x (target 0.5x, {verdict(ratio <= 0.5)})")


def grid(side):
    return ol.Paths(list(nx.grid_2d_graph(side, side).edges), (0, 0), (side - 1, side - 1))


def one_round(actions, algorithm, itemised, warm_up):
    """A function that plays a round with a model that has learned, and a loss that is ready.

    Every action is equally long, so losses that were drawn beforehand fit any of them.
    """
    learner, rng = ol.Learner(actions, algorithm, seed=0), np.random.default_rng(1)
    means, size = rng.random(actions.units) / 2, actions.longest
    units = (lambda slate: slate) if isinstance(actions, ol.Slates) else pairwise
    for _ in range(warm_up):
        parts = means[list(map(actions.number, units(learner.choose().action)))]
        parts = (parts + rng.random(size) / 2) / size
        learner.observe(parts if itemised else parts.sum())
    table = (rng.random((1_000, size)) + rng.random((1_000, size))) / (2 * size)
    losses = cycle((table if itemised else table.sum(axis=1)).tolist())
    choose, observe = learner.choose, learner.observe
    return lambda: observe(next(losses), choose())


def timings():
    for name, actions, itemised, target in [
        ("12 x 12 grid, totals", grid(12), False, 500),
        ("21 x 21 grid, totals", grid(21), False, 10_000),
        ("12 x 12 grid, each link", grid(12), True, 50),
        ("21 x 21 grid, each link", grid(21), True, 50),
        ("5 of 1,000, each item", ol.Slates(range(1_000), 5), True, 25),
        ("5 of 1,000, totals", ol.Slates(range(1_000), 5), False, 25),
    ]:
        specs = [ol.AdditiveThompson(), ol.SemiBanditExp3() if itemised else ol.CombinatorialExp3()]
        if isinstance(actions, ol.Slates) and not itemised:
            specs.pop()  # It would factorise a matrix of order 1,000 each round.
        rounds = [one_round(actions, spec, itemised, 2_000 if itemised else 300) for spec in specs]
        for spec, times in zip(specs, race(*rounds, turns=7), strict=True):
            cost = statistics.median(times) * 1e6
            outcome = f"(target {target:,} µs, {verdict(cost <= target)})"
            print(f"{name:26}{type(spec).__name__:20}{cost:9.1f} µs  {outcome}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("half", nargs="?", choices=["regret", "timing"])
    parser.add_argument("--topologies", type=Path, default=TOPOLOGIES)
    options = parser.parse_args()
    if options.half != "regret":
        timings()
    if options.half != "timing" and options.topologies.is_dir():
        regrets(options.topologies)
    elif options.half != "timing":
        print(f"Regret was skipped: {options.topologies} is not a directory.")


if __name__ == "__main__":
    main()
