import numpy as np
import pytest

import onlinelin as ol
from benchmarks import scenarios
from onlinelin.parts.clipping import clipper
from tests.playing import chances, kernel_of, play

FEATURES = np.random.default_rng(0).normal(size=(5, 2))
MEANS = np.array([0.2, 0.35, 0.5, 0.6, 0.7])
ARMS = {"arms": ol.Arms(range(5)), "features": ol.Arms(range(5), FEATURES)}
SETS = {**ARMS, "ball": ol.Ball(3)}
SLOPE = np.array([0.3, -0.4, 0.0])
SEEDS = range(20)


def each(sets):
    return pytest.mark.parametrize("actions", sets.values(), ids=sets)


def world(seed, rounds, means=MEANS):
    noise = np.random.default_rng(seed).normal(0, 0.3, rounds)
    return lambda t, action: noise[t] + (action @ SLOPE if np.ndim(action) else means[action])


@each(SETS)
def test_it_is_the_default(actions):
    assert ol.Learner(actions).algorithm == ol.Adaptive()


@each(SETS)
@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e9, -4e9), (3, 1_000)])
def test_units_do_not_change_decisions(actions, scale, offset):
    loss = world(1, 1_500)
    plain = play(ol.Learner(actions, seed=1), loss, 1_500)
    other = play(ol.Learner(actions, seed=1), lambda t, a: scale * loss(t, a) + offset, 1_500)
    np.testing.assert_allclose(other, plain, atol=1e-5)


@each(ARMS)
def test_probabilities_match_frequencies(actions):
    learner = ol.Learner(actions, seed=2)
    play(learner, world(2, 12), 12)
    expected, batch = chances(learner), learner.choose_many(40_000)
    np.testing.assert_allclose(batch.probabilities, expected[batch.actions], rtol=1e-12)
    np.testing.assert_allclose(
        np.bincount(batch.actions, minlength=5) / 40_000, expected, atol=0.01
    )


def test_masses_on_the_ball_match_frequencies():
    learner = ol.Learner(ol.Ball(3), seed=2)
    play(learner, world(2, 40), 40)
    batch = learner.choose_many(40_000)
    _, first, counts = np.unique(batch.actions, axis=0, return_index=True, return_counts=True)
    np.testing.assert_allclose(counts / 40_000, batch.probabilities[first], atol=0.01)
    assert np.linalg.norm(batch.actions, axis=1).max() <= 1 + 1e-12


@each(ARMS)
def test_equal_losses_keep_play_even(actions):
    learner = ol.Learner(actions, seed=3)
    play(learner, lambda t, arm: 7.0, 300)
    np.testing.assert_allclose(chances(learner), 0.2)


@pytest.mark.usefixtures("uncompiled")
@pytest.mark.parametrize(
    "potential", [ol.Negentropy(), ol.Tsallis(), ol.Barrier(), ol.Quadratic()], ids=repr
)
def test_any_potential_learns_and_recovers(potential):
    learner = ol.Learner(range(5), ol.Adaptive(potential=potential), seed=4)
    assert play(learner, world(4, 800), 800)[-200:].count(0) > 150
    assert play(learner, world(5, 800, MEANS[::-1]), 800)[-200:].count(4) > 150


@each(ARMS)
def test_recovery_can_be_switched_off_and_a_half_life_replaces_it(actions):
    def share_after_change(**options):
        learner = ol.Learner(actions, ol.Adaptive(**options), seed=5)
        play(learner, world(5, 20_000), 20_000)
        return play(learner, world(6, 2_000, MEANS[::-1]), 2_000)[-500:].count(4) / 500

    assert share_after_change() > 0.9
    assert share_after_change(recovery=False) < 0.5
    assert share_after_change(recovery=False, half_life=200) > 0.7


def test_misleading_features_do_not_hide_the_best_arm():
    learner = ol.Learner(ol.Arms(range(5), np.arange(5.0)[:, None]), seed=6)
    means = np.array([0.5, 0.6, 0.2, 0.8, 0.9])
    assert play(learner, world(6, 3_000, means), 3_000)[-500:].count(2) > 450


def test_prompt_clicks_and_late_misses_cost_no_more_than_late_clicks():
    prompt, late = (
        np.mean([scenarios.click_regret(seed, prompt=p, rounds=30_000) for seed in range(4)])
        for p in (True, False)
    )
    assert prompt <= 1.25 * late


