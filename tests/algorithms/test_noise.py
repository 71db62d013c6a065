"""Stochastic worlds, and the form of linear Exp3 for an adversary who adapts."""

import math
from itertools import product

import numpy as np
import pytest

import onlinelin as ol
from tests.playing import chances, kernel_of, play

pytestmark = pytest.mark.usefixtures("uncompiled")

FEATURES = np.array([[0, 0], [1, 0], [0, 1], [0.3, 0.3], [1, 1]])
ARMS = ol.Arms(range(5), features=FEATURES)


def test_a_loss_of_zero_credits_each_arm_its_leverage():
    spec = ol.LinearExp3(confidence=0.95, horizon=10**4)
    learner, augmented = ol.Learner(ARMS, spec), np.column_stack([FEATURES, np.ones(5)])
    second = (augmented.T * chances(learner)) @ augmented
    leverages = (augmented * np.linalg.solve(second, augmented.T).T).sum(axis=1)
    learner.observe(0.0, learner.choose())
    tuned = spec.parameters(ARMS, 1)
    entropy, c = math.log(3 * 5 / 0.05), tuned["leverage"] + 3 + 1
    assert tuned["learning_rate"] == pytest.approx(math.sqrt(entropy / (2 * 10**4 * c)))
    assert tuned["exploration"] == pytest.approx(2 * tuned["learning_rate"] * tuned["leverage"])
    assert kernel_of(learner).policy.estimates == pytest.approx(-tuned["learning_rate"] * leverages)
    assert spec.bound(ARMS, 10**4) == pytest.approx(4 * math.sqrt(2e4 * c * entropy) + 2 * entropy)


def test_an_open_decision_keeps_its_credit_when_an_arm_adds_a_dimension():
    arms, spec = ol.Arms(range(3), features=[[0, 0], [1, 0], [2, 0]]), ol.LinearExp3(confidence=0.9)
    plain, grown = (ol.Learner(arms, spec, seed=0) for _ in range(2))
    plain.choose(), grown.choose()
    grown.add_arm(3, [0, 1])
    plain.observe(0.5), grown.observe(0.5)
    estimates = kernel_of(grown).policy.estimates
    assert estimates[:3] == pytest.approx(kernel_of(plain).policy.estimates)


def test_realised_regret_is_small_against_an_adversary_who_watches():
    n, spec = 4_000, ol.LinearExp3(confidence=0.95, horizon=4_000)
    learner, totals, lost = ol.Learner(ARMS, spec, seed=0), np.zeros(5), 0.0
    for _ in range(n):
        losses = (FEATURES - 0.5) @ [np.sign(chances(learner) @ FEATURES[:, 0] - 0.5), 1]
        loss = losses[learner.choose().action]
        learner.observe(loss)
        totals, lost = totals + losses, lost + loss
    assert lost - totals.min() <= spec.bound(ARMS, n) < n / 2 * 1.2


@pytest.mark.parametrize(
    ("actions", "kind"),
    [(ARMS, ol.LinearExp3), (ol.Ball(2), ol.BallFTRL), (ol.Box(2), ol.ContinuousExp)],
)
def test_unbounded_noise_widens_the_range_and_clips_what_is_left(actions, kind):
    n, sigma = 200, 3.0
    reach = 1 + sigma * math.sqrt(2 * math.log(2 * n * n))
    spec, losses = kind(noise=sigma, horizon=n), [0.5, -7.0, 1e9, 2.0, -1e50, 0.0]
    noisy, clipped = (ol.Learner(actions, spec, seed=0) for _ in range(2))
    play(noisy, lambda t, action: losses[t], 6)
    play(clipped, lambda t, action: np.clip(losses[t], -reach, reach), 6)
    assert noisy.choose().probability == pytest.approx(clipped.choose().probability, rel=1e-12)
    if kind is not ol.BallFTRL:
        assert spec.bound(actions, n) == pytest.approx(
            reach * kind(horizon=n).bound(actions, n) + 2
        )


def test_gaussian_noise_does_not_hide_the_best_arm():
    rng, learner = np.random.default_rng(0), ol.Learner(ARMS, ol.LinearExp3(noise=0.2), seed=0)
    play(learner, lambda t, arm: FEATURES[arm] @ [-1, 1] + rng.normal(0, 0.2), 2_000)
    assert chances(learner)[1] > 0.8


def test_noise_lowers_the_balls_rate_as_an_offset_that_varies():
    n, d, sigma = 10**6, 8, 0.5
    share = sigma / (1 + sigma * math.sqrt(2 * math.log(2 * n * n)))
    eta = ol.BallFTRL(noise=sigma, horizon=n).parameters(ol.Ball(d), n)["learning_rate"]
    assert eta == pytest.approx(math.sqrt(math.log(n) / (3 * n * (d + (d * share) ** 2))))


def test_parameter_noise_gives_each_action_its_own_variance():
    loss_of = ol.environments.Linear(ARMS, [0.1, 0.2], parameter_noise=0.3).play(0)
    for arm in 0, 1, 4:
        variance = np.var([loss_of(arm) for _ in range(2_000)])
        assert variance == pytest.approx(FEATURES[arm] @ FEATURES[arm] * 0.3**2 / 2, rel=0.1)


def test_misspecification_biases_the_balls_estimate_by_at_most_its_share_of_the_bound():
    d, size, y = 4, 0.05, np.array([0.1, -0.2, 0.3, 0.0])
    learner = ol.Learner(ol.Ball(d), ol.BallFTRL(misspecification=size), seed=0)
    batch = learner.choose_many(200)  # All explore, since nothing has been learned.
    axes = {tuple(decision.action): decision for decision in batch}
    assert len(axes) == 2 * d
    for action, decision in axes.items():
        learner.observe(y @ action + size * sum(action), decision)
    bias = kernel_of(learner).inner.estimates / (2 * d) - y
    assert np.linalg.norm(bias) == pytest.approx(size * math.sqrt(d))
    n = 10**12
    assert learner.algorithm.bound(ol.Ball(d), n) / n == pytest.approx(2 * size * 3, rel=1e-3)


def test_exponential_weights_promise_nothing_under_misspecification():
    for kind, actions in product([ol.ContinuousExp, ol.CoverExp3], [ol.Box(2)]):
        assert kind(misspecification=0.1).bound(actions, 100) is None
    assert ol.LinearExp3(misspecification=0.1).bound(ARMS, 100) is None
