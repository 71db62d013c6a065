import itertools
import math
import re
from dataclasses import astuple

import numpy as np
import pytest

from onlinelin.errors import InvalidInput
from onlinelin.evaluation.estimators import evaluate
from onlinelin.evaluation.log import Log

NAMES = ("ips", "snips", "dm", "dr", "anytime")


def numbers(result):
    return [number for name in NAMES for number in astuple(getattr(result, name))]


def test_a_small_log_gives_the_values_of_the_formulas():
    log = Log.from_arrays(action=list("aab"), probability=[0.8, 0.5, 0.2], loss=[1, 0, 3])
    result = evaluate(log, {"a": 0.4, "b": 0.6})
    assert result.ips.value == pytest.approx(9.5 / 3)
    assert result.snips.value == pytest.approx(9.5 / 4.3)
    assert result.logged.value == pytest.approx(4 / 3)
    assert result.effective_rows == pytest.approx(4.3**2 / (0.25 + 0.64 + 9))
    assert (result.largest_weight, result.mean_weight) == pytest.approx((3, 4.3 / 3))


def test_ips_and_doubly_robust_are_exactly_unbiased_over_every_possible_log():
    chances, losses = np.array([0.7, 0.3]), np.array([1.0, 5.0])
    expected = np.zeros(2)
    for action in map(np.array, itertools.product([0, 1], repeat=6)):
        log = Log.from_arrays(
            action=action, probability=chances[action], loss=losses[action], actions=[0, 1]
        )
        result = evaluate(log, [0.25, 0.75])
        expected += chances[action].prod() * np.array([result.ips.value, result.dr.value])
    assert expected == pytest.approx([4, 4], abs=1e-7)


def test_ips_and_snips_match_vw_estimators(skewed):
    bandits = pytest.importorskip("estimators.bandits.ips")
    peers = bandits.Estimator(), pytest.importorskip("estimators.bandits.snips").Estimator()
    policy = [0.1, 0.3, 0.6]
    for peer, (action, chance, loss) in itertools.product(
        peers, zip(*skewed.values(), strict=True)
    ):
        peer.add_example(chance, loss, policy[action])
    result = evaluate(Log.from_arrays(**skewed), policy)
    assert [result.ips.value, result.snips.value] == pytest.approx(
        [p.get() for p in peers], abs=1e-9
    )


def test_uniform_play_gets_its_true_value_on_a_log_that_favours_the_best_arm(skewed):
    result = evaluate(Log.from_arrays(**skewed), "uniform")
    for name in NAMES:
        assert 0.44 < getattr(result, name).low < 0.5 < getattr(result, name).high < 0.56
    assert (result.verdict, result.more_rows, result.uncovered, result.notes) == (
        "worse",
        None,
        0,
        (),
    )


def test_a_reward_log_gives_rewards_and_the_opposite_verdict(skewed):
    as_loss = evaluate(Log.from_arrays(**skewed), {0: 1})
    skewed["reward"] = skewed.pop("loss")
    as_reward = evaluate(Log.from_arrays(**skewed), {0: 1})
    assert (as_loss.verdict, as_reward.verdict, as_reward.sense) == ("better", "worse", "reward")
    assert numbers(as_reward)[:12] == pytest.approx(numbers(as_loss)[:12])


def test_estimates_follow_the_unit_and_the_offset_of_the_loss(skewed):
    plain = evaluate(Log.from_arrays(**skewed))
    moved = evaluate(Log.from_arrays(**skewed | {"loss": 1e6 + 50 * skewed["loss"]}))
    assert (np.array(numbers(moved)[3:]) - 1e6) / 50 == pytest.approx(numbers(plain)[3:], abs=1e-8)


def test_every_way_to_write_a_policy_gives_the_same_result(skewed):
    log, shares = Log.from_arrays(**skewed), [0.5, 0.0, 0.5]
    expected = numbers(evaluate(log, {2: 0.5, 0: 0.5}))
    for policy in (
        {"0": 0.5, "2": 0.5},
        shares,
        np.tile(shares, (log.rows, 1)),
        np.tile([*shares, 0.0], (log.rows, 1)),
        lambda batch: np.tile(shares, (len(batch), 1)),
        lambda batch: {0: 0.5, 2: 0.5},
    ):
        assert numbers(evaluate(log, policy)) == pytest.approx(expected)


def test_context_keys_sharpen_the_doubly_robust_estimate():
    rng = np.random.default_rng(0)
    context, action = rng.integers(2, size=(2, 20_000))
    loss = 10 * (action != context) + rng.random(20_000)
    columns = {"action": action, "probability": np.full(20_000, 0.5), "loss": loss}
    blind = evaluate(Log.from_arrays(**columns), np.eye(2)[context]).dr
    keyed = evaluate(Log.from_arrays(**columns, context=context), lambda b: np.eye(2)[b.context])
    assert keyed.dr.low < 0.5 < keyed.dr.high < keyed.dr.low + (blind.high - blind.low) / 4
    assert keyed.dm.value == pytest.approx(0.5, abs=0.03)


def test_a_policy_keeps_to_the_eligible_actions():
    log = Log.from_arrays(
        action=[0, 1, 2],
        probability=[0.5, 0.5, 0.25],
        loss=[1, 10, 100],
        eligible=np.array([[1, 1, 0], [0, 1, 1], [1, 1, 1]], bool),
    )
    assert evaluate(log, "uniform").ips.value == pytest.approx((1 + 10 + 400 / 3) / 3)
    assert evaluate(log, {0: 1}).ips.value == pytest.approx((2 + 10 + 0) / 3)


