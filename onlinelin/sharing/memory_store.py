"""`memory://`: a store for the threads of one process, for tests and demos."""

import time
from collections import deque
from collections.abc import Callable

from onlinelin.serving.forks import ForkSafe
from onlinelin.serving.journal import Journal
from onlinelin.sharing import rules
from onlinelin.sharing.store import Diagnosis, Founding, Reply, Request


class _Queue(deque[bytes]):
    def first(self) -> bytes | None:
        return self[0] if self else None


class _Tables:
    def __init__(self, founding: Founding) -> None:
        self.meta = rules.Meta.of(founding)
        self.snapshot = founding.snapshot
        self.ledger: dict[bytes, bytes] = {}
        self.pending, self.graves = _Queue(), _Queue()
        self.journal = Journal(founding.generation)
        self.checkpoints = deque([(self.meta.head, founding.snapshot)])

    def read(self, start: int, end: int) -> bytes | None:
        return self.journal.read(start, end)

    def append(self, entry: bytes) -> None:
        self.journal.append(entry)

    def trim(self, position: int) -> None:
        self.journal.trim(position)
        while self.checkpoints and self.checkpoints[0][0] < position:
            self.checkpoints.popleft()

    def keep_checkpoint(self, position: int, snapshot: bytes) -> None:
        self.checkpoints.append((position, snapshot))


class MemoryStore(ForkSafe):
    """Pass one in place of a URL to give the store a `clock` of your own."""

    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self._clock = clock
        self._learners: dict[str, _Tables] = {}
        self._guard()

    def _forked(self) -> None:
        """The child has a copy of its own."""

    def create(self, name: str, founding: Founding, *, replace: bool = False) -> bool:
        with self._lock:
            if replace or name not in self._learners:
                self._learners[name] = _Tables(founding)
            return self._learners[name].meta.generation == founding.generation

    def exchange(self, name: str, request: Request) -> Reply | None:
        with self._lock:
            tables = self._learners.get(name)
            return None if tables is None else rules.exchange(tables, request, self._clock())

    def open_tickets(self, name: str) -> list[bytes]:
        with self._lock:
            values = self._learners[name].ledger.values() if name in self._learners else ()
            return list(filter(None, map(rules.ticket_in, values)))

    def open_ticket(self, name: str, key: bytes) -> bytes | None:
        tables = self._learners.get(name)
        return rules.ticket_in(tables.ledger.get(key)) if tables else None

    def read_log(self, name: str, start: int) -> tuple[int, bytes]:
        with self._lock:
            tables = self._learners.get(name)
            return tables.journal.page(start) if tables else (start, b"")

    def checkpoints(self, name: str) -> list[tuple[int, bytes]]:
        with self._lock:
            return [*self._learners[name].checkpoints][::-1] if name in self._learners else []

    def names(self) -> list[str]:
        return sorted(self._learners)

    def delete(self, name: str) -> bool:
        with self._lock:
            return self._learners.pop(name, None) is not None

    def diagnose(self, name: str) -> Diagnosis:
        problem = "Everything is lost when this process ends. Use sqlite:// or redis:// to keep it."
        retention = self._learners[name].meta.retention if name in self._learners else 0
        return Diagnosis({"store": "memory"}, [problem], retention, None, None)

    def close(self) -> None:
        """Its learners last as long as the process."""


_stores: dict[str, MemoryStore] = {}


def open_store(url: str, timeout: float) -> MemoryStore:
    """Handles that give the same URL share one store."""
    return _stores.setdefault(url.partition("://")[2].strip("/"), MemoryStore())
