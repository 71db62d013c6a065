"""The default for paths and slates."""

import math
from collections import Counter
from itertools import pairwise, product

import numpy as np
import pytest

import onlinelin as ol
from onlinelin.parts.belief import belief
from onlinelin.sharing.memory_store import MemoryStore
from tests.networks import dag, grid, listing, mesh, page, reported, units_of
from tests.playing import chances, play
from tests.stores.drivers import PATIENT, model

SETS = pytest.mark.parametrize("make", [dag, mesh, page])
FORMS = pytest.mark.parametrize("form", [sum, list])


def noisy(actions, costs, form=sum, noise=1.0, seed=0):
    """A loss function over `costs`, which the test may change in place."""
    rng = np.random.default_rng(seed)

    def loss(t, action):
        units = units_of(actions, action)
        return form((costs[units] + noise * rng.standard_normal(len(units))).tolist())

    return loss


def trained(actions, form=sum, rounds=60, **options):
    learner = ol.Learner(actions, seed=0, **options)
    play(learner, noisy(actions, np.linspace(5, 6, actions.units), form, noise=3), rounds)
    return learner


def share(actions, test):
    return np.mean(list(map(test, actions)))


@SETS
@FORMS
@pytest.mark.parametrize("closed", [0, 1])
def test_probabilities_match_frequencies_and_a_listing(make, form, closed):
    actions, draws = make(), 40_000
    learner, (every, matrix) = trained(actions, form, rounds=12), listing(actions)
    eligible = actions.without(*list(actions.numbers)[2 : 2 + closed])
    marginals, seen = chances(learner, eligible=eligible), reported(learner, draws, eligible)
    p, frequency = np.array([seen.get(action, (0, 0)) for action in every]).T
    assert set(seen) <= set(every)
    assert len(seen) > 2
    assert (np.abs(frequency - p) <= 5 * np.sqrt(p / draws) + 2 / draws).all()
    # Actions that were never drawn can hold only this much.
    assert 1 - 5e-4 < p.sum() <= 1 + 1e-12
    assert p @ matrix == pytest.approx(marginals, abs=1 - p.sum() + 1e-12)
    assert (marginals[2] == 0) == closed


def test_a_slate_carries_the_marginals_that_it_was_drawn_with():
    learner = trained(page(), list, min_probability=0.1)
    marginals, slate = learner.probabilities(), learner.choose().action
    assert slate.marginals == tuple(map(marginals.get, slate))
    assert min(marginals.values()) >= 0.1
    assert sum(marginals.values()) == pytest.approx(3)


def test_the_belief_is_the_gaussian_posterior():
    rng, k = np.random.default_rng(0), 5
    posterior = belief(k, 0, related=True)
    posterior.couple_units()
    shares_centre = np.append(np.ones(k), 0)
    prior = posterior.covariance + 1.5 * np.outer(shares_centre, shares_centre)
    rows, losses = np.c_[rng.random((30, k)) < 0.5, np.ones(30)], rng.normal(size=30)
    for row, loss in zip(rows, losses, strict=True):
        forecast = posterior.forecast_sum(row.nonzero()[0])
        posterior.condition_on(row.nonzero()[0], forecast, loss - forecast.expected, 0.5)
    means = np.linalg.solve(np.linalg.inv(prior) + rows.T @ rows / 0.5, rows.T @ losses / 0.5)
    assert list(map(posterior.unit_mean, range(k + 1))) == pytest.approx(means)


@SETS
@FORMS
@pytest.mark.parametrize("scale", [2.0**-200, 2.0**10, 2.0**300])
def test_the_unit_of_loss_changes_no_choice(make, form, scale):
    def played(factor):
        costs = factor * np.linspace(5, 9, make().units)
        return play(ol.Learner(make(), seed=0), noisy(make(), costs, form, noise=factor), 300)

    assert played(scale) == played(1.0)


@SETS
def test_a_delay_that_every_action_shares_changes_no_choice(make):
    def played(offset):
        loss = noisy(make(), np.linspace(5, 9, make().units), lambda parts: sum(parts) + offset)
        return play(ol.Learner(make(), seed=0), loss, 100)

    assert played(1_000) == played(0)


