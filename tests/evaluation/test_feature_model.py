import itertools
from dataclasses import astuple, replace

import numpy as np
import pytest

from onlinelin.evaluation.estimators import evaluate
from onlinelin.evaluation.log import Log

ROWS = 10_000


@pytest.fixture
def linear():
    """Three features that explain nearly all of the loss, with other slopes for each action."""
    rng = np.random.default_rng(0)
    features, action = rng.normal(size=(ROWS, 3)), rng.integers(3, size=ROWS)
    means = features @ [[3, -2, 0], [1, 1, 1], [0, 4, -1]] + [0, 1, 2]
    loss = means[np.arange(ROWS), action] + rng.normal(0, 0.1, ROWS)
    return {"action": action, "probability": np.full(ROWS, 1 / 3), "loss": loss}, features, means


def width(estimate):
    return estimate.high - estimate.low


def test_features_sharpen_the_doubly_robust_estimate(linear):
    columns, features, means = linear
    policy, truth = np.eye(3)[means.argmin(axis=1)], means.min(axis=1).mean()
    result = evaluate(Log.from_arrays(**columns, features=features), policy)
    assert (result.dr.value, result.dm.value) == pytest.approx((truth, truth), abs=0.006)
    assert width(result.dr) < 0.75 * width(evaluate(Log.from_arrays(**columns), policy).dr)


def test_units_offsets_and_redundant_columns_change_nothing_that_matters(linear):
    columns, features, _ = linear
    awkward = np.column_stack([features * [1e-9, 1e200, 1] + [0, 0, 1e9], np.ones(ROWS), features])
    clean, other = (
        evaluate(Log.from_arrays(**columns, features=each), {0: 1}) for each in (features, awkward)
    )
    assert astuple(other.dm) == pytest.approx(astuple(clean.dm), abs=1e-3)


def test_features_that_do_not_matter_cost_next_to_nothing():
    rng = np.random.default_rng(0)
    columns = {
        "action": rng.integers(10, size=1000),
        "probability": np.full(1000, 0.1),
        "loss": rng.normal(size=1000),
    }
    noisy = evaluate(Log.from_arrays(**columns, features=rng.normal(size=(1000, 140))))
    assert width(noisy.dr) < 1.02 * width(evaluate(Log.from_arrays(**columns)).dr)


def test_context_keys_still_count_beside_features():
    rng = np.random.default_rng(0)
    key, action = rng.integers(2, size=(2, ROWS))
    log = Log.from_arrays(
        action=action,
        probability=np.full(ROWS, 0.5),
        loss=10 * (action != key) + rng.random(ROWS),
        context=key,
        features=rng.random((ROWS, 1)),
    )
    assert evaluate(log, np.eye(2)[key]).dm.value == pytest.approx(0.5, abs=0.03)


def test_the_estimate_is_exactly_unbiased_over_every_possible_log():
    chances, features = np.array([0.7, 0.3]), np.arange(7.0)[:, None]
    losses, expected = features * [1, -1] + [0, 9], 0.0
    for action in map(np.array, itertools.product([0, 1], repeat=7)):
        log = Log.from_arrays(
            action=action,
            probability=chances[action],
            loss=losses[np.arange(7), action],
            features=features,
            actions=[0, 1],
            loss_range=(0, 9),
        )
        expected += chances[action].prod() * evaluate(log, [0.25, 0.75]).dr.value
    assert expected == pytest.approx(losses.mean(axis=0) @ [0.25, 0.75], abs=1e-9)


def test_batches_and_a_common_weight_make_no_difference(linear):
    columns, features, _ = linear
    log = Log.from_arrays(**columns, features=features)
    weighted = Log.from_arrays(**columns, features=features, weight=np.full(ROWS, 1e6))
    expected = astuple(evaluate(log, {0: 0.5, "new": 0.5}).dr)
    for other in replace(log, source=list(log.batches(333)).copy), weighted:
        assert astuple(evaluate(other, {0: 0.5, "new": 0.5}).dr) == pytest.approx(expected)
