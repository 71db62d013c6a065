"""How often the intervals of `evaluate` hold the truth, on simulated logs, and how wide they are.

python -m benchmarks.intervals
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from onlinelin.evaluation.estimators import evaluate
from onlinelin.evaluation.log import Log

LOGS = 2000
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


def main() -> None:
    print(f"Coverage of 95% intervals over {LOGS} logs (width against the Gaussian interval)")
    print(f"{'':22}", *(f"{name:>13}" for name in (*ESTIMATORS, "gaussian")))
    for scenario in SCENARIOS:
        coverage, width = study(scenario, LOGS)
        print(f"{scenario:22}", *(f"{coverage[k]:6.1%} ({width[k]:4.2f})" for k in coverage))


if __name__ == "__main__":
    main()
