import itertools

import numpy as np
import pytest

import onlinelin as ol


@pytest.mark.parametrize(
    ("given", "names"),
    [
        (["7", 7, "é"], ["7", 7, "é"]),
        (np.array([3, 1]), [3, 1]),
        (np.array(["x", "y"]), ["x", "y"]),
        ({"b": 1, "a": 2}, ["b", "a"]),
        ((name for name in "pq"), ["p", "q"]),
    ],
)
def test_names_come_back_with_their_type(given, names):
    learner = ol.Learner.from_bytes(ol.Learner(given, ol.Uniform()).to_bytes())
    for name in names:
        for action in learner.choose([name]).action, learner.choose_many(1, [name]).actions[0]:
            assert (action, type(action)) == (name, type(name))


@pytest.mark.parametrize(
    ("names", "features", "cause"),
    [
        ([], None, "at least one arm"),
        ("abc", None, "a list of names"),
        (5, None, "a list of names"),
        ({"a", "b"}, None, "sort it"),
        (["a", "a"], None, "already an arm named 'a'"),
        ([0.5], None, "text or a 64-bit integer"),
        ([True], None, "text or a 64-bit integer"),
        (["\ud800"], None, "text or a 64-bit integer"),
        (range(10**12), None, "past the limit"),
        (itertools.count(), None, "past the limit"),
        ([1, 2], [[1.0]], "one row for each of 2 arms"),
        ([1, 2], [[1], [1, 2]], "equally long"),
        ([1, 2], [["1"], ["2"]], "numeric"),
        ([1, 2], [[1, 2], [3, np.nan]], "nan at index 1, 1"),
        ([1, 2], np.zeros((2, 5_000)), "feature columns is past the limit"),
    ],
)
def test_bad_arms_are_refused_by_cause(names, features, cause):
    with pytest.raises(ol.InvalidInput, match=cause):
        ol.Arms(names, features)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((0,), "dimension"),
        ((2.5,), "dimension"),
        ((10**9,), "past the limit"),
        ((2, [1, 2, 3]), "center"),
        ((2, 0, 0), "radius"),
        ((2, 0, np.inf), "radius"),
    ],
)
def test_a_bad_ball_is_refused_by_cause(arguments, cause):
    with pytest.raises(ol.InvalidInput, match=cause):
        ol.Ball(*arguments)
