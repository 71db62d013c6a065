"""One learner's rows, as the `Tables` that the rules change. They last for one transaction."""

from sqlite3 import Connection
from typing import Any

import msgpack

from onlinelin.sharing.rules import Meta
from onlinelin.sharing.store import Founding

_PAGE = 65_536


class _Rows:
    def __init__(self, db: Connection, *scope: object) -> None:
        self._db, self._scope = db, scope

    def run(self, sql: str, *values: object) -> Any:
        """A statement whose first parameters are the scope, from `?1`, the learner."""
        return self._db.execute(sql, self._scope + values)

    def one(self, sql: str, *values: object) -> Any:
        rows = self.run(sql, *values).fetchall()
        return rows[0][0] if rows else None


class _Ledger(_Rows):
    def get(self, key: bytes) -> Any:
        return self.one("SELECT value FROM onlinelin_ledger WHERE learner = ? AND key = ?", key)

    def __setitem__(self, key: bytes, value: bytes) -> None:
        self.run("REPLACE INTO onlinelin_ledger VALUES (?, ?, ?)", key, value)

    def pop(self, key: bytes, default: None) -> None:
        self.run("DELETE FROM onlinelin_ledger WHERE learner = ? AND key = ?", key)


class _Queue(_Rows):
    _ITEMS = "FROM onlinelin_queues WHERE learner = ?1 AND queue = ?2"

    def append(self, item: bytes) -> None:
        last = f"(SELECT max(place) {self._ITEMS})"
        self.run(f"INSERT INTO onlinelin_queues VALUES (?1, ?2, ifnull({last}, 0) + 1, ?3)", item)

    def first(self) -> Any:
        return self.one(f"SELECT item {self._ITEMS} ORDER BY place LIMIT 1")

    def popleft(self) -> Any:
        item = self.first()
        self.run(f"DELETE {self._ITEMS} AND place = (SELECT min(place) {self._ITEMS})")
        return item


class Tables(_Rows):
    def __init__(self, db: Connection, learner: int, meta: Meta) -> None:
        super().__init__(db, learner)
        self.meta = meta
        self.ledger = _Ledger(db, learner)
        self.pending, self.graves = _Queue(db, learner, "pending"), _Queue(db, learner, "graves")

    @classmethod
    def find(cls, db: Connection, name: str) -> "Tables | None":
        rows = db.execute("SELECT id, meta FROM onlinelin_learners WHERE name = ?", [name])
        for learner, meta in rows.fetchall():
            return cls(db, learner, Meta(**msgpack.unpackb(meta)))
        return None

    @classmethod
    def start(cls, db: Connection, name: str, founding: Founding) -> None:
        row = db.execute("INSERT INTO onlinelin_learners (name, meta) VALUES (?, '')", [name])
        tables = cls(db, row.lastrowid or 0, Meta.of(founding))
        tables.snapshot = founding.snapshot
        tables.keep_checkpoint(tables.meta.head, founding.snapshot)
        tables._insert(tables.meta.head, founding.generation)
        tables.save()

    def save(self) -> None:
        meta = msgpack.packb(vars(self.meta))
        self.run("UPDATE onlinelin_learners SET meta = ?2 WHERE id = ?1", meta)

    def delete(self) -> None:
        self.run("DELETE FROM onlinelin_learners WHERE id = ?")

    @property
    def snapshot(self) -> Any:
        return self.one("SELECT snapshot FROM onlinelin_snapshots WHERE learner = ?")

    @snapshot.setter
    def snapshot(self, snapshot: bytes) -> None:
        self.run("REPLACE INTO onlinelin_snapshots VALUES (?, ?)", snapshot)

    def _entries(self, start: int, end: int) -> tuple[int, bytes]:
        """The whole entries that overlap part of the log, and where they begin."""
        rows = self.run(
            "SELECT position, entry FROM onlinelin_log WHERE learner = ? AND position > ? "
            "ORDER BY position",
            start,
        )
        position, entries = start, []
        for position, entry in rows:
            entries.append(entry)
            if position >= end:
                break
        rows.close()
        log = b"".join(entries)
        return position - len(log), log

    def read(self, start: int, end: int) -> bytes | None:
        begins, log = self._entries(start, end)
        return log[start - begins : end - begins] if begins <= start else None

    def page(self, start: int) -> tuple[int, bytes]:
        """As `Store.read_log`."""
        return self._entries(max(start, len(self.meta.generation)), start + _PAGE)

    def _insert(self, end: int, entry: bytes) -> None:
        self.run("INSERT INTO onlinelin_log VALUES (?, ?, ?)", end, entry)

    def append(self, entry: bytes) -> None:
        self._insert(self.meta.head + len(entry), entry)

    def trim(self, position: int) -> None:
        for table in "onlinelin_log", "onlinelin_checkpoints":
            self.run(f"DELETE FROM {table} WHERE learner = ? AND position < ?", position)

    def keep_checkpoint(self, position: int, snapshot: bytes) -> None:
        self.run("INSERT INTO onlinelin_checkpoints VALUES (?, ?, ?)", position, snapshot)

    def size(self) -> int:
        """The bytes of the learner's data, without SQLite's own."""
        columns = {
            "log": "entry",
            "ledger": "key || value",
            "queues": "item",
            "snapshots": "snapshot",
            "checkpoints": "snapshot",
        }
        sql = "SELECT total(length(CAST({1} AS BLOB))) FROM onlinelin_{0} WHERE learner = ?"
        return int(sum(self.one(sql.format(*column)) for column in columns.items()))
