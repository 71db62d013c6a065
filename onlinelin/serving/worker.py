"""A shared learner's verbs, written once and free of I/O.

A driver runs each step under a lock, and does the exchanges between steps without it.
"""

import secrets
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any, TypeVar

from onlinelin import checks, limits
from onlinelin.errors import InvalidInput, StoreUnavailable
from onlinelin.serving import codec, records
from onlinelin.serving.controls import Control
from onlinelin.serving.decisions import Decision, Decisions, Outcome, ambiguous, request_digest
from onlinelin.serving.follower import Follower, Steps
from onlinelin.serving.outbox import CAPACITY, Outbox
from onlinelin.serving.query import Query
from onlinelin.serving.records import KEY_BYTES, Flag
from onlinelin.serving.status import Status
from onlinelin.serving.store import CHUNK, Reply, Verdict

_Result = TypeVar("_Result")
_OUTCOMES = {ord(outcome[0]): outcome for outcome in Outcome}


class Worker:
    def __init__(self, name: str, buffered: bool) -> None:
        self.follower = Follower(name, Flag.STALE if buffered else 0)
        self.buffered = buffered
        self.detach()

    def detach(self) -> None:
        """Start afresh as one more worker. After a fork, the parent still sends its own outbox."""
        self.outbox = Outbox()
        self.follower.rng.reseed()
        self._serial = secrets.randbelow(2**52)
        self._mine: dict[bytes, None] = {}  # Chosen here, and not known to be settled.

    def has_errands(self) -> bool:
        """Whether the driver should keep calling `flush` in the background."""
        return bool(self.outbox) or self.follower.down

    def _exchange(self, **writes: Any) -> Steps[Reply]:
        before = self.follower.replica
        reply = yield from self.follower.exchange(**writes)
        if reply.verdict == Verdict.REPLACED and self.follower.replica.signer is not before.signer:
            self.outbox.discard()
            self._mine.clear()
        return reply

    # Choosing

    def choose(self, asked: Query | None, key: str | int | None) -> Steps[Decision]:
        request = b"" if key is None else request_digest(key)
        if served := self._served(request):
            return served
        draw = partial(self._draw_one, asked)
        for attempt in count():
            decision = yield from self._with_current_arms(draw)
            reply = yield from self._open([decision._ticket], attempt, request)
            if reply is None:
                if not self.buffered:
                    decision._ticket = records.flagged(decision._ticket, Flag.STALE)
                self.outbox.add([decision._ticket], request)
            elif reply.recalled:
                decision = self.follower.replica.recall(reply.recalled)
            elif reply.verdict != Verdict.DONE:
                continue
            break
        self._remember([decision._ticket[:KEY_BYTES]])
        return decision

    def choose_many(self, n: int, asked: Query | None) -> Steps[Decisions]:
        n = checks.count(n, "The number of decisions")
        draw = partial(self._draw_many, n, asked)
        for attempt in count():
            batch = yield from self._with_current_arms(draw)
            tickets = records.rows(batch._tickets)
            reply = (yield from self._open(tickets[:CHUNK], attempt, b"")) if n else None
            if reply is None or reply.verdict == Verdict.DONE:
                break
        recorded = 0 if reply is None else CHUNK
        with suppress(StoreUnavailable):
            while 0 < recorded < n:
                reply = yield from self._exchange(tickets=tickets[recorded : recorded + CHUNK])
                recorded += CHUNK if reply.verdict == Verdict.DONE else 0
        if recorded < n:
            records.flag_rows(batch._tickets[recorded:], Flag.STALE)
            yield from self._keep(records.rows(batch._tickets[recorded:]))
        self._remember(batch._keys)
        return batch

    def _draw_one(self, asked: Query | None) -> Decision:
        return self.follower.replica.draw(asked, *self._stamp(1))

    def _draw_many(self, n: int, asked: Query | None) -> Decisions:
        return self.follower.replica.draw_many(n, asked, *self._stamp(n))

    def _stamp(self, n: int) -> tuple[float, int, int]:
        """The time, the first serial number, and the number open, for `n` new decisions."""
        waiting = self._waiting()
        if waiting + n > limits.OPEN:
            limits.check("open decisions", waiting + n, limits.OPEN, "Shorten `wait`.")
        self._serial += n
        return self.follower.now(), self._serial - n, waiting

    def _waiting(self) -> int:
        return self.follower.reply.open + len(self.outbox.tickets)

    def _with_current_arms(self, attempt: Callable[[], _Result]) -> Steps[_Result]:
        """Catch up before refusing a name: another worker may have added or resumed that arm."""
        try:
            return attempt()
        except InvalidInput:
            yield from self._try_to_catch_up()
            return attempt()

    def _open(self, tickets: list[bytes], attempt: int, request: bytes) -> Steps[Reply | None]:
        """Have the store record new decisions. None if they must wait in the outbox."""
        follower = self.follower
        try:
            if follower.down:
                return None
            if self.buffered and not request:
                while self.outbox and not self.outbox.has_room(len(tickets)):
                    yield from self.flush_some()
                return None
            epoch = records.header(tickets[0]).epoch
            return (
                yield from self._exchange(
                    tickets=tickets, epoch=epoch, fresh=attempt == 0, request=request
                )
            )
        except StoreUnavailable:
            return None

    def _keep(self, tickets: list[bytes]) -> Steps[None]:
        """Put a batch in the outbox, making room as it goes while the store answers."""
        for start in range(0, len(tickets), CHUNK):
            with suppress(StoreUnavailable):
                while not (self.follower.down or self.outbox.has_room(CHUNK)):
                    yield from self.flush_some()
            self.outbox.add(tickets[start : start + CHUNK])

    def _served(self, request: bytes) -> Decision | None:
        """The decision that a request got during an outage, if that is not yet `wait` ago."""
        ticket, replica = self.outbox.requests.get(request), self.follower.replica
        if ticket and self.follower.now() - records.issued_at(ticket) < (
            replica.definition.wait or 0
        ):
            return replica.recall(ticket)
        return None

    def _remember(self, keys: Iterable[bytes]) -> None:
        self._mine.update(dict.fromkeys(keys))
        if len(self._mine) > CAPACITY:  # Only whether there is exactly one matters.
            self._mine = dict.fromkeys(list(self._mine)[-CHUNK:])

    # Settling

    def observe(self, loss: Any, decision: Decision | str | None) -> Steps[Outcome]:
        replica = self.follower.replica
        settlement = replica.definition.settlement(loss)
        key = self._only_open() if decision is None else replica.signer.key_of(decision)
        return (yield from self._settle([key], [settlement]))[0]

    def observe_many(
        self, losses: Any, decisions: Iterable[Decision | str]
    ) -> Steps[list[Outcome]]:
        replica = self.follower.replica
        keys = replica.signer.keys_of(decisions)
        settlements, outcomes = replica.definition.settlements(losses, len(keys)), []
        for start in range(0, len(keys), CHUNK):
            part = slice(start, start + CHUNK)
            outcomes += yield from self._settle(keys[part], settlements[part])
        return outcomes

    def observe_eventually(self, loss: Any, decision: Decision) -> Steps[None]:
        """`observe` for a caller who cannot retry. In an outage it waits in the outbox."""
        with suppress(StoreUnavailable):
            if not self.follower.down:
                yield from self.observe(loss, decision)
                return
        replica = self.follower.replica
        if self.outbox.has_room(1) and (key := replica.signer.key_of(decision)):
            self._queue(key, replica.definition.settlement(loss))

    def _only_open(self) -> bytes:
        keys = list(self._mine)
        if len(keys) > 1:  # Other workers, or expiry, have settled those before the oldest open.
            oldest, unsent = self.follower.reply.oldest, self.outbox.tickets
            keys[:-1] = [
                key for key in keys[:-1] if key in unsent or records.issued_at(key) >= oldest
            ]
            self._mine = dict.fromkeys(keys)
        if len(keys) != 1:
            raise ambiguous(len(keys))
        return keys[0]

    def _settle(self, keys: Sequence[bytes], settlements: list[bytes]) -> Steps[list[Outcome]]:
        outbox = self.outbox
        if self.buffered and all(keys):
            while not outbox.has_room(len(keys)):
                yield from self.flush_some()
            return list(map(self._queue, keys, settlements))
        keyed = [key + settlement for key, settlement in zip(keys, settlements, strict=True) if key]
        unsent = [outbox.tickets[key] for key in keys if key in outbox.tickets]
        reply = yield from self._exchange(
            tickets=unsent, settlements=keyed, unknown=len(keys) - len(keyed)
        )
        if reply.verdict != Verdict.DONE:
            raise self.follower.changed()
        outbox.sent(unsent)
        outcomes, letters = [], iter(reply.outcomes)
        for key in keys:
            outcomes.append(_OUTCOMES[next(letters)] if key else Outcome.UNKNOWN)
            self._mine.pop(key, None)
        return outcomes

    def _queue(self, key: bytes, settlement: bytes) -> Outcome:
        if key in self.outbox.settlements:
            return Outcome.DUPLICATE
        self.outbox.settlements[key] = key + settlement
        self._mine.pop(key, None)
        return Outcome.QUEUED

    # Everything else

    def flush_some(self) -> Steps[None]:
        """One exchange, with the oldest of the outbox unless another caller is sending that."""
        outbox = self.outbox
        if outbox.sending:
            yield from self._exchange()
            return
        tickets, settlements = outbox.oldest()
        outbox.sending = True
        try:
            reply = yield from self._exchange(tickets=tickets, settlements=settlements)
        finally:
            outbox.sending = False
        if reply.verdict == Verdict.DONE:
            outbox.sent(tickets, settlements)

    def flush(self) -> Steps[None]:
        """Send what is in the outbox now, and catch up. Other threads may be adding to it."""
        waiting = [
            (kept, next(reversed(kept)))
            for kept in (self.outbox.tickets, self.outbox.settlements)
            if kept
        ]
        yield from self.flush_some()
        while any(newest in kept for kept, newest in waiting):
            yield from self.flush_some()

    def _try_to_catch_up(self) -> Steps[None]:
        with suppress(StoreUnavailable):
            if not self.follower.down:
                yield from self._exchange()

    def control(self, control: Control) -> Steps[None]:
        yield from self.flush()
        token = secrets.token_bytes(16)
        while True:
            setup = self.follower.replica.setup
            prepared = control.prepared(setup)
            prepared.apply(setup).build()  # Raises now whatever would stop a fold later.
            entry = codec.pack([type(prepared).__name__, vars(prepared), token])
            reply = yield from self._exchange(control=entry, epoch=setup.epoch)
            if reply.verdict == Verdict.DONE or token in reply.log:  # A client may send it twice.
                return

    def probabilities(self, asked: Query | None) -> Steps[dict[Any, float]]:
        yield from self._try_to_catch_up()
        return self.follower.replica.probabilities(asked, self._waiting())

    def status(self) -> Steps[Status]:
        follower = self.follower
        yield from self.flush()
        while follower.reply.backlog:
            yield from self._exchange()
        reply = follower.reply
        return follower.replica.status(
            reply.open,
            duplicate=reply.duplicate,
            late=reply.late,
            unknown=reply.unknown,
            unrecorded=self.outbox.unrecorded,
            history_changes=follower.history_changes,
        )
