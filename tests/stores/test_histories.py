"""A store that comes back empty or older is noticed, and never mixed with what was newer."""

import copy

import pytest

import onlinelin as ol
from onlinelin.sharing.memory_store import MemoryStore
from onlinelin.sharing.store import CHUNK
from tests.playing import play
from tests.servers import eventually
from tests.stores.drivers import counts, make, model, retried


class Rewinding(MemoryStore):
    """It can go back to a save, at once or just before one of the exchanges to come."""

    countdown = -1

    def save(self):
        self._saved = copy.deepcopy(self._learners)

    def rewind(self):
        self._learners = copy.deepcopy(self._saved)

    def exchange(self, name, request):
        self.countdown -= 1
        if self.countdown == 0:
            self.rewind()
        return super().exchange(name, request)


@pytest.fixture
def store():
    store = Rewinding()
    make(store)
    store.save()
    return store


@pytest.mark.parametrize("regrown", [0, 5, 9])
def test_redis_back_from_an_older_save_is_noticed(server, connect, regrown, caplog):
    make(server.url)
    ads = connect(server.url)
    play(ads, lambda t, arm: 0.5, 3)
    server.client.save()
    play(ads, lambda t, arm: 1.0, 4)
    lost = ads.choose()
    ads.observe(1.0, lost)
    known = model(ads)
    server.kill()
    server.start()
    fresh = connect(server.url)
    play(fresh, lambda t, arm: 0.0, regrown)  # Perhaps to the very same position, or past it.
    with pytest.raises(ol.HistoryChanged, match="wrote nothing"):
        ads.observe(1.0, lost)
    assert "history of 'ads'" in caplog.text
    assert (counts(ads), ads.status().history_changes) == ((3 + regrown, 3 + regrown, 0), 1)
    assert model(ads) == model(fresh) != known
    assert model(ol.Learner.from_bytes(ads.rescue())) == known


def test_redis_back_empty_is_restored_from_a_live_worker(server, connect):
    make(server.url)
    ads = connect(server.url)
    play(ads, lambda t, arm: float(arm == "red"), 6)
    server.kill()
    server.start()
    meanwhile = ads.choose()
    assert meanwhile.stale
    assert server.client.keys() == []
    ol.restore(server.url, "ads", ads.rescue()).close()
    assert retried(ads.observe, 0.5, meanwhile) == "applied"
    assert counts(ads) == (7, 7, 0)


@pytest.mark.parametrize("key", ["meta", "ledger", "pending", "tail"])
def test_a_learner_that_lost_a_key_to_eviction_is_not_used(redis_url, redis_server, key):
    make(redis_url)
    with ol.connect(redis_url, "ads", timeout=60) as ads:
        decision = ads.choose()
        assert redis_server.client.delete(f"onlinelin:{{ads}}:{key}")
        with pytest.raises(ol.HistoryChanged, match="evicted"):
            ads.observe(0.5, decision)
        with pytest.raises(ol.AlreadyExists):
            make(redis_url)


def test_losing_only_open_decisions_is_noticed_too(store, connect):
    ads = connect(store)
    decision = ads.choose()
    store.rewind()
    with pytest.raises(ol.HistoryChanged):
        ads.observe(0.5, decision)


def test_an_unsent_decision_never_trains_an_arm_that_took_its_number(store, connect):
    ads = connect(store, flush_every=3600)
    ads.add_arm("lost")
    ads.observe(1.0, ads.choose(["lost"]))
    store.rewind()
    other = connect(store)
    other.add_arm("innocent")
    untrained = model(other)
    ads.flush()
    assert (counts(ads), ads.status().unrecorded) == ((0, 0, 0), 1)
    assert model(other) == model(ads) == untrained


def test_unsent_decisions_that_still_mean_the_same_are_kept(store, connect):
    ads = connect(store, flush_every=3600)
    ads.pause("red")
    settled, waiting = ads.choose_many(2)
    ads.observe(1.0, settled)
    store.rewind()
    assert (counts(ads), ads.status().unrecorded) == ((2, 1, 1), 0)
    assert ol.Learner.from_bytes(ads.to_bytes()).observe(0.5, waiting.id) == "applied"


def test_a_batch_whose_history_is_replaced_midway_is_recorded_whole(store, connect):
    ads, n = connect(store), 2 * CHUNK + 1
    ads.add_arm("lost")
    store.countdown = 2
    batch = ads.choose_many(n)
    assert set(batch.actions) == {"red", "green", "blue"}
    assert ads.observe_many([0.5] * n, batch) == ["applied"] * n
    assert counts(ads) == (n, n, 0)


def test_outcomes_whose_history_is_replaced_midway_are_safe_to_send_again(store, connect):
    ads, n = connect(store), CHUNK + 1
    batch = ads.choose_many(n)
    store.save()
    store.countdown = 2
    with pytest.raises(ol.HistoryChanged):
        ads.observe_many([0.5] * n, batch)
    assert ads.observe_many([0.5] * n, batch) == ["applied"] * n
    eventually(lambda: counts(ads) == (n, n, 0))


def test_a_buffered_outcome_counts_once_across_a_restore(url, connect):
    make(url)
    ads = connect(url, flush_every=3600)
    queued, later = ads.choose_many(2)
    backup = ads.to_bytes()
    lost = ads.choose()
    ads.flush()
    assert ads.observe(1.0, queued) == "queued"
    ol.restore(url, "ads", backup, replace=True).close()
    assert [ads.observe(0.5, later.id), ads.observe(1.0, lost)] == ["queued", "queued"]
    expected = ol.Learner.from_bytes(backup)
    expected.observe_many([1.0, 0.5], [queued.id, later.id])
    assert (counts(ads), ads.status().history_changes) == ((2, 2, 0), 1)
    assert model(ads) == model(connect(url)) == model(expected)


def test_an_old_decision_never_trains_an_arm_that_took_its_number_after_a_restore(url, connect):
    make(url)
    buffered = connect(url, flush_every=3600)
    backup = buffered.to_bytes()
    buffered.add_arm("lost")
    recorded, unsent = connect(url).choose(["lost"]), buffered.choose(["lost"])
    ol.restore(url, "ads", backup, replace=True).close()
    other = connect(url)
    other.add_arm("innocent")
    untrained = model(other)
    assert other.observe_many([1.0, 1.0], [recorded.id, unsent.id]) == ["queued", "queued"]
    assert (counts(buffered), buffered.status().unrecorded) == ((0, 0, 0), 1)
    assert model(other) == model(buffered) == untrained
