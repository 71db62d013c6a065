"""Thirteen workloads: steady, shifting and hostile. Losses lie in [0, 1].

A workload takes a generator and returns a world, whose `regret(policy, rng)` is the expected loss
above the best arm of each round or, where the world reacts, above the best steady mix. Two use
public data, and are left out where it is absent: the Upworthy Research Archive (Matias, Munger,
Aubin Le Quere and Ebersole 2021) and the Seattle latencies of Zhu, Liu, Niu, Li and Zhao 2017.
"""

from functools import partial
from pathlib import Path

import numpy as np
from scipy.optimize import brentq, linprog

DATA = Path(__file__).parents[2] / "shared" / "data"


class Table:
    """Each row of `means` holds for `rounds`. A loss is a coin, or else a noisy latency."""

    def __init__(self, means, rounds, *, latency=False, features=None):
        self.means, self.rounds = np.atleast_2d(means), rounds
        self.k, self.latency, self.features = self.means.shape[1], latency, features

    def regret(self, policy, rng):
        noise = partial(rng.lognormal, -0.08, 0.4) if self.latency else rng.random
        regret = -self.rounds * self.means.min(axis=1).sum()
        for means in self.means.tolist():
            for draw in noise(self.rounds).tolist():
                mean = means[arm := policy.choose()]
                policy.update(arm, min(mean * draw, 1.0) if self.latency else float(draw < mean))
                regret += mean
        return regret


class Congestion:
    """An arm's loss rises by half of its share of the last 200 or so rounds."""

    k, features, rounds = 8, None, 30_000

    def __init__(self, rng):
        self.idle = rng.uniform(0.1, 0.4, self.k)

    def regret(self, policy, rng):
        level = brentq(lambda level: np.maximum(level - self.idle, 0).sum() - 1, 0, 3)
        shares = np.maximum(level - self.idle, 0)
        regret = -self.rounds * shares @ (self.idle + shares / 2)
        for draw in rng.random(self.rounds):
            arm = policy.choose()
            mean = self.idle[arm] + shares[arm] / 2
            policy.update(arm, float(draw < mean))
            shares *= 0.995
            shares[arm] += 0.005
            regret += mean
        return regret


class Opponent:
    """In a zero-sum game, it gives the best reply to the last 50 or so plays."""

    k, features, rounds = 8, None, 30_000

    def __init__(self, rng):
        self.game = rng.random((self.k, self.k))

    def regret(self, policy, rng):
        ones = np.ones(self.k)
        value = -1 / linprog(-ones, self.game.T, ones).fun
        regret, harm = -self.rounds * value, np.zeros(self.k)
        for draw in rng.random(self.rounds):
            reply, arm = harm.argmax(), policy.choose()
            policy.update(arm, float(draw < self.game[arm, reply]))
            harm = 0.98 * harm + 0.02 * self.game[arm]
            regret += self.game[arm, reply]
        return regret


def one_of(k, rng):
    return np.arange(k) == rng.integers(k)


def linear(phases, rng):
    directions = rng.normal(size=(200 + phases, 8))
    arms, tastes = np.split(directions / np.linalg.norm(directions, axis=1)[:, None], [200])
    return Table(0.5 + 0.4 * tastes @ arms.T, 20_000 // phases, features=np.c_[arms, np.ones(200)])


def drift(rng):
    angles = np.add.outer(np.linspace(0, 4 * np.pi, 400), rng.uniform(0, 2 * np.pi, 10))
    return Table(0.5 + np.sin(angles) / 4, 100)


def outage(rng):
    usual = rng.uniform(0.04, 0.08, 8)
    return Table([usual, np.where(usual == usual.min(), 0.3, usual), usual], 10_000, latency=True)


def common_shock(rng):
    """One arm is always best, while every loss swings together in ever longer phases."""
    high = np.emath.logn(1.6, np.arange(10, 30_001, 10)).astype(int) % 2
    return Table(np.subtract.outer(np.where(high, 1, 0.125), 0.125 * one_of(8, rng)), 10)


def headlines(rng):
    rows = np.genfromtxt(DATA / "upworthy/counts.csv", None, delimiter=",", names=True)
    tests, sizes = np.unique(rows["test"], return_counts=True)
    test = rows[rows["test"] == rng.choice(tests[sizes >= 6])]
    return Table(1 - test["clicks"] / test["impressions"], 50_000)


def round_trips(rng):
    """From one host to 19 others. A failed probe counts as the timeout of two seconds."""
    table = np.loadtxt(DATA / "seattle_latency/rtt.csv", delimiter=",", skiprows=1)[:, 1:]
    times = table[:, 19 * rng.integers(table.shape[1] // 19) :][:, :19]
    return Table(np.where(times > 0, times.clip(max=2) / 2, 1), 50, latency=True)


WORKLOADS = {
    "steady: one good arm of 10": lambda rng: Table(0.5 - 0.1 * one_of(10, rng), 20_000),
    "steady: 50 arms": lambda rng: Table(rng.uniform(0.1, 0.9, 50), 20_000),
    "steady: 20 ads, 1-4% clicks": lambda rng: Table(1 - rng.uniform(0.01, 0.04, 20), 60_000),
    **({"steady: real headlines": headlines} if DATA.exists() else {}),
    "steady: 200 arms, 8 features": partial(linear, 1),
    "shifting: five phases": lambda rng: Table(rng.uniform(0.2, 0.8, (5, 10)), 8_000),
    "shifting: drift": drift,
    "shifting: an outage": outage,
    **({"shifting: real round trips": round_trips} if DATA.exists() else {}),
    "shifting: 200 arms, 8 features": partial(linear, 4),
    "hostile: common shocks": common_shock,
    "hostile: congestion": Congestion,
    "hostile: an opponent": Opponent,
}