@FORMS
def test_traffic_leaves_a_failed_link_and_returns_when_it_recovers(form):
    actions = grid(4)
    every, matrix = listing(actions)
    costs = np.random.default_rng(0).uniform(20, 30, actions.units)
    quick = units_of(actions, every[7])
    costs[quick] = 10
    learner, loss = ol.Learner(actions, seed=0), noisy(actions, costs, form)

    def share_of_best(rounds):
        best = every[(matrix @ costs).argmin()]
        return share(play(learner, loss, rounds)[rounds // 2 :], best.__eq__)

    assert share_of_best(1_000) > 0.95
    costs[quick[2]] += 200
    assert share(play(learner, loss, 100), lambda path: quick[2] in units_of(actions, path)) < 0.3
    assert share_of_best(1_000) > 0.9
    costs[quick[2]] -= 200
    # A failed link is tried less often the longer it has been down: here, 1,100 rounds.
    assert share_of_best(4_400) > 0.9


@FORMS
def test_slates_learn_from_raw_clicks_and_follow_a_change(form):
    actions, rng = ol.Slates(range(20), 3), np.random.default_rng(0)
    rates = np.r_[0.25, 0.2, 0.2, np.full(17, 0.03)]
    learner = ol.Learner(actions, seed=0)
    for _ in range(2):
        shown = play(learner, lambda t, s: form(-1.0 * (rng.random(3) < rates[list(s)])), 8_000)
        assert rates[np.array(shown[4_000:])].sum(axis=1).mean() > 0.9 * 0.65
        rates[:] = np.roll(rates, 2)


def test_a_link_can_be_down_for_one_decision_or_until_resumed():
    actions = mesh()
    learner, loss = ol.Learner(actions, seed=0), noisy(actions, np.full(actions.units, 10.0))

    def direct(**request):
        return share(play(learner, loss, 200, **request), ("s", "t").__eq__)

    direct()
    assert direct(eligible=actions.without(("t", "s"))) == 0
    assert direct() > 0.9
    learner.pause(("s", "t"))
    assert (direct(), learner.status().paused) == (0, (("s", "t"),))
    learner.pause(("a", "s"))
    with pytest.raises(ol.InvalidInput, match="no path from 's' to 't'"):
        learner.pause(("s", "b"))
    learner.resume(("t", "s"))
    assert direct() > 0.9


def test_a_slate_holds_only_eligible_items():
    learner = trained(page())
    learner.pause("a")
    shown = Counter(item for s in learner.choose_many(3_000, list("abdef")).actions for item in s)
    assert shown.keys() == set("bdef")
    forced = learner.choose(list("fabe"))
    assert (forced.action, forced.probability) == (("b", "e", "f"), 1)
    assert forced.action.marginals == pytest.approx((1, 1, 1))


@SETS
@FORMS
def test_a_saved_learner_continues_exactly(make, form):
    learner = trained(make(), form)
    waiting = learner.choose()
    twins = learner, ol.Learner.from_bytes(learner.to_bytes())
    assert [twin.observe(9, waiting.id) for twin in twins] == ["applied"] * 2
    costs = np.arange(float(make().units))
    first, second = (play(twin, noisy(make(), costs, form), 100) for twin in twins)
    assert (first, model(twins[0])) == (second, model(twins[1]))


@pytest.mark.parametrize("make", [mesh, page])
@pytest.mark.parametrize(
    ("spec", "form"),
    [(None, sum), (None, list), (ol.CombinatorialExp3(), sum), (ol.SemiBanditExp3(), list)],
)
def test_a_worker_that_never_chose_learns_what_one_that_did_learns(make, spec, form, redis_url):
    actions = make()
    ol.create(redis_url, "x", actions, spec, wait=600, missing_loss=50, loss_range=(0, 99)).close()
    with (
        ol.connect(redis_url, "x", timeout=PATIENT) as busy,
        ol.connect(redis_url, "x", timeout=PATIENT) as idle,
    ):
        fresh, loss = model(idle), noisy(actions, np.linspace(5, 9, actions.units), form, 0.5)
        for t in range(60):
            decision = busy.choose(actions.without(*list(actions.numbers)[: t % 2]))
            assert idle.observe(loss(t, decision.action), decision.id) == "applied"
        assert model(busy) == model(idle) != fresh
        assert busy.probabilities() == idle.probabilities()


@pytest.mark.parametrize("make", [mesh, page])
def test_parts_may_come_as_a_list_a_mapping_or_a_batch(make):
    def after(give):
        learner = trained(make(), list)
        batch = learner.choose_many(1)
        names = list(batch.actions[0] if make is page else pairwise(batch.actions[0]))
        give(learner, dict(zip(names, range(len(names)), strict=True)), batch)
        return model(learner)

    listed = after(lambda learner, parts, _: learner.observe(list(parts.values())))
    assert listed == after(lambda learner, parts, _: learner.observe(dict(reversed(parts.items()))))
    assert listed == after(lambda learner, parts, batch: learner.observe_many([parts], batch))
    assert listed != after(lambda learner, parts, _: learner.observe(sum(parts.values())))


@SETS
@FORMS
def test_constant_and_extreme_losses_leave_a_sound_distribution(make, form):
    actions, rng = make(), np.random.default_rng(0)
    learner = ol.Learner(actions, seed=0)
    for values in [0.0], [1e99, -1e99, 0, 1e-300], [3.0], [1e-300, 0]:
        draw = lambda t, a, v=values: form(rng.choice(v, len(units_of(actions, a))))  # noqa: E731
        play(learner, draw, 200)
        assert np.isfinite(learner._replica._models.vector).all()
        assert 0 < learner.choose(key=str(values)).probability <= 1


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        (math.nan, "finite"),
        ([0, math.nan, 0], "finite"),
        ([0, "1", 0], "numeric"),
        ("1", "numeric"),
        (None, "numeric"),
        ([0, 0, 1e101], "outside the range"),
        ([], "3 losses, not 0"),
        ({"a": 1}, "even if it is 0: that is 3 losses, not 1"),
        ({"a": 1, "b": 0, "z": 0}, "no item named 'z'"),
    ],
)
def test_a_bad_loss_changes_nothing(loss, message):
    learner = trained(page())
    decision, before = learner.choose(), model(learner)
    with pytest.raises(ol.InvalidInput, match=message):
        learner.observe(loss, decision)
    assert (model(learner), learner.status().open) == (before, 1)


