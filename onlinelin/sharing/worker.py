"""One worker's side of a shared learner: its replica, its outbox, and what keeps them in step.

This, `choosing` and `settling` are free of I/O. A driver runs each step under a lock, and does the
exchanges between steps without it, so other callers may change anything across a `yield`.
"""

import secrets
from collections.abc import Sized
from contextlib import suppress
from typing import Any

from onlinelin.errors import StoreUnavailable
from onlinelin.serving import codec, records
from onlinelin.serving.controls import Control
from onlinelin.serving.query import Query
from onlinelin.serving.records import Flag
from onlinelin.serving.replica import Replica, fingerprint
from onlinelin.serving.status import Status
from onlinelin.sharing.follower import Follower, Steps
from onlinelin.sharing.outbox import Outbox, has_room
from onlinelin.sharing.store import Verdict


class Worker:
    def __init__(self, name: str, buffered: bool) -> None:
        self.follower = Follower(name, Flag.STALE if buffered else 0, self._history_changed)
        self.buffered = buffered
        self.detach()

    def detach(self) -> None:
        """Start afresh as one more worker. After a fork, the parent still sends its own outbox."""
        self.outbox = Outbox()
        self.follower.rng.reseed()
        self.serial = secrets.randbelow(2**52)
        self.mine: dict[bytes, None] = {}  # Chosen here, and not known to be settled.

    def _history_changed(self, old: Replica) -> None:
        """Keep only as much of the outbox as means the same in the new history."""
        new, outbox = self.follower.replica, self.outbox
        if new.signer is not old.signer:
            outbox.settlements.clear()
            self.mine.clear()
        if _meaning(new) != _meaning(old):
            outbox.drop_tickets()
        for key, ticket in outbox.tickets.items():
            header = records.header(ticket)._replace(epoch=new.setup.epoch)
            outbox.tickets[key] = records.HEADER.pack(*header) + ticket[records.HEADER.size :]

    def has_errands(self) -> bool:
        """Whether the driver should keep calling `flush` in the background."""
        return self.buffered or self.follower.down or bool(self.outbox)

    def waiting(self) -> int:
        """About how many decisions are open."""
        return self.follower.reply.open + len(self.outbox.tickets)

    def flush_some(self) -> Steps[None]:
        """One exchange, with the oldest of the outbox unless another caller is sending that."""
        outbox = self.outbox
        if outbox.sending:
            yield from self.follower.exchange()
            return
        tickets, settlements = outbox.oldest()
        outbox.sending = True
        try:
            reply = yield from self.follower.exchange(tickets=tickets, settlements=settlements)
        finally:
            outbox.sending = False
        if reply.verdict == Verdict.DONE:
            outbox.sent(tickets, settlements)

    def flush(self) -> Steps[None]:
        """Send what is in the outbox now, and catch up. Other callers may be adding to it."""
        queues = self.outbox.tickets, self.outbox.settlements
        ends = [(kept, next(reversed(kept))) for kept in queues if kept]
        yield from self.flush_some()
        while any(newest in kept for kept, newest in ends):
            yield from self.flush_some()

    def make_room(self, kept: Sized, count: int) -> Steps[None]:
        """In one of the outbox's queues."""
        while not has_room(kept, count):
            yield from self.flush_some()

    def try_to_catch_up(self) -> Steps[None]:
        with suppress(StoreUnavailable):
            if not self.follower.down:
                yield from self.follower.exchange()

    def control(self, control: Control) -> Steps[None]:
        yield from self.flush()
        token = secrets.token_bytes(16)
        while True:
            setup = self.follower.replica.setup
            prepared = control.prepared(setup)
            prepared.apply(setup).build()  # Raises now whatever would stop a fold later.
            entry = codec.pack([type(prepared).__name__, vars(prepared), token])
            reply = yield from self.follower.exchange(control=entry, epoch=setup.epoch)
            if reply.verdict == Verdict.DONE or token in reply.log:  # A client may send it twice.
                return

    def probabilities(self, asked: Query | None) -> Steps[dict[Any, float]]:
        yield from self.try_to_catch_up()
        return self.follower.replica.probabilities(asked, self.waiting())

    def status(self) -> Steps[Status]:
        follower = self.follower
        yield from self.flush()
        while follower.reply.backlog:
            yield from follower.exchange()
        reply = follower.reply
        return follower.replica.status(
            reply.open,
            duplicate=reply.duplicate,
            late=reply.late,
            unknown=reply.unknown,
            unrecorded=self.outbox.unrecorded,
            history_changes=follower.history_changes,
        )

    def state(self) -> Steps[dict[str, Any]]:
        """A copy of the current fold."""
        yield from self.flush()
        return dict(codec.unpack(codec.pack(self.follower.replica.dump(self.follower.reply.open))))


def _meaning(replica: Replica) -> tuple[bytes, ...]:
    """All that a ticket refers to. Another history may have given an arm's number to another."""
    return replica.signer.secret, fingerprint(replica.definition), codec.pack(replica.setup.derived)
