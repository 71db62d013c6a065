import math
from itertools import product

import numpy as np
import pytest
from scipy.optimize import minimize

import onlinelin as ol
from tests.playing import Scripted, chances, kernel_of, ticket_for

pytestmark = pytest.mark.usefixtures("uncompiled")

# Each potential as the book writes it, about the origin.
F = {
    ol.Quadratic(): lambda a: a @ a / 2,
    ol.Negentropy(): lambda a: (a * np.log(a) - a).sum(),
    ol.Tsallis(): lambda a: -4 * np.sqrt(a).sum(),
    ol.Tsallis(exponent=7 / 8): lambda a: -(a ** (7 / 8)).sum() * 64 / 7,
    ol.Tsallis(exponent=0.3): lambda a: -(a**0.3).sum() / 0.21,
    ol.Barrier(): lambda a: -np.log(a).sum(),
}
BUDGET = [[-1, 0, 0], [0, -1, 0], [0, 0, -1], [1, 2, 1], [1, 0, -1]], [0, 0, 0, 2, 0.5]
# Each set with the constraints that SciPy keeps nonnegative.
SETS = {
    "simplex": (ol.Arms(range(3)), lambda a: [a.sum() - 1, 1 - a.sum()]),
    "box": (ol.Box(3, [0, 0.2, 0], [1, 2, 0.5]), lambda a: [*([1, 2, 0.5] - a), a[1] - 0.2]),
    "polytope": (ol.Polytope(inequalities=BUDGET), lambda a: BUDGET[1] - BUDGET[0] @ a),
    "flat polytope": (ol.Polytope(np.eye(3)), lambda a: [a.sum() - 1, 1 - a.sum()]),
}


def point(learner):
    if isinstance(learner.actions, ol.Arms):
        return chances(learner)
    decision = learner.choose()
    learner.cancel(decision)
    return decision.action


def points(actions, spec, losses):
    learner = ol.Learner(actions, spec)
    played = [point(learner)]
    for loss in losses:
        learner.observe(loss, learner.choose())
        played.append(point(learner))
    return np.array(played)


def slope(f, a):
    """The gradient, exactly, by a complex step."""
    return np.array([f(a + 1e-30j * axis).imag / 1e-30 for axis in np.eye(len(a))])


def assert_steps_are_optimal(kind, actions, potential, f, inside, start, bounds):
    losses, eta = np.random.default_rng(0).random((4, 3)) ** 2, 1.5
    losses -= 0.0 if isinstance(actions, ol.Arms) else 0.3
    played = points(actions, kind(potential=potential, learning_rate=eta, feedback="full"), losses)
    for t, loss in enumerate(losses):
        scores = -eta * losses[: t + 1].sum(axis=0)
        if kind is ol.MirrorDescent:
            scores = slope(f, played[t]) - eta * loss
        best = minimize(
            lambda a, z=scores: f(a) - z @ a,
            start,
            jac=lambda a, z=scores: slope(f, a) - z,
            method="SLSQP",
            bounds=bounds,
            constraints={"type": "ineq", "fun": inside},
            tol=1e-14,
        )
        np.testing.assert_allclose(played[t + 1], best.x, atol=1e-5)


@pytest.mark.parametrize("kind", [ol.FTRL, ol.MirrorDescent])
@pytest.mark.parametrize(("name", "potential"), list(product(SETS, F)), ids=repr)
def test_steps_agree_with_a_general_solver(kind, name, potential):
    actions, inside = SETS[name]
    center = getattr(actions, "center", np.full(3, 1 / 3))
    origin = center if potential == ol.Quadratic() else 0

    def f(a):
        return F[potential](a - origin)

    assert_steps_are_optimal(kind, actions, potential, f, inside, center, [(1e-12, 3)] * 3)


@pytest.mark.parametrize("kind", [ol.FTRL, ol.MirrorDescent])
@pytest.mark.parametrize("potential", [ol.Quadratic(), ol.BallBarrier()], ids=repr)
def test_steps_on_a_ball_agree_with_a_general_solver(kind, potential):
    ball = ol.Ball(3, center=[1, 2, 3], radius=0.7)

    def f(a):
        length = np.sqrt((a - ball.center) @ (a - ball.center))
        if potential == ol.Quadratic():
            return length**2 / 2
        return -0.7 * np.log(max(1 - length / 0.7, 1e-9, key=np.real)) - length

    def inside(a):
        return 0.7**2 - (a - ball.center) @ (a - ball.center)

    assert_steps_are_optimal(kind, ball, potential, f, inside, ball.center + 0.01, None)


@pytest.mark.parametrize(
    ("actions", "potential"),
    [(ol.Space(3), ol.Quadratic()), *((ol.Arms(range(3)), p) for p in list(F)[1:])],
    ids=repr,
)
def test_at_a_fixed_rate_mirror_descent_is_ftrl_where_no_edge_is_met(actions, potential):
    losses = np.random.default_rng(1).random((30, 3))
    options = {"potential": potential, "learning_rate": 0.7, "feedback": "full"}
    played = [points(actions, kind(**options), losses) for kind in (ol.FTRL, ol.MirrorDescent)]
    np.testing.assert_allclose(*played, rtol=1e-7)