def test_prompt_clicks_raise_no_alarm(clock):
    ads = ol.Learner(range(4), seed=7, wait=5_000, missing_loss=0, clock=clock)
    for coin in np.random.default_rng(7).random(20_000):
        clock.now += 1
        decision = ads.choose()
        if coin < 0.02 + 0.01 * decision.action:
            ads.observe(-1, decision)
    assert ads.status().open > 4_500
    assert not kernel_of(ads).policy.changed_at.any()


def test_a_slow_backend_is_left_and_then_taken_back():
    left, back = np.median([scenarios.outage(seed) for seed in SEEDS], axis=0)
    assert left <= 100
    assert back <= 1_000


@pytest.mark.parametrize("features", [None, FEATURES], ids=ARMS)
def test_one_huge_loss_passes(features):
    before, after = np.mean([scenarios.outlier(seed, features) for seed in range(5)], axis=0)
    assert before > 0.95
    assert after > before - 0.02


@each(SETS)
@pytest.mark.parametrize("when", [0, 1, 2, 300])
@pytest.mark.parametrize("size", [1e6, -1e6])
def test_a_huge_loss_passes_however_early(actions, when, size):
    loss = world(8, 2_500)
    played = play(
        ol.Learner(actions, seed=8), lambda t, a: size if t == when else loss(t, a), 2_500
    )
    assert np.mean([loss(0, a) - loss(0, 0 * a) for a in played[-300:]]) < (
        -0.45 if isinstance(actions, ol.Ball) else 0.02
    )


@each(ARMS)
def test_a_huge_loss_before_the_first_click_passes(actions):
    coins, rates = np.random.default_rng(9).random(6_000), [0.02, 0.02, 0.02, 0.02, 0.2]

    def loss(t, arm):
        return 0.0 if t < 50 else -1e6 if t == 50 else -float(coins[t] < rates[arm])

    learner = ol.Learner(actions, seed=9)
    played = play(learner, loss, 6_000)
    assert played[50] != 4
    assert played[-500:].count(4) > 450


@pytest.mark.parametrize(
    ("losses", "freaks"),
    [
        ([1e6, 0, 0, 0, 1], [4]),
        ([0, 0, 0, 1e6, 0, 1], [5]),
        ([0, 1, 0, 1, 0.001], []),
        ([0, 0, 1, 1e6], []),
        ([20, 30, 25, 20.001], []),
    ],
)
def test_only_a_lone_early_value_can_be_a_freak(losses, freaks):
    part, found = clipper(), []
    for t, loss in enumerate(losses):
        if part.exposes_freak(loss):
            found.append(t)
        part.clipped(loss)
    assert found == freaks


def test_a_better_arm_leads_however_late_it_comes():
    old, fresh = ([scenarios.newcomer(seed, n) for seed in range(3)] for n in (1_000_000, 0))
    assert np.median([run[0] for run in old]) <= 2 * np.median([run[0] for run in fresh])
    assert all(before == after for _, before, after in old)


def test_an_arm_added_with_features_is_tried():
    learner = ol.Learner(ARMS["features"], seed=10)
    play(learner, world(10, 3_000), 3_000)
    learner.add_arm(5, FEATURES[4])
    assert play(learner, world(11, 1_000, [*MEANS, 0.0]), 1_000)[-200:].count(5) > 180


@pytest.mark.parametrize("phases", [1, 4])
def test_on_the_ball_it_halves_the_regret_of_ball_ftrl(phases):
    ours, published = (
        np.mean([scenarios.ball_regret(seed, spec, phases=phases) for seed in range(3)])
        for spec in (None, ol.BallFTRL())
    )
    assert ours <= published / 2


def test_it_finds_an_optimum_inside_the_ball():
    target, noise = np.array([0.3, 0.0, -0.2]), np.random.default_rng(12).normal(0, 0.05, 4_000)
    learner = ol.Learner(ol.Ball(3), seed=12)
    played = play(learner, lambda t, a: np.sum((a - target) ** 2) + noise[t], 4_000)
    np.testing.assert_allclose(np.mean(played[-500:], axis=0), target, atol=0.05)


def test_a_potential_on_the_ball_is_refused():
    with pytest.raises(ol.InvalidInput, match="takes no potential"):
        ol.Learner(ol.Ball(2), ol.Adaptive(potential=ol.Negentropy()))