@pytest.mark.parametrize(
    ("make", "down", "action", "wrong"),
    [
        (mesh, ["st", "sa", "bc", "ab"], "sbt", [[1], [1, 2, 3], {("s", "b"): 1, ("s", "t"): 1}]),
        (page, "def", "abc", [{"a": 0, "b": 0, "d": 1}]),
    ],
)
@pytest.mark.parametrize("shared", [False, True])
def test_parts_of_another_action_are_refused(make, down, action, wrong, shared):
    options = {"wait": 3_600, "missing_loss": None}
    learner = ol.create(MemoryStore(), "it", make(), **options) if shared else ol.Learner(make())
    eligible = make().without(*(map(tuple, down) if make is mesh else down))
    parts = dict.fromkeys(action if make is page else pairwise(action[::-1]), 1)
    for right in 2, parts, list(parts.values()):
        decision = learner.choose(eligible)
        for loss, named in product(wrong, [decision] if shared else [decision, decision.id, None]):
            with pytest.raises(ol.InvalidInput, match=r"one loss for each .* and for no other"):
                learner.observe(loss, named)
            with pytest.raises(ol.InvalidInput, match="for no other"):
                learner.observe_many([loss], [named or decision])
        assert learner.observe(right, decision) == "applied"


def test_what_cannot_apply_is_refused():
    with pytest.raises(ol.InvalidInput, match="cannot honour `min_probability` on Paths"):
        ol.Learner(mesh(), min_probability=0.01)
    with pytest.raises(ol.InvalidInput, match="works on Paths and Slates"):
        ol.Learner(["a", "b"], ol.AdditiveThompson())
    with pytest.raises(ol.InvalidInput, match="name one link twice"):
        ol.Learner(mesh()).observe({("s", "t"): 1, ("t", "s"): 1})
    with pytest.raises(ol.InvalidInput, match="needs a loss for each item"):
        ol.Learner(page(), ol.SemiBanditExp3()).observe(0.5)
