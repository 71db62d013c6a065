"""One way to read a learner's log and open decisions, in this process or in a store."""

import math
import struct
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, NamedTuple

from onlinelin.errors import HistoryChanged, InvalidInput, NotFound
from onlinelin.operations.standing import Standing
from onlinelin.operations.tickets import Tickets
from onlinelin.serving.entries import Entry, entries
from onlinelin.serving.learner import Learner
from onlinelin.sharing.connecting import check_handle, opened
from onlinelin.sharing.shared import SharedLearner
from onlinelin.sharing.store import NOWHERE, Cursor, Reply, Request, Store, Verdict

Source = Learner | SharedLearner | tuple[str | Store, str]

START = 8  # Of a log's first entry, after its generation.
# No request waits on an operator, who would rather wait than retry.
TIMEOUT = 5.0
_NO_EPOCH = 2**32  # A request that insists on it is answered, and writes nothing.
_TICKETS_AT_ONCE = 10_000


class Page(NamedTuple):
    start: int
    entries: list[Entry]  # Each one's `end` counts from `start`.
    after_gap: bool  # What was asked for before `start` has been trimmed.


class History(ABC):
    keeps_log = True

    @abstractmethod
    def standing(self) -> Standing:
        """Looking changes nothing in a store."""

    @abstractmethod
    def expire(self) -> None:
        """Settle what is overdue, as any worker's call would."""

    @abstractmethod
    def holds(self, cursor: Cursor) -> bool:
        """Whether the log is still the one that `cursor` came from."""

    @abstractmethod
    def _read(self, start: int) -> tuple[int, bytes]: ...

    @abstractmethod
    def _open(self) -> Iterable[bytes]: ...

    def position_before(self, time: float) -> tuple[int, float]:
        """Where to start reading for all that was logged since `time`, and when that was."""
        return START, -math.inf

    def open_tickets(self) -> Iterator[Tickets]:
        """Read these before `standing`: a decision that is missed here is then in its log."""
        tickets = iter(self._open())
        while joined := b"".join(islice(tickets, _TICKETS_AT_ONCE)):
            yield Tickets.parse(joined)

    def pages(self, start: int, end: Cursor) -> Iterator[Page]:
        while start < end.position:
            found, log = self._read(start)
            if not (log and found < end.position) and self.holds(end):
                yield Page(end.position, [], True)
                return
            try:
                logged = list(entries(log[: max(end.position - found, 0)]))
            except struct.error:
                break  # These bytes are from another history.
            if not logged:
                break
            yield Page(found, logged, found > start)
            start = found + logged[-1].end
        if not self.holds(end):
            raise HistoryChanged("The learner was replaced while its log was being read. Retry.")


class Local(History):
    def __init__(self, learner: Learner) -> None:
        self._learner, self._journal = learner, learner._journal
        self.keeps_log = self._journal is not None

    def standing(self) -> Standing:
        learner, journal = self._learner, self._journal
        with learner._lock:
            replica, ledger = learner._replica, learner._ledger
            shares = replica.dump(len(ledger))["shares"] if journal is None else None
            return Standing(
                replica.setup,
                replica.signer,
                Cursor(journal.generation, journal.head, b"") if journal else NOWHERE,
                learner._clock(),
                replica.counts.copy(),
                len(ledger),
                ledger.oldest(),
                dict(ledger.refused),
                shares,
            )

    def expire(self) -> None:
        self._learner.status()

    def holds(self, cursor: Cursor) -> bool:
        return cursor.generation == (self._journal or NOWHERE).generation

    def _read(self, start: int) -> tuple[int, bytes]:
        assert self._journal
        with self._learner._lock:
            return self._journal.page(start)

    def _open(self) -> list[bytes]:
        with self._learner._lock:
            return list(self._learner._ledger.tickets.values())


class Stored(History):
    def __init__(self, store: Store, name: str) -> None:
        check_handle(name, None)
        self.store, self.name = store, name

    def exchange(self, cursor: Cursor, **writes: Any) -> Reply:
        reply = self.store.exchange(self.name, Request(cursor, **writes))
        if reply is not None:
            return reply
        names = self.store.names()
        if self.name in names:
            raise NotFound(
                f"The store has lost part of {self.name!r}, perhaps to eviction. "
                "Restore it from a backup, or delete it."
            )
        if "://" in self.name:  # It may hold a password.
            raise NotFound("A URL was given in place of a learner's name.")
        others = ", ".join(map(repr, names[:20])) + ", ..." * (len(names) > 20)
        raise NotFound(f"The store has no learner named {self.name!r}. It has {others or 'none'}.")

    def standing(self) -> Standing:
        return Standing.of(self.exchange(NOWHERE))

    def expire(self) -> None:
        reply = self.exchange(NOWHERE)
        while (reply := self.exchange(reply.cursor)).backlog:
            pass

    def holds(self, cursor: Cursor) -> bool:
        return self.exchange(cursor, epoch=_NO_EPOCH).verdict != Verdict.REPLACED

    def checkpoints(self) -> Iterator[tuple[int, bytes, float]]:
        """Newest first: a position, the snapshot there, and when the next entry was logged."""
        for position, snapshot in self.store.checkpoints(self.name):
            found, log = self._read(position)
            if found == position:
                yield position, snapshot, next(entries(log)).time if log else math.inf

    def position_before(self, time: float) -> tuple[int, float]:
        found = ((at, then) for at, _, then in self.checkpoints() if then < time and at > START)
        return next(found, super().position_before(time))

    def _read(self, start: int) -> tuple[int, bytes]:
        return self.store.read_log(self.name, start)

    def _open(self) -> Iterable[bytes]:
        return self.store.open_tickets(self.name)


@contextmanager
def visit(url: str | Store) -> Iterator[Store]:
    """The store at `url`, closed afterwards if it was opened here."""
    with opened(url, TIMEOUT) as store:
        yield store
    if store is not url:
        store.close()


@contextmanager
def history_of(source: Source) -> Iterator[History]:
    match source:
        case Learner():
            yield Local(source)
        case SharedLearner():
            source.flush()
            yield Stored(source._store, source.name)
        case (url, name):
            with visit(url) as store:
                yield Stored(store, name)
        case _:
            # Its value is not shown: it may be a URL with a password.
            raise InvalidInput(
                "Expected a learner, a handle from connect(), or a pair (url, name); "
                f"got a {type(source).__name__}."
            )