@pytest.mark.parametrize(("kind", "end"), [(ol.MirrorDescent, 0), (ol.FTRL, -1)])
def test_mirror_descent_forgets_what_the_edge_cut_off(kind, end):
    assert points(ol.Box(1), kind(learning_rate=1, feedback="full"), [2, -1]).tolist()[-1] == [end]


@pytest.mark.parametrize("rate", ["anytime", "adaptive"])
def test_each_step_of_mirror_descent_takes_its_own_rate(rate):
    losses = np.random.default_rng(2).uniform(-0.7, 0.7, (20, 2))
    played = points(ol.Box(2), ol.MirrorDescent(learning_rate=rate, feedback="full"), losses)
    totals = np.cumsum((losses**2).sum(axis=1)) if rate == "adaptive" else np.arange(1, 21)
    steps = np.sqrt(4 / totals)[:, None] * losses  # Half the squared diameter is 4.
    np.testing.assert_allclose(played[1:], np.clip(played[:-1] - steps, -1, 1), atol=1e-12)


@pytest.mark.parametrize("actions", [ol.Box(1), ol.Ball(1), ol.Polytope([[-1], [1]])], ids=repr)
def test_following_the_leader_loses_every_round_and_ftrl_does_not(actions):
    n = 200
    losses = np.array([0.5, *(-1.0) ** np.arange(1, n)])

    def regret(spec):
        return points(actions, spec, losses)[:-1, 0] @ losses + abs(losses.sum())

    assert regret(ol.FollowTheLeader()) == pytest.approx(n - 0.5)
    spec = ol.FTRL(feedback="full", horizon=n)
    assert regret(spec) <= spec.bound(actions, n) == pytest.approx(math.sqrt(n))


def test_leaders_that_tie_share_the_play():
    assert points(range(3), ol.FollowTheLeader(), [[0.2, 0.7, 0.2]])[1] == pytest.approx(
        [0.5, 0, 0.5]
    )


@pytest.mark.parametrize("kind", [ol.FTRL, ol.MirrorDescent])
def test_subgradients_of_convex_losses_keep_the_bound(kind):
    targets, spec = np.random.default_rng(3).uniform(0, 1, (500, 2)), kind(feedback="full")
    learner, lost = ol.Learner(ol.Box(2), spec), 0.0
    for target in targets:
        away = learner.choose().action - target
        lost += np.abs(away).sum() / math.sqrt(2)
        learner.observe(np.sign(away) / math.sqrt(2))
    least = np.abs(targets - np.median(targets, axis=0)).sum() / math.sqrt(2)
    still = np.abs(targets).sum() / math.sqrt(2)
    assert lost - least <= spec.bound(ol.Box(2), 500) < still - least


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_the_default_on_all_of_space_needs_no_scale_and_leaves_its_radius(scale):
    learner = ol.Learner(ol.Space(2))
    assert learner.algorithm == ol.GradientDescent()
    for _ in range(300):
        learner.observe(scale * (learner.choose().action - [3, -4]))
    assert learner.choose().action == pytest.approx([3, -4], abs=1e-6)


@pytest.mark.parametrize("horizon", [None, 50])
@pytest.mark.parametrize(
    ("potential", "kind"), [(ol.Negentropy(), ol.Exp3), (ol.Tsallis(), ol.TsallisINF)]
)
def test_the_published_algorithms_are_ftrl_with_their_potentials(potential, kind, horizon):
    specs = ol.FTRL(potential=potential, horizon=horizon), kind(horizon=horizon)
    ours, published = (ol.Learner(range(4), spec, seed=0) for spec in specs)
    for learner, t in product([ours, published], range(50)):
        learner.observe((learner.choose().action + t % 2) / 4)
    np.testing.assert_allclose(chances(ours), chances(published), rtol=1e-9)
    assert specs[0].bound(range(4), 50) == pytest.approx(specs[1].bound(range(4), 50))


@pytest.mark.parametrize(
    ("actions", "potential", "spread", "stability", "edge"),
    [
        (ol.Ball(4), ol.Quadratic(), 1 / 2, 1, 0),
        (range(4), ol.Negentropy(), math.log(4), 1, 0),
        (range(4), ol.Tsallis(), 2 * math.sqrt(4), 2, 0),
        (range(4), ol.Barrier(), 4 * math.log(900), 1, 1),
        (ol.Ball(4), ol.BallBarrier(), math.log(900), 1, 1),
    ],
)
def test_bounds_with_full_information_are_the_books(actions, potential, spread, stability, edge):
    spec = ol.FTRL(potential=potential, feedback="full", horizon=900)
    assert spec.bound(actions, 900) == pytest.approx(edge + math.sqrt(2 * spread * stability * 900))
    assert spec.bound(actions, 901) is None


