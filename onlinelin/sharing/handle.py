"""What the blocking and the asyncio handle have in common: all but the waiting."""

import logging
import time
from collections.abc import Iterable
from typing import Any, TypeVar

from onlinelin.actions import ActionSet
from onlinelin.algorithms import Algorithm
from onlinelin.errors import StoreError
from onlinelin.serving import codec
from onlinelin.serving.controls import Controllable
from onlinelin.serving.forks import ForkSafe
from onlinelin.serving.ledger import saved_ledger
from onlinelin.serving.records import header
from onlinelin.serving.timing import Stopwatch
from onlinelin.sharing.follower import Steps
from onlinelin.sharing.store import Reply, Request
from onlinelin.sharing.worker import Worker

_Controlled = TypeVar("_Controlled")
Answer = Reply | BaseException | None

# In an outage `choose` does not wait for the store, which is tried this often in the background.
RETRY_SECONDS = 0.1
# The share of `timeout` that `choose` may spend waiting. The rest is for answering without.
PATIENCE = 0.9


class Handle(Controllable[_Controlled], ForkSafe):
    def __init__(self, name: str, flush_every: float | None, timeout: float) -> None:
        self.name = name
        self._flush_every, self._timeout = flush_every, float(timeout)
        self._worker = Worker(name, buffered=flush_every is not None)
        self._closed = False
        self._guard()

    def _forked(self) -> None:
        self._worker.detach()

    def _step(
        self, steps: Steps[Any], answer: Answer, deadline: float
    ) -> tuple[Request | None, Any]:
        """Resume with a reply or an error. Gives the next request, or else the result."""
        with self._lock:
            try:
                failed = isinstance(answer, BaseException)
                request = steps.throw(answer) if failed else steps.send(answer)  # type: ignore[arg-type]
            except StopIteration as finished:
                return None, finished.value
        left = min(self._timeout, deadline - time.monotonic())
        return Request._make((*request[:-1], left if left > 0 else 0.0)), None

    def _deadline(self) -> float:
        """For a call that has one `timeout` in all, however many exchanges it takes."""
        return time.monotonic() + PATIENCE * self._timeout

    def _check_open(self) -> None:
        if self._closed:
            raise StoreError(f"This handle to {self.name!r} is closed. Connect again.")

    def _interval(self) -> float:
        """Between flushes in the background. A decision must not expire in the buffer."""
        wait = self._worker.follower.replica.definition.wait or 0.0
        return min(self._flush_every, wait / 2) if self._flush_every else RETRY_SECONDS

    def _stopwatch(self) -> Stopwatch:
        return Stopwatch(self._worker.follower.replica.definition, time.perf_counter)

    def _report_unsent(self, error: StoreError) -> None:
        logging.getLogger("onlinelin").error("%r exits with unsent data. %s", self.name, error)

    @property
    def actions(self) -> ActionSet:
        return self._worker.follower.replica.definition.actions.standing()

    @property
    def algorithm(self) -> Algorithm:
        return self._worker.follower.replica.definition.algorithm

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r}, {self.actions!r}, {self.algorithm!r})"

    def rescue(self) -> bytes:
        """`to_bytes` without the store: the model as this handle knew it before a loss."""
        with self._lock:
            follower = self._worker.follower
            replica = follower.replica if follower.down else follower.abandoned or follower.replica
            return saved(replica.dump(0), [])


def saved(state: dict[str, Any], tickets: Iterable[bytes]) -> bytes:
    """Bytes for `Learner.from_bytes`, from a fold and tickets that were read after it."""
    known = (ticket for ticket in tickets if header(ticket).epoch <= state["epoch"])
    return codec.seal(state | {"ledger": saved_ledger(known)})
