from collections import Counter

import pytest

import onlinelin as ol
from onlinelin.operations.history import Stored, history_of
from onlinelin.operations.summary import Summary
from tests.operations.traffic import idle, serve


def summary(learner, window=3_600):
    with history_of(learner) as history:
        return Summary(history, window)


def test_shares_are_of_the_latest_decisions_whether_open_or_settled(make, clock):
    ads, chosen = make(["red", "green", "blue"], loss_range=(-1, 0)), []
    for _ in range(30):
        idle(ads, clock, 1)
        batch = ads.choose_many(100)
        clicked = [decision for decision in batch if decision.action == "red"]
        ads.observe_many([-1.0] * len(clicked), clicked)
        chosen += batch.actions
    counts = Counter(chosen[-1_000:])
    assert [arm.share for arm in summary(ads).arms()] == [
        counts[name] / 1_000 for name in ("red", "green", "blue")
    ]


@pytest.mark.parametrize("retention", [10**8, 1_000_000])
def test_mean_losses_are_unbiased_over_any_window(make, clock, retention):
    ads = make(wait=20, loss_range=(-1, 0), retention=retention)
    serve(ads, clock, 150, size=200)
    for window in 10.5, 3_600:
        found = summary(ads, window)
        assert found.mean_loss == pytest.approx(-0.2)
        assert found.held == found.standing.open / 4
        assert sum(arm.outcomes for arm in found.arms()) == found.outcomes
    assert summary(ads, 10.5).outcomes == 2_000


def test_a_learner_with_no_traffic_shows_its_model(store):
    ol.create(store, "ads", ["a", "b"], ol.Fixed([3, 1]), wait=1, missing_loss=0.0)
    assert [arm.share for arm in Summary(Stored(store, "ads")).arms()] == [0.75, 0.25]


def test_looking_expires_nothing(store, clock):
    ads = ol.create(store, "ads", ["a"], wait=10, missing_loss=0.0)
    decision = ads.choose()
    for _ in range(100):
        clock.now += 1
        Summary(Stored(store, "ads"))
    assert ads.observe(1.0, decision) == "applied"
