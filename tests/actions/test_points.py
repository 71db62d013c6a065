from itertools import product

import numpy as np
import pytest

import onlinelin as ol

CUBE = np.vstack([np.eye(3), -np.eye(3)])


def test_inequalities_give_exact_corners_whatever_the_units_and_repeats():
    high = np.array([1e-3, 1, 1e6])
    polytope = ol.Polytope(inequalities=([*CUBE, *CUBE, [0, 0, 0]], [*high, 0, 0, 0] * 2 + [1]))
    assert polytope.vertices.tolist() == (np.array(list(product([0, 1], repeat=3))) * high).tolist()


def test_a_vertex_on_many_facets_is_listed_once():
    pyramid = [[1, 0, 1], [-1, 0, 1], [0, 1, 1], [0, -1, 1], [0, 0, -1]], [1, 1, 1, 1, 0]
    assert len(ol.Polytope(inequalities=pyramid).vertices) == 5


def test_a_box_takes_its_dimension_from_its_ends():
    box = ol.Box(low=0, high=[2, 4])
    assert (box.dimension, box.center.tolist(), box.radius) == (2, [1, 2], np.sqrt(5))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: ol.Box([0, 0], [1, 1]), r"Write Box\(3, low=0"),
        (lambda: ol.Box(2, low=[0, 1], high=1), "coordinate 1 has 1 and 1"),
        (lambda: ol.Corners(3, low=[0, 0]), "1 or 3 numbers"),
        (lambda: ol.Box(1, high=np.inf), "finite"),
        (lambda: ol.Box(10**9), "past the limit"),
        (lambda: ol.Space(2, radius=0), "positive"),
        (ol.Polytope, "either its vertices or"),
        (lambda: ol.Polytope([1, 2]), "a table"),
        (lambda: ol.Polytope([[1, 2], [1, 2]]), "two different vertices"),
        (lambda: ol.Polytope(inequalities=CUBE), r"a pair \(A, b\)"),
        (lambda: ol.Polytope(inequalities=(CUBE, [1, 1])), "each of 6 rows"),
        (lambda: ol.Polytope(inequalities=(CUBE[:5], np.ones(5))), "unbounded"),
        (lambda: ol.Polytope(inequalities=(CUBE, -np.ones(6))), "no point"),
        (lambda: ol.Polytope(inequalities=(CUBE, [1, 1, 0, 1, 1, 0])), "flat"),
        (lambda: ol.Polytope(inequalities=(np.ones((60, 30)), np.ones(60))), "more than the limit"),
    ],
)
def test_a_set_that_makes_no_sense_is_refused_in_words(make, cause):
    with pytest.raises(ol.InvalidInput, match=cause):
        make()
