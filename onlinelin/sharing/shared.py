"""The blocking handle to a shared learner: the driver that does a `Worker`'s I/O."""

import atexit
import math
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Self, TypeVar

from numpy.typing import ArrayLike

from onlinelin.errors import OnlinelinError, StoreError
from onlinelin.serving.controls import Control
from onlinelin.serving.decisions import Decision, Decisions, Outcome
from onlinelin.serving.definition import CANCELLED
from onlinelin.serving.query import Context, query
from onlinelin.serving.status import Status
from onlinelin.sharing import choosing, settling
from onlinelin.sharing.follower import Steps
from onlinelin.sharing.handle import Answer, Handle, saved
from onlinelin.sharing.store import TIMEOUT, Store

_Result = TypeVar("_Result")


class SharedLearner(Handle[None]):
    """A handle with the verbs of `Learner`, from `create` or `connect`.

    It is safe under threads and `fork`. When the store is unavailable, `choose` answers from the
    last known state and `observe` raises `StoreUnavailable`; any call is safe to retry.
    """

    def __init__(
        self,
        store: Store,
        name: str,
        flush_every: float | None,
        owned: bool,
        timeout: float = TIMEOUT,
    ) -> None:
        self._store, self._owned = store, owned
        self._reset_threads()
        super().__init__(name, flush_every, timeout)
        self._drive(self._worker.follower.exchange())
        self._start_sender()

    def _reset_threads(self) -> None:
        self._sender: threading.Thread | None = None
        self._closing = threading.Event()
        self._buffering = False  # Whether a sender will look after what is left in the outbox.

    def _forked(self) -> None:
        super()._forked()
        self._reset_threads()

    def _run(self, steps: Steps[_Result], deadline: float = math.inf) -> _Result:
        self._check_open()
        try:
            return self._drive(steps, deadline)
        finally:
            if self._sender is None and self._worker.has_errands():
                self._start_sender()

    def _drive(self, steps: Steps[_Result], deadline: float = math.inf) -> _Result:
        answer: Answer = None
        while True:
            request, result = self._step(steps, answer, deadline)
            if request is None:
                return result  # type: ignore[no-any-return]
            try:
                answer = self._store.exchange(self.name, request)
            except BaseException as error:
                answer = error

    def _start_sender(self) -> None:
        with self._lock:
            if self._sender is None and self._worker.has_errands() and not self._closed:
                self._sender = threading.Thread(target=self._send, name="onlinelin", daemon=True)
                self._sender.start()
                self._buffering = self._worker.buffered
                atexit.register(self._close_at_exit)

    def _send(self) -> None:
        """Flush in the background, for as long as there is a buffer or an outage."""
        while not self._closing.wait(self._interval()):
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
            self._report_unsent(error)

    def choose(
        self,
        eligible: Iterable[Any] | None = None,
        *,
        key: str | int | None = None,
        context: Context | None = None,
        features: ArrayLike | None = None,
    ) -> Decision:
        """Draw an action and record it. A retry with the same `key` gets the same decision."""
        if self._buffering and eligible is key is context is features is None:
            with self._lock:
                if self._buffering and (decision := choosing.choose_locally(self._worker)):
                    return decision
        asked = query(eligible, context, features)
        return self._run(choosing.choose(self._worker, asked, key), self._deadline())

    def choose_many(
        self,
        n: int,
        eligible: Iterable[Any] | None = None,
        *,
        context: Context | None = None,
        features: ArrayLike | None = None,
    ) -> Decisions:
        """Draw `n` actions independently from the current distribution."""
        return self._run(choosing.choose_many(self._worker, n, query(eligible, context, features)))

    def observe(self, loss: ArrayLike, decision: Decision | str | None = None) -> Outcome:
        """Settle a decision that any worker made. With none named, one must be open here."""
        if self._buffering:
            with self._lock:
                outcome = self._buffering and settling.observe_locally(self._worker, loss, decision)
            if outcome:
                return outcome
        return self._run(settling.observe(self._worker, loss, decision))

    def cancel(self, decision: Decision | str | None = None) -> Outcome:
        """Settle a decision that was never shown, and learn nothing from it."""
        return self.observe(CANCELLED, decision)

    def observe_many(self, losses: ArrayLike, decisions: Iterable[Decision | str]) -> list[Outcome]:
        """`observe` each decision. If any loss is bad, none is settled."""
        return self._run(settling.observe_many(self._worker, losses, decisions))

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
        watch, failed = self._stopwatch(), True
        decision = self.choose(eligible, key=key, context=context, features=features)
        watch.start()
        try:
            yield decision
            failed = False
        finally:
            self._run(settling.observe_eventually(self._worker, watch.loss(failed), decision))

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
        return saved(self._run(self._worker.state()), self._store.open_tickets(self.name))

    def close(self) -> None:
        """Send whatever is buffered, and let go of the store. If that fails, it stays open."""
        while not self._closed:
            with self._lock:
                if not self._worker.outbox:
                    self._closed, self._buffering = True, False
                    break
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
