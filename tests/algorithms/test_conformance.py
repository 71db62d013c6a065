"""Every pairing of a set with an algorithm keeps the same promises.

The whole table runs as Python. One row for each part also runs compiled, and for long enough
that its bound says more than that losses are bounded.
"""

import math
import re
from collections import Counter
from functools import cache, partial
from itertools import product

import numpy as np
import pytest

import onlinelin as ol
from onlinelin.algorithms import Algorithm
from tests.networks import listing, units_of


class Fermi(ol.Potential):
    """A user's potential: the binary entropy, whose gradient is infinite at both ends."""

    sharpness: float = 1.0

    def gradient(self, weight):
        return self.sharpness * math.log(weight / (1 - weight))

    def weight_at(self, score):
        return 1 / (1 + math.exp(-score / self.sharpness))

    def sensitivity(self, weight):
        return weight * (1 - weight) / self.sharpness


SETS = {
    "arms": ol.Arms(range(3), features=[[1, 0], [0, 1], [0.5, 0.5]]),
    "ball": ol.Ball(2),
    "box": ol.Box(low=[0, 0], high=[1, 0.8]),
    "corners": ol.Corners(2, low=0, high=[1, 0.8]),
    "polytope": ol.Polytope([[1, 0], [0, 1], [0.1, 0.1], [0.8, 0.7]]),
    "space": ol.Space(2),
    "plain": ol.Arms(range(3)),
    "paths": ol.Paths([("s", "t"), ("s", "a"), ("a", "t")], "s", "t"),
    "slates": ol.Slates(range(3), 2),
}
SEPARABLE = [ol.Quadratic(), ol.Negentropy(), ol.Tsallis(exponent=0.7), ol.Barrier(), Fermi()]
POTENTIALS = {
    "arms": SEPARABLE,
    "ball": [ol.Quadratic(), ol.BallBarrier()],
    "box": SEPARABLE,
    "polytope": SEPARABLE,
    "space": [ol.Quadratic()],
}
ROUNDS, LONG = 150, 20_000


def pairings():
    published = {
        "arms": [ol.Exp3, ol.Exp3IX, ol.TsallisINF, ol.LogBarrier, ol.LinearExp3],
        "ball": [ol.BallFTRL, ol.ContinuousExp, partial(ol.CoverExp3, radius=0.02)],
        "box": [ol.ContinuousExp, ol.CoverExp3],
        "corners": [ol.LinearExp3, ol.CoverExp3],
        "polytope": [ol.ContinuousExp, ol.CoverExp3],
        "paths": [ol.CombinatorialExp3, ol.SemiBanditExp3],
        "slates": [ol.CombinatorialExp3, ol.SemiBanditExp3],
    }
    for name, kinds in published.items():
        yield from ((name, kind(horizon=n)) for kind in kinds for n in (None, ROUNDS))
    for name, potentials in POTENTIALS.items():
        told = ["full"] if name == "space" else ["bandit", "full"]
        for potential, feedback in product(potentials, told):
            yield name, ol.FTRL(potential=potential, feedback=feedback)
            yield name, ol.MirrorDescent(potential=potential, feedback=feedback, horizon=ROUNDS)
        for kind, feedback in product([ol.FTRL, ol.MirrorDescent], told):
            yield name, kind(feedback=feedback, learning_rate="adaptive")
        yield name, ol.MirrorDescent(potential=ol.Quadratic(), feedback="full")
        yield name, ol.GradientDescent()
    for name in "arms", "ball", "box", "polytope":
        yield name, ol.FollowTheLeader()
    unproved = {
        "plain": [ol.Adaptive(), ol.SquareCB(), ol.EpsilonGreedy(), ol.Thompson()],
        "arms": [ol.Adaptive(), ol.SquareCB(), ol.Uniform(), ol.Fixed([3, 2, 1])],
        "ball": [ol.Adaptive(), ol.Uniform()],
        "paths": [ol.AdditiveThompson()],
        "slates": [ol.AdditiveThompson()],
    }
    yield from ((name, spec) for name, specs in unproved.items() for spec in specs)
    for n in None, ROUNDS:
        yield "plain", ol.ChangingExp3(dimension=2, horizon=n)
        yield "plain", ol.PolicyExp3(policies=[[-1, 1], [1, -1]], horizon=n)
    yield "arms", ol.LinearExp3(confidence=0.9, horizon=ROUNDS)
    yield "arms", ol.LinearExp3(noise=0.05)
    yield "ball", ol.BallFTRL(noise=0.05, misspecification=0.01)
    yield "box", ol.ContinuousExp(noise=0.05)


