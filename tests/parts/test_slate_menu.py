from itertools import combinations

import numpy as np
import pytest
from scipy.optimize import brentq

from onlinelin.parts.slate_menu import cap, cutoff, slate_menu
from tests.playing import Scripted


def sampford(x, slate):
    inside = np.isin(np.arange(len(x)), slate)
    return (1 - x[inside]).sum() * np.where(inside, x, 1 - x).prod()


def draw(x, size, rng):
    sampler, items = slate_menu(None, len(x), size, 0.0).sampler, np.zeros(size)
    sampler.tabulate(x)
    probability = sampler.draw_slate(x, rng, items)
    return tuple(map(int, items)), probability


@pytest.mark.parametrize("x", [[0.9, 0.1, 0.5, 0.7, 0.3, 0.5], [1, 0, 0.4, 0.6, 0.99, 0.01]])
def test_the_probabilities_of_all_slates_give_exactly_the_marginals(x):
    x, rng = np.array(x, float), np.random.default_rng(0)
    weights = {slate: sampford(x, slate) for slate in combinations(range(6), 3)}
    chances = {slate: weight / sum(weights.values()) for slate, weight in weights.items()}
    assert [sum(p for s, p in chances.items() if i in s) for i in range(6)] == pytest.approx(x)
    for _ in range(200):
        slate, probability = draw(x, 3, rng)
        assert probability == pytest.approx(chances[slate], rel=1e-12)


@pytest.mark.parametrize("uniform", [0, 1 - 2**-53])
def test_extreme_uniforms_never_take_an_impossible_item_or_skip_a_certain_one(uniform):
    assert draw(np.array([0, 1, 0, 1, 0.0]), 2, Scripted(uniform, uniform)) == ((1, 3), 1.0)
    slate, probability = draw(np.array([0, 0.5, 1, 0.5, 0]), 2, Scripted(uniform, uniform))
    assert (slate, probability) == ((2, 3) if uniform else (1, 2), 0.5)


@pytest.mark.parametrize("spread", [0.1, 3, 100])
def test_capping_agrees_with_a_root_finder(spread):
    logs = spread * np.random.default_rng(0).normal(size=30)
    x = np.exp(logs)
    cap(x, 7)
    shift = brentq(lambda c: np.exp(np.minimum(logs + c, 0)).sum() - 7, -500, 500, xtol=1e-13)
    assert x == pytest.approx(np.exp(np.minimum(logs + shift, 0)), abs=1e-10)


def test_the_cutoff_ignores_closed_items():
    scores = np.array([5.0, 0.0, 3.0, 1.0, 9.0])
    assert cutoff(scores, np.array([1.0, 0, 1, 1, 1]), np.zeros(3)) == 4
    assert cutoff(scores, np.array([1.0, 0, 0, 1, 0]), np.zeros(3)) == 5
