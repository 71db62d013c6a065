"""However a store fails, `choose` answers, `observe` says so, and nothing is lost or doubled."""

import itertools
import sqlite3
import threading
import time
from contextlib import closing, contextmanager

import pytest
import redis

import onlinelin as ol
from onlinelin.sharing import outbox
from onlinelin.sharing.memory_store import MemoryStore
from tests.playing import play
from tests.servers import Proxy, RedisServer, eventually, free_port
from tests.stores.drivers import LONG, counts, logged, make, model, retried

DURABLE = "--appendonly", "yes", "--appendfsync", "always"


@contextmanager
def refusing(server):
    server.client.save()
    server.kill()
    yield
    server.start()


@contextmanager
def full(server):
    server.client.config_set("maxmemory", 1)
    yield
    server.client.config_set("maxmemory", 0)


@contextmanager
def read_only(server):
    server.client.replicaof("127.0.0.1", free_port())
    yield
    server.client.replicaof("NO", "ONE")


@contextmanager
def loading(server):
    """A restart, in which each key takes 10 ms to load, cut short by another."""
    if server.client.info()["redis_version"].startswith("6."):
        pytest.skip("Redis 6 cannot be made to answer while it loads so few keys.")
    server.client.mset({str(number): b"x" * 2_000 for number in range(20_000)})
    server.client.save()
    server.kill()
    slowly = "--key-load-delay", "10000", "--loading-process-events-interval-bytes", "1024"
    with server.launched(*slowly):
        eventually(lambda: server.client.info()["loading"], ignoring=redis.ConnectionError)
        yield
    server.start()


def ride_out(outage, url, connect):
    make(url)
    ads = eventually(lambda: connect(url, timeout=0.5), ignoring=ol.StoreUnavailable)
    other = connect(url)
    play(other, lambda t, arm: float(arm == "red"), 5)
    before = other.choose()
    retried(ads.flush)
    known = other.probabilities()
    with outage:
        during = [ads.choose(), ads.choose(key="once"), *ads.choose_many(2)]
        assert ads.choose(key="once").id == during[1].id
        assert all(decision.stale for decision in during)
        assert during[0].probability == pytest.approx(known[during[0].action])
        with ads.timed():
            pass
        for decision in before, during[0]:
            with pytest.raises(ol.StoreUnavailable, match="safe to retry"):
                ads.observe(0.5, decision)
    eventually(lambda: counts(other)[0] == 11, ignoring=ol.StoreUnavailable)  # With no call to it.
    for decision in before, *during:
        assert retried(ads.observe, 0.5, decision) in ("applied", "duplicate")
    assert retried(counts, ads) == (11, 11, 0)
    assert len(logged(url)) == len(set(logged(url))) == 11
    assert (retried(model, ads), retried(ads.status).history_changes) == (model(other), 0)
    eventually(lambda: not ads.choose().stale)


@pytest.mark.parametrize("outage", [refusing, RedisServer.hung, full, read_only, loading])
def test_every_redis_outage_is_ridden_out_alike(server, connect, outage):
    ride_out(outage(server), server.url, connect)


def test_a_locked_sqlite_file_is_ridden_out_alike(tmp_path, connect):
    @contextmanager
    def locked():
        with closing(sqlite3.connect(tmp_path / "db", timeout=60)) as hog:
            hog.execute("BEGIN IMMEDIATE")
            yield

    ride_out(locked(), f"sqlite:///{tmp_path}/db", connect)


def test_a_full_server_can_still_be_read(server, connect):
    make(server.url)
    play(connect(server.url), lambda t, arm: 0.5, 3)
    with full(server):
        assert counts(ol.Learner.from_bytes(connect(server.url).to_bytes())) == (3, 3, 0)
        with pytest.raises(ol.StoreUnavailable):
            ol.restore(server.url, "ads", connect(server.url).to_bytes(), replace=True)
    assert counts(connect(server.url)) == (3, 3, 0)


@pytest.mark.parametrize("connected", [True, False])
def test_choose_does_not_outwait_its_timeout_for_a_client_that_would(server, connect, connected):
    make(server.url)
    client = redis.Redis(port=server.port, socket_timeout=None)
    ads = eventually(lambda: connect(client, timeout=0.3), ignoring=ol.StoreUnavailable)
    retried(ads.flush)
    if not connected:
        server.client.client_kill_filter(_type="normal", skipme=True)
    with server.hung():  # For as long as it takes, so only the handle's timeout can end the wait.
        assert ads.choose().stale


