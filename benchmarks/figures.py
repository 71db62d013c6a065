"""Draws docs/figures/ and prints the numbers in docs/theory.md. Arguments pick figures."""

import sys
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib import pyplot, ticker

import onlinelin as ol
from benchmarks import peers
from benchmarks.regret import Default
from benchmarks.worlds import WORKLOADS
from onlinelin.environments import Bernoulli, Linear, Switching, Table, WatchingAdversary

FOLDER = Path(__file__).parents[1] / "docs/figures"
HORIZONS = [1_000, 3_000, 10_000, 30_000, 100_000]
# On any one problem a learner can be lucky or slow. The theorems are about the worst one.
GAPS = 0.48 / 2.0 ** np.arange(7)


def mean_regret(world, algorithm, rounds, seeds=8, **options):
    result = ol.compare(world, {"it": algorithm}, rounds=rounds, seeds=seeds, **options)
    return result.ranking[0].regret.value


def one_good_arm(arms, gap):
    return Bernoulli(0.5 - gap * (np.arange(arms) == 0))


def diagonal(dimension, length, **noise):
    return Linear(ol.Ball(dimension), np.full(dimension, length / dimension**0.5), **noise)


def power_law(axes, name, x, y, **style):
    slope = np.polyfit(np.log(x), np.log(y), 1)[0]
    axes.loglog(x, y, marker="o", markersize=3, label=f"{name}: slope {slope:.2f}", **style)
    print(f"  {name}: slope {slope:.2f}, from {y[0]:,.0f} to {y[-1]:,.0f}")


def worst_by_horizon(axes, name, make, worlds):
    worst = [max(mean_regret(world, make(horizon=n), n) for world in worlds) for n in HORIZONS]
    power_law(axes, name, HORIZONS, worst)
    axes.set(xlabel="Rounds", ylabel="Worst mean regret")


def curves(axes, title, world, algorithms, rounds, seeds):
    result = ol.compare(world, algorithms, rounds=rounds, seeds=seeds)
    for name, runs in result.runs.items():
        regret = np.mean([run.curves["regret"] for run in runs], axis=0)
        axes.plot(runs[0].marks, regret, label=name)
        print(f"  {title}, {name}: {regret[9]:,.1f} at a tenth, {regret[-1]:,.1f} at the end")
    axes.set(title=title, xlabel="Rounds", ylabel="Mean regret")


def slopes(left, right):
    arms = [one_good_arm(10, gap) for gap in GAPS]
    for make in ol.Exp3, ol.TsallisINF, ol.LogBarrier:
        worst_by_horizon(left, make.__name__, make, arms)
    worst_by_horizon(left, "Uniform", lambda horizon: ol.Uniform(), arms[:1])
    left.set_title("10 arms")
    ends = ol.Arms(range(8), features=np.vstack([np.eye(4), -np.eye(4)]))
    worlds = [Linear(ends, [gap, 0, 0, 0], noise=0.5) for gap in GAPS]
    worst_by_horizon(right, "LinearExp3", ol.LinearExp3, worlds)
    worlds = [diagonal(4, gap, parameter_noise=0.5) for gap in GAPS]
    worst_by_horizon(right, "BallFTRL", ol.BallFTRL, worlds)
    right.set_title("Linear losses in 4 dimensions")


def dimensions(axes):
    sizes, rounds = [4, 8, 16, 32], 50_000
    for name, noise in ("Parameter noise", "parameter_noise"), ("Additive noise", "noise"):
        best = []
        for d in sizes:
            worlds = [diagonal(d, gap, **{noise: 0.5}) for gap in GAPS]
            rates = 2.0 ** np.arange(-3, 3) / np.sqrt(d * rounds) * 4
            specs = [ol.FTRL(learning_rate=rate) for rate in rates]
            worst = [max(mean_regret(w, spec, rounds, 4) for w in worlds) for spec in specs]
            best.append(min(worst))
        power_law(axes, name, sizes, best)
    axes.set(xlabel="Dimension", ylabel="Worst mean regret, at the best rate")
    axes.set_title("Bandit feedback on the ball")


