import numpy as np
import pytest

import onlinelin as ol
from onlinelin.operations import reading as module
from onlinelin.operations.history import history_of
from onlinelin.operations.reading import Reading
from tests.operations.traffic import idle, serve

CLICKS = {"loss_range": (-1, 0)}


def read(source, after=None):
    with history_of(source) as history:
        reading = Reading(history, after)
        batches = list(reading)
    reading.ids = [id for batch in batches for id in batch.ids]
    reading.losses = np.concatenate([[], *(batch.losses for batch in batches)])
    reading.batches = batches
    return reading


def test_a_reading_at_any_moment_has_the_true_click_rate(make, clock):
    ads, served = make(**CLICKS), []
    for seconds in 105, 1, 37, 120:
        served += serve(ads, clock, seconds)
        reading = read(ads)
        assert reading.rows > 0
        assert reading.ids == served[: reading.rows]
        assert reading.losses.mean() == pytest.approx(-0.2)
        assert reading.held == (len(served) - reading.rows) // 5
        assert reading.gap is None


def test_resumed_readings_hold_each_decision_once(make, clock):
    ads, served, seen, bookmark = make(**CLICKS), [], [], None
    for seconds in 0, 50, 70, 0, 130:
        served += serve(ads, clock, seconds)
        reading = read(ads, bookmark)
        seen, bookmark = seen + reading.ids, reading.bookmark
        assert reading.gap is None
    idle(ads, clock, 102)
    last = read(ads, bookmark)
    assert (seen + last.ids, last.held, last.gap) == (served, 0, None)


def test_a_long_log_streams_in_small_batches_in_decision_order(make, clock, monkeypatch):
    monkeypatch.setattr(module, "BATCH_WORDS", 2_000)
    ads = make(wait=10, **CLICKS)
    served = serve(ads, clock, 200, size=50)
    reading = read(ads)
    assert reading.ids == served[: reading.rows]
    assert max(map(len, reading.batches)) <= 200


def test_a_trimmed_log_reports_its_gap_and_stays_unbiased(make, clock):
    ads = make(wait=20, retention=300_000, **CLICKS)
    served = serve(ads, clock, 30, size=100)
    first = read(ads)
    served += serve(ads, clock, 150, size=100)
    second = read(ads, first.bookmark)
    start = served.index(second.ids[0])
    assert second.gap.decisions == start - first.rows > 0
    assert second.ids == served[start : start + second.rows]
    assert second.losses.mean() == pytest.approx(-0.2)
    assert read(ads).gap.decisions == start
    serve(ads, clock, 5, size=100)
    assert read(ads, second.bookmark).gap is None


def test_a_decision_that_reaches_the_store_late_is_read_once_and_holds_back_its_peers(store, clock):
    ads = ol.create(store, "ads", ["red", "green"], wait=100, missing_loss=0.0)
    slow = ol.connect(store, "ads", flush_every=3600)
    answered, unanswered = slow.choose_many(2)
    slow.observe(1.0, answered)
    clock.now += 2
    ads.status()
    prompt = ads.choose()
    ads.observe(1.0, prompt)
    first = read(ads)
    clock.now += 1
    ads.status()
    ads.choose()  # At the head of the store's queue, though it is not the oldest.
    slow.flush()
    second = read(ads, first.bookmark)
    ads.observe(0.0, unanswered.id)
    third = read(ads, second.bookmark)
    slow.close()
    assert first.ids == [prompt.id]
    assert (second.ids, second.held, second.gap) == ([], 1, None)
    assert (third.ids, third.held, third.gap) == ([answered.id, unanswered.id], 0, None)


def test_tickets_of_different_widths_keep_their_own_columns(make, clock):
    ads = make([f"arm{i}" for i in range(60)])
    asked = [None, ["arm3", "arm59"], None, ["arm0"]]
    decisions = []
    for eligible in asked:
        idle(ads, clock, 1)
        decisions.append(ads.choose(eligible))
    ads.observe_many([0.4, 0.3, 0.2], decisions[:0:-1])
    ads.cancel(decisions[0])
    (batch,) = read(ads).batches
    sets, which = batch.eligible()
    assert [sets[case] for case in which] == asked
    assert batch.actions == [decision.action for decision in decisions]
    assert batch.probabilities.tolist() == [decision.probability for decision in decisions]
    np.testing.assert_array_equal(batch.losses, [np.nan, 0.2, 0.3, 0.4])


def test_a_bookmark_from_elsewhere_is_refused(make):
    other = read(ol.Learner(["a"], retention=1_000)).bookmark
    ads = make()
    with pytest.raises(ol.InvalidInput, match="another learner"):
        read(ads, other)
    with pytest.raises(ol.InvalidInput, match="not a bookmark"):
        read(ads, other[:-9])


def test_a_learner_without_a_log_says_how_to_keep_one():
    with pytest.raises(ol.InvalidInput, match="retention="):
        read(ol.Learner(["a"]))
