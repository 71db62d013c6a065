import math
from itertools import product

import numpy as np
import pytest
from scipy import special, stats

import onlinelin as ol
from onlinelin.parts.bodies import Cube, Globe, bessel_series
from onlinelin.parts.hit_and_run import POOL
from tests.playing import Scripted, chances, kernel_of, play, ticket_for

pytestmark = pytest.mark.usefixtures("uncompiled")


def quadrature(body):
    """Nodes in the unit square or disc, and weights that sum to 1."""
    nodes, weights = np.polynomial.legendre.leggauss(40)
    x, y = np.array(list(product(nodes, nodes))).T
    weights = np.outer(weights, weights).ravel() / 4
    if isinstance(body, Globe):
        radius, angle = (x + 1) / 2, math.pi * y
        return (radius * [np.cos(angle), np.sin(angle)]).T, 2 * radius * weights
    return np.column_stack([x, y]), weights


@pytest.mark.parametrize("body", [Cube(True), Globe()], ids=["box", "ball"])
@pytest.mark.parametrize("scores", [[0, 0], [1e-9, 0], [0.009, -0.011], [1, -2], [-5, 3]])
def test_moments_and_normalisers_agree_with_quadrature(body, scores):
    nodes, weights = quadrature(body)
    weights = weights * np.exp(nodes @ scores)
    mean, variances = np.zeros(2), np.zeros(2)
    stretch, log_normaliser = body.tilt(np.array(scores, float), mean, variances)
    assert log_normaliser == pytest.approx(math.log(weights.sum()), abs=1e-9)
    assert mean == pytest.approx(np.average(nodes, axis=0, weights=weights), abs=1e-9)
    covariance = np.diag(variances) + stretch * np.outer(mean, mean)
    np.testing.assert_allclose(covariance, np.cov(nodes.T, aweights=weights, ddof=0), atol=1e-9)


@pytest.mark.parametrize(("order", "x"), list(product([0.5, 5, 150], [30, 700, 1e5])))
def test_the_bessel_series_holds_where_plain_floats_overflow(order, x):
    log_sum, ratio = bessel_series(order, x)
    scaled = special.ive(order, x)
    assert ratio * x == pytest.approx(special.ive(order + 1, x) / scaled, rel=1e-11)
    expected = math.log(scaled) + x + math.lgamma(order + 1) - order * math.log(x / 2)
    assert log_sum == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("body", [Cube(True), Globe()], ids=["box", "ball"])
@pytest.mark.parametrize("strength", [0.0, 1.0])
def test_draws_follow_the_density(body, strength):
    scores, rng, drawn = np.array([3.0, 0.0]), np.random.default_rng(0), np.zeros((3_000, 2))
    for row in drawn:
        body.draw_tilted(scores, strength, rng, row)
    grid = np.linspace(-1, 1, 4_001)
    across = np.sqrt(1 - grid**2) if isinstance(body, Globe) else np.ones_like(grid)
    below = np.cumsum(across * np.exp(3 * strength * grid))
    assert stats.kstest(drawn[:, 0], lambda x: np.interp(x, grid, below / below[-1])).pvalue > 0.01
    second = drawn[:, 1] / np.interp(drawn[:, 0], grid, across)
    assert stats.kstest(second, stats.uniform(-1, 2).cdf).pvalue > 0.01


class Fixed:
    """A body whose draw is told to it."""

    def __init__(self, body, point):
        self.tilt, self.point = body.tilt, point

    def draw_tilted(self, scores, strength, rng, out):
        out[:] = self.point


@pytest.mark.parametrize(
    ("actions", "volume"), [(ol.Box(2, [0, 1], [2, 4]), 6), (ol.Ball(2, 5, 2), 4 * math.pi)]
)
def test_the_density_integrates_to_one_and_estimates_are_unbiased_and_small(actions, volume):
    spec = ol.ContinuousExp(horizon=10**4)
    kernel, eta = kernel_of(ol.Learner(actions, spec)), spec.parameters(actions, 1)["learning_rate"]
    kernel.estimates[:] = [2 / eta, -3 / eta]
    ticket, (nodes, weights), y = ticket_for(kernel, width=2), quadrature(kernel.body), [0.3, -0.2]
    kernel.prepare(ticket)
    masses, solved = [], []
    for node, weight in zip(nodes, weights, strict=True):
        density = kernel._replace(body=Fixed(kernel.body, node)).sample(ticket, Scripted(0.5))
        masses.append(density * weight * volume)
        solved.append(ticket.note.copy())
    assert sum(masses) == pytest.approx(1, abs=1e-8)
    assert (masses * (0.4 + nodes @ y)) @ solved == pytest.approx(y, abs=1e-8)
    assert np.abs(eta * (nodes - masses @ nodes) @ np.array(solved).T).max() <= 1


