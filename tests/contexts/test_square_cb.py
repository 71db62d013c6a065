import numpy as np
import pandas as pd
import pytest

import onlinelin as ol
from onlinelin.parts.inverse_gap import weigh_inversely
from onlinelin.parts.ridge import ridges
from tests.playing import chances
from tests.stores.drivers import model

SLOPES = np.array([[1.0, 0.0], [-1.0, 0.5], [0.0, -1.0]])


def fresh(arms=range(3), **options):
    return ol.Learner(arms, ol.SquareCB(), seed=0, **options)


def serve(learner, world, rounds, seed=0, loss=lambda value: value):
    """`world(rng)` gives a request and each arm's mean loss. Returns probabilities and regrets."""
    rng, played = np.random.default_rng(seed), []
    for _ in range(rounds):
        request, means = world(rng)
        decision = learner.choose(**request)
        learner.observe(loss(means[decision.action] + 0.3 * rng.normal()), decision)
        played.append((decision.probability, means[decision.action] - min(means)))
    return np.transpose(played)


def regret(learner, world, rounds, **options):
    """The mean over the last fifth."""
    return serve(learner, world, rounds, **options)[1, -rounds // 5 :].mean()


def linear(form=lambda x: x, slopes=SLOPES):
    """Ignoring the context costs 0.9 a round."""

    def world(rng):
        x = rng.normal(size=2)
        return {"context": form(x)}, slopes @ x

    return world


def categories(count, form=lambda kind: {"kind": f"k{kind}"}):
    """Ignoring the context costs 0.67 a round."""

    def world(rng):
        kind = rng.integers(count)
        return {"context": form(kind)}, 1.0 * (np.arange(3) != kind % 3)

    return world


def offers(rng):
    """The arms are new each round, and what matters about them depends on the request."""
    table, taste = rng.normal(size=(3, 2)), rng.integers(2)
    return {"context": {"taste": str(taste)}, "features": table}, table[:, taste]


WORLDS = {
    "array": linear(),
    "dict": linear(lambda x: {"a": x[0], "b": x[1]}),
    "categories": categories(6),
    "changing arms": offers,
}


@pytest.mark.parametrize("name", WORLDS)
def test_it_learns_the_best_arm_for_each_request(name):
    assert regret(fresh(), WORLDS[name], 1_000) < 0.02


def test_fixed_features_carry_over_to_an_arm_that_was_never_played():
    learner = fresh(ol.Arms(range(3), SLOPES))
    serve(learner, linear(), 500)
    learner.add_arm("new", [2.0, 2.0])
    assert chances(learner, context=[-1, -1])[3] > 0.9
    assert chances(learner, context=[1, 1])[3] < 0.1


def test_a_new_arm_is_tried_and_takes_the_requests_that_suit_it():
    learner = fresh(range(2))
    serve(learner, linear(slopes=SLOPES[:2]), 1_000)
    learner.add_arm(2)
    assert regret(learner, linear(), 1_000) < 0.02


def test_categories_beyond_those_fitted_jointly_are_still_learned():
    assert regret(fresh(), categories(400), 12_000) < 0.05


def test_a_feature_that_never_repeats_does_not_crowd_out_a_later_one():
    learner, ids = fresh(), iter(range(10**6))
    serve(learner, categories(6, lambda kind: {"id": str(next(ids))}), 300)
    world = categories(6, lambda kind: {"id": str(next(ids)), "kind": str(kind)})
    assert regret(learner, world, 1_500) < 0.05


@pytest.mark.parametrize(
    "form",
    [
        list,
        lambda x: np.repeat(x, 2)[::2],
        lambda x: {"a": x[0], "b": x[1], "absent": None},
        lambda x: pd.Series(x, ["a", "b"]),
    ],
    ids=["list", "strided", "dict", "pandas"],
)
def test_every_form_of_the_same_features_gives_the_same_decisions(form):
    assert serve(fresh(), linear(form), 200) == pytest.approx(serve(fresh(), linear(), 200))


@pytest.mark.parametrize(("factor", "offset"), [(1e-9, 0), (1e9, 0), (3, -1e4), (1e90, 0)])
@pytest.mark.parametrize("name", WORLDS)
def test_the_scale_and_offset_of_losses_change_no_decision(name, factor, offset):
    moved = serve(fresh(), WORLDS[name], 300, loss=lambda value: factor * value + offset)
    assert moved == pytest.approx(serve(fresh(), WORLDS[name], 300), abs=1e-6)


@pytest.mark.parametrize("units", [[1e-9, 1e9], [-3, 1e60]])
def test_the_units_of_features_change_no_decision(units):
    def converted(rng):
        request, means = offers(rng)
        return request | {"features": request["features"] * units}, means

    for world, same in (linear(), linear(lambda x: x * units)), (offers, converted):
        assert serve(fresh(), same, 300) == pytest.approx(serve(fresh(), world, 300), abs=1e-6)


def test_an_unseen_category_is_judged_by_the_other_features_and_then_learned():
    learner = fresh()
    serve(learner, linear(lambda x: {"a": x[0], "b": x[1], "os": "mac"}), 500)
    assert chances(learner, context={"a": -2, "b": 0, "os": "new", "other": 5})[0] > 0.9

    def world(rng):
        request, means = linear(lambda x: {"a": x[0], "b": x[1], "os": "new"})(rng)
        return request, means - [0, 0, 2]

    assert regret(learner, world, 500) < 0.03


@pytest.mark.parametrize("before", [1_000, 10_000])
def test_it_follows_a_change_however_long_the_calm_was(before):
    learner = fresh()
    serve(learner, linear(), before)
    assert regret(learner, linear(slopes=-SLOPES), 500, seed=1) < 0.03


def test_one_freak_loss_or_feature_does_no_lasting_harm():
    learner = fresh()
    serve(learner, linear(), 200)
    learner.observe(1e12, learner.choose(context=[1.0, 1.0]))
    learner.observe(0.0, learner.choose(context=[1e12, 1.0]))
    assert regret(learner, linear(), 1_000, seed=1) < 0.03


def test_the_largest_numbers_allowed_leave_a_sound_model():
    learner, rng = fresh(), np.random.default_rng(0)
    for _ in range(300):
        values = rng.choice([-1e100, 0, 1e-300, 1, 1e100], 6)
        decision = learner.choose(context=values[:2], features=values[2:5, None])
        assert 0 < decision.probability <= 1
        learner.observe(values[5], decision)
    assert model(ol.Learner.from_bytes(learner.to_bytes())) == model(learner)


def test_weights_are_inverse_gaps_at_one_level():
    gaps, available = np.array([3.0, 0.0, 0.0, 40.0, 1e15]), np.array([1.0, 1.0, 0.0, 1.0, 1.0])
    weights = gaps.copy()
    weigh_inversely(weights, available)
    assert (weights.sum(), weights[2]) == (pytest.approx(1, abs=1e-15), 0)
    assert weights == pytest.approx(available / (1 / weights[1] + gaps), rel=1e-8, abs=0)


def test_sweeps_reach_the_weighted_ridge_solution():
    rng = np.random.default_rng(0)
    points, losses, weights = rng.normal(5, 1, (30, 3)), rng.normal(size=30), rng.random(30)
    fit, prior, penalties = ridges(1, 3), rng.normal(size=3), np.array([0.5, 1.0, 2.0])
    for point, loss, weight in zip(points, losses, weights, strict=True):
        fit.absorb(0, point, loss, weight, 0.9)
    for _ in range(100):
        fit.sweep(0, prior, penalties, 0.0)
    rows, weights = np.column_stack([points, np.ones(30)]), weights * 0.9 ** np.arange(30)[::-1]
    exact = np.linalg.solve(
        (rows.T * weights) @ rows + np.diag([*penalties, 0]),
        (rows.T * weights) @ losses + [*penalties * prior, 0],
    )
    assert [fit.fitted(0, point) for point in points] == pytest.approx(rows @ exact)


GOOD = {"context": [1.0, 2.0], "features": np.ones((3, 2))}


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"context": [1.0, np.nan]}, "finite; got nan at index 1"),
        ({"context": np.array([np.inf, 1.0])}, "finite; got inf at index 0"),
        ({"context": np.array([1e200, 1.0])}, "within 1e"),
        ({"context": [1.0, "2"]}, "numeric"),
        ({"context": [1.0]}, "an array of length 2; got an array of length 1"),
        ({"context": [[1.0, 2.0]]}, "one row"),
        ({"context": None}, "length 2; got no features"),
        ({"context": {"age": 1}}, "got a dict"),
        ({"context": {"age": np.nan}}, "'age' must be finite"),
        ({"context": {"tags": ["a"]}}, "'tags' must be numeric"),
        ({"context": {"text": "a" * 1_000}}, "limit of 1,000"),
        ({"context": np.ones(70_000)}, "limit of 65,536"),
        ({"context": np.ones(30_000)}, "products"),
        ({"features": np.full((3, 2), np.nan)}, "finite"),
        ({"features": np.ones((2, 2))}, "each of 3 arms"),
        ({"features": np.ones((3, 1))}, "2 columns; got 1"),
        ({"features": None}, "2 columns; got none"),
        ({"features": {0: [1, 1], 1: [1, 1]}}, "no row for the arm 2"),
        ({"features": {"age": 30}}, "own features as `context`"),
        ({"features": [1.0, 2.0, 3.0]}, "own features as `context`"),
    ],
)
def test_a_bad_request_is_refused_by_cause_and_changes_nothing(bad, cause):
    learner = fresh()
    learner.observe(0.0, learner.choose(**GOOD))
    for asked in learner, ol.Learner.from_bytes(learner.to_bytes()):
        before = asked.to_bytes()
        with pytest.raises(ol.InvalidInput, match=cause):
            asked.choose(**GOOD | bad)
        assert asked.to_bytes() == before
        asked.choose(**GOOD)


def test_the_arms_features_go_by_name_or_by_the_order_of_those_that_stand():
    learner = fresh()
    serve(learner, offers, 300)
    learner.remove_arm(0)
    by_name = learner.probabilities(context={"taste": "0"}, features={2: [-1, 1], 1: [1, -1]})
    assert by_name == learner.probabilities(context={"taste": "0"}, features=[[1, -1], [-1, 1]])
    assert by_name[2] > 0.9
