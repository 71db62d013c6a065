import numpy as np
import pytest

import onlinelin as ol

pytestmark = pytest.mark.usefixtures("uncompiled")


def excess(points, actions, losses):
    """How much more the best point loses than the best action, as a share of half the range."""
    costs = actions @ losses.T
    return (
        ((points @ losses.T).min(axis=0) - costs.min(axis=0)) / (np.ptp(costs, axis=0) / 2)
    ).max()


@pytest.mark.parametrize(("d", "radius"), [(1, 0.1), (2, 0.001), (3, 0.05), (4, 0.4)])
def test_a_balls_cover_is_within_its_radius_of_the_best_action(d, radius):
    ball, losses = ol.Ball(d, center=3, radius=2), np.random.default_rng(0).normal(size=(500, d))
    cover = ol.CoverExp3(radius=radius).derive(ball, {})
    best = losses / np.linalg.norm(losses, axis=1, keepdims=True)
    assert np.linalg.norm(cover["points"] - 3, axis=1) == pytest.approx(2)
    measured = excess(cover["points"], 3 + 2 * np.vstack([best, -best]), losses)
    assert measured - 1e-12 <= cover["radius"] <= radius


def test_thinning_keeps_few_of_the_given_points_and_stays_within_its_radius():
    rng = np.random.default_rng(0)
    given = rng.random((150, 2)) * [1, 1_000]
    cover = ol.CoverExp3(radius=0.4).derive(ol.Polytope(given), {})
    assert len(cover["points"]) < 40
    assert all(point in given.tolist() for point in cover["points"].tolist())
    assert excess(cover["points"], given, rng.normal(size=(500, 2)) / [1, 1_000]) <= cover["radius"]
    assert cover["radius"] <= 0.4


def test_the_radius_is_paid_for_in_the_bound():
    spec, ball = ol.CoverExp3(radius=0.125), ol.Ball(2)
    listed = ol.Arms(range(8), features=spec.derive(ball, {})["points"])
    expected = ol.LinearExp3().bound(listed, 1_000, (0, 4)) + 1_000 * 0.125 * 2
    assert spec.bound(ball, 1_000, (0, 4)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("actions", "radius"), [(ol.Ball(10), 0.01), (ol.Box(17), None), (ol.Corners(10_000), None)]
)
def test_a_cover_past_the_limit_is_refused_before_it_is_made(actions, radius):
    with pytest.raises(ol.LimitExceeded, match="65,536 points"):
        ol.Learner(actions, ol.CoverExp3(radius=radius))
