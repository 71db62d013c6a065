"""A learner that lives in one process."""

import json
import secrets
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import repeat
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from onlinelin import checks
from onlinelin.actions import ActionSet
from onlinelin.algorithms import Algorithm
from onlinelin.errors import InvalidInput
from onlinelin.parts.streams import Purpose, stream
from onlinelin.serving import codec, records
from onlinelin.serving.controls import Control, Controllable
from onlinelin.serving.decisions import Decision, Decisions, Outcome, ambiguous, request_digest
from onlinelin.serving.definition import CANCELLED, UNSET, Actions, Unset, define
from onlinelin.serving.entries import RECORDS, entry
from onlinelin.serving.forks import ForkSafe
from onlinelin.serving.journal import Journal
from onlinelin.serving.ledger import Ledger
from onlinelin.serving.query import Context, query
from onlinelin.serving.records import KEY_BYTES
from onlinelin.serving.replica import Remaining, Replica
from onlinelin.serving.status import Status
from onlinelin.serving.timing import Stopwatch

Clock = Callable[[], float]

# `choose` and `observe` take about 1 µs together, so they avoid every call and lookup they can.
_APPLIED, _PLAIN, _KEY = Outcome.APPLIED, (float, int), slice(KEY_BYTES)
_pack, _OBSERVED = records.PLAIN_SETTLEMENT.pack, float(records.Settled.OBSERVED)


