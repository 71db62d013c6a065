import numpy as np
import pytest
from scipy import integrate, stats

import onlinelin as ol
from tests.playing import chances, kernel_of, play


def test_uniform_ignores_losses_and_shares_with_added_arms(uncompiled):
    learner = ol.Learner(["a", "b", "c"], ol.Uniform())
    play(learner, lambda t, arm: 1e9 * (arm == "a"), 20)
    learner.add_arm("d")
    assert chances(learner).tolist() == [0.25] * 4


def test_uniform_on_a_ball_keeps_its_mean_at_the_center(uncompiled):
    learner = ol.Learner(ol.Ball(2, center=5), ol.Uniform(), seed=0)
    play(learner, lambda t, action: action[0], 100)
    batch = learner.choose_many(100)
    assert set(batch.probabilities) == {0.25}
    assert set(map(tuple, batch.actions)) == {(4, 5), (6, 5), (5, 4), (5, 6)}


def test_fixed_shares_are_renormalised_over_the_eligible(uncompiled):
    learner = ol.Learner(["a", "b", "c", "d"], ol.Fixed({"a": 6, "b": 2, "c": 0}))
    assert chances(learner).tolist() == [0.75, 0.25, 0, 0]
    assert chances(learner, eligible=["b", "c"]).tolist() == [0, 1, 0, 0]
    assert chances(learner, eligible=["c", "d"]).tolist() == [0, 0, 0.5, 0.5]
    assert chances(ol.Learner.from_bytes(learner.to_bytes())).tolist() == [0.75, 0.25, 0, 0]


def test_epsilon_greedy_tries_each_arm_and_then_plays_the_best():
    learner = ol.Learner(range(4), ol.EpsilonGreedy(epsilon=0.2), seed=1)
    first = play(learner, lambda t, arm: -100.0, 1)[0]
    assert chances(learner)[first] == pytest.approx(0.05)
    play(learner, lambda t, arm: [5, 5, -200, 5][arm], 100)
    assert chances(learner) == pytest.approx([0.05, 0.05, 0.85, 0.05])


@pytest.mark.parametrize(
    ("bad", "good"),
    [([5, 0, 2], [1, 0, 9]), ([98e3, 980, 49], [2e3, 20, 1]), ([0, 0, 10], [1e3, 300, 1e4])],
)
def test_thompson_plays_each_arm_with_its_chance_of_being_best(bad, good):
    learner = ol.Learner(range(3), ol.Thompson())
    policy = kernel_of(learner).policy
    policy.bad[:], policy.good[:] = bad, good
    posteriors = stats.beta(1 + policy.bad, 1 + policy.good)
    x = np.linspace(0, 1, 200_001)[:, None]
    density, above = posteriors.pdf(x), posteriors.sf(x)
    exact = [
        integrate.trapezoid(density[:, i] * np.delete(above, i, axis=1).prod(axis=1), x[:, 0])
        for i in range(3)
    ]
    assert chances(learner) == pytest.approx(exact, abs=0.002)


def test_thompson_counts_clicks_on_a_stated_range():
    learner = ol.Learner(["a", "b"], ol.Thompson(), loss_range=(-1, 0))
    learner.observe(-1, learner.choose(["a"]))
    assert chances(learner) == pytest.approx([2 / 3, 1 / 3], abs=0.002)
