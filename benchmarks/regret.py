"""The default's regret beside each peer's, all on their defaults and in the same worlds."""

import argparse
from concurrent.futures import ProcessPoolExecutor
from itertools import product

import numpy as np
from scipy.stats import gmean

import onlinelin as ol
from benchmarks import peers
from benchmarks.worlds import WORKLOADS


class Default:
    def __init__(self, k, seed, features):
        self.learner = ol.Learner(ol.Arms(range(k), features), seed=seed)

    def choose(self):
        return self.learner.choose().action

    def update(self, arm, loss):
        self.learner.observe(loss)


PEERS = [
    peers.RiverThompson,
    peers.RiverUCB,
    peers.RiverExp3,
    peers.Gittins,
    peers.VowpalEpsilon,
    peers.VowpalSquareCB,
    peers.MabwiserLinUCB,
]


def regret(case):
    name, make, seed = case
    world = WORKLOADS[name](rng := np.random.default_rng(seed))
    if make is peers.MabwiserLinUCB and world.features is None:
        return np.nan
    return world.regret(make(world.k, seed, world.features), rng)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=8)
    parser.add_argument("--first-seed", type=int, default=9_000)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    rows = []
    print(f"{'':32}{'ours':>7}{'Thompson':>10}  best peer")
    with ProcessPoolExecutor() as pool:
        for name in WORKLOADS:
            regrets = list(pool.map(regret, product([name], [Default, *PEERS], seeds)))
            rows.append(np.reshape(regrets, (-1, len(seeds))).mean(axis=1))
            ours, *theirs = rows[-1]
            best = np.nanargmin(theirs)
            print(
                f"{name:32}{ours:7.0f}{theirs[0]:10.0f}{theirs[best]:7.0f} {PEERS[best].__name__}"
            )
    ours, theirs = np.array(rows)[:, 0], np.array(rows)[:, 1:]
    best = np.nanmin(theirs, axis=1)
    ours = np.maximum(ours, best / 10)  # No one workload earns more than a tenfold lead.
    overall = np.nanmax(gmean(ours[:, None] / theirs))
    print(f"{overall:.2f}x the best single peer (geometric mean; target 0.45)")
    print(f"At worst {max(ours / best):.2f}x a workload's best peer (target 1.5)")


if __name__ == "__main__":
    main()
