import numpy as np
import pytest
from scipy import stats

from onlinelin.simulation.judging import Trace, judge
from onlinelin.simulation.statistics import difference


def ever_names_a_winner(rng, replicas, rate, luck, looks):
    """In one trial of identical variants. Each run's own rate is off by about `luck`."""
    size = 4_000 // replicas

    def run():
        losses = rng.random(size) < rate + luck * rng.normal()
        return Trace(np.sort(rng.random(size)), losses.astype(float), np.zeros((size, 1)))

    variants = {name: [run() for _ in range(replicas)] for name in "ab"}
    for now in np.linspace(1 / looks, 1, looks):
        seen = {name: [run.span(0, now) for run in runs] for name, runs in variants.items()}
        if not judge(seen, (0, 1), 0.05).close:
            return True
    return False


@pytest.mark.parametrize(
    ("replicas", "rate", "luck"), [(1, 0.5, 0), (1, 0.01, 0), (2, 0.005, 0), (5, 0.5, 0.1)]
)
def test_looking_often_makes_few_false_winners(replicas, rate, luck):
    rng = np.random.default_rng(0)
    assert sum(ever_names_a_winner(rng, replicas, rate, luck, 20) for _ in range(100)) <= 5


def test_without_replicas_the_luck_of_a_run_counts_as_a_difference():
    rng = np.random.default_rng(0)
    assert sum(ever_names_a_winner(rng, 1, 0.5, 0.1, 2) for _ in range(100)) > 40


def test_the_interval_between_replicas_is_welchs():
    first, second = np.array([1.0, 2, 4, 8]), np.array([3.0, 3.5, 2])
    found = difference(first, second, (0, 0), 0.1)
    expected = stats.ttest_ind(first, second, equal_var=False).confidence_interval(0.9)
    assert (found.low, found.high) == pytest.approx(expected)
