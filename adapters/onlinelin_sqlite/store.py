"""Learners in one SQLite file. An exchange is the shared rules inside one transaction."""

import shutil
import sqlite3
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar
from urllib.parse import unquote

from onlinelin.errors import InvalidInput
from onlinelin.sharing import rules
from onlinelin.sharing.store import TIMEOUT, Diagnosis, Founding, Reply, Request
from onlinelin_sqlite.database import Database
from onlinelin_sqlite.tables import Tables

_Result = TypeVar("_Result")


class SQLiteStore:
    """Only `create` makes the file. With `durable`, every write waits for the disk."""

    def __init__(
        self,
        path: str | Path,
        timeout: float = TIMEOUT,
        *,
        durable: bool = True,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._file = Database(Path(path).absolute(), "full" if durable else "normal")
        self._timeout, self._clock = timeout, clock

    def _on(
        self,
        name: str,
        work: Callable[[Tables], _Result],
        write: bool = False,
        timeout: float | None = None,
    ) -> _Result | None:
        def found(db: sqlite3.Connection) -> _Result | None:
            tables = Tables.find(db, name)
            return None if tables is None else work(tables)

        timeout = self._timeout if timeout is None else timeout
        return self._file.transact(found, timeout, write=write)

    def create(self, name: str, founding: Founding, *, replace: bool = False) -> bool:
        def start(db: sqlite3.Connection) -> bool:
            if (existing := Tables.find(db, name)) and not replace:
                return existing.meta.generation == founding.generation
            if existing:
                existing.delete()
            Tables.start(db, name, founding)
            return True

        if not (directory := self._file.path.parent).is_dir():
            raise InvalidInput(
                f"There is no directory {str(directory)!r} to hold the SQLite file. sqlite:///file "
                "is relative to the working directory, and sqlite:////a/path is absolute."
            )
        return bool(self._file.transact(start, self._timeout, write=True, create=True))

    def exchange(self, name: str, request: Request) -> Reply | None:
        def apply(tables: Tables) -> Reply:
            reply = rules.exchange(tables, request, self._clock())
            tables.save()
            return reply

        return self._on(name, apply, write=True, timeout=request.timeout)

    def open_tickets(self, name: str) -> list[bytes]:
        sql = "SELECT value FROM onlinelin_ledger WHERE learner = ? AND substr(value, 1, 1) = ?"
        rows = self._on(name, lambda tables: tables.run(sql, rules.OPEN).fetchall())
        return [value[1:] for (value,) in rows or ()]

    def open_ticket(self, name: str, key: bytes) -> bytes | None:
        return rules.ticket_in(self._on(name, lambda tables: tables.ledger.get(key)))

    def read_log(self, name: str, start: int) -> tuple[int, bytes]:
        return self._on(name, lambda tables: tables.page(start)) or (start, b"")

    def checkpoints(self, name: str) -> list[tuple[int, bytes]]:
        sql = "SELECT position, snapshot FROM onlinelin_checkpoints WHERE learner = ? ORDER BY 1"
        return (self._on(name, lambda tables: tables.run(sql).fetchall()) or [])[::-1]

    def names(self) -> list[str]:
        sql = "SELECT name FROM onlinelin_learners"
        rows = self._file.transact(lambda db: db.execute(sql).fetchall(), self._timeout)
        return sorted(name for (name,) in rows or ())

    def delete(self, name: str) -> bool:
        def remove(tables: Tables) -> bool:
            tables.delete()
            return True

        return bool(self._on(name, remove, write=True))

    def diagnose(self, name: str) -> Diagnosis:
        path, level = self._file.path, self._file.synchronous
        facts = {"store": f"sqlite {sqlite3.sqlite_version}", "persistence": f"synchronous={level}"}
        problem = "A power cut can lose the latest writes. Leave synchronous=normal out of the URL."
        problems = [] if level == "full" else [problem]
        found = self._on(name, lambda tables: (tables.meta.retention, tables.size()))
        retention, used = found or (0, None)
        return Diagnosis(facts, problems, retention, used, found and shutil.disk_usage(path).free)

    def close(self) -> None:
        self._file.close()


def open_store(url: str, timeout: float) -> SQLiteStore:
    path, _, options = url.partition("://")[2].partition("?")
    file = unquote(path[1:])
    usable = path.startswith("/") and file not in ("", ":memory:") and "\0" not in file
    if not usable or options not in ("", "synchronous=full", "synchronous=normal"):
        raise InvalidInput(
            "A SQLite URL is sqlite:///file, or sqlite:////a/path if it is absolute, and its only "
            "option is ?synchronous=normal. For a store with no file, use memory://."
        )
    return SQLiteStore(file, timeout, durable=options != "synchronous=normal")
