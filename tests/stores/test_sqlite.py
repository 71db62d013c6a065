"""What is particular to SQLite."""

import sqlite3
from contextlib import closing

import pytest

import onlinelin as ol
from onlinelin.sharing.store import open_store
from tests.stores.drivers import PATIENT, counts, make


def test_only_create_makes_a_file(tmp_path, connect):
    url = f"sqlite:///{tmp_path}/typo.db"
    with pytest.raises(ol.NotFound):
        connect(url)
    store = open_store(url, PATIENT)
    assert (store.names(), store.delete("ads"), store.diagnose("ads").used_bytes) == (
        [],
        False,
        None,
    )
    assert list(tmp_path.iterdir()) == []


def test_a_relative_path_stays_where_it_was_when_the_handle_connected(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make("sqlite:///my%20ads%3F.db?synchronous=normal")
    with ol.connect("sqlite:///my%20ads%3F.db", "ads", timeout=PATIENT) as ads:
        monkeypatch.chdir("/")
        assert not ads.choose().stale
    assert [file.name for file in tmp_path.iterdir()] == ["my ads?.db"]


@pytest.mark.parametrize(
    "url",
    ["sqlite://", "sqlite://ads.db", "sqlite:///:memory:", "sqlite:///a?x=1", "sqlite:///no/a.db"],
)
def test_a_url_that_names_no_usable_file_is_refused(url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ol.InvalidInput, match="sqlite:////a/path"):
        make(url)
    assert list(tmp_path.iterdir()) == []


def test_a_file_that_is_not_a_database_is_left_alone(tmp_path):
    file = tmp_path / "notes.txt"
    file.write_text("Some notes. " * 100)
    with pytest.raises(ol.StoreError, match="not a database"):
        make(f"sqlite:///{file}")
    assert file.read_text() == "Some notes. " * 100


def test_it_can_share_a_database_and_leaves_no_row_behind(tmp_path):
    url = f"sqlite:///{tmp_path}/app.db"
    with closing(sqlite3.connect(tmp_path / "app.db")) as db:
        db.executescript("CREATE TABLE log (line); INSERT INTO log VALUES ('mine')")
        make(url)
        with ol.connect(url, "ads", timeout=PATIENT) as ads:
            ads.observe(0.5, ads.choose_many(2)[0])
            assert 300 < ads._store.diagnose("ads").used_bytes < 5_000
            assert ads._store.delete("ads")
        tables = [name for (name,) in db.execute("SELECT DISTINCT tbl_name FROM sqlite_master")]
        left = {name for name in tables if db.execute(f"SELECT 1 FROM {name}").fetchall()}
    assert left == {"log", "onlinelin_layout"}


def test_nothing_is_acknowledged_into_a_file_that_was_deleted(tmp_path, connect):
    url = f"sqlite:///{tmp_path}/db"
    make(url)
    ads = connect(url)
    decision = ads.choose()
    for file in list(tmp_path.iterdir()):
        file.unlink()
    with pytest.raises(ol.HistoryChanged):
        ads.observe(0.5, decision)
    make(url, actions=["new"])
    assert ads.status().history_changes == 1
    assert (ads.choose().action, counts(connect(url))) == ("new", (1, 0, 1))


def test_a_full_disk_refuses_a_write_whole(tmp_path):
    make(url := f"sqlite:///{tmp_path}/db")
    with ol.connect(url, "ads", timeout=PATIENT) as ads:
        batch, db = ads.choose_many(900), ads._store._file._db
        db.execute("PRAGMA max_page_count = 1")
        with pytest.raises(ol.StoreUnavailable, match="full"):
            ads.observe_many([0.5] * 900, batch)
        with ads._store._file._lock:
            db.execute("PRAGMA max_page_count = 1000000")
        assert ads.observe_many([0.5] * 900, batch) == ["applied"] * 900
