"""What a shared store must do. It moves bytes, and knows no maths.

For each learner a store keeps three things:

- The *ledger*: open tickets by key. A settled one leaves a tombstone until it is `wait` old, so
  any write can safely be sent twice.
- The *log*: one string of entries, each of settled records or one control. A position is a byte
  offset into it. It starts with the 8 bytes of the learner's generation.
- The *snapshot*: a worker's fold of the log up to a position. Some earlier ones are kept as
  *checkpoints*, from which any later model can be folded again.

Every change is one atomic `exchange`. Its rules are in `rules.py`, which a store written in Python
can use as it is.
"""

from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from typing import Any, NamedTuple, Protocol, runtime_checkable

from onlinelin.errors import InvalidInput, InvalidState, StoreUnavailable

# Of the way a store lays out a learner. What the bytes mean is versioned in the snapshot.
LAYOUT = 1
# The most tickets, and the most settlements, in one exchange: a store is never blocked for long.
CHUNK = 1_000
# How many seconds to wait for a store, unless told otherwise.
TIMEOUT = 1.0


class Cursor(NamedTuple):
    """How much of which history a worker has seen."""

    generation: bytes
    position: int
    witness: bytes  # The 8 bytes of the log that end at `position`.
    opened: int = 0  # How many tickets there have been. Opening one does not move the log.


NOWHERE = Cursor(b"", 0, b"")


class Founding(NamedTuple):
    """A new learner."""

    generation: bytes
    snapshot: bytes
    epoch: int
    wait: float
    unanswered: bytes  # The settlement of a decision that expires.
    retention: int  # How many bytes of log to keep.


class Request(NamedTuple):
    cursor: Cursor
    tickets: Sequence[bytes] = ()  # To open.
    settlements: Sequence[bytes] = ()  # Each follows its decision's key.
    epoch: int = -1  # If given, write nothing unless just this many controls have been logged.
    fresh: bool = False  # Write nothing if the worker's log or clock is far behind.
    request: bytes = b""  # If a ticket was opened under this name, return it in place of this one.
    control: bytes = b""
    snapshot: bytes = b""  # The fold up to `cursor`.
    unknown: int = 0  # How many ids the worker has refused, to be counted.
    timeout: float | None = None  # Seconds to wait for the reply, in place of the store's own.


class Verdict(IntEnum):
    DONE = 0
    BEHIND = 1  # Nothing was written: catch up, and decide again.
    REPLACED = 2  # Nothing was written: the cursor is not in this history.


class Reply(NamedTuple):
    verdict: int
    cursor: Cursor  # The end of the log.
    now: float
    start: int  # Where `log` begins: at the request's cursor, or else at the snapshot.
    snapshot: bytes
    log: bytes
    outcomes: bytes  # The first letter of each settlement's `Outcome`.
    recalled: bytes
    open: int
    oldest: float  # When the oldest open decision was made; infinite if none is open.
    duplicate: int
    late: int
    unknown: int
    backlog: bool  # More decisions are due to expire than one exchange takes.
    wants_snapshot: bool


class Diagnosis(NamedTuple):
    facts: dict[str, str]  # Such as the server's version and how it persists.
    problems: list[str]  # Each says what can be lost, and which setting prevents it.
    retention: int
    used_bytes: int | None  # By this learner.
    free_bytes: int | None  # None if there is no limit, or it is not known.


@runtime_checkable
class Store(Protocol):
    """Safe under threads. Any method may raise `StoreUnavailable`."""

    def create(self, name: str, founding: Founding, *, replace: bool = False) -> bool:
        """Start a learner. False if another has the name, and was left alone."""

    def exchange(self, name: str, request: Request) -> Reply | None:
        """Apply a request atomically. None if there is no such learner, or part of it is lost."""

    def open_tickets(self, name: str) -> Iterable[bytes]:
        """At least the tickets that stay open throughout the call, and none settled before it."""

    def open_ticket(self, name: str, key: bytes) -> bytes | None:
        """A decision's ticket, if it is open."""

    def read_log(self, name: str, start: int) -> tuple[int, bytes]:
        """Some whole entries from `start`, and their position: later if the log was trimmed.

        There are none only at the end of the log.
        """

    def checkpoints(self, name: str) -> Iterable[tuple[int, bytes]]:
        """Earlier snapshots with their positions, newest first, as far back as the log goes."""

    def names(self) -> list[str]:
        """Of all its learners, sorted."""

    def delete(self, name: str) -> bool:
        """Remove all of a learner. False if there was none."""

    def diagnose(self, name: str) -> Diagnosis:
        """How safe a learner is here."""

    def close(self) -> None: ...


class AsyncStore(Protocol):
    """As much of a `Store` as serving needs. Its caller keeps the timeout, by cancelling."""

    async def exchange(self, name: str, request: Request) -> Reply | None: ...
    async def open_tickets(self, name: str) -> list[bytes]: ...
    async def close(self) -> None: ...


def unavailable(store: str, reason: object) -> StoreUnavailable:
    return StoreUnavailable(
        f"{store} is unavailable ({reason}). A write may or may not have been made, and is safe "
        "to retry."
    )


def wrong_layout(found: object) -> InvalidState:
    return InvalidState(
        f"The store holds this learner in layout version {found}, and this release reads {LAYOUT}. "
        "Nothing was changed. Upgrade onlinelin."
    )


def _adapter(url: object) -> EntryPoint:
    """Adapters register under `onlinelin.stores`, by scheme. A client goes by its package."""
    adapters = entry_points(group="onlinelin.stores")
    if isinstance(url, str):
        schemes = [url.partition("://")[0].lower()] if "://" in url else []
    else:
        schemes = [kind.__module__.partition(".")[0] for kind in type(url).__mro__]
    for scheme in schemes:
        if scheme in adapters.names:
            return adapters[scheme]
    # No part of the URL is shown: any part of a mistyped one could be its password.
    known = ", ".join(f"{name}://" for name in sorted(adapters.names))
    raise InvalidInput(f"A store's URL must begin with one of {known}.")


def open_store(url: Any, timeout: float) -> Store:
    """The store for a URL or a client."""
    opener: Callable[[Any, float], Store] = _adapter(url).load()
    return opener(url, timeout)


def open_async_store(url: Any, timeout: float) -> Store | AsyncStore:
    """The same for asyncio, from the adapter's own `open_async_store` if it has one."""
    adapter = _adapter(url)
    opener = getattr(import_module(adapter.module), "open_async_store", adapter.load())
    store: Store | AsyncStore = opener(url, timeout)
    return store
