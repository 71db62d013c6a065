"""The published algorithms, held against the same formulas over a list of every action."""

from math import log, sqrt

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import softmax

import onlinelin as ol
from onlinelin.algorithms.combinatorial import CombinatorialExp3, SemiBanditExp3
from onlinelin.serving import codec
from tests.networks import dag, grid, listing, mesh, page, units_of
from tests.playing import chances, kernel_of, play

SETS = pytest.mark.parametrize("make", [dag, mesh, page])
HORIZONS = pytest.mark.parametrize("n", [None, 500])


def exploration(learner, every):
    """The chance of each action under the stored design."""
    actions = learner.actions
    if isinstance(actions, ol.Slates):
        return np.full(len(every), 1 / len(every))
    graph, bias, design = actions.diagram, learner._replica.setup.derived["bias"], []
    for path in every:
        node, cost = 0, 0.0
        for unit in units_of(actions, path):
            arcs = range(graph.first_arc[node], graph.first_arc[node + 1])
            (arc,) = (arc for arc in arcs if graph.arc_unit[arc] == unit)
            node, cost = graph.arc_head[arc], cost + bias[arc]
        design.append(np.exp(-cost))
    return np.array(design)


def leverages(matrix, design):
    return np.einsum("ij,jk,ik->i", matrix, np.linalg.pinv((matrix.T * design) @ matrix), matrix)


@SETS
@HORIZONS
def test_totals_give_the_probabilities_moments_and_estimates_of_a_listing(make, n):
    actions, rng = make(), np.random.default_rng(0)
    learner = ol.Learner(actions, CombinatorialExp3(horizon=n), seed=0, loss_range=(10, 30))
    (every, matrix), kernel = listing(actions), kernel_of(learner)
    kernel = getattr(kernel, "inner", kernel)
    design, basis = exploration(learner, every), kernel.column[:-1] < len(kernel.estimates)
    g, d, h = leverages(matrix, design).max(), np.linalg.matrix_rank(matrix), log(len(every))
    assert d == basis.sum() <= g + 1e-9 <= 1.05 * d
    total = np.zeros(len(every))
    for t in range(1, 80):
        if n:
            eta = min(1 / (2 * g), sqrt(h / (n * (2 * g + d))))
        else:
            eta = min(1 / (4 * g), sqrt(h / (2 * t * (2 * g + d))))
        p = (1 - eta * g) * softmax(-eta * total) + eta * g * design
        second = (matrix.T * p) @ matrix
        assert chances(learner) == pytest.approx(p @ matrix, abs=1e-12)
        lower = np.tril(kernel.lower, -1) + np.diag(1 / kernel.lower.diagonal())
        assert lower @ lower.T == pytest.approx(second[basis][:, basis], abs=1e-12)
        decision, loss = learner.choose(), rng.uniform(-1, 1)
        played = every.index(decision.action)
        assert decision.probability == pytest.approx(p[played], rel=1e-9)
        learner.observe(20 + 10 * loss)
        total += matrix @ np.linalg.pinv(second, 1e-10) @ matrix[played] * loss
        assert matrix[:, basis] @ kernel.estimates == pytest.approx(total, abs=1e-7)
    assert learner.algorithm.parameters(actions, 79)["learning_rate"] == pytest.approx(eta)


@SETS
@HORIZONS
def test_parts_give_the_marginals_and_estimates_of_a_listing(make, n):
    actions, rng = make(), np.random.default_rng(0)
    learner = ol.Learner(actions, SemiBanditExp3(horizon=n), seed=0, loss_range=(0, 50))
    every, matrix = listing(actions)
    k, m, total = actions.units, matrix.sum(1).max(), np.zeros(actions.units)
    for t in range(1, 150):
        decision = learner.choose()
        if make is page:
            weights = np.exp(-sqrt(m * log(k / m) / (k * (n / 2 if n else t))) * total)
            c = brentq(lambda c, w=weights: np.minimum(1, c * w).sum() - m, 0, 1e9, xtol=1e-14)
            marginals = np.minimum(1, c * weights)
            assert decision.action.marginals == pytest.approx(
                marginals[units_of(actions, decision.action)], rel=1e-9
            )
        else:
            p = softmax(-sqrt(log(len(every)) / (m * k * (n / 2 if n else t))) * matrix @ total)
            marginals = p @ matrix
            assert decision.probability == pytest.approx(p[every.index(decision.action)])
        units = units_of(actions, decision.action)
        losses = rng.random(len(units)) * (np.array(units) + 1) / k
        learner.observe(50 * losses)
        total[units] += losses / marginals[units]
        assert kernel_of(learner)[0].estimates == pytest.approx(total)


def test_the_design_on_a_grid_is_certified_without_listing():
    learner = ol.Learner(grid(5), CombinatorialExp3())
    every, matrix = listing(learner.actions)
    tuned = learner.algorithm.parameters(learner.actions, 100)
    assert tuned["g"] == pytest.approx(leverages(matrix, exploration(learner, every)).max())
    assert tuned["rank"] == 40 - 25 + 2 <= tuned["g"] <= 1.05 * 17
    assert leverages(matrix, np.full(70, 1 / 70)).max() > 2 * 17


@pytest.mark.parametrize("spec", [CombinatorialExp3, SemiBanditExp3])
@SETS
def test_regret_is_within_the_bound(spec, make):
    actions, rounds = make(), 20_000
    costs = np.linspace(0, 1, actions.units) ** 2
    totals = listing(actions)[1] @ costs
    limits, combine = ((0, totals.max()), sum) if spec is CombinatorialExp3 else ((0, 1), list)
    learner = ol.Learner(actions, spec(horizon=rounds), seed=0, loss_range=limits)
    parts = {action: costs[units_of(actions, action)].tolist() for action in listing(actions)[0]}
    played = play(learner, lambda t, action: combine(parts[action]), rounds)
    regret = sum(sum(parts[action]) for action in played) - rounds * totals.min()
    uniform = rounds * (totals.mean() - totals.min())
    assert regret < learner.algorithm.bound(actions, rounds, limits) < uniform / 2


def test_negative_link_losses_are_refused_where_a_shift_would_change_the_best_path():
    ol.Learner(grid(3), SemiBanditExp3(), loss_range=(-1, 0))
    with pytest.raises(ol.InvalidInput, match="at least 0 where paths differ"):
        ol.Learner(dag(), SemiBanditExp3(), loss_range=(-1, 0))


@pytest.mark.parametrize("spec", [CombinatorialExp3, SemiBanditExp3])
def test_other_action_sets_are_refused(spec):
    with pytest.raises(ol.InvalidInput, match="works on Paths and Slates, not on Arms"):
        ol.Learner(["a", "b"], spec())


@pytest.mark.parametrize(
    "change", [{"basis": np.array([0.0, 99])}, {"basis": np.zeros(2)}, {"bias": np.zeros(3)}]
)
def test_an_altered_design_is_refused(change):
    state = codec.unseal(ol.Learner(dag(), CombinatorialExp3()).to_bytes())
    state["derived"] |= change
    with pytest.raises(ol.InvalidState, match="does not fit"):
        ol.Learner.from_bytes(codec.seal(state))
