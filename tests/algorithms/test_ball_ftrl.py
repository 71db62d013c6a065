from collections import Counter
from copy import deepcopy
from math import log, sqrt

import numpy as np
import pytest

import onlinelin as ol
from tests import reference
from tests.playing import Scripted, kernel_of, play, ticket_for

Y = np.array([0.6, -0.48, 0.64])


@pytest.mark.parametrize("horizon", [None, 2_000])
@pytest.mark.parametrize("baseline", [False, True])
def test_every_step_agrees_with_the_formulas(horizon, baseline):
    learner = ol.Learner(ol.Ball(3), ol.BallFTRL(horizon=horizon, baseline=baseline), seed=1)
    plain = reference.BallFTRL(3, horizon, baseline)
    for size in np.random.default_rng(0).uniform(0, 1, 2_000):
        decision = learner.choose()
        assert decision.probability == pytest.approx(plain.probability(decision.action), rel=1e-9)
        explored = np.frombuffer(decision._ticket)[-4] != 0  # The coin, which the action can hide.
        learner.observe(size * decision.action @ Y)
        plain.update(decision.action, size * decision.action @ Y, explored)


def test_the_mean_action_and_the_estimate_are_unbiased():
    learner = ol.Learner(ol.Ball(3), ol.BallFTRL(), seed=2)
    play(learner, lambda t, action: action @ Y, 50)
    sampler = kernel_of(learner).inner
    sampler.prepare(ticket_for(sampler, 3))
    h = 1 - np.linalg.norm(sampler.centroid)
    draws = [(1 - h, Scripted(1 - 1e-9))] + [(h / 6, Scripted(0, (i + 0.5) / 6)) for i in range(6)]
    action, estimate, variance = np.zeros(3), np.zeros(3), 0.0
    for chance, coins in draws:
        copy, ticket = deepcopy(sampler), ticket_for(sampler, 3)
        assert copy.sample(ticket, coins) == pytest.approx(chance)
        copy.update(ticket, np.array([ticket.action @ Y]))
        step = copy.estimates - sampler.estimates
        action, estimate = action + chance * ticket.action, estimate + chance * step
        variance += chance * step @ step
    assert action == pytest.approx(sampler.centroid)
    assert estimate == pytest.approx(Y)
    assert h * variance == pytest.approx(3 * Y @ Y)


def test_an_action_that_both_sides_of_the_coin_give_reports_both():
    learner = ol.Learner(ol.Ball(2), ol.BallFTRL(), seed=3)
    learner.observe(1.0, learner.choose())
    batch = learner.choose_many(40_000)
    reported = dict(zip(map(tuple, batch.actions), batch.probabilities, strict=True))
    assert len(reported) == 4
    assert sum(reported.values()) == pytest.approx(1)
    for action, count in Counter(map(tuple, batch.actions)).items():
        assert count / 40_000 == pytest.approx(reported[action], abs=0.01)


@pytest.mark.parametrize("horizon", [None, 30_000])
def test_regret_stays_under_the_bound(horizon):
    n, d = 30_000, 3
    anytime = 1 + 2 * d * log(n) + 2 * sqrt(2 * d * n * log(n + 1))
    signs = {
        "steady": np.ones(n),
        "reversed after a fifth": np.where(np.arange(n) < n / 5, 1, -1),
        "barely biased": np.random.default_rng(3).choice([1, -1], n, p=[0.55, 0.45]),
    }
    for name, sign in signs.items():
        learner = ol.Learner(ol.Ball(d), ol.BallFTRL(horizon=horizon), seed=4)
        actions = play(learner, lambda t, a, sign=sign: 0.999 * sign[t] * (a @ Y), n)
        regret = sign @ (np.array(actions) @ Y) + abs(sign.sum())
        assert regret < (2 * sqrt(3 * n * d * log(n)) if horizon else anytime), name


def test_the_baseline_removes_an_offset():
    def actions(offset):
        learner = ol.Learner(ol.Ball(3), ol.BallFTRL(baseline=True), seed=5)
        return np.array(play(learner, lambda t, action: offset + action @ Y, 3_000))

    assert actions(20) == pytest.approx(actions(0), abs=1e-8)
    assert (actions(20)[-500:] @ Y).mean() < -0.9


def test_actions_lie_on_the_users_own_ball_and_find_its_best_point():
    ball = ol.Ball(3, center=[1, 2, 3], radius=0.5)
    learner = ol.Learner(ball, ol.BallFTRL(baseline=True), loss_range=(1, 2.1), seed=6)
    actions = np.array(play(learner, lambda t, action: action @ Y, 20_000))
    assert np.linalg.norm(actions - ball.center, axis=1) == pytest.approx(0.5)
    assert actions[-1_000:].mean(axis=0) == pytest.approx(ball.center - 0.5 * Y, abs=0.05)
