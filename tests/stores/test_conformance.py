"""What every store guarantees, through the blocking and the asyncio handle."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import onlinelin as ol
from onlinelin.serving.entries import RECORDS, entries
from onlinelin.sharing import rules
from onlinelin.sharing.store import CHUNK, NOWHERE, Request
from tests.playing import play
from tests.servers import eventually
from tests.stores.drivers import ARMS, counts, make, model

NEVER = 3600  # As `flush_every`: only when asked.


def test_one_worker_settles_anothers_decision_once(url, connect):
    make(url)
    first, second = connect(url), connect(url)
    decision = first.choose()
    assert (decision.probability, decision.stale) == (pytest.approx(1 / 3), False)
    assert second.observe(1.0, decision.id) == "applied"
    assert first.observe(0.0, decision) == "duplicate"
    assert first.observe(0.0, decision.id[:-4] + "AAAA") == "unknown"
    status = second.status()
    assert (status.decisions, status.observed, status.duplicate, status.unknown) == (1, 1, 1, 1)
    assert first.probabilities() == second.probabilities()
    assert first.probabilities()[decision.action] < 1 / 3


def test_a_bad_loss_changes_nothing_and_leaves_the_decision_open(url, connect):
    make(url)
    ads = connect(url)
    batch = ads.choose_many(2)
    with pytest.raises(ol.InvalidInput, match="finite"):
        ads.observe_many([0.5, float("nan")], batch)
    with pytest.raises(ol.InvalidInput, match="more than one"):
        ads.observe(0.5)
    assert counts(ads) == (2, 0, 2)
    assert ads.cancel(batch[0]) == ads.observe(0.5) == "applied"
    assert (ads.status().cancelled, ads.status().observed) == (1, 1)


def test_a_learner_is_never_made_by_connecting_nor_reset_by_creating(url, store, connect):
    with pytest.raises(ol.NotFound):
        connect(url)
    assert store.names() == []
    make(url)
    play(connect(url), lambda t, arm: 0.5, 3)
    with pytest.raises(ol.AlreadyExists):
        make(url)
    with pytest.raises(ol.AlreadyExists, match="actions"):
        make(url, actions=["other"], exist_ok=True)
    make(url, exist_ok=True)
    assert counts(connect(url)) == (3, 3, 0)


def test_any_name_is_a_learner_of_its_own(url, store):
    names = ["a", "{a}", "}", "{}", "a}:meta", "%7Ba%7D", "*", "'; DROP TABLE x; --", "广告"]
    for number, name in enumerate(names):
        make(url, name, [number])
    assert store.names() == sorted(names)
    assert (store.delete("*"), store.delete("*")) == (True, False)
    for number, name in enumerate(names):
        if name != "*":
            with ol.connect(store, name) as handle:
                assert handle.choose().action == number


def test_a_batch_larger_than_one_exchange_settles_once(url, connect):
    make(url)
    first, second, n = connect(url), connect(url), CHUNK + 5
    batch = first.choose_many(n)
    outcomes = second.observe_many([0.5] * (n + 2), iter([*batch.ids, batch.ids[0], "junk"]))
    assert outcomes == ["applied"] * n + ["duplicate", "unknown"]
    assert counts(first) == (n, n, 0)
    assert len(first.choose_many(0)) == len(first.observe_many([], [])) == 0


def test_a_choice_never_misses_another_workers_control(url, connect):
    make(url)
    operator, single, batched = connect(url), connect(url), connect(url)
    operator.pause("red")
    operator.pause("green")
    decision = single.choose()
    assert (decision.action, decision.probability) == ("blue", 1)
    assert set(batched.choose_many(30).actions) == {"blue"}
    operator.add_arm("pink")
    assert single.choose(["pink"]).action == "pink"
    assert counts(operator) == (32, 0, 32)


def test_a_worker_far_behind_draws_from_the_current_model(url, connect):
    make(url)
    busy, idle = connect(url), connect(url)
    batch = busy.choose_many(600)
    busy.observe_many([float(arm != "red") for arm in batch.actions], batch)
    current, decision = busy.probabilities(), idle.choose()
    assert current["red"] > 0.4
    assert decision.probability == pytest.approx(current[decision.action])


def test_a_retried_request_gets_the_same_decision_from_any_worker(url, connect):
    make(url)
    first, second = connect(url), connect(url, flush_every=NEVER)
    assert first.choose(key="request-7").id == second.choose(key="request-7").id
    assert counts(first) == (1, 0, 1)


def test_an_unanswered_decision_expires_once_and_its_outcome_is_then_late(url, connect):
    make(url, wait=0.05)
    ads = connect(url)
    decision = ads.choose()
    eventually(lambda: ads.status().expired)
    assert ads.observe(0.0, decision) == "late"
    assert ads.probabilities()[decision.action] < 1 / 3
    assert (counts(ads), ads.status().expired, ads.status().late) == ((1, 0, 0), 1, 1)


def test_an_outcome_that_overtakes_its_buffered_decision_counts(url, connect):
    make(url)
    buffered, other = connect(url, flush_every=NEVER), connect(url)
    decision = buffered.choose()
    assert decision.stale
    assert other.observe(1.0, decision.id) == "queued"
    assert other.observe(1.0, decision.id) == "duplicate"
    assert counts(other) == (0, 0, 0)
    assert buffered.observe(0.5, buffered.choose()) == "queued"
    buffered.close()
    assert counts(other) == (2, 2, 0)
    with pytest.raises(ol.StoreError, match="closed"):
        buffered.choose()


def test_a_buffered_handle_sends_and_catches_up_without_being_called(url, connect):
    make(url)
    buffered, other = connect(url, flush_every=0.01), connect(url)
    buffered.observe(0.5, buffered.choose())
    eventually(lambda: counts(other) == (1, 1, 0))
    other.add_arm("pink")
    eventually(lambda: "pink" in buffered.actions.names)
    for arm in "red", "green":
        before = other.probabilities()
        other.observe(1.0, other.choose([arm]))
        assert other.probabilities() != before
        # `rescue` does not ask the store, so it shows what the sender has brought back.
        eventually(lambda: model(ol.Learner.from_bytes(buffered.rescue())) == model(other))


def test_timed_observes_a_duration_or_a_failure(url, connect):
    make(url, algorithm=ol.Exp3(), loss_range=(0, 1000), missing_loss=1000)
    ads = connect(url)
    with ads.timed() as quick:
        pass
    with pytest.raises(ZeroDivisionError), ads.timed(eligible={*ARMS} - {quick.action}) as failed:
        _ = 1 / 0
    chances = ads.probabilities()
    assert counts(ads) == (2, 2, 0)
    assert chances[failed.action] + 0.05 < chances[quick.action]


def test_saved_bytes_hold_the_model_and_the_open_decisions(url, connect):
    make(url)
    ads = connect(url)
    play(ads, lambda t, arm: float(arm == "red"), 10)
    waiting = ads.choose()
    local = ol.Learner.from_bytes(ads.to_bytes())
    assert local.observe(0.7, waiting.id) == ads.observe(0.7, waiting.id) == "applied"
    assert model(local) == model(ads)


def test_threads_that_share_a_handle_lose_nothing(url, connect):
    make(url)
    ads = connect(url)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: play(ads, lambda t, arm: t % 2, 15), range(4)))
    assert counts(ads) == (60, 60, 0)
    assert model(ads) == model(connect(url))


def test_a_deleted_learner_is_noticed_and_not_restarted(url, store, connect):
    make(url)
    ads = connect(url)
    play(ads, lambda t, arm: float(arm == "red"), 5)
    known = ads.probabilities()
    store.delete("ads")
    decision = ads.choose()
    assert (decision.stale, decision.probability) == (True, pytest.approx(known[decision.action]))
    with pytest.raises(ol.HistoryChanged, match="no longer holds"):
        ads.observe(0.5, decision)
    assert store.names() == []
    assert ol.Learner.from_bytes(ads.rescue()).probabilities() == known


@pytest.mark.parametrize("flush_every", [None, NEVER])
def test_an_id_from_a_learner_made_again_counts_on_an_old_handle(url, store, connect, flush_every):
    make(url)
    old = connect(url, flush_every=flush_every)
    before = old.choose()
    store.delete("ads")
    make(url, actions=["x", "y"])
    assert old.observe(0.5, connect(url).choose().id) == ("queued" if flush_every else "applied")
    assert old.observe(0.5, before.id) == "unknown"
    assert counts(old) == (1, 1, 0)
    assert (old.status().history_changes, old.status().unrecorded) == (1, bool(flush_every))


def test_the_log_is_trimmed_and_a_worker_left_behind_recovers(url, store):
    retention = 100_000
    make(url, retention=retention)
    with ol.connect(store, "ads", timeout=60) as ads, ol.connect(store, "ads", timeout=60) as idle:
        for _ in range(7):
            ads.observe_many(np.linspace(0, 1, 900), ads.choose_many(900))
        assert model(idle) == model(ads)
        assert (counts(idle), idle.status().history_changes) == ((6_300, 6_300, 0), 0)
    head = store.exchange("ads", Request(NOWHERE)).cursor.position
    first = position = store.read_log("ads", 0)[0]
    assert first > 8
    assert retention <= head - first < retention + 2 * rules.SNAPSHOT_EVERY
    while log := store.read_log("ads", position)[1]:
        assert {entry.kind for entry in entries(log)} == {RECORDS}
        position += len(log)
    assert position == head
    kept = [at for at, _ in store.checkpoints("ads")]
    assert kept == sorted(kept, reverse=True)
    assert first <= kept[-1] <= kept[0] <= head
    assert store.diagnose("ads").retention == retention