def test_weights_undo_the_sampling_of_a_log(skewed):
    # Keep every loss of 1, and a tenth of the others.
    kept = (skewed["loss"] == 1) | (np.random.default_rng(1).random(20_000) < 0.1)
    sample = {name: column[kept] for name, column in skewed.items()}
    result = evaluate(Log.from_arrays(**sample, weight=np.where(sample["loss"], 1, 10)))
    for estimate in (result.ips, result.snips, result.dr):
        assert 0.4 < estimate.low < 0.5 < estimate.high < 0.6


def test_an_action_never_chosen_is_reported_and_widens_every_interval(skewed):
    result = evaluate(Log.from_arrays(**skewed), {0: 0.75, "new": 0.25})
    assert result.uncovered == pytest.approx(0.25)
    assert "['new']" in result.notes[0]
    for name in NAMES:
        assert getattr(result, name).low < 0.15
        assert getattr(result, name).high > 0.4
    assert (result.verdict, result.more_rows) == ("cannot tell", None)


def test_a_log_that_never_explored_is_mostly_uncovered():
    action = np.arange(4000) % 4
    result = evaluate(Log.from_arrays(action=action, probability=np.ones(4000), loss=action % 2))
    assert result.uncovered == pytest.approx(0.75, abs=0.01)
    assert result.verdict == "cannot tell"


def test_probabilities_that_cannot_be_right_are_pointed_out(skewed):
    result = evaluate(Log.from_arrays(**skewed | {"probability": skewed["probability"] / 2}))
    assert "probably wrong" in result.notes[0]


def test_thirty_clicks_under_skewed_probabilities_give_no_verdict():
    rng = np.random.default_rng(0)
    chances = np.array([0.9, 0.07, 0.02, 0.01])
    action = rng.choice(4, 1200, p=chances)
    clicks = rng.permutation(1200) < 30
    result = evaluate(Log.from_arrays(action=action, probability=chances[action], reward=clicks))
    assert result.verdict == "cannot tell"
    assert all(0 <= getattr(result, n).low < getattr(result, n).high <= 1 for n in NAMES)


def test_a_log_with_no_clicks_claims_no_certainty():
    columns = {"action": [0, 1] * 500, "probability": [0.5] * 1000, "reward": [0] * 1000}
    assert astuple(evaluate(Log.from_arrays(**columns)).dr) == (0, -math.inf, math.inf)
    stated = evaluate(Log.from_arrays(**columns, loss_range=(-1, 0)))
    assert astuple(stated.ips) == pytest.approx((0, 0, math.log(40) / 1000))


def test_a_policy_that_never_agrees_with_the_log_has_no_self_normalised_value():
    log = Log.from_arrays(action=[0, 0], probability=[0.5, 0.5], loss=[0, 1], actions=[0, 1])
    result = evaluate(log, {1: 1})
    assert math.isnan(result.snips.value)
    assert (result.uncovered, result.effective_rows, result.dr.low, result.dr.high) == (1, 0, 0, 1)


def test_the_rows_asked_for_are_about_enough_for_a_verdict():
    def repeated(times):
        action, loss = np.tile([[0] * 21 + [1] * 21, [1] * 9 + [0] * 22 + [1] * 11], times)
        log = Log.from_arrays(action=action, probability=np.full(len(loss), 0.5), loss=loss)
        return evaluate(log, {0: 1})

    needed = (210 + repeated(5).more_rows) / 42
    assert repeated(int(needed * 0.8)).verdict == "cannot tell"
    assert repeated(int(needed * 1.2)).verdict == "better"


def test_extreme_numbers_stay_finite():
    log = Log.from_arrays(
        action=[0, 1] * 5, probability=[1e-30, 1] * 5, loss=[1e100, -1e100] * 5, weight=[1e12] * 10
    )
    assert np.isfinite(numbers(evaluate(log))).all()


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ("greedy", "no policy called 'greedy'"),
        ({"a": 0.5}, "sum to 1, not [0.5]"),
        ({"a": 1.5, "b": -0.5}, "at least 0"),
        ({"a": math.nan, "b": 1}, "sum to 1"),
        ({}, "sum to 1"),
        ({"a": "most"}, "must be numbers"),
        ({"A": 1}, "plays only ['A']"),
        (np.full((2, 2), 0.5), "shape (2, 2)"),
        (np.full((3, 4), 0.25), "shape (3, 4)"),
        ([[1, 0], [1, 0], [1, 1]], "not [1., 1.]"),
        (lambda batch: None, "shape ()"),
    ],
)
def test_a_bad_policy_is_refused_by_name(policy, message):
    log = Log.from_arrays(action=list("aba"), probability=[0.5] * 3, loss=[0, 1, 0])
    with pytest.raises(InvalidInput, match=re.escape(message)):
        evaluate(log, policy)


def test_a_result_prints_as_its_estimate_and_verdict():
    log = Log.from_arrays(action=["a", "b"] * 500, probability=[0.5] * 1000, reward=[1, 0] * 500)
    first, second = str(evaluate(log, {"a": 1})).splitlines()[:2]
    assert re.fullmatch(
        r"Mean reward (1|0\.99\d+) \(.+ to 1\), against 0.5 \(.+\) as logged.", first
    )
    assert second == "Verdict at 95% confidence: better."
    assert "cannot tell. It would take about" in str(evaluate(log, {"a": 0.501, "b": 0.499}))
