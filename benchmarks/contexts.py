"""Contexts beside Vowpal Wabbit and MABWiser: python -m benchmarks.contexts [--losses]

It times rounds. With `--losses` it measures mean loss over ten seeds instead, which takes minutes.
The data are scikit-learn's digits and, where it is present, a table of which questions two
language models answered correctly (from RouteLLM, Ong et al. 2024).

Each library has its default options. Ours is given the features as they come. The peers' are
scaled to about [0, 1], and each request is written in a library's format before any clock starts.
"""

import argparse
import csv
import random
import tempfile
from itertools import cycle
from typing import NamedTuple

import numpy as np

import onlinelin as ol
from benchmarks.timing import race, report, verdict
from benchmarks.worlds import DATA
from tests.servers import RedisServer

ROUTING = DATA / "llm_routing" / "routellm_correctness.csv"
# Of the larger model, in wrong answers. On average it saves 0.13 of one.
PRICES = 0.1, 0.2
SEEDS, KEYS = range(10), 10_000


class Task(NamedTuple):
    contexts: list
    scaled: np.ndarray
    losses: np.ndarray  # For each request and arm.


def routing(price):
    with ROUTING.open() as file:
        rows = list(csv.DictReader(file))
    contexts = [{"task": row["task"], "characters": int(row["prompt_chars"])} for row in rows]
    names, tasks = np.unique([row["task"] for row in rows], return_inverse=True)
    lengths = np.array([context["characters"] for context in contexts])
    right = np.array([[row["mixtral_8x7b"], row["gpt4_1106"]] for row in rows], dtype=float)
    scaled = np.column_stack([np.eye(len(names))[tasks], lengths / lengths.max()])
    return Task(contexts, scaled, 1 - right + [0, price])


def digits():
    from sklearn.datasets import load_digits

    pixels, labels = load_digits(return_X_y=True)
    return Task(list(pixels), pixels / 16, 1 - np.eye(10)[labels])


def tasks():
    prices = PRICES if ROUTING.exists() else ()
    return {f"routing, price {price}": routing(price) for price in prices} | {"digits": digits()}


class Ours:
    def __init__(self, task, seed):
        self.requests = task.contexts
        self.learner = ol.Learner(range(task.losses.shape[1]), ol.SquareCB(), seed=seed)

    def play(self, request, losses):
        decision = self.learner.choose(context=request)
        self.learner.observe(losses[decision.action], decision)
        return decision.action


class VowpalSquareCB:
    """`-q sa` crosses the request with the arms. A round parses its lines only once."""

    def __init__(self, task, seed):
        from vowpalwabbit import Workspace

        self.vw = Workspace(f"--cb_explore_adf --squarecb -q sa --quiet --random_seed {seed}")
        self.draws, self.arms = random.Random(f"draws {seed}"), range(task.losses.shape[1])
        arms = [f"|a arm{arm}" for arm in self.arms]
        self.requests = [
            ["shared |s " + " ".join(f"x{j}:{row[j]:.6g}" for j in np.flatnonzero(row)), *arms]
            for row in task.scaled
        ]

    def play(self, request, losses):
        parsed = self.vw.parse(request)
        chances = self.vw.predict(parsed)
        arm = self.draws.choices(self.arms, chances)[0]
        parsed[1 + arm].set_label_string(f"0:{losses[arm] - 1}:{chances[arm]}")
        self.vw.learn(parsed)
        self.vw.finish_example(parsed)
        return arm


class MabwiserLinUCB:
    def __init__(self, task, seed):
        from mabwiser.mab import MAB, LearningPolicy

        self.requests = list(task.scaled[:, None])
        self.model = MAB(list(range(task.losses.shape[1])), LearningPolicy.LinUCB(), seed=seed)
        self.model.fit([], [], task.scaled[:0])

    def play(self, request, losses):
        arm = self.model.predict(request)
        self.model.partial_fit([arm], [1 - losses[arm]], request)
        return arm


CONTENDERS = Ours, VowpalSquareCB, MabwiserLinUCB


def shuffled(player, task, seed):
    order = np.random.default_rng(seed).permutation(len(task.losses))
    return [(player.requests[row], task.losses[row].tolist()) for row in order]


def mean_loss(kind, task, seed):
    """Over one pass through the table."""
    player = kind(task, seed)
    rows = shuffled(player, task, seed)
    return np.mean([losses[player.play(request, losses)] for request, losses in rows])


def compare_losses():
    for name, task in tasks().items():
        print(f"{name}: {len(task.losses):,} rounds; best arm {task.losses.mean(axis=0).min():.4f}")
        for kind in CONTENDERS:
            means = [mean_loss(kind, task, seed) for seed in SEEDS]
            error = np.std(means, ddof=1) / len(means) ** 0.5
            print(f"  {kind.__name__:16}{np.mean(means):.4f} ± {error:.4f}", flush=True)


def one_round(kind, task):
    """After a thousand rounds, by which time a model has met most features."""
    player = kind(task, 0)
    rows = cycle(shuffled(player, task, 0))
    for _ in range(1_000):
        player.play(*next(rows))
    return lambda: player.play(*next(rows))


def keyed_round(learner, count):
    """Each key has learned, and they come in a random order."""
    rng = np.random.default_rng(0)
    keys = cycle([f"user {number:05}" for number in rng.permutation(KEYS) % count])
    losses = cycle(rng.random(9_973).tolist())

    def play():
        learner.observe(next(losses), learner.choose(context=next(keys)))

    for _ in range(KEYS):
        play()
    return play


def compare_keys(label, make):
    # Turns are long enough to include a share of the snapshots, which grow with the keys.
    rounds = (keyed_round(make(f"keys{count}"), count) for count in (KEYS, 1))
    many, one = np.mean(race(*rounds, turn_seconds=1), axis=1) * 1e6
    times = f"{f'{KEYS:,} keys, {label}':44}{many:9.2f} µs  {'one key':18}{one:9.2f} µs"
    print(f"{times} {many / one:6.1f}x  (target at most 2x, {verdict(many <= 2 * one)})")


def compare_times():
    for name, task in tasks().items():
        ours, *peers = ((kind.__name__, one_round(kind, task)) for kind in CONTENDERS)
        report(f"{name}, a round", ours[1], dict(peers), 2)
    compare_keys("in memory", lambda name: ol.Learner(range(10)))
    with tempfile.TemporaryDirectory() as directory, RedisServer(directory) as server:
        options = {"wait": 60, "missing_loss": None}
        compare_keys("Redis", lambda name: ol.create(server.url, name, range(10), **options))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--losses", action="store_true")
    (compare_losses if parser.parse_args().losses else compare_times)()


if __name__ == "__main__":
    main()
