"""The cost of a round of every learner in docs/algorithms.md, and how it grows with the dimension.

A round is `choose` and `observe` from Python. Each learner plays a while first, so that it is
timed with a model that has learned. Give words to run only the rows whose names contain one.
"""

import math
import statistics
import sys
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

import onlinelin as ol
from benchmarks.timing import race, verdict

TARGET = 10.0  # Microseconds at d = 10, for learners with closed forms.
# A cache miss or a busy machine can move a measured exponent by about this much.
SLACK = 0.3
WARM_UP = 2_000
# By order: where the cost is reported, and then two sizes at which the order shows.
SIZES = {None: [10], 1: [10, 150, 300], 2: [10, 60, 120], 3: [10, 20, 40]}


class Row(NamedTuple):
    actions: str
    algorithm: object
    order: float | None = 1  # The exponent of d that a round needs; None if it is exponential.
    closed: bool = True


def budget(d):
    """Up to 1 unit, shared among d uses: d + 1 vertices and as many facets."""
    return ol.Polytope(np.vstack([np.zeros(d), np.eye(d)]))


def ladder(d):
    """About d links: a row of stages, each crossed directly or by a detour."""
    stages = [[(i, i + 1), (i, f"via {i}"), (f"via {i}", i + 1)] for i in range(d // 3)]
    return ol.Paths([link for stage in stages for link in stage], 0, d // 3)


SETS = {
    "arms": lambda d: ol.Arms(range(d)),
    "features": lambda d: ol.Arms(range(3 * d), np.random.default_rng(0).normal(size=(3 * d, d))),
    "ball": ol.Ball,
    "box": lambda d: ol.Box(d, low=0, high=1),
    "corners": ol.Corners,
    "polytope": budget,
    "space": ol.Space,
    "paths": ladder,
    "slates": lambda d: ol.Slates(range(d), 3),
}


def table():
    yield from (Row("arms", kind()) for kind in (ol.Exp3, ol.Exp3IX, ol.TsallisINF, ol.LogBarrier))
    yield Row("features", ol.LinearExp3(), 3)
    yield Row("features", ol.LinearExp3(confidence=0.95), 3)
    yield Row("arms", ol.ChangingExp3(dimension=3), closed=False)
    yield Row("arms", ol.PolicyExp3(policies=np.eye(3).tolist()), closed=False)
    yield Row("corners", ol.LinearExp3())
    yield Row("ball", ol.BallFTRL())
    yield from (Row(name, ol.ContinuousExp()) for name in ("box", "ball"))
    yield Row("polytope", ol.ContinuousExp(), 3, closed=False)
    yield Row("polytope", ol.CoverExp3(), 3, closed=False)
    yield from (Row(name, ol.CoverExp3(), None, closed=False) for name in ("box", "ball"))
    for potential in ol.Quadratic(), ol.Negentropy(), ol.Tsallis(), ol.Barrier():
        yield from (Row(name, ol.FTRL(potential=potential)) for name in ("arms", "box"))
    yield Row("ball", ol.FTRL(potential=ol.Quadratic()))
    for name in "arms", "ball", "box":
        yield Row(name, ol.MirrorDescent())
        yield from (Row(name, kind(feedback="full")) for kind in (ol.FTRL, ol.MirrorDescent))
    yield Row("arms", ol.FollowTheLeader())
    yield Row("space", ol.GradientDescent())
    # A step scans every vertex, and the number of steps grows with the dimension.
    yield Row("polytope", ol.FTRL(), 3, closed=False)
    yield Row("polytope", ol.MirrorDescent(feedback="full"), 3, closed=False)
    yield from (Row("arms", kind()) for kind in (ol.Uniform, ol.EpsilonGreedy, ol.Adaptive))
    yield Row("arms", ol.Fixed({0: 1, 1: 2}))
    yield from (Row("arms", kind(), closed=False) for kind in (ol.Thompson, ol.SquareCB))
    yield from (Row(name, ol.Adaptive(), 3, closed=False) for name in ("features", "ball"))
    for name in "paths", "slates":
        yield Row(name, ol.SemiBanditExp3(), closed=False)
        yield Row(name, ol.CombinatorialExp3(), 3, closed=False)
        yield Row(name, ol.AdditiveThompson(), 2, closed=False)


def loss_for(row, actions, d):
    """A function from an action to its loss, in the form that the algorithm takes."""
    rng = np.random.default_rng(1)
    y = rng.random(d) / d if actions.numbers else rng.uniform(-1, 1, d) / d
    if row.actions in ("paths", "slates"):
        pieces = pairwise if row.actions == "paths" else list
        told = list if isinstance(row.algorithm, ol.SemiBanditExp3) else sum
        return lambda action: told(float(y[actions.number(piece)]) for piece in pieces(action))
    if row.algorithm.feedback(actions, None).width > 1:
        return lambda action: y
    return lambda action: float(y[action % d] if actions.numbers else y @ action)


def one_round(row, d):
    """A function that plays a round. Where it can, it spends no time on computing the loss."""
    learner = ol.Learner(SETS[row.actions](d), row.algorithm, seed=0)
    choose, observe, loss_of = learner.choose, learner.observe, loss_for(row, learner.actions, d)
    if isinstance(row.algorithm, ol.ChangingExp3 | ol.PolicyExp3):
        choose = partial(choose, features=np.random.default_rng(0).random((d, 3)))
    for _ in range(WARM_UP if row.closed else WARM_UP // 10):
        observe(loss := loss_of(choose().action))
    if isinstance(loss, list) and row.actions == "paths":  # It must be as long as the path.
        return lambda: observe([0.0] * (len(choose().action) - 1))
    loss = 0.0 if isinstance(loss, float) else loss
    return lambda: observe(loss, choose())


def main(words):
    print(f"{'':78}{'d=10':>10}  growth in d")
    for row in table():
        name = f"{row.actions:9}{row.algorithm!r}"
        if words and not any(word in name for word in words):
            continue
        turns = race(*(one_round(row, d) for d in SIZES[row.order]), turns=5, turn_seconds=0.02)
        cost, *larger = (statistics.median(times) * 1e6 for times in turns)
        line = f"{name:78.77}{cost:7.1f} µs"
        if larger:
            exponent = math.log2(larger[1] / larger[0])
            met = verdict(exponent <= row.order + SLACK)
            line += f"  d^{exponent:.1f} (target d^{row.order}, {met})"
        print(line + (f"  (target {TARGET:g} µs, {verdict(cost <= TARGET)})" if row.closed else ""))


if __name__ == "__main__":
    main(sys.argv[1:])
