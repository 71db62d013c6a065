import pickle

import pytest

import onlinelin as ol
from onlinelin.parts.diagram import route_count
from tests.networks import page


def test_a_slate_is_a_tuple_of_names_with_their_marginals():
    slate = pickle.loads(pickle.dumps(ol.Slates([7, "7", "x"], 2).decode([0, 1, 0.5, 0.75])))
    assert (slate, slate.marginals) == ((7, "7"), (0.5, 0.75))


@pytest.mark.parametrize(("size", "count"), [(1, 6), (3, 20), (6, 1)])
def test_the_diagram_has_one_route_for_each_slate(size, count):
    slates = ol.Slates(range(6), size)
    assert route_count(slates.diagram) == slates.count == count


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((["a"], 2), "needs that many items"),
        ((["a"], 0), "at least 1"),
        ((["a", "b"], 1.0), "whole number"),
        ((["a", "a"], 1), "names must differ"),
        ((range(100_000), 200), "past the limit"),
        ((range(2_000), 1_000), "digits in the number of slates"),
    ],
)
def test_bad_slates_are_refused_in_words(arguments, message):
    with pytest.raises(ol.InvalidInput, match=message):
        ol.Slates(*arguments)


@pytest.mark.parametrize(
    ("eligible", "message"),
    [(list("abc"), "leaves 2 of the 3 items"), (list("bcz"), "no item named 'z'"), ("bcd", "list")],
)
def test_a_request_that_cannot_fill_a_slate_is_refused(eligible, message):
    with pytest.raises(ol.InvalidInput, match=message):
        page().closed(frozenset([0]), eligible)
