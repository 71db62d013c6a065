import numpy as np
import pytest
from scipy import optimize, special, stats

from benchmarks.intervals import ESTIMATORS, ORDINARY, SCENARIOS, study
from onlinelin.evaluation.intervals import AnytimeFloor, Estimate, Mean


def test_a_count_of_rare_events_gets_the_exact_poisson_limit():
    mean = Mean()
    mean.add(np.repeat([1.0, 0.0], [5, 999_995]))
    garwood = stats.chi2.ppf(0.975, 2 * 5 + 2) / 2
    assert (mean.value + mean.reach(1, 0.025)) * 1e6 == pytest.approx(garwood, rel=1e-5)


def test_many_small_terms_get_the_gaussian_limit_whatever_their_offset():
    terms = np.random.default_rng(0).random(100_000)
    mean = Mean()
    for part in np.split(terms + 1e9, 4):
        mean.add(part)
    assert mean.reach(0.5, 0.025) == pytest.approx(1.96 * stats.sem(terms), rel=0.01)


def test_an_interval_wholly_outside_the_range_becomes_the_range():
    assert Estimate(5, 4, 6).within((0, 1)) == Estimate(5, 0, 1)
    assert Estimate(0.9, 0.5, 1.3).within((0, 1)) == Estimate(0.9, 0.5, 1)


def test_the_anytime_bound_is_where_its_mixture_reaches_the_threshold():
    terms = np.random.default_rng(0).exponential(0.4, 1000)
    known = [0] + [2 ** int(np.log2(row)) for row in range(1, 1000)]
    guesses = [min(1, terms[:count].mean()) if count else 0.5 for count in known]
    squares = ((terms - guesses) ** 2).sum()
    bets, prior = AnytimeFloor._BETS, AnytimeFloor._PRIOR

    def excess_wealth(mean):
        exponents = bets * (terms - mean).sum() - (-np.log(1 - bets) - bets) * squares
        return special.logsumexp(exponents, b=prior) - np.log(40)

    floor = AnytimeFloor()
    for part in np.split(terms, [1, 7, 300]):
        floor.add(part)
    assert prior.sum() <= 1
    assert floor.bound(0.025) == pytest.approx(optimize.brentq(excess_wealth, 0, 1), abs=1e-9)


def test_the_anytime_bound_survives_a_hundred_looks():
    rng = np.random.default_rng(0)
    fooled = 0
    for _ in range(100):
        floor, highest = AnytimeFloor(), 0
        for terms in 4.0 * (rng.random((100, 30)) < 0.1):
            floor.add(terms)
            highest = max(highest, floor.bound(0.05))
        assert highest > 0.25
        fooled += highest > 0.4
    assert fooled <= 5


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_intervals_cover_the_truth_and_are_not_wasteful(scenario):
    logs = 400
    coverage, width = study(scenario, logs)
    # The count that a true 95% falls below once in a thousand studies. The benchmark runs 2,000.
    least = stats.binom.ppf(0.001, logs, 0.95) / logs
    assert min(coverage[name] for name in ESTIMATORS) >= least
    if scenario in ORDINARY:
        assert max(width[name] for name in ("ips", "snips", "dm", "dr")) <= 1.5