def rows(table):
    return pytest.mark.parametrize(("name", "spec"), table, ids=[f"{n}-{s!r}" for n, s in table])


TABLE = list(pairings())
# The parts of the published algorithms for arms, paths and slates are compiled by their own tests.
COMPILED = [
    ("arms", ol.MirrorDescent(potential=Fermi(), feedback="full")),
    ("ball", ol.MirrorDescent(horizon=LONG)),
    ("ball", ol.FTRL(potential=ol.Quadratic())),
    ("ball", ol.ContinuousExp()),
    ("box", ol.ContinuousExp()),
    ("corners", ol.LinearExp3()),
    ("polytope", ol.FTRL(learning_rate="adaptive")),
    ("polytope", ol.ContinuousExp()),
    ("polytope", ol.CoverExp3(confidence=0.9, noise=0.01, horizon=LONG)),
]


class World:
    """Linear losses that swing about a steady vector, within every theorem's range."""

    def __init__(self, name, spec):
        self.name, self.actions = name, SETS[name]
        self.full = name not in ("paths", "slates") and spec.feedback(self.actions, None).width > 1
        self.itemised = isinstance(spec, ol.SemiBanditExp3)
        changing = isinstance(spec, ol.ChangingExp3 | ol.PolicyExp3)
        self.request = {"features": SETS["arms"].features} if changing else {}
        self.vectors = [self.swung(0.04 * math.sin(t)) for t in range(7)]

    def vector(self, t):
        return self.vectors[t % 7]

    def swung(self, swing):
        vector = np.array([-0.75, 0.55]) + swing
        if not self.actions.numbers:
            return vector
        each = (SETS["arms"].features @ vector + 0.8) / 1.4
        return each if isinstance(self.actions, ol.Arms) else each / 2

    def point(self, action):
        if not self.actions.numbers:
            return action
        used = [action] if isinstance(self.actions, ol.Arms) else units_of(self.actions, action)
        return np.eye(3)[used].sum(axis=0)

    def cost(self, t, action):
        return self.vector(t) @ self.point(action)

    def loss(self, t, action):
        """As the algorithm is told it."""
        if self.itemised:
            return self.vector(t)[units_of(self.actions, action)]
        return self.vector(t) if self.full else self.cost(t, action)

    def least(self, total):
        if self.name in ("paths", "slates"):
            return (listing(self.actions)[1] @ total).min()
        if self.name in ("ball", "space"):
            return -np.linalg.norm(total)
        if self.name in ("box", "corners"):
            return np.minimum(total * self.actions.low, total * self.actions.high).sum()
        return (self.actions.vertices @ total if self.name == "polytope" else total).min()

    def holds(self, action):
        actions = self.actions
        if self.name in ("ball", "space"):
            return self.name == "space" or np.linalg.norm(action) <= 1 + 1e-12
        if self.name == "polytope":
            corners = np.array([[1, 0], [0.8, 0.7], [0, 1], [0.1, 0.1]])
            edges, offsets = np.roll(corners, -1, axis=0) - corners, action - corners
            return (edges[:, 0] * offsets[:, 1] - edges[:, 1] * offsets[:, 0] >= -1e-9).all()
        if self.name == "corners":
            return ((action == actions.low) | (action == actions.high)).all()
        if self.name == "box":
            return ((actions.low <= action) & (action <= actions.high)).all()
        return action in (range(3) if isinstance(actions, ol.Arms) else listing(actions)[0])

    def play(self, learner, start, stop):
        decisions = []
        for t in range(start, stop):
            decisions.append(decision := learner.choose(**self.request))
            learner.observe(self.loss(t, decision.action), decision)
        return decisions

    def regret(self, decisions):
        total = sum(map(self.vector, range(len(decisions))))
        return sum(self.cost(t, d.action) for t, d in enumerate(decisions)) - self.least(total)

    def trace(self, decisions):
        return np.array([[*self.point(d.action), d.probability] for d in decisions])


@cache
def trained(name, spec):
    """A world, the decisions of a run in it, and the learner's bytes at the end."""
    world, learner = World(name, spec), ol.Learner(SETS[name], spec, seed=1)
    decisions = world.play(learner, 0, 30 if is_slow(name, spec) else ROUNDS)
    return world, decisions, learner.to_bytes()


def is_slow(name, spec):
    return name == "polytope" and not isinstance(spec, ol.CoverExp3)


@rows(TABLE)
def test_actions_lie_in_the_set_and_regret_under_the_bound(name, spec, uncompiled):
    world, decisions, _ = trained(name, spec)
    assert all(world.holds(decision.action) for decision in decisions)
    bound = spec.bound(world.actions, len(decisions))
    assert bound is None or world.regret(decisions) <= bound


