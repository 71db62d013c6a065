"""Off-policy evaluation beside vw-estimators: speed, memory, and how often intervals hold.

python -m benchmarks.evaluation               speed, and coverage over 200 logs a scenario
python -m benchmarks.evaluation --logs 2000   the full coverage study
python -m benchmarks.evaluation --huge        also 100 million rows from a file (4 GB of disk)
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from onlinelin.evaluation.estimators import evaluate
from onlinelin.evaluation.log import Log

ESTIMATORS = ("ips", "snips", "dm", "dr", "anytime", "difference")


class Case(NamedTuple):
    """One simulated log, a policy to judge on it, and the true means of both policies."""

    action: np.ndarray
    probability: np.ndarray
    loss: np.ndarray
    policy: np.ndarray
    truth: float
    logged_truth: float


def draw(rng: np.random.Generator, chances: np.ndarray) -> np.ndarray:
    """One action for each row of probabilities."""
    return (rng.random((len(chances), 1)) > chances.cumsum(axis=1)[:, :-1]).sum(axis=1)


def clicks(rng: np.random.Generator, rates: np.ndarray) -> np.ndarray:
    return -1.0 * (rng.random(len(rates)) < rates)


def latencies(rng: np.random.Generator, means: np.ndarray) -> np.ndarray:
    return means * rng.lognormal(-0.5, 1.0, len(means))


def steady(rng, logs, *, rows, logging, means, policy, outcome=clicks) -> Iterator[Case]:
    """A logging policy that never changes."""
    logging, means, policy = map(np.array, (logging, means, policy))
    losses = -means if outcome is clicks else means
    for _ in range(logs):
        action = rng.choice(len(means), rows, p=logging)
        loss = outcome(rng, means[action])
        yield Case(action, logging[action], loss, policy, policy @ losses, logging @ losses)


def heavy_tailed(rng, logs, *, rows) -> Iterator[Case]:
    """Weights with infinite variance, heaviest on the rows where the policy does best."""
    for _ in range(logs):
        chance = 0.9 * rng.random(rows) ** 1.5 + 1e-9
        rate = np.where(chance < 0.02, 0.9, 0.2)
        action = (rng.random(rows) < chance).astype(int)
        loss = clicks(rng, np.where(action, rate, 0.3))
        probability = np.where(action, chance, 1 - chance)
        logged = -np.mean(chance * rate + (1 - chance) * 0.3)
        yield Case(action, probability, loss, np.array([0.0, 1.0]), -rate.mean(), logged)


def learned(rng, logs, *, rows, means, policy, learner, later=None) -> Iterator[Case]:
    """Logs made by a learner, all run side by side. The means become `later` halfway."""
    schedule = np.repeat([means, later or means], rows // 2, axis=0)
    policy, every = np.array(policy), np.arange(logs)
    plays, wins = np.zeros((2, logs, len(means)))
    action = np.empty((logs, rows), int)
    probability, loss = np.empty((2, logs, rows))
    logged = np.zeros(logs)
    for row, rates in enumerate(schedule):
        chances = learner(plays, wins, row + 1)
        chosen = action[:, row] = draw(rng, chances)
        probability[:, row] = chances[every, chosen]
        loss[:, row] = clicks(rng, rates[chosen])
        plays[every, chosen] += 1
        wins[every, chosen] -= loss[:, row]
        logged -= chances @ rates / rows
    truth = -schedule.mean(axis=0) @ policy
    for log in every:
        yield Case(action[log], probability[log], loss[log], policy, truth, logged[log])


def greedy(plays: np.ndarray, wins: np.ndarray, row: int) -> np.ndarray:
    """Epsilon-greedy, with exploration that dies away."""
    epsilon = min(1.0, 3 / row**0.5)
    best = ((wins + 1) / (plays + 2)).argmax(axis=1)
    return epsilon / plays.shape[1] + (1 - epsilon) * np.eye(plays.shape[1])[best]


def softmax(plays: np.ndarray, wins: np.ndarray, row: int) -> np.ndarray:
    """Cools with no floor, so that a losing arm's probability all but vanishes."""
    scores = row**0.5 * (wins + 1) / (plays + 2)
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


EVEN, MILD, SKEWED = [0.25] * 4, [0.4, 0.3, 0.2, 0.1], [0.9, 0.07, 0.02, 0.01]
COMMON, RARE, LAST = [0.2, 0.4, 0.5, 0.7], [0.025, 0.02, 0.03, 0.05], [0.0, 0.0, 0.0, 1.0]
ORDINARY = {
    "ordinary": partial(steady, rows=2000, logging=MILD, means=COMMON, policy=EVEN),
    "ordinary, one action": partial(steady, rows=2000, logging=EVEN, means=COMMON, policy=LAST),
    "ordinary, 3% clicks": partial(steady, rows=5000, logging=MILD, means=RARE, policy=EVEN),
    "ordinary, latencies": partial(
        steady, rows=5000, logging=MILD, means=[80, 100, 120, 90], policy=EVEN, outcome=latencies
    ),
}
SCENARIOS = ORDINARY | {
    "50 rows": partial(steady, rows=50, logging=MILD, means=COMMON, policy=EVEN),
    "30 clicks, skewed": partial(steady, rows=1200, logging=SKEWED, means=RARE, policy=EVEN),
    "action seldom seen": partial(
        steady, rows=1000, logging=[0.6, 0.3, 0.099, 0.001], means=COMMON, policy=EVEN
    ),
    "infinite variance": partial(heavy_tailed, rows=2000),
    "greedy learner": partial(learned, rows=2000, means=COMMON, policy=EVEN, learner=greedy),
    "greedy, tied arms": partial(learned, rows=2000, means=[0.5] * 4, policy=LAST, learner=greedy),
    "greedy, rare clicks": partial(learned, rows=2000, means=RARE, policy=EVEN, learner=greedy),
    "softmax learner": partial(learned, rows=2000, means=COMMON, policy=EVEN, learner=softmax),
    "softmax, means change": partial(
        learned, rows=2000, means=COMMON, later=[0.9, 0.6, 0.5, 0.7], policy=EVEN, learner=softmax
    ),
}


