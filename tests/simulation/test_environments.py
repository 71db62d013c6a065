import numpy as np
import pytest

import onlinelin as ol
from onlinelin import environments as worlds

FEATURED = ol.Arms(["a", "b", "c"], features=[[1, 0], [0, 1], [0.6, 0.8]])


def losses(environment, actions, seed=0):
    return np.array(list(map(environment.play(seed), actions)))


def test_coins_have_their_mean_and_the_same_luck_on_every_arm():
    world = worlds.Bernoulli([-0.3, -0.1], loss_range=(-1, 0))
    first, second = losses(world, [0] * 5_000), losses(world, [1] * 5_000)
    assert set(first) == {-1, 0}
    assert (first.mean(), second.mean()) == pytest.approx((-0.3, -0.1), abs=0.02)
    assert (first <= second).all()


@pytest.mark.parametrize(
    ("kind", "expected"),
    [(worlds.Switching, [0, 0, 1, 1, 0]), (worlds.Drifting, [0, 0.5, 1, 0.5, 0])],
)
def test_means_jump_or_glide_and_then_cycle(uncompiled, kind, expected):
    run = ol.simulate(kind([[0.0], [1.0]], every=2), ol.Uniform(), rounds=5)
    assert np.diff(run.curves["total_loss"], prepend=0).tolist() == expected


def test_a_table_is_read_from_a_file(tmp_path):
    path = tmp_path / "latency.csv"
    path.write_text('fra,"sfo, west"\n20,150\n35,140\n')
    world = worlds.Table(path)
    assert world.loss_range == (20, 150)
    assert losses(world, ["sfo, west", "fra", "fra"]).tolist() == [150, 35, 20]
    path.write_text("fra,sfo\n20,150\n35,slow\n")
    with pytest.raises(ol.InvalidInput, match="slow"):
        worlds.Table(path)


@pytest.mark.parametrize(
    ("actions", "action", "length"), [(FEATURED, "c", 1.0), (ol.Ball(2), [0.3, 0.4], 0.5)]
)
def test_parameter_noise_scales_with_the_action_and_additive_noise_does_not(
    actions, action, length
):
    for options, variance in [
        ({"parameter_noise": 3}, 9 * length**2 / 2),
        ({"noise": 3}, 3),
    ]:
        world = worlds.Linear(actions, [3, -1], **options)
        seen = losses(world, [action] * 4_000)
        assert seen.mean() == pytest.approx(length, abs=0.1)
        assert seen.var() == pytest.approx(variance, rel=0.06)
        assert world.loss_range[0] <= seen.min() < seen.max() <= world.loss_range[1]


def test_misspecification_is_a_fixed_error_on_each_arm():
    errors = losses(worlds.Linear(FEATURED, [0.5, 0], misspecification=0.1), "abcabc")
    errors -= [0.5, 0, 0.3] * 2
    assert np.abs(errors) == pytest.approx(0.1)
    assert errors[:3] == pytest.approx(errors[3:])


@pytest.mark.parametrize(
    ("actions", "least", "reach"),
    [
        (ol.Ball(2, center=[1, 0], radius=2), -7, 13),
        (ol.Box(low=[1, -2], high=[2, 1]), -5, 10),
        (ol.Corners(2, low=0, high=1), 0, 7),
        (ol.Polytope([[1, 0], [0, 1], [-1, 0.5]]), -1, 4),
    ],
)
def test_regret_on_points_is_against_the_best_of_them(uncompiled, actions, least, reach):
    world = worlds.Linear(actions, [3, 4])
    run = ol.simulate(world, rounds=10, seed=0)
    assert run.total_loss - run.regret == pytest.approx(10 * least)
    assert world.loss_range == pytest.approx((-reach, reach))


def test_the_remembering_adversary_answers_past_actions_only():
    world = worlds.RememberingAdversary(2, memory=1)
    assert losses(world, [1, 1, 0, 1, 1]).tolist() == [0, 1, 0, 0, 1]


def test_congestion_builds_with_use_and_fades_with_rest():
    world = worlds.Congestion([0.1, 0.2], slope=0.4, memory=2)
    assert losses(world, [0, 0, 0, 1, 0]) == pytest.approx([0.1, 0.3, 0.4, 0.2, 0.275])


def test_an_ad_that_is_always_shown_loses_its_stated_share_of_clicks(uncompiled):
    world = worlds.AdFatigue([0.2, 0.15], fatigue=0.5, memory=1)
    always = ol.simulate(world, ol.Fixed([1, 0]), rounds=101)
    assert always.total_loss == pytest.approx(-0.2 - 100 * 0.1)
    assert always.measure == "total_loss"


def test_a_rival_learns_to_exploit_a_fixed_player(uncompiled):
    pennies = worlds.Game([[1, 0], [0, 1]], ol.Exp3())
    assert ol.simulate(pennies, ol.Fixed([1, 0]), rounds=1_000, seed=0).total_loss > 930


def test_an_auction_pays_the_winner_its_value_less_its_bid(uncompiled):
    world = worlds.Auction(0.8, 0.6, ol.Fixed([0, 1, 0, 0]), bids=4)
    assert losses(world, ["bid 0", "bid 0.25", "bid 0.5"]) == pytest.approx([0, -0.275, -0.3])


def test_rivals_leave_a_link_that_the_learner_and_each_other_crowd():
    world = worlds.Links([0.1, 0.1, 0.1], slope=0.3, rival=ol.Exp3IX(), rivals=2)
    run = ol.simulate(world, ol.Exp3IX(), rounds=20_000, seed=0)
    late = np.diff(run.curves["total_loss"])[-1] / 200
    assert late == pytest.approx(0.1, abs=0.02)  # At random it would be 0.3.


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: worlds.Bernoulli([]), "list of numbers"),
        (lambda: worlds.Bernoulli([0.5, 1.2]), r"must lie in \[0, 1\]; got 1.2"),
        (lambda: worlds.Bernoulli([0.5], actions=["a", "b"]), "needs 2 numbers"),
        (lambda: worlds.Bernoulli([0.5], actions=ol.Ball(1)), "works on arms"),
        (lambda: worlds.Switching([[0.5]], every=0), "`every`"),
        (lambda: worlds.Table("nowhere.csv"), "Could not read 'nowhere.csv'"),
        (lambda: worlds.Linear(FEATURED, [1, 2, 3]), "each of the 2 features"),
        (lambda: worlds.Linear(ol.Ball(1), [1], misspecification=0.1), "only to arms"),
        (lambda: worlds.AdFatigue([0.1], fatigue=2), "`fatigue`"),
        (lambda: worlds.Links([0.1], rivals=100), "past the limit"),
        (lambda: worlds.Delayed(worlds.Bernoulli([0.5]), (5, 2)), "longest delay"),
        (lambda: worlds.Delayed(worlds.Bernoulli([0.5]), missing_loss=2), "`missing_loss`"),
    ],
)
def test_a_bad_description_is_refused_by_name(make, message):
    with pytest.raises(ol.InvalidInput, match=message):
        make()
