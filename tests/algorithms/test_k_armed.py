from copy import deepcopy
from math import log, sqrt

import numpy as np
import pytest

import onlinelin as ol
from tests import reference
from tests.playing import chances, kernel_of, play, ticket_for

SPECS = [ol.Exp3, ol.Exp3IX, ol.TsallisINF, ol.LogBarrier]
every_spec = pytest.mark.parametrize("spec", SPECS)


@every_spec
@pytest.mark.parametrize("horizon", [None, 300])
def test_every_step_agrees_with_the_formulas(spec, horizon):
    losses = np.random.default_rng(0).random((300, 5)) * [0.3, 1, 1, 0.7, 1]
    learner = ol.Learner(range(5), spec(horizon=horizon), seed=1)
    plain = reference.KArmed(spec.__name__, 5, horizon)
    for row in losses:
        assert chances(learner) == pytest.approx(plain.distribution(), rel=1e-8)
        decision = learner.choose()
        assert decision.probability == pytest.approx(
            plain.distribution()[decision.action], rel=1e-8
        )
        learner.observe(row[decision.action])
        plain.update(decision.action, row[decision.action])


@pytest.mark.parametrize(
    ("spec", "score"),
    [
        (ol.Exp3, lambda p: -np.log(p)),
        (ol.TsallisINF, lambda p: 2 / np.sqrt(p)),
        (ol.LogBarrier, lambda p: 1 / p),
    ],
)
def test_the_distribution_meets_the_first_order_condition(spec, score):
    learner = ol.Learner(range(5), spec(), seed=1)
    play(learner, lambda t, arm: arm / 5, 200)
    policy = kernel_of(learner).policy
    assert np.ptp(score(chances(learner)) - policy.rate.current(0) * policy.estimates) < 1e-7


@pytest.mark.parametrize("spec", [ol.Exp3, ol.TsallisINF, ol.LogBarrier])
@pytest.mark.parametrize("closed", [[False] * 4, [False, True, False, False]])
def test_estimates_are_unbiased_and_an_absent_arm_fares_as_the_learner(spec, closed):
    losses = np.array([0.1, 0.9, 0.5, 0.7])
    learner = ol.Learner(range(4), spec(), seed=2, min_probability=0.05)
    play(learner, lambda t, arm: losses[arm], 50)
    kernel, mean = kernel_of(learner), np.zeros(4)
    ticket = ticket_for(kernel, closed=closed)
    kernel.prepare(ticket)
    for arm in np.flatnonzero(kernel.probabilities):
        policy = deepcopy(kernel.policy)
        policy.learn(ticket._replace(probability=kernel.probabilities[arm]), arm, losses[arm])
        mean += kernel.probabilities[arm] * (policy.estimates - kernel.policy.estimates)
    assert mean == pytest.approx(np.where(closed, kernel.probabilities @ losses, losses))


def bound(spec, horizon, n, k):
    if spec is ol.Exp3:
        return sqrt(2 * n * k * log(k)) if horizon else 2 * sqrt(n * k * log(k))
    if spec is ol.TsallisINF:
        return sqrt(8 * k * n) if horizon else 4 * sqrt(k * n)
    if spec is ol.LogBarrier:
        scale = 2 * sqrt(log(n / k)) if horizon else 1 + log(n / k)
        return k + scale * sqrt(k * (1 + n))
    return sqrt(8 * n * k * log(k + 1)) if horizon else 4 * sqrt(n * k * log(k))


def hard_sequences(n, k):
    rng, rounds = np.random.default_rng(3), np.arange(n)[:, None]
    first = np.arange(k) == 0
    return {
        "barely better": rng.random((n, k)) < 0.5 - 3 * sqrt(k / n) * first,
        "clearly better": rng.random((n, k)) < 0.8 - 0.6 * first,
        "bad and then best": np.where(rounds < n / 5, first, ~first),
        "ever longer turns": np.log2(rounds + 1).astype(int) % k != np.arange(k),
    }


@every_spec
@pytest.mark.parametrize("horizon", [None, 20_000])
def test_regret_stays_under_the_bound(spec, horizon):
    n, k = 20_000, 4
    for name, table in hard_sequences(n, k).items():
        table = table.astype(float)
        learner, rows = ol.Learner(range(k), spec(horizon=horizon), seed=4), table.tolist()
        actions = play(learner, lambda t, arm, rows=rows: rows[t][arm], n)
        regret = table[range(n), actions].sum() - table.sum(axis=0).min()
        assert regret < bound(spec, horizon, n, k), name


@every_spec
def test_probabilities_stay_finite_when_losses_have_drifted_far_apart(spec):
    learner = ol.Learner(range(3), spec(horizon=100))
    kernel_of(learner).policy.estimates[:] = 0, 1e6, 1e12
    assert chances(learner).sum() == pytest.approx(1, abs=1e-15)
    assert chances(learner).min() > 0
    assert chances(learner)[0] > 0.999


@every_spec
def test_one_arm_is_certain(spec):
    learner = ol.Learner(["only"], spec(horizon=1))
    assert play(learner, lambda t, arm: 1, 3) == ["only"] * 3
    assert learner.choose().probability == 1


@every_spec
def test_a_stated_range_is_mapped_to_the_theorems(spec):
    unit, clicks = (
        ol.Learner(range(3), spec(), seed=5),
        ol.Learner(range(3), spec(), seed=5, loss_range=(-4, 0)),
    )
    play(unit, lambda t, arm: arm / 2, 100)
    play(clicks, lambda t, arm: 2 * arm - 4, 100)
    assert chances(clicks) == pytest.approx(chances(unit))


def test_a_click_outside_the_theorems_range_gets_advice():
    learner = ol.Learner(range(3), ol.Exp3())
    with pytest.raises(ol.InvalidInput, match=r"loss_range=\(-1, 0\)"):
        learner.observe(-1, learner.choose())


def test_an_arm_that_is_rarely_eligible_gains_nothing_by_it():
    losses, learner, regret = [0.4, 0.9, 1.0], ol.Learner(range(3), ol.Exp3(), seed=6), 0.0
    for t in range(20_000):
        loss = losses[learner.choose(None if t % 4 == 0 else [0, 1]).action]
        learner.observe(loss)
        regret += loss - 0.4
    assert regret < sqrt(2 * 20_000 * 3 * log(3))


@pytest.mark.parametrize("options", [{"horizon": 0}, {"horizon": 2.5}, {"horizont": 10}])
def test_a_bad_option_is_named(options):
    with pytest.raises(ol.InvalidInput, match=f"Exp3.{next(iter(options))}="):
        ol.Exp3(**options)