class Learner(Controllable[None], ForkSafe):
    """Chooses among `actions`, and learns from the loss of each choice. Lower is better.

    Args:
        actions: A list of names, or an action set such as `Arms` or `Ball`.
        algorithm: A spec such as `Exp3()`. The default needs no rate, horizon or range.
        seed: Makes the draws repeatable.
        loss_range: The least and greatest possible loss. Others are refused.
        wait: After this many seconds, an unanswered decision is settled with `missing_loss`.
        missing_loss: Required with `wait`. None drops the decision, and counts it.
        min_probability: The least chance that any eligible arm has.
        retention: How many bytes of log to keep for `export`; about 100 for each decision.
        clock: Returns the time in seconds.

    It is safe under threads. After `fork`, each process has a learner of its own.

    >>> ads = Learner(["red", "green"])
    >>> decision = ads.choose()
    >>> decision.probability
    0.5
    >>> print(ads.observe(0.3, decision.id), ads.observe(0.3, decision.id))
    applied duplicate
    """

    def __init__(
        self,
        actions: Actions,
        algorithm: Algorithm | None = None,
        *,
        seed: int | None = None,
        loss_range: tuple[float, float] | None = None,
        wait: float | None = None,
        missing_loss: float | Unset | None = UNSET,
        min_probability: float = 0.0,
        retention: int = 0,
        clock: Clock = time.time,
    ) -> None:
        definition = define(
            actions,
            algorithm,
            loss_range=loss_range,
            wait=wait,
            missing_loss=missing_loss,
            min_probability=min_probability,
        )
        replica = Replica.new(definition, stream(seed, Purpose.LEARNER))
        self._start(replica, Ledger(definition.wait), seed is not None, retention, clock)

    def _start(
        self, replica: Replica, ledger: Ledger, seeded: bool, retention: int, clock: Clock
    ) -> None:
        if not callable(clock):
            raise InvalidInput(f"`clock` must be a function that returns seconds; got {clock!r}.")
        self._replica, self._ledger, self._seeded, self._clock = replica, ledger, seeded, clock
        self._low, self._high = replica.definition.plain_range
        self._retention = checks.count(retention, "`retention`")
        self._journal = Journal(secrets.token_bytes(8)) if retention else None
        self._settle = self._settle_and_log if retention else replica.settle
        self._guard()

    def _forked(self) -> None:
        self._ledger.branch()
        if not self._seeded:
            self._replica.rng.reseed()

    @property
    def actions(self) -> ActionSet:
        return self._replica.definition.actions.standing()

    @property
    def algorithm(self) -> Algorithm:
        return self._replica.definition.algorithm

    def __repr__(self) -> str:
        return f"Learner({self.actions!r}, {self.algorithm!r})"

    def choose(
        self,
        eligible: Iterable[Any] | None = None,
        *,
        key: str | int | None = None,
        context: Context | None = None,
        features: ArrayLike | None = None,
    ) -> Decision:
        """Draw an action, from the `eligible` arms if they are given.

        A retried request that passes the same `key` gets the same decision.
        """
        asked = (
            None if eligible is context is features is None else query(eligible, context, features)
        )
        ledger, lock, clock = self._ledger, self._lock, self._clock
        lock.acquire()
        try:
            now = self._expire() if ledger.wait else clock()
            if key is not None and (request := request_digest(key)) in ledger.requests:
                return self._replica.recall(ledger.requests[request])
            waiting, serial = len(ledger.tickets), ledger.serial
            if waiting >= ledger.limit:
                ledger.check_room(1)
            decision = self._replica.draw(asked, now, serial, waiting)
            ledger.serial, ticket = serial + 1, decision._ticket
            ledger.tickets[ticket[_KEY]] = ticket
            if ledger.wait:
                ledger.queue.append(ticket[_KEY])
            if key is not None:
                ledger.remember(request, ticket)
            return decision
        finally:
            lock.release()

    def choose_many(
        self,
        n: int,
        eligible: Iterable[Any] | None = None,
        *,
        context: Context | None = None,
        features: ArrayLike | None = None,
    ) -> Decisions:
        """Draw `n` actions independently from the current distribution."""
        n, ledger = checks.count(n, "The number of decisions"), self._ledger
        with self._lock:
            now = self._expire()
            ledger.check_room(n)
            batch = self._replica.draw_many(
                n, query(eligible, context, features), now, ledger.serial, len(ledger.tickets)
            )
            ledger.serial += n
            ledger.tickets.update(zip(batch._keys, records.rows(batch._tickets), strict=True))
            if ledger.wait:
                ledger.queue.extend(batch._keys)
            return batch

    def observe(self, loss: ArrayLike, decision: Decision | str | None = None) -> Outcome:
        """Settle a decision, given itself or its id, with its loss.

        Outcomes may come late and in any order. With no decision, exactly one must be open. A bad
        loss raises, and leaves the decision open.
        """
        ledger, replica, lock, settle = self._ledger, self._replica, self._lock, self._settle
        if isinstance(loss, _PLAIN) and self._low <= loss <= self._high:
            settlement = _pack(_OBSERVED, loss)
        else:
            settlement = replica.definition.settlement(loss, self._ticket_of(decision))
        lock.acquire()
        try:
            now = self._expire() if ledger.wait else 0.0
            if decision is None:
                if len(ledger.tickets) != 1:
                    raise ambiguous(len(ledger.tickets))
                ticket = ledger.tickets.popitem()[1]
            else:
                key = replica.signer.key_of(decision)
                ticket = ledger.tickets.pop(key, b"")
            if not ticket:
                return ledger.refuse(key, now)
            settle(ticket + settlement, ledger)
            return _APPLIED
        finally:
            lock.release()

    def _ticket_of(self, decision: Decision | str | None) -> Iterator[bytes]:
        """The open ticket that `observe` would settle. It is looked up only if it is read."""
        tickets = self._ledger.tickets
        if decision is not None:
            yield tickets.get(self._replica.signer.key_of(decision), b"")
        elif len(tickets) == 1:
            yield from list(tickets.values())

    def cancel(self, decision: Decision | str | None = None) -> Outcome:
        """Settle a decision that was never shown, and learn nothing from it."""
        return self.observe(CANCELLED, decision)

    def observe_many(self, losses: ArrayLike, decisions: Iterable[Decision | str]) -> list[Outcome]:
        """`observe` each decision. If any loss is bad, none is settled."""
        keys = self._replica.signer.keys_of(decisions)
        tickets = map(self._ledger.tickets.get, keys, repeat(b""))
        settlements = self._replica.definition.settlements(losses, len(keys), tickets)
        with self._lock:
            now, refuse = self._expire(), self._ledger.refuse
            found: list[bytes] = list(map(self._ledger.tickets.pop, keys, repeat(b"")))
            if isinstance(decisions, Decisions) and all(found):  # Its tickets are a table already.
                outcomes = [_APPLIED] * len(keys)
                joined = np.hstack([decisions._tickets, settlements]).tobytes()
            else:
                rows = list(zip(keys, found, records.rows(settlements), strict=True))
                outcomes = [_APPLIED if ticket else refuse(key, now) for key, ticket, _ in rows]
                joined = b"".join(ticket + settlement for _, ticket, settlement in rows if ticket)
            self._settle(joined, self._ledger)
            return outcomes

    @contextmanager
    def timed(
        self,
        eligible: Iterable[Any] | None = None,
        *,
        key: str | int | None = None,
        context: Context | None = None,
        features: ArrayLike | None = None,
    ) -> Iterator[Decision]:
        """Choose, and observe the seconds that the block takes; `missing_loss` if it raises."""
        clock = time.perf_counter if self._clock is time.time else self._clock
        watch, failed = Stopwatch(self._replica.definition, clock), True
        decision = self.choose(eligible, key=key, context=context, features=features)
        watch.start()
        try:
            yield decision
            failed = False
        finally:
            self.observe(watch.loss(failed), decision)

    def _settle_and_log(self, joined: bytes, remaining: Remaining) -> None:
        assert self._journal
        self._replica.settle(joined, remaining)
        self._journal.append(
            entry(RECORDS, joined, len(remaining), remaining.oldest(), self._clock())
        )
        self._journal.trim(self._journal.head - self._retention)

    def _expire(self) -> float:
        """Settle the decisions that have waited too long, and return the time."""
        now, ledger = self._clock(), self._ledger
        if ledger.wait and (overdue := ledger.overdue(now - ledger.wait)):
            self._settle(self._replica.definition.unanswered().join([*overdue, b""]), ledger)
        return now

    def _control(self, control: Control) -> None:
        with self._lock:
            self._expire()
            self._replica.apply(control.prepared(self._replica.setup))

    def probabilities(
        self,
        eligible: Iterable[Any] | None = None,
        *,
        context: Context | None = None,
        features: ArrayLike | None = None,
    ) -> dict[Any, float]:
        """The chance of each arm at the next `choose`."""
        with self._lock:
            self._expire()
            return self._replica.probabilities(
                query(eligible, context, features), len(self._ledger.tickets)
            )

    def status(self) -> Status:
        with self._lock:
            self._expire()
            return self._replica.status(len(self._ledger.tickets), **self._ledger.refused)

    def to_bytes(self) -> bytes:
        """The learner with its open decisions and the secret that signs ids, but not its log."""
        with self._lock:
            state = self._replica.dump(len(self._ledger.tickets)) | {"ledger": self._ledger.dump()}
            if self._seeded:  # msgpack's integers are too narrow for the generator's.
                state["stream"] = json.dumps(self._replica.rng.bit_generator.state)
            return codec.seal(state)

    @classmethod
    def from_bytes(cls, data: bytes, *, retention: int = 0, clock: Clock = time.time) -> Self:
        """Load a learner. A seeded one continues exactly; any other takes fresh entropy."""
        state, rng = codec.unseal(data), stream(None, Purpose.LEARNER)
        replica = Replica.load(state, rng)
        with codec.reading():
            if "stream" in state:
                rng.bit_generator.state = json.loads(state["stream"])
            ledger = Ledger.load(state["ledger"], replica.definition.wait)
            tickets = [*ledger.tickets.values(), *ledger.requests.values()]
            replica.check(tickets, replica.definition.settlement(CANCELLED))
        learner = cls.__new__(cls)
        learner._start(replica, ledger, "stream" in state, retention, clock)
        if learner._journal and replica.counts.any():
            # Marks where the log begins: it will hold older decisions' misses but not their clicks.
            learner._journal.append(entry(RECORDS, b"", len(ledger), ledger.oldest(), clock()))
        return learner

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self).from_bytes, retention=self._retention, clock=self._clock), (
            self.to_bytes(),
        )
