"""`Learner` beside the fastest peer at each size, and its memory and start-up."""

import itertools
import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import onlinelin as ol
from benchmarks import peers
from benchmarks.timing import race, report, seconds

ROUNDS = 200
RNG = np.random.default_rng()


def world(k, features):
    """Each arm's chance of a loss of 1, and a stream of coins."""
    means = RNG.uniform(0.6, 0.9, k)
    if features is not None:
        means = 0.75 + 0.15 * np.tanh(features @ RNG.normal(size=features.shape[1]) / 8)
    return means.tolist(), itertools.cycle(RNG.random(100_003).tolist())


def our_rounds(learner, means, coins):
    def work():
        for coin in itertools.islice(coins, ROUNDS):
            learner.observe(1.0 if coin < means[learner.choose().action] else 0.0)

    return work


def peer_rounds(make, features, means, coins):
    policy = make(len(means), 0, features)
    calls = itertools.count(1)

    def work():
        nonlocal policy
        if make is peers.RiverExp3 and next(calls) % 500 == 0:  # Before its weights overflow.
            policy = make(len(means), 0, features)
        for coin in itertools.islice(coins, ROUNDS):
            arm = policy.choose()
            policy.update(arm, 1.0 if coin < means[arm] else 0.0)

    return work


def one_at_a_time(k, d, algorithms, rivals, target):
    features = RNG.normal(size=(k, d)) if d else None
    means, coins = world(k, features)
    theirs = {make.__name__: peer_rounds(make, features, means, coins) for make in rivals}
    for algorithm in algorithms:
        learner = ol.Learner(ol.Arms(range(k), features), algorithm)
        label = f"{k:,} arms{f' x {d}' if d else ''}, {type(learner.algorithm).__name__}"
        report(label, our_rounds(learner, means, coins), theirs, target, per=ROUNDS)


def batches(algorithm, k=10, n=1_000):
    from contextualbandits.online import LinUCB
    from mabwiser.mab import MAB, LearningPolicy

    means, coins, ones = RNG.uniform(0.6, 0.9, k), RNG.random(n), np.ones((n, 1))
    learner, linear = ol.Learner(range(k), algorithm), LinUCB(k, njobs=1, beta_prior=None)
    thompson = MAB(list(range(k)), LearningPolicy.ThompsonSampling())
    linear.fit(ones, RNG.integers(k, size=n), 1.0 * (coins < 0.3))
    thompson.fit([], [])

    def ours():
        batch = learner.choose_many(n)
        learner.observe_many(coins < means[batch.actions], batch)

    def contextualbandits():
        arms = linear.predict(ones)
        linear.partial_fit(ones, arms, 1.0 * (coins >= means[arms]))

    def mabwiser():
        arms = np.array(thompson.predict(ones))
        thompson.partial_fit(arms, 1 * (coins >= means[arms]))

    rivals = {"contextualbandits": contextualbandits, "MABWiser": mabwiser}
    report(f"batches of {n:,}, {type(learner.algorithm).__name__}", ours, rivals, 3, per=n)


def options():
    """What each of the things that live traffic asks for adds to a round on 10 arms."""
    plain, keys = ol.Learner(range(10)), itertools.count()
    waiting = ol.Learner(range(10), wait=60, missing_loss=1)
    logged = ol.Learner(range(10), retention=10**7)
    rounds = {
        "nothing else": lambda: plain.observe(0.5, plain.choose()),
        "`wait`": lambda: waiting.observe(0.5, waiting.choose()),
        "`retention`": lambda: logged.observe(0.5, logged.choose()),
        "`key`": lambda: plain.observe(0.5, plain.choose(key=next(keys))),
        "the id in place of the decision": lambda: plain.observe(0.5, plain.choose().id),
        "`eligible`": lambda: plain.observe(0.5, plain.choose([1, 2, 3, 7])),
    }
    for label, times in zip(rounds, race(*rounds.values()), strict=True):
        print(f"{f'A round with {label}':44}{np.median(times) * 1e6:9.2f} µs")


def tail_and_threads():
    work = our_rounds(learner := ol.Learner(range(10)), *world(10, None))
    work()
    times = []
    for _ in range(100_000):
        start = time.perf_counter_ns()
        learner.observe(0.5, learner.choose())
        times.append(time.perf_counter_ns() - start)
    median, p99 = np.percentile(times, [50, 99])
    print(f"The 99th percentile of a round is {p99 / median:.1f}x the median.")

    def rounds(_):
        for _ in range(100_000):
            learner.observe(0.5, learner.choose())

    with ThreadPoolExecutor(4) as pool:
        together = seconds(lambda: list(pool.map(rounds, range(4))))
    alone = seconds(lambda: list(map(rounds, range(4))))
    print(f"Four threads on one learner take {together / alone:.1f}x the time of one.")


def memory():
    work, peaks = our_rounds(ol.Learner(range(10), wait=3600, missing_loss=0), *world(10, None)), []
    for rounds in 100_000, 10_000_000:
        seconds(work, rounds // ROUNDS)
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    print(f"Ten million settled rounds add {peaks[1] - peaks[0]} kB to peak memory (target: flat).")


def start_up():
    def run(*arguments, **environment):
        command = [sys.executable, *arguments]
        return seconds(lambda: subprocess.check_output(command, env=os.environ | environment))

    learner = "-c", "import onlinelin as ol; ol.Learner(['a', 'b']).choose()"
    with tempfile.TemporaryDirectory() as cache:
        cold, *warm = (run(*learner, NUMBA_CACHE_DIR=cache) for _ in range(4))
    print(
        f"First decision: {cold:.1f} s cold (target 10), {min(warm):.2f} s warm (target about 1)."
    )
    for arguments in ("-c", "import onlinelin"), ("-m", "onlinelin", "--help"):
        best = min(run(*arguments) for _ in range(5))
        print(f"python {' '.join(arguments)}: {best:.2f} s (target 0.3).")


def main():
    memory()  # First, while the peak is its own.
    plain, rivals = [None, ol.Exp3(), ol.TsallisINF()], [peers.Gittins, peers.RiverExp3]
    for k, target in (10, 2), (100, 10), (1_000, 15), (10_000, 15):
        one_at_a_time(k, 0, plain, rivals, target)
    for k, d, target in (100, 10, 5), (1_000, 32, 4), (10_000, 32, 4):
        linear = [peers.Vowpal, peers.ContextualBanditsLinUCB]
        one_at_a_time(k, d, [None, ol.LinearExp3()], linear, target)
    for algorithm in None, ol.Exp3():
        batches(algorithm)
    options()
    tail_and_threads()
    start_up()


if __name__ == "__main__":
    main()
