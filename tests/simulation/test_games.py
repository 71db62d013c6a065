import math

import numpy as np
import pytest
from scipy.optimize import linprog

import onlinelin as ol


def exact_value(table):
    rows, columns = table.shape
    return linprog(
        [*np.zeros(rows), 1],
        np.column_stack([table.T, -np.ones(columns)]),
        np.zeros(columns),
        [[*np.ones(rows), 0]],
        [1],
        [*[(0, None)] * rows, (None, None)],
    ).fun


@pytest.mark.parametrize("shape", [(1, 1), (1, 4), (3, 1), (7, 12)])
def test_the_certificate_encloses_the_value_of_the_linear_program(shape):
    table = np.random.default_rng(0).normal(5, 20, shape)
    game = ol.solve_game(table, tolerance=0.01)
    assert game.low - 1e-9 <= exact_value(table) <= game.high + 1e-9
    assert game.gap == pytest.approx((game.rows @ table).max() - (table @ game.columns).min())
    assert game.gap <= 0.01
    assert game.rounds < 100_000


def test_plain_self_play_keeps_the_gap_under_the_sum_of_the_regret_bounds():
    table, n = np.random.default_rng(1).random((6, 9)), 5_000
    plain = ol.solve_game(table, ol.FTRL(feedback="full", horizon=n), rounds=n)
    assert plain.rounds == n
    assert plain.gap <= math.sqrt(2 * math.log(6) / n) + math.sqrt(2 * math.log(9) / n)
    assert ol.solve_game(table, rounds=n).gap < plain.gap / 5


@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        ([1, 2], {}, "a table"),
        ([[1, math.nan]], {}, "finite"),
        ([[1, 2]], {"tolerance": -1}, "negative"),
        ([[1, 2]], {"rounds": 0}, "at least 1"),
        (np.eye(2), {"algorithm": ol.Exp3()}, "full feedback"),
    ],
)
def test_bad_input_is_refused_in_words(table, options, cause):
    with pytest.raises(ol.InvalidInput, match=cause):
        ol.solve_game(table, **options)
