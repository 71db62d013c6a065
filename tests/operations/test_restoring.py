import time

import pytest

import onlinelin as ol
from onlinelin.operations.history import Stored, history_of
from onlinelin.operations.reading import Reading
from onlinelin.operations.restoring import backup
from tests.operations.traffic import idle, serve

OPTIONS = {"wait": 100, "missing_loss": 0.0, "loss_range": (-1, 0)}


@pytest.fixture
def ads(store, clock):
    clock.now = time.time()  # Saved state is loaded by the real clock.
    return ol.create(store, "ads", ["red", "green"], **OPTIONS)


def test_a_backup_holds_the_model_the_controls_and_the_open_decisions(ads, store, clock):
    ids = serve(ads, clock, 30, size=200)
    ads.add_arm("blue")
    ads.pause("red")
    saved = backup(Stored(store, "ads"))
    for copy in ol.Learner.from_bytes(saved), ol.restore(store, "copy", saved):
        assert copy.status() == ads.status()
        assert copy.probabilities() == pytest.approx(ads.probabilities(), abs=1e-12)
        assert copy.observe(-1.0, ids[-1]) == "applied"
        assert copy.observe(-1.0, ids[-1]) != "applied"


def test_a_decision_that_settles_during_a_backup_is_in_it_once(ads, store, monkeypatch):
    early, late = ads.choose_many(2)
    scan = store.open_tickets

    def scan_while_serving(name):
        ads.observe(-1.0, early)
        tickets = scan(name)
        ads.observe(-1.0, late)
        return tickets

    monkeypatch.setattr(store, "open_tickets", scan_while_serving)
    status = ol.Learner.from_bytes(backup(Stored(store, "ads"))).status()
    assert (status.decisions, status.observed) == (2, 2)


def test_a_local_learner_becomes_a_warm_start(store):
    trained = ol.Learner(["red", "green"], seed=0)
    for _ in range(50):
        decision = trained.choose()
        trained.observe(float(decision.action == "red"), decision)
    for lacking in {}, {"wait": 60}, {"missing_loss": None}:
        with pytest.raises(ol.InvalidInput, match="needs `wait` and `missing_loss`"):
            ol.restore(store, "ads", trained, **lacking)
    assert store.names() == []
    ads = ol.restore(store, "ads", trained, wait=60, missing_loss=None)
    assert ads.probabilities() == trained.probabilities()
    ol.create(store, "ads", ["red", "green"], wait=60, missing_loss=None, exist_ok=True)


def test_overdue_decisions_all_expire_however_many_there_are(store, clock):
    clock.now = time.time()
    old = ol.Learner(["red"], wait=5, missing_loss=0.0, clock=lambda: clock.now - 1_000)
    old.choose_many(2_500)
    status = ol.restore(store, "ads", old.to_bytes()).status()
    assert (status.decisions, status.expired, status.late) == (2_500, 2_500, 0)


def test_nothing_is_replaced_unasked_or_by_a_damaged_file(ads, store):
    saved = ads.to_bytes()
    ads.choose()
    with pytest.raises(ol.AlreadyExists):
        ol.restore(store, "ads", saved)
    with pytest.raises(ol.InvalidState):
        ol.restore(store, "ads", saved[:-1], replace=True)
    assert (ads.status().open, ads.status().history_changes) == (1, 0)


def test_workers_notice_a_restore_and_the_retention_stays(store):
    ads = ol.create(store, "ads", ["red"], retention=123_456, **OPTIONS)
    saved = ads.to_bytes()
    ads.observe(-1.0, ads.choose())
    ol.restore(store, "ads", saved, replace=True)
    assert (ads.status().decisions, ads.status().history_changes) == (0, 1)
    assert store.diagnose("ads").retention == 123_456


@pytest.mark.parametrize("shared", [True, False])
def test_the_log_after_a_restore_omits_misses_whose_clicks_it_lacks(ads, store, clock, shared):
    serve(ads, clock, 10)
    with history_of(ads) as history:
        list(before := Reading(history))
    idle(ads, clock, 1)
    if shared:
        ads = ol.restore(store, "ads", ads, replace=True)
    else:
        ads = ol.Learner.from_bytes(ads.to_bytes(), retention=10**8, clock=clock)
    served = serve(ads, clock, 10)
    idle(ads, clock, 102)
    for after, missing in (None, 100), (before.bookmark, None):
        with history_of(ads) as history:
            (batch,) = reading = Reading(history, after)
        assert batch.ids == served
        assert reading.gap.decisions == missing