def test_corners_that_are_never_listed_agree_with_the_listed_ones():
    corners, spec = np.array(list(product([-1.0, 1.0], repeat=3))), ol.LinearExp3(horizon=500)
    implicit = ol.Learner(ol.Corners(3), spec, seed=0)
    explicit = ol.Learner(ol.Arms(range(8), features=corners), spec)
    for _ in range(100):
        decision = implicit.choose()
        arm = corners.tolist().index(decision.action.tolist())
        while (twin := explicit.choose()).action != arm:
            explicit.cancel(twin)
        assert decision.probability == pytest.approx(twin.probability, rel=1e-8)
        for learner in implicit, explicit:
            learner.observe(0.2 + decision.action @ [0.4, -0.1, 0.2])
    assert chances(explicit).max() > 5 * chances(explicit).min()
    assert spec.bound(ol.Corners(3), 500) == pytest.approx(spec.bound(explicit.actions, 500))


def test_a_probability_that_no_float_can_hold_is_refused():
    assert ol.Learner(ol.Corners(700)).choose().probability == pytest.approx(2.0**-700)
    for actions in ol.Corners(2_000), ol.Box(100, 0, 1e-5):
        with pytest.raises(ol.LimitExceeded, match="past the limit"):
            ol.Learner(actions)


CUBE = np.vstack([np.eye(3), -np.eye(3)]), np.ones(6)


@pytest.mark.parametrize(
    "polytope",
    [ol.Polytope(inequalities=CUBE), ol.Polytope(5 + np.eye(3)), ol.Polytope([[1], [3]])],
)
def test_given_the_pool_masses_sum_to_one_and_estimates_are_unbiased(polytope, monkeypatch):
    kernel = kernel_of(ol.Learner(polytope, ol.ContinuousExp(horizon=10**4)))
    kernel.estimates[:] = 100 * np.arange(len(kernel.estimates))
    ticket, y = ticket_for(kernel, polytope.width), np.array([0.3, -0.2, 0.1])[: polytope.width]
    kernel.prepare(ticket)
    kernel.fill_pool(np.random.default_rng(0))
    monkeypatch.setattr(type(kernel), "fill_pool", lambda self, rng: None)
    draws = [(0.999, (member + 0.5) / POOL) for member in range(POOL)]
    draws += [(0.0, uniform) for uniform in np.cumsum(kernel.design) - kernel.design / 2]
    total, mean = 0.0, 0.0
    for uniforms in draws:
        mass = kernel.sample(ticket, Scripted(*uniforms))
        total, mean = total + mass, mean + mass * (0.1 + ticket.action @ y) * ticket.note
    assert total == pytest.approx(1)
    coordinates = kernel.table[:-1, polytope.width :][:, : len(mean)]
    assert coordinates @ mean == pytest.approx(0.1 + polytope.vertices @ y)


@pytest.mark.parametrize("scores", [[0, 0, 0], [2, -1, 0.5], [40, -10, 0]])
def test_the_walk_on_a_cube_comes_close_to_the_exact_law(scores):
    kernel = kernel_of(ol.Learner(ol.Polytope(inequalities=CUBE)))
    kernel.heights[:] = kernel.table[:, :3] @ scores
    rng, pools, mean, variances = np.random.default_rng(0), [], np.zeros(3), np.zeros(3)
    for _ in range(60):
        kernel.fill_pool(rng)
        pools.append(kernel.pool.copy())
    Cube(True).tilt(np.array(scores, float), mean, variances)
    drawn = np.vstack(pools)
    assert np.abs(drawn).max() <= 1 + 1e-12
    assert (np.abs(drawn.mean(axis=0) - mean) < 0.3 * np.sqrt(variances)).all()


@pytest.mark.parametrize("actions", [ol.Box(2), ol.Ball(2), ol.Polytope([[0, 0], [1, 0], [0, 1]])])
def test_a_stated_range_is_mapped_to_the_theorems(actions):
    plain = ol.Learner(actions, ol.ContinuousExp(), seed=0)
    moved = ol.Learner(actions, ol.ContinuousExp(), seed=0, loss_range=(100, 120))
    expected = play(plain, lambda t, action: action[0] / 2, 10)
    np.testing.assert_allclose(play(moved, lambda t, action: 110 + 5 * action[0], 10), expected)