def study(scenario: str, logs: int, seed: int = 0) -> tuple[dict[str, float], dict[str, float]]:
    """Each 95% interval's coverage, and its mean width over that of the Gaussian one for IPS."""
    held = {name: [] for name in (*ESTIMATORS, "gaussian")}
    widths = {name: [] for name in held}
    for case in SCENARIOS[scenario](np.random.default_rng(seed), logs):
        log = Log.from_arrays(
            action=case.action,
            probability=case.probability,
            loss=case.loss,
            actions=range(len(case.policy)),
        )
        result = evaluate(log, case.policy)
        ends = {
            name: (getattr(result, name).low, getattr(result, name).high) for name in ESTIMATORS
        }
        terms = case.policy[case.action] / case.probability * case.loss
        reach = 1.96 * terms.std(ddof=1) / len(terms) ** 0.5
        ends["gaussian"] = (terms.mean() - reach, terms.mean() + reach)
        for name, (low, high) in ends.items():
            truth = case.truth - case.logged_truth * (name == "difference")
            held[name].append(low <= truth <= high)
            widths[name].append(high - low)
    return (
        {name: float(np.mean(hits)) for name, hits in held.items()},
        {name: float(np.mean(widths[name]) / np.mean(widths["gaussian"])) for name in widths},
    )


def print_coverage(logs: int) -> None:
    print(f"\nCoverage of 95% intervals over {logs} logs (width against the Gaussian interval)")
    print(f"{'':22}", *(f"{name:>13}" for name in (*ESTIMATORS, "gaussian")))
    for scenario in SCENARIOS:
        coverage, width = study(scenario, logs)
        print(f"{scenario:22}", *(f"{coverage[k]:6.1%} ({width[k]:4.2f})" for k in coverage))


def seconds(work: Callable[[], object], repeats: int) -> float:
    """The best of several runs."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def ten_arms(rows: int) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(0)
    logging = np.arange(1, 11) / 55
    action = rng.choice(10, rows, p=logging)
    reward = 1.0 * (rng.random(rows) < 0.02 * (action + 1))
    return {"action": action, "probability": logging[action], "reward": reward}


def print_speed() -> None:
    from estimators.bandits import cs, gaussian

    columns = ten_arms(1_000_000)
    pairs = list(zip(columns["probability"].tolist(), columns["reward"].tolist(), strict=True))
    log = Log.from_arrays(**columns)

    def peer(interval) -> None:
        for probability, reward in pairs:
            interval.add_example(probability, reward, 0.1)
        interval.get()

    matrix = np.full((log.rows, 10), 0.1)
    ours = {
        "evaluate (all estimates, anytime too)": lambda: evaluate(log, "uniform"),
        "with Log.from_arrays": lambda: evaluate(Log.from_arrays(**columns), "uniform"),
        "with an (n, 10) array as the policy": lambda: evaluate(log, matrix),
    }
    fixed = seconds(lambda: peer(gaussian.Interval()), 5)
    anytime = seconds(lambda: peer(cs.Interval()), 1)
    print("A million rows, ten actions")
    print(f"{'vw-estimators, Gaussian interval':40}{fixed * 1e3:8.1f} ms")
    print(f"{'vw-estimators, anytime-valid interval':40}{anytime * 1e3:8.1f} ms")
    for name, work in ours.items():
        took = seconds(work, 5)
        print(f"{name:40}{took * 1e3:8.1f} ms  {fixed / took:5.1f}x  {anytime / took:5.0f}x")


# The peak is read from the process's own accounts: getrusage would include its parent's.
FROM_FILE = """
import pathlib, re, sys
from onlinelin.evaluation.estimators import evaluate
from onlinelin.evaluation.reading import read_log
rows = evaluate(read_log(sys.argv[1])).rows
print(rows, re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
"""


def print_memory(millions: int) -> None:
    """Read and evaluate a file in a process of its own. Linux only."""
    import polars as pl

    print("\nFrom a file, with start-up")
    rows = pl.concat([pl.DataFrame(ten_arms(1_000_000)).lazy()] * millions)
    for name, write in (("log.parquet", rows.sink_parquet), ("log.csv", rows.sink_csv)):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, name)
            write(path)
            start = time.perf_counter()
            output = subprocess.check_output([sys.executable, "-c", FROM_FILE, path])
            took = time.perf_counter() - start
        count, peak = map(int, output.split())
        print(f"{name:14}{count:13,} rows {took:7.1f} s {peak / 1024:6.0f} MB at the peak")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--logs", type=int, default=200, help="simulated logs for each scenario")
    parser.add_argument("--huge", action="store_true", help="read 100 million rows, not 5 million")
    options = parser.parse_args()
    print_speed()
    print_memory(100 if options.huge else 5)
    print_coverage(options.logs)


if __name__ == "__main__":
    main()
