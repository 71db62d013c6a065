import pytest

import onlinelin as ol
from onlinelin.operations.history import Stored
from onlinelin.operations.steering import model_at, steer
from onlinelin.operations.times import read_time
from onlinelin.serving.controls import AddArm, Pause
from tests.operations.traffic import idle


def teach(ads, clock, best, seconds, size=20):
    for _ in range(seconds):
        idle(ads, clock, 1)
        batch = ads.choose_many(size)
        ads.observe_many([float(action != best) for action in batch.actions], batch)


def create(store, **options):
    return ol.create(store, "ads", ["red", "green"], wait=100, missing_loss=None, **options)


@pytest.mark.parametrize("retention", [10**8, 1_500_000])
def test_rollback_gives_exactly_the_model_of_that_time(store, clock, retention):
    ads = create(store, retention=retention)
    teach(ads, clock, "red", 50, size=400)
    then, expected = clock.now + 0.5, ads.probabilities()
    teach(ads, clock, "green", 20, size=400)
    assert ads.probabilities() != pytest.approx(expected, rel=0.01)
    earlier = model_at(Stored(store, "ads"), then)
    steer(Stored(store, "ads"), earlier.control, earlier.seen)
    assert earlier.forgotten == 8_000
    assert ads.probabilities() == pytest.approx(expected, rel=1e-9)
    assert ads.status().decisions == 28_000


def test_rollback_keeps_newer_arms_and_can_itself_be_rolled_back(store, clock):
    ads, stored = create(store), Stored(store, "ads")
    start = clock.now
    ads.add_arm("blue")
    teach(ads, clock, "blue", 10)
    before, learned = clock.now + 0.5, ads.probabilities()
    idle(ads, clock, 1)
    steer(stored, model_at(stored, start).control)
    assert ads.probabilities() == pytest.approx(dict.fromkeys(learned, 1 / 3))
    steer(stored, model_at(stored, before).control)
    assert ads.probabilities() == pytest.approx(learned)


def test_a_time_out_of_reach_is_refused_with_the_earliest_that_works(store, clock):
    ads, stored, start = create(store, retention=600_000), Stored(store, "ads"), clock.now
    teach(ads, clock, "red", 60, size=400)
    with pytest.raises(ol.InvalidInput, match="earliest possible time is") as refusal:
        model_at(stored, start + 1)
    earliest = read_time(str(refusal.value).split("time is ")[1].split(".")[0], 0)
    assert model_at(stored, earliest).forgotten == 400 * (clock.now - earliest)
    with pytest.raises(ol.InvalidInput, match="ahead of the store's clock"):
        model_at(stored, clock.now + 60)


def test_a_rollback_never_lands_on_a_learner_that_replaced_its_own(store, clock):
    ads, stored = create(store), Stored(store, "ads")
    teach(ads, clock, "red", 1)
    earlier = model_at(stored, clock.now)
    ol.restore(store, "ads", ol.Learner(["x"]), wait=1, missing_loss=0.0, replace=True)
    with pytest.raises(ol.HistoryChanged):
        steer(stored, earlier.control, earlier.seen)


def test_a_control_is_checked_against_one_that_overtook_it(store, monkeypatch):
    ads, stored = create(store), Stored(store, "ads")
    look = stored.standing

    def look_and_be_overtaken():
        standing = look()
        monkeypatch.undo()
        ads.pause("green")
        return standing

    monkeypatch.setattr(stored, "standing", look_and_be_overtaken)
    with pytest.raises(ol.InvalidInput, match="no arm to choose"):
        steer(stored, Pause("red"))
    assert ads.status().paused == ("green",)


def test_a_control_that_is_delivered_twice_counts_once(store, monkeypatch):
    ads, send = create(store), store.exchange
    monkeypatch.setattr(store, "exchange", lambda *sent: send(*sent) and send(*sent))
    steer(Stored(store, "ads"), AddArm("blue", None, {}))
    assert list(ads.probabilities()) == ["red", "green", "blue"]