@rows(TABLE)
def test_probabilities_are_the_chances_of_the_actions(name, spec, uncompiled):
    world, _, saved = trained(name, spec)
    walks = name == "polytope" and isinstance(spec, ol.ContinuousExp)
    n = 100 if walks else 600
    batch = ol.Learner.from_bytes(saved).choose_many(n, **world.request)
    assert batch[0].measure == ("density" if spec.has_density(world.actions) else "mass")
    if walks or batch[0].measure == "density":
        # The mean of 1 / P is the volume; given a pool, the number of points.
        volume, inverse = (
            {"ball": math.pi, "box": 0.8, "polytope": 20}[name],
            1 / batch.probabilities,
        )
        assert inverse.mean() == pytest.approx(volume, abs=4 * inverse.std() / math.sqrt(n))
        return
    seen = Counter(map(tuple, world.trace(batch).round(12)))
    assert len({row[:-1] for row in seen}) == len(seen), "an action has one probability"
    assert sum(row[-1] for row in seen) <= 1 + 1e-9
    for (*_, chance), count in seen.items():
        assert abs(count - n * chance) <= 4.5 * math.sqrt(n * chance * (1 - chance)) + 3


@rows(TABLE)
def test_a_saved_learner_continues_exactly(name, spec, uncompiled):
    world, learner = World(name, spec), ol.Learner(SETS[name], spec, seed=2)
    world.play(learner, 0, 5)
    pending = learner.choose(**world.request)
    loaded = ol.Learner.from_bytes(learner.to_bytes())
    assert loaded.algorithm == spec
    traces = []
    for each in learner, loaded:
        assert each.observe(world.loss(5, pending.action), pending.id) == "applied"
        traces.append(world.trace(world.play(each, 6, 10)))
    np.testing.assert_array_equal(*traces)


@rows(TABLE)
def test_workers_on_a_shared_store_hold_one_model(name, spec, uncompiled, request):
    world, url, key = World(name, spec), "memory://conformance", str(abs(hash(request.node.name)))
    with (
        ol.create(url, key, world.actions, spec, wait=60, missing_loss=None) as chooser,
        ol.connect(url, key) as observer,
    ):
        for t in range(8):
            decision = chooser.choose(**world.request)
            assert observer.observe(world.loss(t, decision.action), decision.id) == "applied"
        fresh = ol.Learner(world.actions, spec)
        assert chooser.status().observed == observer.status().observed == 8
        assert model(chooser) == model(observer)
        assert model(chooser) != model(fresh) or isinstance(spec, ol.Uniform | ol.Fixed)


def model(learner):
    return ol.Learner.from_bytes(learner.to_bytes())._replica.model()["keys"]


@rows(COMPILED)
def test_compiled_code_agrees_with_python_and_learns_within_the_bound(name, spec, request):
    world = World(name, spec)
    learner = ol.Learner(world.actions, spec, seed=3)
    unlearned = ol.Learner(world.actions, spec, seed=3).choose_many(1_000)
    decisions, idle = world.play(learner, 0, LONG), world.regret(unlearned) * LONG / 1_000
    regret, bound = world.regret(decisions), spec.bound(world.actions, LONG)
    assert regret < idle / 4
    assert bound is None or regret <= bound < idle

    request.getfixturevalue("uncompiled")
    python = world.play(ol.Learner(world.actions, spec, seed=3), 0, 20)
    np.testing.assert_allclose(*map(world.trace, (decisions[:20], python)), rtol=1e-6, atol=1e-8)


def test_every_algorithm_is_in_the_table():
    ours = {kind for kind in Algorithm.kinds.values() if kind.__module__.startswith("onlinelin.")}
    assert ours == {type(spec) for _, spec in TABLE}


@pytest.mark.parametrize("name", SETS)
def test_any_other_pairing_is_a_variant_of_a_row_or_is_refused_in_words(name, uncompiled):
    listed = {type(spec) for other, spec in TABLE if type(SETS[other]) is type(SETS[name])}
    for spec in {repr(spec): spec for _, spec in TABLE}.values():
        try:
            learner, message = ol.Learner(SETS[name], spec), None
        except ol.InvalidInput as error:
            message = str(error)
        if message:
            assert (name, spec) not in TABLE
            assert re.search("[Uu]se|Leave|same|lists|no leader", message), spec
        else:
            assert type(spec) in listed
            world = World(name, spec)
            assert world.holds(learner.choose(**world.request).action), spec
