"""What any release has stored still opens, and goes on learning as it would have then."""

import lzma
import sqlite3
from contextlib import closing

import numba
import pytest

import onlinelin as ol
from onlinelin.serving import codec
from onlinelin.sharing.store import LAYOUT
from tests.stores.drivers import PATIENT, counts, make
from tests.stores.formats import FOLDER, choose, learned, settle


@pytest.fixture(params=sorted(FOLDER.iterdir()), ids=lambda folder: folder.name)
def saved(request, monkeypatch):
    monkeypatch.setattr(numba.config, "DISABLE_JIT", True)
    return lambda name: lzma.decompress((request.param / f"{name}.xz").read_bytes())


def check(learner, expected, name):
    (id, probability, loss), (before, after) = expected["open"], expected["models"]
    assert counts(learner) == (expected["observed"] + 1, expected["observed"], 1), name
    assert len(learner.status().paused) == expected["paused"], name
    assert learned(learner) == pytest.approx(before, rel=1e-9), name
    again = choose(learner, key="request")
    assert (again.id, again.probability) == (id, probability), name
    assert learner.observe(loss, id) == "applied", name
    assert learned(learner) == pytest.approx(after, rel=1e-9), name
    assert learner.cancel(expected["settled"]) == "duplicate", name
    settle(learner, choose(learner).id, 0.1)


def check_store(url, saved, kind):
    for name, expected in codec.unpack(saved("expected.msgpack"))[kind].items():
        with ol.connect(url, name, timeout=PATIENT) as learner:
            check(learner, expected, name)


def test_saved_bytes(saved):
    expected = codec.unpack(saved("expected.msgpack"))["bytes"]
    for name, data in codec.unpack(saved("bytes.msgpack")).items():
        check(ol.Learner.from_bytes(data), expected[name], name)


def test_redis_keys(saved, redis_url, redis_server):
    for command in codec.unpack(saved("redis.msgpack")):
        redis_server.client.execute_command(*command)
    check_store(redis_url, saved, "redis")


def test_a_sqlite_file(saved, tmp_path):
    (tmp_path / "db").write_bytes(saved("sqlite.db"))
    check_store(f"sqlite:///{tmp_path}/db?synchronous=normal", saved, "sqlite")


def test_a_newer_layout_is_refused_by_name(redis_url, redis_server, tmp_path, connect):
    urls = redis_url, f"sqlite:///{tmp_path}/db"
    for url in urls:
        make(url)
    redis_server.client.hset("onlinelin:{ads}:meta", "layout", LAYOUT + 1)
    with closing(sqlite3.connect(tmp_path / "db")) as db, db:
        db.execute("UPDATE onlinelin_layout SET version = version + 1")
    for url in urls:
        with pytest.raises(ol.InvalidState, match=f"layout version {LAYOUT + 1}"):
            connect(url)
