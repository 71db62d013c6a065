"""Keeping a replica in step with a store's log.

Replies may come in any order, since threads and tasks share one follower. Each is applied from
where the replica now stands, so no entry is folded twice.
"""

import logging
import time
from collections.abc import Callable, Generator
from typing import Any, TypeVar

from onlinelin.errors import HistoryChanged, NotFound, StoreUnavailable
from onlinelin.parts.streams import Purpose, stream
from onlinelin.serving import codec
from onlinelin.serving.entries import entries
from onlinelin.serving.replica import Replica
from onlinelin.sharing.store import NOWHERE, Reply, Request, Verdict

_Result = TypeVar("_Result")
# Protocol logic does no I/O. It yields a request, and its driver sends back the store's reply or
# throws in whatever was raised.
Steps = Generator[Request, Reply | None, _Result]

_log = logging.getLogger("onlinelin")


class Follower:
    replica: Replica
    reply: Reply  # The newest, for its counts.

    def __init__(self, name: str, flags: int, on_change: Callable[[Replica], None]) -> None:
        """`on_change` is given the old replica, once one from another history has replaced it."""
        self.name = name
        self.rng = stream(None, Purpose.LEARNER)
        self.down = False  # Whether the last exchange failed.
        self.history_changes = 0
        self.abandoned: Replica | None = None  # What this worker knew before the last change.
        self._flags, self._on_change = flags, on_change
        self._cursor = NOWHERE
        self._loads = 0
        self._clock_offset = 0.0

    def now(self) -> float:
        """The store's time, which all deadlines use."""
        return time.monotonic() + self._clock_offset

    def exchange(self, **writes: Any) -> Steps[Reply]:
        """Send a request, and catch up with the reply."""
        loads, sent = self._loads, time.monotonic()
        try:
            reply = yield Request(self._cursor, **writes)
            if reply is None:
                raise self._missing()
        except StoreUnavailable as error:
            if not self.down and self._loads:
                _log.warning("%r is serving from its last known state. %s", self.name, error)
            self.down = True
            raise
        self.down = False
        # The store read its clock between then and now. A slow reply must not set ours back.
        least, most = reply.now - time.monotonic(), reply.now - sent
        self._clock_offset = min(max(self._clock_offset, least), most)
        if loads == self._loads:  # Otherwise it is about a history that has been replaced.
            self._follow(reply)
        if reply.wants_snapshot and self._cursor != NOWHERE:
            try:
                yield from self.exchange(snapshot=codec.seal(self.replica.dump(reply.open)))
            except StoreUnavailable:
                return reply  # What was asked for is done, and the store will ask again.
        return reply

    def _missing(self) -> Exception:
        if not self._loads:
            return NotFound(f"The store has no learner named {self.name!r}. Make it with create().")
        return HistoryChanged(
            f"The store no longer holds {self.name!r}: it was deleted, evicted or lost in a "
            "restart. Nothing was written. Restore it from a backup or this handle's rescue()."
        )

    def _follow(self, reply: Reply) -> None:
        seen, replaced = self._cursor, reply.verdict == Verdict.REPLACED
        if replaced and seen != NOWHERE:
            self.history_changes += 1
            self.abandoned = self.replica
            _log.error("%s", self.changed())
        if seen == NOWHERE and not replaced:
            return  # Another caller's fold was interrupted, so the next request reloads.
        skip = 0 if replaced else seen.position - reply.start
        if skip > 0 and reply.log[skip - 8 : skip] != seen.witness:
            return  # An overtaken reply.
        before = self.replica if replaced and self._loads else None
        self._cursor = NOWHERE  # An interrupted fold must not be continued.
        if replaced or skip < 0:
            self._load(reply.snapshot)
        for entry in entries(reply.log, max(skip, 0)):
            self.replica.follow(entry)
        self._cursor, self.reply = reply.cursor, reply
        self._loads += replaced
        if before:
            self._on_change(before)

    def _load(self, snapshot: bytes) -> None:
        loaded = Replica.load(codec.unseal(snapshot), self.rng, self._flags)
        if self._loads and loaded.signer.secret == self.replica.signer.secret:
            loaded.signer = self.replica.signer  # Decisions recognise theirs by identity.
        self.replica = loaded

    def changed(self) -> HistoryChanged:
        return HistoryChanged(
            f"The store's history of {self.name!r} is not the one that this worker had seen: it "
            "was restored, created again, or lost writes in a failover. The worker has reloaded "
            "it and wrote nothing, so retry. What it knew before is in this handle's rescue()."
        )
