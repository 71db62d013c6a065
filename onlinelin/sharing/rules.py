"""The rules of an exchange, over any tables that the caller changes atomically.

Redis applies the same rules in Lua, where alone it can be atomic. One test suite holds both.
"""

import math
from dataclasses import dataclass
from typing import Protocol

from onlinelin.serving.entries import CONTROL, RECORDS, entry
from onlinelin.serving.records import KEY_BYTES, issued_at
from onlinelin.sharing.store import Cursor, Founding, Reply, Request, Verdict

# A worker this many bytes behind, some 300 decisions, redraws from the current model.
MOST_LAG = 32_768
# A longer silence may have been an outage. It is also the most that a worker's clock may be off.
GAP_SECONDS = 5.0
# After a gap, this long is left for outcomes to be retried before their decisions expire.
GRACE_SECONDS = 60.0
# An exchange tidies this many keys, and two more for each that it brings, so it keeps up.
SWEEP = 256
# A snapshot is due after this many bytes of log, or after its own size if that is more.
SNAPSHOT_EVERY = 262_144
# The most checkpoints over the log that is kept.
CHECKPOINTS = 16

# The first byte of a value in the ledger. A settlement is parked if it comes before its ticket.
OPEN, PARKED, NAMED, TOMBSTONE = b"o", b"p", b"n", b"t"


@dataclass
class Meta:
    generation: bytes
    epoch: int
    wait: float
    unanswered: bytes
    retention: int
    snapshot_size: int
    head: int = 8
    snapshot_at: int = 8
    asked_at: int = 8  # Where a worker was last asked for a snapshot.
    checkpoint_at: int = 8
    opened: int = 0
    open: int = 0
    oldest: float = math.inf
    last_call: float = 0.0
    grace_ends: float = 0.0
    gap_began: float = 0.0
    buried: float = 0.0  # The newest decision whose tombstone is gone.
    duplicate: int = 0
    late: int = 0
    unknown: int = 0

    @classmethod
    def of(cls, new: Founding) -> "Meta":
        return cls(
            new.generation, new.epoch, new.wait, new.unanswered, new.retention, len(new.snapshot)
        )


class Ledger(Protocol):
    def get(self, key: bytes, /) -> bytes | None: ...
    def __setitem__(self, key: bytes, value: bytes, /) -> None: ...
    def pop(self, key: bytes, default: None, /) -> object: ...


class Queue(Protocol):
    def append(self, item: bytes, /) -> None: ...
    def popleft(self) -> bytes: ...
    def first(self) -> bytes | None: ...


class Tables(Protocol):
    meta: Meta
    snapshot: bytes

    @property
    def ledger(self) -> Ledger: ...

    @property
    def pending(self) -> Queue:
        """Keys in the order they were opened, from the oldest that is still open."""

    @property
    def graves(self) -> Queue:
        """What to delete from the ledger once it is `wait` old: a key, or a time and a name."""

    def read(self, start: int, end: int) -> bytes | None:
        """Part of the log; None if it has been trimmed."""

    def append(self, entry: bytes) -> None:
        """Add to the log, at `meta.head`."""

    def trim(self, position: int) -> None:
        """Drop checkpoints from before `position`, and any whole entries that end before it."""

    def keep_checkpoint(self, position: int, snapshot: bytes) -> None:
        """A new learner's tables start with its first snapshot kept."""


def ticket_in(value: bytes | None) -> bytes | None:
    """The ticket in a value of the ledger, if that is an open one."""
    return value[1:] if value and value.startswith(OPEN) else None


def exchange(tables: Tables, request: Request, now: float) -> Reply:
    meta, seen = tables.meta, request.cursor
    verdict, outcomes, recalled, backlog, wants_snapshot = Verdict.DONE, b"", b"", False, False
    witness = tables.read(seen.position - 8, seen.position) if seen.position <= meta.head else b""
    if (
        seen.generation != meta.generation
        or seen.opened > meta.opened
        or witness not in (seen.witness, None)
    ):
        verdict = Verdict.REPLACED
    elif request.request and (named := tables.ledger.get(request.request)):
        recalled = named[1:]
    elif _behind(tables, request, now):
        verdict = Verdict.BEHIND

    # Send the log or the snapshot, whichever is less to read.
    from_snapshot = witness is None or meta.snapshot_at - seen.position > meta.snapshot_size
    from_snapshot = from_snapshot or verdict is Verdict.REPLACED
    start, snapshot = (meta.snapshot_at, tables.snapshot) if from_snapshot else (seen.position, b"")

    if verdict is Verdict.DONE and not recalled:
        write = _Write(tables, now)
        outcomes, backlog = write.apply(request)
        wants_snapshot = meta.head - meta.asked_at > max(SNAPSHOT_EVERY, meta.snapshot_size)
        if wants_snapshot:
            meta.asked_at = meta.head
    log = tables.read(start - 8, meta.head) or b""
    if verdict is Verdict.DONE and request.snapshot and seen.position > meta.snapshot_at:
        tables.snapshot, meta.snapshot_size = request.snapshot, len(request.snapshot)
        meta.snapshot_at = seen.position
        if seen.position - meta.checkpoint_at > meta.retention / CHECKPOINTS:
            tables.keep_checkpoint(seen.position, request.snapshot)
            meta.checkpoint_at = seen.position
        tables.trim(min(meta.snapshot_at, meta.head - meta.retention))
    return Reply(
        verdict,
        Cursor(meta.generation, meta.head, log[-8:], meta.opened),
        now,
        start,
        snapshot,
        log[8:],
        outcomes,
        recalled,
        meta.open,
        meta.oldest,
        meta.duplicate,
        meta.late,
        meta.unknown,
        backlog,
        wants_snapshot,
    )


