"""The blocking handle to a shared learner: the driver that does a `Worker`'s I/O."""

import atexit
import logging
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Self, TypeVar

from numpy.typing import ArrayLike

from onlinelin.actions import ActionSet
from onlinelin.algorithms import Algorithm
from onlinelin.errors import OnlinelinError, StoreError, StoreUnavailable
from onlinelin.serving import codec
from onlinelin.serving.controls import Control, Controllable
from onlinelin.serving.decisions import Decision, Decisions, Outcome
from onlinelin.serving.definition import CANCELLED
from onlinelin.serving.follower import Steps
from onlinelin.serving.forks import ForkSafe
from onlinelin.serving.ledger import saved_ledger
from onlinelin.serving.query import Context, query
from onlinelin.serving.records import header
from onlinelin.serving.status import Status
from onlinelin.serving.store import Store
from onlinelin.serving.timing import Stopwatch
from onlinelin.serving.worker import Worker

_Result = TypeVar("_Result")
# In an outage `choose` does not wait for the store. A thread tries it this often.
RETRY_SECONDS = 0.1


class SharedLearner(Controllable[None], ForkSafe):
    """A handle with the verbs of `Learner`, from `create` or `connect`.

    It is safe under threads and `fork`. When the store is unavailable, `choose` answers from the
    last known state and `observe` raises `StoreUnavailable`; any call is safe to retry.
    """

    def __init__(self, store: Store, name: str, flush_every: float | None, owned: bool) -> None:
        self.name = name
        self._store, self._owned, self._flush_every = store, owned, flush_every
        self._worker = Worker(name, buffered=flush_every is not None)
        self._reset_threads()
        self._guard()
        self._drive(self._worker.follower.exchange())

    def _reset_threads(self) -> None:
        self._sender: threading.Thread | None = None
        self._closing = threading.Event()

    def _forked(self) -> None:
        self._worker.detach()
        if not self._closing.is_set():
            self._reset_threads()

    def _run(self, steps: Steps[_Result]) -> _Result:
        if self._closing.is_set():
            raise StoreError(f"This handle to {self.name!r} is closed. Connect again.")
        try:
            return self._drive(steps)
        finally:
            if self._sender is None and self._worker.has_errands():
                self._start_sender()

    def _drive(self, steps: Steps[_Result]) -> _Result:
        resume: Any = steps.send
        answer: Any = None
        while True:
            with self._lock:
                try:
                    request = resume(answer)
                except StopIteration as finished:
                    return finished.value  # type: ignore[no-any-return]
            try:
                resume, answer = steps.send, self._store.exchange(self.name, request)
            except StoreUnavailable as error:
                resume, answer = steps.throw, error

    def _start_sender(self) -> None:
        with self._lock:
            if self._sender is None:
                self._sender = threading.Thread(target=self._send, name="onlinelin", daemon=True)
                self._sender.start()
                atexit.register(self._close_at_exit)

    def _send(self) -> None:
        """Flush in the background, for as long as there is a buffer or an outage."""
        while not self._closing.wait(self._flush_every or RETRY_SECONDS):
            with suppress(OnlinelinError):  # Callers meet the same error, and can act on it.
                self._drive(self._worker.flush())
            with self._lock:
                if not self._worker.has_errands():
                    self._sender = None
                    atexit.unregister(self._close_at_exit)
                    return

    def _close_at_exit(self) -> None:
        try:
            self.close()
        except StoreError as error:
            logging.getLogger("onlinelin").error("%r exits with unsent data. %s", self.name, error)

    @property
    def actions(self) -> ActionSet:
        return self._worker.follower.replica.definition.actions.standing()

    @property
    def algorithm(self) -> Algorithm:
        return self._worker.follower.replica.definition.algorithm

    def __repr__(self) -> str:
        return f"SharedLearner({self.name!r}, {self.actions!r}, {self.algorithm!r})"

    def choose(
        self,
        eligible: Iterable[Any] | None = None,
        *,
        key: str | int | None = None,
        context: Context | None = None,
        features: ArrayLike | None = None,
    ) -> Decision:
        """Draw an action and record it. A retry with the same `key` gets the same decision."""
        return self._run(self._worker.choose(query(eligible, context, features), key))

    def choose_many(
        self,
        n: int,
        eligible: Iterable[Any] | None = None,
        *,
        context: Context | None = None,
        features: ArrayLike | None = None,
    ) -> Decisions:
        """Draw `n` actions independently from the current distribution."""
        return self._run(self._worker.choose_many(n, query(eligible, context, features)))

    def observe(self, loss: ArrayLike, decision: Decision | str | None = None) -> Outcome:
        """Settle a decision that any worker made. With none named, one must be open here."""
        return self._run(self._worker.observe(loss, decision))

    def cancel(self, decision: Decision | str | None = None) -> Outcome:
        """Settle a decision that was never shown, and learn nothing from it."""
        return self.observe(CANCELLED, decision)

    def observe_many(self, losses: ArrayLike, decisions: Iterable[Decision | str]) -> list[Outcome]:
        """`observe` each decision. If any loss is bad, none is settled."""
        return self._run(self._worker.observe_many(losses, decisions))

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
        watch = Stopwatch(self._worker.follower.replica.definition, time.perf_counter)
        decision, failed = self.choose(eligible, key=key, context=context, features=features), True
        watch.start()
        try:
            yield decision
            failed = False
        finally:
            self._run(self._worker.observe_eventually(watch.loss(failed), decision))

    def _control(self, control: Control) -> None:
        self._run(self._worker.control(control))

    def probabilities(
        self,
        eligible: Iterable[Any] | None = None,
        *,
        context: Context | None = None,
        features: ArrayLike | None = None,
    ) -> dict[Any, float]:
        """The chance of each arm at the next `choose`."""
        return self._run(self._worker.probabilities(query(eligible, context, features)))

    def status(self) -> Status:
        """The counts of all workers together."""
        return self._run(self._worker.status())

    def flush(self) -> None:
        """Send whatever is buffered, and catch up with the other workers."""
        self._run(self._worker.flush())

    def to_bytes(self) -> bytes:
        """A copy for `Learner.from_bytes`. Decisions settled during the call may be absent."""
        self.flush()
        with self._lock:
            state = self._worker.follower.replica.dump(self._worker.follower.reply.open)
            state = codec.unpack(codec.pack(state))  # The model moves on while tickets are read.
        tickets = self._store.open_tickets(self.name)
        known = (ticket for ticket in tickets if header(ticket).epoch <= state["epoch"])
        return codec.seal(state | {"ledger": saved_ledger(known)})

    def rescue(self) -> bytes:
        """`to_bytes` without the store: the model as this handle knew it before a loss."""
        with self._lock:
            follower = self._worker.follower
            replica = follower.replica if follower.down else follower.abandoned or follower.replica
            return codec.seal(replica.dump(0) | {"ledger": saved_ledger([])})

    def close(self) -> None:
        """Send whatever is buffered, and let go of the store. If that fails, it stays open."""
        if self._closing.is_set():
            return
        if self._worker.outbox:
            self.flush()
        self._closing.set()
        if sender := self._sender:
            sender.join()
        atexit.unregister(self._close_at_exit)
        if self._owned:
            self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