def leader(left, right):
    rounds, leaders = 1_000, {"FollowTheLeader": ol.FollowTheLeader()}
    swings = Table(np.append(0.5, (-1.0) ** np.arange(1, rounds))[:, None], actions=ol.Ball(1))
    regularised = {"FTRL, quadratic": ol.FTRL(feedback="full", horizon=rounds)}
    curves(left, "Alternating losses on [-1, 1]", swings, leaders | regularised, rounds, 1)
    rounds = 10_000
    bandits = {"Greedy": ol.EpsilonGreedy(epsilon=0), "Exp3IX": ol.Exp3IX(horizon=rounds)}
    curves(right, "A watching adversary", WatchingAdversary(5), leaders | bandits, rounds, 20)


def potentials(left, right):
    sizes, rounds = [4, 16, 64, 256], 10_000
    for potential in ol.Negentropy(), ol.Quadratic():
        name = type(potential).__name__
        spec = ol.FTRL(potential=potential, horizon=rounds, feedback="full")
        worst = [max(mean_regret(one_good_arm(k, g), spec, rounds) for g in GAPS) for k in sizes]
        power_law(left, name, sizes, worst)
        arms = [one_good_arm(10, gap) for gap in GAPS]
        worst_by_horizon(right, name, partial(ol.FTRL, potential=potential), arms)
    left.set(title="Full information", xlabel="Arms", ylabel="Worst mean regret")
    right.set_title("Bandit feedback, 10 arms")


def both_worlds(left, right):
    arms, gap, rounds, every = 8, 0.125, 200_000, 10
    algorithms = {"TsallisINF": ol.TsallisINF(), "Exp3": ol.Exp3(), "Thompson": ol.Thompson()}
    curves(left, "Steady losses", one_good_arm(arms, gap), algorithms, rounds, 5)
    left.set_xscale("log")  # So that logarithmic regret is a straight line.
    # One arm is always best by the gap, while all swing together in ever longer phases.
    phase = np.floor(np.log(np.arange(every, rounds + 1, every)) / np.log(1.6)) % 2
    means = np.where(phase, 1.0, gap)[:, None] - gap * (np.arange(arms) == 0)
    curves(right, "Losses that swing", Switching(means, every), algorithms, rounds, 5)


class Traced:
    """A policy that notes which arm it played in each round."""

    def __init__(self, policy):
        self.choose, self._update, self.played = policy.choose, policy.update, []

    def update(self, arm, loss):
        self.played.append(arm)
        self._update(arm, loss)


def beside_peers(left, right):
    contenders = {
        "onlinelin": Default,
        "river, Thompson sampling": peers.RiverThompson,
        "Vowpal Wabbit": peers.VowpalEpsilon,
        "gittins": peers.Gittins,
    }
    for axes, name in (left, "steady: 50 arms"), (right, "shifting: five phases"):
        for label, make in contenders.items():
            runs = []
            for seed in range(9_000, 9_008):
                world = WORKLOADS[name](rng := np.random.default_rng(seed))
                world.regret(policy := Traced(make(world.k, seed, None)), rng)
                gaps = world.means - world.means.min(axis=1, keepdims=True)
                rounds = np.arange(len(policy.played))
                runs.append(gaps[rounds // world.rounds, policy.played].cumsum())
            axes.plot(rounds[::200], np.mean(runs, axis=0)[::200], label=label)
        axes.set(title=name.capitalize(), xlabel="Rounds", ylabel="Mean regret (lower is better)")


def draw(figure):
    print(figure.__name__)
    panels = figure.__code__.co_argcount
    page, axes = pyplot.subplots(1, panels, figsize=(4.4 * panels, 3.3), layout="constrained")
    figure(*np.atleast_1d(axes))
    for panel in page.axes:
        panel.legend(frameon=False)
        panel.grid(alpha=0.25)
        for axis in panel.xaxis, panel.yaxis:
            if axis.get_scale() == "log":
                axis.set_major_locator(ticker.LogLocator(subs=[1, 2, 5]))
                axis.set_minor_locator(ticker.NullLocator())
            axis.set_major_formatter(ticker.EngFormatter(sep=""))
    page.savefig(FOLDER / f"{figure.__name__}.svg", metadata={"Date": None})


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    style = {"font.size": 9, "axes.spines.top": False, "axes.spines.right": False}
    pyplot.rcParams.update(style | {"svg.fonttype": "none", "svg.hashsalt": "onlinelin"})
    for figure in slopes, dimensions, leader, potentials, both_worlds, beside_peers:
        if figure.__name__ in sys.argv[1:] or not sys.argv[1:]:
            draw(figure)
