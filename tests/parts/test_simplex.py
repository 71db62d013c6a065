import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from onlinelin.parts.compiled import bind
from onlinelin.parts.kernel import Ticket, pack_mask
from onlinelin.parts.menu import pick, raise_to_floor
from onlinelin.parts.potentials import LogBarrier, Negentropy, Tsallis
from onlinelin.parts.vectors import exp_of_negative
from tests.reference import inverse_power


def maximise(potential, scores, available, out):
    potential.on_simplex(scores, available, out)


CASES = [
    (Negentropy(), softmax),
    (Tsallis(0.5), lambda scores: inverse_power(scores / 2, 2.0)),
    (Tsallis(0.75), lambda scores: inverse_power(scores / 4, 4.0)),
    (LogBarrier(), lambda scores: inverse_power(scores, 1.0)),
]


@pytest.mark.parametrize(("potential", "exact"), CASES)
@pytest.mark.parametrize("spread", [0, 1e-3, 1, 1e3, 1e9])
def test_maximisers_match_a_root_finder_compiled_or_not(potential, exact, spread):
    rng = np.random.default_rng(0)
    scores, available = rng.random(1_000) * spread, rng.random(1_000) < 0.8
    for run in maximise, bind(maximise, potential, scores, scores, scores):
        out = np.zeros(1_000)
        run(potential, scores.copy(), available.astype(float), out)
        assert out[available] == pytest.approx(exact(scores[available]), rel=1e-9, abs=1e-200)
        assert not out[~available].any()


@given(st.floats(-600, 0))
def test_the_vectorised_exponential_is_accurate(x):
    assert exp_of_negative(x) == pytest.approx(np.exp(x), rel=1e-11, abs=0)


@pytest.mark.parametrize("uniform", [0.0, 1 - 2**-53])
@pytest.mark.parametrize("middle", [1.0, 1 - 2**-50])
def test_an_impossible_arm_is_never_drawn(uniform, middle):
    assert pick(np.array([0, middle, 0]), uniform) == 1


@pytest.mark.parametrize(
    ("before", "floor", "after"),
    [
        ([0.5, 0.3, 0.2, 0], 0.1, [0.5, 0.3, 0.2, 0]),
        ([1, 0, 0, 0], 0.1, [0.8, 0.1, 0.1, 0]),
        ([1, 0, 0, 0], 1 / 3, [1 / 3, 1 / 3, 1 / 3, 0]),
    ],
)
def test_a_floor_changes_no_more_than_it_must(before, floor, after):
    probabilities = np.array(before, dtype=float)
    raise_to_floor(probabilities, np.array([1.0, 1, 1, 0]), floor)
    assert probabilities == pytest.approx(after)


@given(st.lists(st.booleans(), min_size=1, max_size=200))
def test_a_mask_reads_back(closed):
    ticket = Ticket(0, 0, pack_mask(np.array(closed)), None, None, None)
    assert [ticket.excludes(arm) for arm in range(len(closed) + 99)] == closed + [False] * 99
