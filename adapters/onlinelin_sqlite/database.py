"""Transactions on one file, for any number of threads and processes."""

import os
import sqlite3
import time
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from typing import TypeVar

from onlinelin.serving.forks import ForkSafe
from onlinelin.sharing.store import LAYOUT, unavailable, wrong_layout

_Result = TypeVar("_Result")
# SQLite's own waiting backs off to 0.1 s, so a busy process could starve the rest.
_POLL_SECONDS = 0.001


class Database(ForkSafe):
    def __init__(self, path: Path, synchronous: str) -> None:
        self.path, self.synchronous = path, synchronous
        self._db: sqlite3.Connection | None = None
        self._inode = 0
        self._guard()

    def _forking(self) -> None:
        """A child that inherited a connection would believe it held the parent's file locks."""
        self._disconnect()

    def _forked(self) -> None:
        """Each side connects again when it needs to."""

    def _disconnect(self) -> None:
        if self._db:
            self._db.close()
        self._db = None

    def close(self) -> None:
        with self._lock:
            self._disconnect()

    def transact(
        self,
        work: Callable[[sqlite3.Connection], _Result],
        timeout: float,
        *,
        write: bool = False,
        create: bool = False,
    ) -> _Result | None:
        """Do `work` atomically. None if there is no such file, or nothing of ours in it."""
        deadline = time.monotonic() + timeout
        reason: object = "database is locked"
        while self._lock.acquire(timeout=max(deadline - time.monotonic(), 0)):
            try:
                if (db := self._connection(create)) is None:
                    return None
                with db:
                    db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                    return work(db)
            except (sqlite3.Error, OSError) as error:
                busy = getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY
                if not busy or time.monotonic() >= deadline:
                    reason = error
                    break
            finally:
                self._lock.release()
            time.sleep(_POLL_SECONDS)
        raise unavailable(f"The SQLite file {str(self.path)!r}", reason)

    def _connection(self, create: bool) -> sqlite3.Connection | None:
        try:
            inode = os.stat(self.path).st_ino
        except FileNotFoundError:
            inode = 0
        if inode != self._inode:  # Writes to a file that was deleted or replaced would be lost.
            self._disconnect()
        if self._db is None and (inode or create):
            uri = f"{self.path.as_uri()}?mode={'rwc' if create else 'rw'}"
            db = sqlite3.connect(
                uri, timeout=0, isolation_level=None, check_same_thread=False, uri=True
            )
            try:
                if self._prepare(db, create):
                    self._db, self._inode = db, os.stat(self.path).st_ino
            finally:
                if self._db is None:
                    db.close()
        return self._db

    def _prepare(self, db: sqlite3.Connection, create: bool) -> bool:
        db.execute(f"PRAGMA synchronous = {self.synchronous}")
        db.execute("PRAGMA foreign_keys = ON")
        if not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'onlinelin_layout'").fetchall():
            if not create:
                return False
            db.execute("PRAGMA journal_mode = WAL")
            schema = (files(__package__) / "schema.sql").read_text()
            version = f"INSERT OR IGNORE INTO onlinelin_layout VALUES ({LAYOUT})"
            db.executescript(f"BEGIN IMMEDIATE; {schema} {version}; COMMIT")
        [[found]] = db.execute("SELECT max(version) FROM onlinelin_layout")
        if found != LAYOUT:
            raise wrong_layout(found)
        return True
