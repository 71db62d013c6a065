"""The speed of `simulate` and `compare`; with --experiments, how often live reports are right."""

import argparse
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

import onlinelin as ol
from benchmarks import peers
from benchmarks.timing import report, seconds
from onlinelin.cli.compare import POTENTIALS
from onlinelin.cli.specs import parse_algorithm
from onlinelin.simulation.judging import Trace, judge

MEANS = np.linspace(0.4, 0.6, 10)
ROUNDS = 20_000
LOOKS = 100


def peer_loop(make):
    policy, means = make(len(MEANS), 0), MEANS.tolist()
    for luck in np.random.default_rng(0).random(ROUNDS).tolist():
        arm = policy.choose()
        policy.update(arm, float(luck < means[arm]))


def speed():
    world = ol.environments.Bernoulli(MEANS)
    loops = {"gittins": peers.Gittins, "river Exp3": peers.RiverExp3}
    loops = {name: partial(peer_loop, make) for name, make in loops.items()}
    for name, spec in {"default": None, "TsallisINF": ol.TsallisINF(), "Exp3": ol.Exp3()}.items():
        ours = partial(ol.simulate, world, spec, rounds=ROUNDS, seed=0)
        report(f"simulate, 10 arms, {name}", ours, loops, target=12, per=ROUNDS)

    many = partial(ol.compare, world, {"Tsallis": ol.TsallisINF()}, rounds=100_000, seeds=40)
    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(2) as two:
        alone = {"one core": partial(many, executor=one)}
        report("compare, 40 seeds, two cores", partial(many, executor=two), alone, 1.7, 4_000_000)

    five = {name: parse_algorithm(text) for name, text in POTENTIALS.items()}
    ol.compare(world, five, rounds=1, seeds=1)
    taken = seconds(partial(ol.compare, world, five, rounds=100_000, seeds=20))
    print(f"five potentials x 20 seeds x 100,000 rounds: {taken:.1f} s  (target about 10 s)")


def live_run(algorithm, rates, size, rng, users):
    """A real learner's losses. With `users`, its visits are by that many, who differ in appetite."""
    learner = ol.Learner(range(len(rates)), algorithm, loss_range=(-1, 0), seed=rng.integers(2**62))
    appetite = rng.choice(rng.uniform(0, 2, users), size) if users else np.ones(size)
    losses = []
    for luck in (rng.random(size) / appetite).tolist():
        losses.append(-float(luck < rates[learner.choose().action]))
        learner.observe(losses[-1])
    return Trace(np.sort(rng.random(size)), np.array(losses), np.zeros((size, 0)))


def first_winner(algorithms, rates, replicas, traffic, rng, users=0):
    """The first winner that any look names, and the decisions made by then."""
    runs = 2 * replicas
    variants = {
        name: [live_run(spec, rates, traffic // runs, rng, users // runs) for _ in range(replicas)]
        for name, spec in zip("ab", algorithms, strict=True)
    }
    for now in np.arange(1, LOOKS + 1) / LOOKS:
        seen = {name: [run.span(0, now) for run in each] for name, each in variants.items()}
        if not (judged := judge(seen, (-1.0, 0.0), 0.05)).close:
            return next(iter(judged.means)), now * traffic
    return None, np.inf


def experiments(trials):
    rng, rates = np.random.default_rng(0), np.linspace(0.05, 0.15, 5).tolist()
    print(f"False winners between identical learners: {trials} trials of {LOOKS} looks (target 5%)")
    for name, spec, users in ("default", None, 0), ("Exp3", ol.Exp3(), 0), ("default", None, 200):
        for replicas in 1, 5:
            ends = [
                first_winner([spec] * 2, rates, replicas, 20_000, rng, users) for _ in range(trials)
            ]
            false = sum(winner is not None for winner, _ in ends)
            visitors = f"{users} users" if users else "new users"
            print(f"  {name:8} {visitors:10} replicas={replicas}: {false / trials:.1%}", flush=True)
    print(f"The default against uniform play: {trials // 10} trials")
    for replicas in 1, 5:
        pair = [None, ol.Uniform()]
        ends = [first_winner(pair, rates, replicas, 100_000, rng) for _ in range(trials // 10)]
        found = sum(winner == "a" for winner, _ in ends)
        median, most = np.quantile([made for _, made in ends], [0.5, 0.9], method="higher")
        print(f"  replicas={replicas}: found {found}; median {median:,.0f}, 90% by {most:,.0f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--experiments", type=int, nargs="?", const=400, metavar="TRIALS")
    trials = parser.parse_args().experiments
    experiments(trials) if trials else speed()
