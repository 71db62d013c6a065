from copy import deepcopy
from math import log, sqrt

import numpy as np
import pytest

import onlinelin as ol
from onlinelin.serving.models import Models
from tests import reference
from tests.playing import chances, kernel_of, play, ticket_for

POINTS = np.random.default_rng(0).normal(size=(12, 3))
POINTS /= np.linalg.norm(POINTS, axis=1, keepdims=True)
LOSSES = 0.2 + POINTS @ [0.5, -0.4, 0.3]


def learner_on(features, seed=1, **options):
    return ol.Learner(ol.Arms(range(len(features)), features), ol.LinearExp3(**options), seed=seed)


@pytest.mark.parametrize("horizon", [None, 2_000])
@pytest.mark.parametrize("exploration", [None, np.arange(12.0)])
def test_every_step_agrees_with_the_formulas(horizon, exploration):
    learner = learner_on(POINTS, horizon=horizon, exploration=exploration)
    design = kernel_of(learner).policy.design if exploration is None else exploration / 66
    plain = reference.LinearExp3(np.c_[POINTS, np.ones(12)], design, horizon)
    for noise in np.random.default_rng(2).uniform(-0.05, 0.05, 400):
        assert chances(learner) == pytest.approx(plain.distribution(), rel=1e-7)
        arm = learner.choose().action
        learner.observe(LOSSES[arm] + noise)
        plain.update(arm, LOSSES[arm] + noise)


@pytest.mark.parametrize("available", [range(12), range(7), [3, 8], [5]])
def test_estimates_are_unbiased_and_small_enough_for_the_proof(available):
    learner = learner_on(POINTS)
    play(learner, lambda t, arm: LOSSES[arm], 500)
    kernel, closed, mean = kernel_of(learner), ~np.isin(range(12), available), np.zeros(12)
    ticket = ticket_for(kernel, closed=closed)
    kernel.prepare(ticket)
    for arm in available:
        policy = deepcopy(kernel.policy)
        policy.annotate(ticket, arm, kernel.probabilities)
        policy.learn(ticket, arm, LOSSES[arm])
        estimates = policy.estimates - kernel.policy.estimates
        assert np.abs(kernel.policy.rate.current(0) * estimates).max() <= 1
        mean += kernel.probabilities[arm] * estimates
    assert mean == pytest.approx(np.where(closed, kernel.policy.weights @ LOSSES, LOSSES))


def test_the_mean_leverage_is_the_rank():
    learner = learner_on(POINTS)
    play(learner, lambda t, arm: LOSSES[arm], 500)
    kernel, total = kernel_of(learner), 0.0
    ticket = ticket_for(kernel)
    kernel.prepare(ticket)
    for arm, chance in enumerate(kernel.probabilities):
        policy = deepcopy(kernel.policy)
        policy.annotate(ticket, arm, kernel.probabilities)
        policy.learn(ticket, arm, 1.0)  # So the arm's own estimate is its leverage.
        total += chance * (policy.estimates - kernel.policy.estimates)[arm]
    assert total == pytest.approx(4)  # Three features and a constant.


MESSY = {
    "repeated and mixed columns": np.c_[POINTS, POINTS[:, 0], POINTS @ [1, 2, 3]],
    "badly scaled": POINTS * [1e-12, 1, 1e12],
    "constant and empty columns": np.c_[np.full(12, 7), POINTS, np.zeros(12)],
    "far from the origin": POINTS + np.array([1e6, 0, 0]),
    "strided": np.asfortranarray(np.repeat(POINTS, 2, axis=1))[:, ::2],
}


@pytest.mark.parametrize("features", MESSY.values(), ids=MESSY)
def test_messy_features_learn_as_clean_ones(features):
    clean, messy = learner_on(POINTS), learner_on(features)
    assert play(messy, lambda t, arm: LOSSES[arm], 500) == play(
        clean, lambda t, arm: LOSSES[arm], 500
    )
    assert chances(messy) == pytest.approx(chances(clean), rel=1e-5)


