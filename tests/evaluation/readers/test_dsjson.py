import json

import pytest

from onlinelin.errors import InvalidInput
from onlinelin.evaluation.estimators import evaluate
from onlinelin.evaluation.reading import read_log

EVENT = {"_label_cost": -1, "_labelIndex": 2, "a": [3, 1, 2], "p": [0.7, 0.2, 0.1], "c": {}}


@pytest.fixture
def events(write):
    return lambda *changes: write("".join(json.dumps(EVENT | change) + "\n" for change in changes))


def test_a_probability_stays_with_its_action_however_actions_are_counted(events, rows):
    log = read_log(events({}, {"a": [2, 0, 1]}, {"a": [1, 3], "p": [0.2, 0.8], "_labelIndex": 0}))
    assert rows(log) == [(3, 0.7, -1), (3, 0.7, -1), (1, 0.2, -1)]
    assert next(log.batches()).eligible_mask(3)[2].tolist() == [True, False, True]


def test_dropped_rows_are_made_up_for_and_unseen_ones_left_out(events):
    sampled = {"pdrop": 0.75, "_label_cost": 0, "_label_probability": 0.175}
    log = read_log(events({}, sampled, {"pdrop": 1}, {"_skipLearn": True}, {"_label_cost": None}))
    assert log.left_out == {"certain to be dropped": 1, "never shown": 1, "unlabelled": 1}
    result = evaluate(log, {3: 1})
    assert (result.logged.value, result.ips.value) == pytest.approx((-1 / 5, -1 / 0.7 / 5))


def test_features_are_flattened(events):
    shared = {"user": {"age": 30, "tags": ["x"]}, "_multi": [{}, {"_tag": "t", "size": [2, 3]}]}
    log = read_log(events({"c": shared}))
    (batch,) = log.batches()
    assert log.feature_names == ("user.age", "user.tags=x")
    assert batch.features.dense(2).tolist() == [[30, 1]]
    assert log.action_feature_names == ("size.0", "size.1")
    assert batch.action_features.action.tolist() == [1, 1]
    assert batch.action_features.value.tolist() == [2, 3]


def test_each_row_keeps_its_own_candidates_when_rows_between_are_left_out(events):
    one, two = ({"c": {"_multi": [{}, {"size": size}]}} for size in (1, 2))
    log = read_log(events(one, one, two | {"_skipLearn": True}, two, {"c": None}, one))
    sizes = next(log.batches()).action_features
    assert (sizes.owners().tolist(), sizes.value.tolist()) == ([0, 1, 2, 4], [1, 1, 2, 1])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"_labelIndex": 0}, "_labelIndex"),
        ({"p": [1.0]}, "'a' and 'p'"),
        ({"a": None}, "'a' and 'p'"),
        ({"a": [3, 1, 10**30]}, "'a' and 'p'"),
        ({"p": [0, 0.5, 0.5]}, "the probability is 0"),
        ({"_label_cost": "1"}, "_label_cost"),
        ({"a": [], "p": []}, "'a' and 'p'"),
        ({"_labelIndex": 10**30}, "_labelIndex"),
        ({"c": {"age": 10**400}}, "the feature 'age'"),
        ({"c": {"_multi": [{"size": float("nan")}]}}, "the feature 'size'"),
        ({"pdrop": 2}, "pdrop"),
        ({"_original_label_cost": -5}, "apprentice mode"),
    ],
)
def test_a_bad_event_is_named_by_its_line(events, change, cause):
    with pytest.raises(InvalidInput, match=f"line 2.*{cause}"):
        read_log(events({}, change))