def _behind(tables: Tables, request: Request, now: float) -> bool:
    """Whether to refuse. It never depends on the action drawn, so a redraw adds no bias."""
    meta, tickets = tables.meta, request.tickets
    if tickets and tables.ledger.get(tickets[0][:KEY_BYTES]):
        return False  # This request has been here before, and was accepted.
    return request.epoch not in (-1, meta.epoch) or (
        request.fresh
        and (
            meta.head - request.cursor.position > MOST_LAG
            or abs(now - issued_at(tickets[0])) > min(meta.wait / 2, GAP_SECONDS)
        )
    )


class _Write:
    def __init__(self, tables: Tables, now: float) -> None:
        self.tables, self.meta, self.ledger, self.now = tables, tables.meta, tables.ledger, now
        self.records: list[bytes] = []

    def apply(self, request: Request) -> tuple[bytes, bool]:
        meta = self.meta
        meta.unknown += request.unknown
        for ticket in request.tickets:
            self._open(ticket)
        if request.request:
            self.ledger[request.request] = NAMED + request.tickets[0]
            self.tables.graves.append(request.tickets[0][:8] + request.request)
        # Outcomes come before expiry, so one whose decision is still in the ledger always wins.
        outcomes = b"".join(map(self._settle, request.settlements))
        cutoff, budget = self._cutoff(), SWEEP + 2 * len(request.tickets)
        backlog = self._expire(cutoff, budget + len(request.settlements))
        self._bury(cutoff, budget + len(request.settlements))
        if self.records:
            self._log(RECORDS, b"".join(self.records))
        if request.control:
            self._log(CONTROL, request.control)
            meta.epoch += 1
        return outcomes, backlog

    def _open(self, ticket: bytes) -> None:
        key = ticket[:KEY_BYTES]
        held = self.ledger.get(key)
        if held is None and issued_at(key) <= self.meta.buried:
            self.meta.late += 1  # It may have been opened and settled before.
        elif held is None:
            self.ledger[key] = OPEN + ticket
            self.tables.pending.append(key)
            self.meta.open += 1
            self.meta.opened += 1
        elif held.startswith(PARKED):
            self._record(key, ticket + held[1:])

    def _settle(self, keyed: bytes) -> bytes:
        key, settlement = keyed[:KEY_BYTES], keyed[KEY_BYTES:]
        held, time = self.ledger.get(key), issued_at(key)
        if held is not None and held.startswith(OPEN):
            self._record(key, held[1:] + settlement)
            self.meta.open -= 1
            return b"a"
        if held is None and time > self.meta.buried:
            self.ledger[key] = PARKED + settlement
            self.tables.graves.append(key)
            return b"q"
        if held is None or time <= self.now - self.meta.wait:
            self.meta.late += 1
            return b"l"
        self.meta.duplicate += 1
        return b"d"

    def _record(self, key: bytes, record: bytes) -> None:
        self.records.append(record)
        self.ledger[key] = TOMBSTONE

    def _cutoff(self) -> float:
        """Decisions made by this time are due. The clock stops for a gap and its grace."""
        meta, now = self.meta, self.now
        if (
            meta.last_call
            and now >= meta.grace_ends
            and now - meta.last_call > min(meta.wait, GAP_SECONDS)
        ):
            meta.gap_began, meta.grace_ends = meta.last_call, now + min(meta.wait, GRACE_SECONDS)
        meta.last_call = now
        return (now if now >= meta.grace_ends else meta.gap_began) - meta.wait

    def _expire(self, cutoff: float, budget: int) -> bool:
        """Move on to the oldest decision that may stay open; True if the budget ran out first."""
        pending, meta = self.tables.pending, self.meta
        while (key := pending.first()) is not None:
            meta.oldest, held = issued_at(key), self.ledger.get(key) or TOMBSTONE
            if held.startswith(OPEN) and meta.oldest > cutoff:
                return False
            if (budget := budget - 1) < 0:
                return True
            if held.startswith(OPEN):
                self._record(key, held[1:] + meta.unanswered)
                meta.open -= 1
            self.tables.graves.append(pending.popleft())
        meta.oldest = math.inf
        return False

    def _bury(self, cutoff: float, budget: int) -> None:
        graves = self.tables.graves
        for _ in range(budget):
            if (item := graves.first()) is None or issued_at(item) > cutoff:
                break
            self.ledger.pop(graves.popleft()[-KEY_BYTES:], None)
            self.meta.buried = max(self.meta.buried, issued_at(item))

    def _log(self, kind: bytes, body: bytes) -> None:
        logged = entry(kind, body, self.meta.open, self.meta.oldest, self.now)
        self.tables.append(logged)
        self.meta.head += len(logged)