def test_choose_does_not_wait_for_a_reply_that_only_drips_in(server, connect):
    make(server.url)
    with Proxy(server) as proxy:
        ads = eventually(lambda: connect(proxy.url, timeout=0.3), ignoring=ol.StoreUnavailable)
        retried(ads.flush)
        proxy.drip = 0.02  # No one read times out, and the whole reply takes seconds.
        assert ads.choose().stale


def test_the_exchanges_of_one_choice_share_one_timeout(connect):
    class Slow(MemoryStore):
        def exchange(self, name, request):
            allowed.append(request.timeout)
            time.sleep(0.05)
            return super().exchange(name, request)

    store, allowed = Slow(), []
    make(store)
    ads = connect(store, timeout=30)
    connect(store).pause("red")
    allowed.clear()
    assert not ads.choose().stale
    assert len(allowed) == 2
    assert allowed[1] + 0.05 <= allowed[0] < 30


def test_a_write_whose_reply_is_lost_counts_once(server, connect):
    make(server.url)
    rounds, turns = 2_000 if LONG else 30, itertools.count()
    with Proxy(server) as proxy:
        ads, buffered = connect(proxy.url), connect(proxy.url, flush_every=0.01)
        proxy.lose = lambda: next(turns) % 7 in (1, 3, 4)
        for _ in range(rounds):
            assert retried(ads.observe, 0.5, ads.choose()) in ("applied", "duplicate")
            buffered.observe(0.5, buffered.choose())
        retried(buffered.close)
        assert proxy.lost > rounds / 2
        assert retried(counts, ads) == (2 * rounds, 2 * rounds, 0)
    assert len(logged(server.url)) == len(set(logged(server.url))) == 2 * rounds


def test_a_control_that_is_sent_twice_is_logged_once(server):
    make(server.url)
    with Proxy(server) as proxy, ol.connect(proxy.url, "ads", timeout=60) as ads:
        ads.flush()
        proxy.lose = itertools.chain([False, True], itertools.repeat(False)).__next__
        ads.add_arm("pink")
        assert (proxy.lost, list(ads.probabilities())) == (1, ["red", "green", "blue", "pink"])


def test_redis_killed_under_fsync_always_keeps_all_that_it_acknowledged(tmp_path, connect):
    with RedisServer(tmp_path, *DURABLE) as server:
        make(server.url, retention=2**40)
        ads, applied, stop = connect(server.url), [], threading.Event()

        def serve():
            while not stop.is_set():
                decision = ads.choose()
                applied.append((decision.id, retried(ads.observe, 0.5, decision)))

        worker = threading.Thread(target=serve, daemon=True)
        worker.start()
        for _ in range(30 if LONG else 3):
            goal = len(applied) + 10
            eventually(lambda goal=goal: len(applied) > goal)
            server.kill()
            server.start()
        stop.set()
        worker.join()
        ids, outcomes = zip(*applied, strict=True)
        assert set(outcomes) <= {"applied", "duplicate"}
        assert retried(counts, ads) == (len(ids), len(ids), 0)
        assert set(ads.observe_many([0.5] * len(ids), ids)) == {"duplicate"}
        assert (ads.status().history_changes, len(logged(server.url))) == (0, len(ids))


def test_the_buffer_is_bounded_and_says_what_it_could_not_keep(server, connect, monkeypatch):
    monkeypatch.setattr(outbox, "CAPACITY", 10)
    make(server.url)
    ads = connect(server.url, flush_every=3600)
    play(ads, lambda t, arm: 0.5, 25)  # While the store answers, it makes room.
    assert (counts(ads), ads.status().unrecorded) == ((25, 25, 0), 0)
    with refusing(server):
        decisions = [ads.choose() for _ in range(9)]
        assert ads.observe_many([0.5] * 9, decisions) == ["queued"] * 9
        decisions = [ads.choose() for _ in range(4)]
        with pytest.raises(ol.StoreUnavailable):
            ads.observe_many([0.5] * 4, decisions)
        with pytest.raises(ol.StoreUnavailable):
            ads.close()
    assert (retried(counts, ads), ads.status().unrecorded) == ((35, 31, 4), 3)
