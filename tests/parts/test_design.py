import numpy as np
import pytest

from onlinelin.parts.basis import coordinates_of, extended
from onlinelin.parts.design import TOLERANCE, certify, kiefer_wolfowitz

RNG = np.random.default_rng(0)
FEATURES = {
    "columns from 1e-12 to 1e12": (RNG.normal(size=(300, 7)) * np.logspace(-12, 12, 7), 8),
    "rank 2 in 5 columns": (RNG.normal(size=(50, 2)) @ RNG.normal(size=(2, 5)), 3),
    "one-hot": (np.eye(9), 9),
    "one arm alone in its direction": (np.r_[np.zeros((2_000, 1)), [[1e-9]]], 2),
    "heavy tails": (RNG.standard_cauchy(size=(500, 10)), 11),
    "nothing but zeros": (np.zeros((4, 3)), 1),
}


@pytest.mark.parametrize(("features", "rank"), FEATURES.values(), ids=FEATURES)
def test_the_design_is_nearly_optimal(features, rank):
    coordinates = coordinates_of(features)
    design = kiefer_wolfowitz(coordinates)
    assert len(coordinates) == rank
    assert design.sum() == pytest.approx(1)
    assert rank - 1e-9 <= certify(coordinates, design) <= (1 + TOLERANCE) * rank + 1e-9


@pytest.mark.parametrize(("row", "rank"), [([5, 10, 0], 2), ([5, 11, 0], 3), ([1, 2, 1e-30], 3)])
def test_an_added_arm_keeps_the_old_coordinates_and_the_span(row, rank):
    features = np.array([[1.0, 2, 0], [2, 4, 0], [4, 8, 0], row])
    old = coordinates_of(features[:-1])
    new, fresh = extended(old, features), coordinates_of(features)
    assert len(new) == rank
    assert np.array_equal(new[:2, :3], old)
    assert np.linalg.pinv(new) @ new == pytest.approx(fresh.T @ fresh, abs=1e-12)