def test_there_is_no_bound_where_no_theorem_applies():
    assert ol.MirrorDescent(potential=ol.Negentropy()).bound(range(3), 100) is None
    assert ol.MirrorDescent(feedback="full").bound(ol.Space(2), 100) is None
    assert ol.FTRL(learning_rate="adaptive").bound(range(3), 100) is None
    assert ol.FTRL(learning_rate=1).bound(ol.Ball(2), 100) is None
    assert ol.FollowTheLeader().bound(range(3), 100) is None
    assert ol.BallFTRL(baseline=True).bound(ol.Ball(2), 100) is None
    assert ol.ContinuousExp().bound(ol.Polytope(np.eye(3)), 100) is None


def test_a_bound_is_in_the_users_units():
    for spec in ol.Exp3(), ol.FTRL(potential=ol.Quadratic()):
        assert spec.bound(range(3), 99, (20, 50)) == pytest.approx(30 * spec.bound(range(3), 99))


def test_the_quadratic_potential_keeps_trying_an_arm_that_it_has_dropped():
    spec = ol.FTRL(potential=ol.Quadratic(), learning_rate=0.02)
    learner = ol.Learner(range(3), spec, seed=0)
    for _ in range(400):
        learner.observe(float(learner.choose().action == 2))
    gamma = spec.parameters(range(3), 400)["exploration"]
    assert chances(learner)[2] == pytest.approx(gamma / 3) == pytest.approx(math.sqrt(0.02 / 2))


@pytest.mark.parametrize(
    "actions",
    [
        ol.Ball(3, 1, 2),
        ol.Box(3, [0, -1, 5], [1, 3, 6]),
        SETS["polytope"][0],
        ol.Polytope(np.eye(3)),
    ],
    ids=repr,
)
def test_probes_estimate_the_loss_without_bias_whatever_the_offset(actions):
    y, spec = np.array([0.02, -0.05, 0.03]), ol.FTRL(potential=ol.Quadratic(), horizon=10**4)
    kernel = kernel_of(ol.Learner(actions, spec))
    design, gamma = kernel.probes.design, spec.parameters(actions, 1)["exploration"]
    mean = np.zeros(3)
    for chance, uniform in zip(design, np.cumsum(design) - design / 2, strict=True):
        ticket = ticket_for(kernel, width=3)
        kernel.leader.estimates.fill(0)
        kernel.prepare(ticket)
        assert kernel.sample(ticket, Scripted(0.0, uniform)) == pytest.approx(gamma * chance)
        kernel.update(ticket, np.array([0.4 + ticket.action @ y]))
        mean += gamma * chance * kernel.leader.estimates
    # On the simplex, no loss can tell y from y plus a constant.
    np.testing.assert_allclose(mean, y - y.mean() * (actions.center.sum() == 1), atol=1e-9)


def test_with_full_feedback_a_paused_arm_fares_as_the_learner_and_none_can_be_added():
    learner = ol.Learner(["a", "b"], ol.FTRL(feedback="full", learning_rate=1))
    learner.pause("b")
    learner.observe([0.3, 1.0], learner.choose())
    learner.resume("b")
    assert chances(learner) == pytest.approx([0.5, 0.5])
    with pytest.raises(ol.InvalidInput, match="no arm can be added"):
        learner.add_arm("c")


def test_mirror_descent_on_arms_takes_a_new_arm_and_a_floor():
    learner = ol.Learner(range(2), ol.MirrorDescent(), seed=0, min_probability=0.1)
    for _ in range(200):
        learner.observe(learner.choose().action)
    learner.add_arm(2)
    assert chances(learner) == pytest.approx([0.45, 0.1, 0.45])


@pytest.mark.parametrize(
    ("options", "loss", "cause"),
    [
        ({}, [0.8, 0.8], "gradient bound of 1.*learning_rate='adaptive'"),
        ({"gradient_bound": 5}, [4, 4], "gradient bound of 5"),
        ({}, 0.5, "must be 2 numbers"),
        ({}, [0, math.nan], "finite"),
    ],
)
def test_a_bad_gradient_is_refused_and_its_decision_stays_open(options, loss, cause):
    learner = ol.Learner(ol.Ball(2), ol.FTRL(feedback="full", **options))
    learner.choose()
    with pytest.raises(ol.InvalidInput, match=cause):
        learner.observe(loss)
    assert learner.observe([0.6, 0.8]) == "applied"


@pytest.mark.parametrize(
    ("actions", "options", "cause"),
    [
        (ol.Box(2), {"potential": ol.Negentropy()}, "never negative"),
        (ol.Ball(2), {"potential": ol.Tsallis()}, r"Use Quadratic\(\) or BallBarrier\(\)"),
        (range(2), {"potential": ol.BallBarrier()}, "only on a Ball"),
        (ol.Space(2), {}, "feedback='full'"),
        (ol.Corners(2), {}, "not Corners"),
        (range(2), {"gradient_bound": 2}, "continuous set"),
        (range(2), {"potential": ol.LogBarrier()}, r"its potential is Barrier\(\)"),
        (range(2), {"learning_rate": "fast"}, "number.*'anytime' or 'adaptive'"),
        (range(2), {"feedback": "semi"}, "feedback='semi'.*'bandit' or 'full'"),
    ],
)
def test_what_cannot_work_is_refused_in_words(actions, options, cause):
    with pytest.raises(ol.InvalidInput, match=cause):
        ol.Learner(actions, ol.FTRL(**options))