@pytest.mark.parametrize("features", [[[0, 0]], [[0], [0]], [[0, 0], [1, 2], [1, 2]]])
def test_zero_and_repeated_rows_stay_playable(features):
    learner = learner_on(features)
    assert set(play(learner, lambda t, arm: 0.5, 200)) == set(range(len(features)))
    assert chances(learner).sum() == pytest.approx(1)


def test_an_offset_does_not_hide_the_best_arm():
    actions = play(learner_on([[1], [2]], horizon=10_000), lambda t, arm: [0.75, 0.25][arm], 10_000)
    assert 0.5 * actions.count(0) < 500


@pytest.mark.parametrize("horizon", [None, 30_000])
def test_regret_stays_under_the_bound(horizon):
    n, direction = 30_000, np.array([0.6, -0.48, 0.64])
    signs = {
        "steady": np.ones(n),
        "reversed after a fifth": np.where(np.arange(n) < n / 5, 1, -1),
        "barely biased": np.random.default_rng(3).choice([1, -1], n, p=[0.53, 0.47]),
    }
    for name, sign in signs.items():
        table, learner = np.outer(sign, POINTS @ direction), learner_on(POINTS, horizon=horizon)
        actions = play(learner, lambda t, arm, table=table: table[t, arm], n)
        regret = table[range(n), actions].sum() - table.sum(axis=0).min()
        g = kernel_of(learner).policy.g
        assert regret < 2 * sqrt((2 * g + 4) * n * log(12) * (1 if horizon else 2)), name


def test_without_exploration_regret_is_linear():
    """An arm that starts badly is never drawn again, so its turn for the better goes unseen."""
    n = 20_000
    table = np.where(np.arange(n)[:, None] < n / 10, [-1, 1], [-0.2, -1])

    def regret(seed, explores):
        learner = learner_on([[0], [1]], seed, horizon=n)
        if not explores:  # The same rate, with no weight on the design.
            kernel = kernel_of(learner)
            unmixed = kernel._replace(policy=kernel.policy._replace(g=0.0))
            learner._replica._install(learner._replica.setup, Models(unmixed, 2))
        actions = play(learner, lambda t, arm: table[t, arm], n)
        return table[range(n), actions].sum() - table.sum(axis=0).min()

    assert np.mean([regret(seed, True) for seed in range(10)]) < 2 * sqrt(6 * n * log(2))
    assert np.mean([regret(seed, False) for seed in range(10)]) > n / 4


def test_an_added_arm_outside_the_span_is_learned_and_open_decisions_still_count():
    learner = learner_on([[0, 0], [1, 0], [2, 0]])
    before, open_decision = chances(learner), learner.choose()
    learner.add_arm(3, [1, 5])
    assert learner.observe(1.0, open_decision) == "applied"
    assert not np.allclose(chances(learner, eligible=range(3))[:3], before, atol=1e-3)
    actions = play(learner, lambda t, arm: [0.5, 0.4, 0.3, -0.5][arm], 5_000)
    assert actions[-1_000:].count(3) > 900


@pytest.mark.parametrize(
    ("arms", "options", "cause"),
    [
        (ol.Arms(["a", "b"]), {}, "features"),
        (ol.Ball(2), {}, "works on Arms, not on Ball"),
        (ol.Arms(range(12), POINTS), {"exploration": {0: 1, 1: 1}}, "do not span"),
        (ol.Arms(range(12), POINTS), {"exploration": [1, 1]}, "2 weights for 12 arms"),
        (ol.Arms(range(12), POINTS), {"exploration": {"x": 1}}, "no arm named 'x'"),
    ],
)
def test_what_cannot_work_is_refused_in_words(arms, options, cause):
    with pytest.raises(ol.InvalidInput, match=cause):
        ol.Learner(arms, ol.LinearExp3(**options))
