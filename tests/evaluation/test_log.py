import re
import subprocess
import sys

import numpy as np
import pytest

from onlinelin.errors import InvalidInput
from onlinelin.evaluation.log import Log

GOOD = {"action": ["b", "a", "b"], "probability": [0.5, 0.25, 1], "loss": [1, 0, -2]}


def test_arrays_come_back_row_for_row(rows):
    log = Log.from_arrays(**GOOD)
    assert rows(log) == [("b", 0.5, 1), ("a", 0.25, 0), ("b", 1, -2)]
    assert (len(log), log.actions, log.sense, log.loss_range) == (3, ("a", "b"), "loss", (-2, 1))


def test_rewards_are_streamed_as_losses(rows):
    log = Log.from_arrays(action=[0, 1], probability=[0.5, 0.5], reward=[True, False])
    assert (rows(log), log.sense, log.loss_range) == (
        [(0, 0.5, -1), (1, 0.5, 0)],
        "reward",
        (-1, 0),
    )


@pytest.mark.parametrize(
    ("action", "names"),
    [
        ([2, 0, 2], (0, 2)),
        ([10, -1, 9], (-1, 9, 10)),
        (["10", "9", "x"], ("9", "10", "x")),
        (np.array(["7", "007", "7"], object), ("007", "7")),
    ],
)
def test_names_keep_their_type_and_sort_by_value(action, names, rows):
    log = Log.from_arrays(**GOOD | {"action": action})
    assert log.actions == names
    assert [row[0] for row in rows(log)] == list(action)


def test_later_changes_to_the_arrays_do_not_reach_the_log(rows):
    action, loss = np.array([0, 1]), np.array([1.0, 2.0])
    log = Log.from_arrays(action=action, probability=[1, 1], loss=loss)
    action[:], loss[:] = 0, np.nan
    assert rows(log) == [(0, 1, 1), (1, 1, 2)]


def test_batches_cut_every_column_alike():
    eligible = np.array([[0, 1, 1], [1, 0, 0], [1, 1, 1]], bool)
    features = np.array([[1, 0], [0, 0], [2, 3]])
    log = Log.from_arrays(
        **GOOD, actions=["a", "b", "c"], eligible=eligible, features=features, context=[5, 4, 5]
    )
    first, second = log.batches(2)
    assert (first.start, len(first), second.start, len(second)) == (0, 2, 2, 1)
    assert np.array_equal(np.vstack([first.eligible_mask(3), second.eligible_mask(3)]), eligible)
    assert np.array_equal(np.vstack([first.features.dense(2), second.features.dense(2)]), features)
    assert [log.contexts[code] for code in (*first.context, *second.context)] == ["5", "4", "5"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"probability": [0.5, 0, 1]}, "probability[1] is 0.0"),
        ({"probability": [0.5, 1, 1.2]}, "probability[2] is 1.2"),
        ({"probability": [0.5, 0.5]}, "probability has shape (2,)"),
        ({"loss": [0, np.nan, 0]}, "loss[1] is nan"),
        ({"loss": [0, 1e200, 0]}, "loss[1] is 1e+200"),
        ({"loss": ["0.3", "0", "0"]}, "loss must hold only numbers"),
        ({"loss": [0, None, 0]}, "loss must hold only numbers"),
        ({"loss": []}, "no rows"),
        ({"reward": [0, 0, 0]}, "either loss="),
        ({"loss_range": (0, 1)}, "loss[2] is -2.0, but must be within loss_range"),
        ({"loss_range": (1, 0)}, "low first"),
        ({"action": [0.5, 1, 2]}, "text or integers"),
        ({"action": ["a", None, "b"]}, "none missing"),
        ({"actions": ["a"]}, "does not list: ['b']"),
        ({"actions": ["a", "b", "a"]}, "each name once"),
        ({"weight": [1, 0, 1]}, "weight[1] is 0.0"),
        ({"eligible": np.eye(3, 2, dtype=bool)}, "eligible[0] leaves out"),
        ({"features": [[0], [np.inf], [0]]}, "features[1] is not finite"),
    ],
)
def test_bad_arrays_are_refused_by_name(change, message):
    with pytest.raises(InvalidInput, match=re.escape(message)):
        Log.from_arrays(**GOOD | change)


def test_only_reading_needs_polars():
    script = """
import sys
sys.modules["polars"] = None
from onlinelin.errors import MissingExtra
from onlinelin.evaluation.estimators import evaluate
from onlinelin.evaluation.log import Log
from onlinelin.evaluation.reading import read_log
print(evaluate(Log.from_arrays(action=[0, 1], probability=[0.5, 0.5], loss=[0, 1])).ips.value)
try:
    read_log("log.csv")
except MissingExtra as error:
    print(error)
"""
    value, error = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()
    assert value == "0.5"
    assert "onlinelin[logs]" in error
