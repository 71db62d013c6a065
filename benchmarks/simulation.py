"""The speed of `simulate` and `compare`; with --experiments, how often live reports are right."""

import argparse
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product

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
CLICK_RATES = [0.05, 0.075, 0.1, 0.125, 0.15]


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


def live_run(algorithm, size, rng, users):
    """A real learner's losses. With `users`, that many keep returning, and differ in appetite."""
    learner = ol.Learner(range(5), algorithm, loss_range=(-1, 0), seed=rng.integers(2**62))
    appetite = rng.choice(rng.uniform(0, 2, users), size) if users else np.ones(size)
    losses = []
    for luck in (rng.random(size) / appetite).tolist():
        losses.append(-float(luck < CLICK_RATES[learner.choose().action]))
        learner.observe(losses[-1])
    return Trace(np.sort(rng.random(size)), np.array(losses), np.zeros((size, 0)))


def first_winner(algorithms, replicas, traffic, rng, users=0):
    """The first winner that any look names, and the decisions made by then."""
    runs = 2 * replicas
    variants = {
        name: [live_run(spec, traffic // runs, rng, users // runs) for _ in range(replicas)]
        for name, spec in zip("ab", algorithms, strict=True)
    }
    for now in np.arange(1, LOOKS + 1) / LOOKS:
        seen = {name: [run.span(0, now) for run in each] for name, each in variants.items()}
        if not (judged := judge(seen, (-1.0, 0.0), 0.05)).close:
            return next(iter(judged.means)), now * traffic
    return None, np.inf


def false_winners(trials):
    rng = np.random.default_rng(0)
    print(f"False winners between two default learners: {trials} trials, {LOOKS} looks (target 5%)")
    for users, replicas in product([0, 200], [1, 5]):
        ends = [first_winner([None] * 2, replicas, 10_000, rng, users) for _ in range(trials)]
        false = sum(winner is not None for winner, _ in ends)
        print(f"  {users or 'new'} users, replicas={replicas}: {false} of {trials}", flush=True)


def real_gaps(trials):
    rng = np.random.default_rng(0)
    print(f"Decisions until a real gap is found: {trials} trials, {LOOKS} looks")
    pairs = {
        "15% of clicks against 10%": ([ol.Fixed({4: 1}), ol.Fixed({2: 1})], 20_000),
        "12.5% against 10%": ([ol.Fixed({3: 1}), ol.Fixed({2: 1})], 80_000),
        "the default against uniform": ([None, ol.Uniform()], 80_000),
    }
    for (name, (pair, traffic)), replicas in product(pairs.items(), [1, 5]):
        ends = [first_winner(pair, replicas, traffic, rng) for _ in range(trials)]
        found = sum(winner == "a" for winner, _ in ends)
        median, most = np.quantile([made for _, made in ends], [0.5, 0.9], method="higher")
        result = f"{found} found in {traffic:,}; half by {median:,.0f}, 90% by {most:,.0f}"
        print(f"  {name}, replicas={replicas}: {result}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--experiments", action="store_true")
    if parser.parse_args().experiments:
        false_winners(400)
        real_gaps(20)
    else:
        speed()
