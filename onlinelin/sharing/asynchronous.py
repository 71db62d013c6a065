"""The asyncio handle to a shared learner: another driver for the same `Worker`."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Coroutine, Generator, Iterable
from contextlib import asynccontextmanager, suppress
from typing import Any, Self, TypeVar, cast

from numpy.typing import ArrayLike

from onlinelin import checks
from onlinelin.errors import OnlinelinError, StoreError
from onlinelin.serving.controls import Control
from onlinelin.serving.decisions import Decision, Decisions, Outcome
from onlinelin.serving.definition import CANCELLED
from onlinelin.serving.query import Context, query
from onlinelin.serving.status import Status
from onlinelin.sharing import choosing, settling
from onlinelin.sharing.connecting import check_handle
from onlinelin.sharing.follower import Steps
from onlinelin.sharing.handle import Answer, Handle, saved
from onlinelin.sharing.store import TIMEOUT, AsyncStore, Request, Store, unavailable
from onlinelin.sharing.threaded import open_async

_Result = TypeVar("_Result")
# Buffered calls never wait, so a loop of them gives way this often, to let the sender run.
# A turn must outlast Python's switch interval of 5 ms, or a store's thread never gets the GIL.
_TURN_SECONDS = 0.01


class AsyncLearner(Handle[Coroutine[Any, Any, None]]):
    """`SharedLearner` for asyncio, from `connect_async`. Any call may be cancelled, and retried."""

    def __init__(
        self, store: AsyncStore, name: str, flush_every: float | None, owned: bool, timeout: float
    ) -> None:
        self._store, self._owned = store, owned
        self._sender: asyncio.Task[None] | None = None
        self._turn_ends = 0.0
        super().__init__(name, flush_every, timeout)

    async def _load(self) -> None:
        """Loading may compile, so it is kept off the event loop."""
        steps = self._worker.follower.exchange()
        answer = await self._exchange(next(steps)._replace(timeout=self._timeout))
        await asyncio.to_thread(self._step, steps, answer, math.inf)
        self._start_sender()

    async def _exchange(self, request: Request) -> Answer:
        try:
            async with asyncio.timeout(request.timeout):
                return await self._store.exchange(self.name, request)
        except TimeoutError:
            return unavailable("The store", "no reply within the timeout")
        except BaseException as error:
            return error

    async def _run(self, steps: Steps[_Result], deadline: float = math.inf) -> _Result:
        if self._flush_every and time.monotonic() > self._turn_ends:
            await asyncio.sleep(0)
            self._turn_ends = time.monotonic() + _TURN_SECONDS
        self._check_open()
        answer: Answer = None
        try:
            while True:
                request, result = self._step(steps, answer, deadline)
                if request is None:
                    return cast(_Result, result)
                answer = await self._exchange(request)
        finally:
            self._start_sender()

    def _start_sender(self) -> None:
        idle = self._sender is None or self._sender.done()
        if idle and self._worker.has_errands() and not self._closed:
            self._sender = asyncio.create_task(self._send(), name="onlinelin")

    async def _send(self) -> None:
        """Flush in the background, and once more if the event loop ends first."""
        try:
            while self._worker.has_errands() and not self._closed:
                await asyncio.sleep(self._interval())
                with suppress(OnlinelinError):  # Callers meet the same error, and can act on it.
                    await self.flush()
        except asyncio.CancelledError:
            try:
                if self._worker.outbox:
                    await self.flush()
            except StoreError as error:
                self._report_unsent(error)
            raise

    async def choose(
        self,
        eligible: Iterable[Any] | None = None,
        *,
        key: str | int | None = None,
        context: Context | None = None,
        features: ArrayLike | None = None,
    ) -> Decision:
        asked = query(eligible, context, features)
        return await self._run(choosing.choose(self._worker, asked, key), self._deadline())

    async def choose_many(
        self,
        n: int,
        eligible: Iterable[Any] | None = None,
        *,
        context: Context | None = None,
        features: ArrayLike | None = None,
    ) -> Decisions:
        asked = query(eligible, context, features)
        return await self._run(choosing.choose_many(self._worker, n, asked))

    async def observe(self, loss: ArrayLike, decision: Decision | str | None = None) -> Outcome:
        return await self._run(settling.observe(self._worker, loss, decision))

    async def cancel(self, decision: Decision | str | None = None) -> Outcome:
        return await self.observe(CANCELLED, decision)

    async def observe_many(
        self, losses: ArrayLike, decisions: Iterable[Decision | str]
    ) -> list[Outcome]:
        return await self._run(settling.observe_many(self._worker, losses, decisions))

    @asynccontextmanager
    async def timed(
        self,
        eligible: Iterable[Any] | None = None,
        *,
        key: str | int | None = None,
        context: Context | None = None,
        features: ArrayLike | None = None,
    ) -> AsyncIterator[Decision]:
        watch, failed = self._stopwatch(), True
        decision = await self.choose(eligible, key=key, context=context, features=features)
        watch.start()
        try:
            yield decision
            failed = False
        finally:
            await self._run(settling.observe_eventually(self._worker, watch.loss(failed), decision))

    async def _control(self, control: Control) -> None:
        await self._run(self._worker.control(control))

    async def probabilities(
        self,
        eligible: Iterable[Any] | None = None,
        *,
        context: Context | None = None,
        features: ArrayLike | None = None,
    ) -> dict[Any, float]:
        return await self._run(self._worker.probabilities(query(eligible, context, features)))

    async def status(self) -> Status:
        return await self._run(self._worker.status())

    async def flush(self) -> None:
        await self._run(self._worker.flush())

    async def to_bytes(self) -> bytes:
        state = await self._run(self._worker.state())
        return saved(state, await self._store.open_tickets(self.name))

    async def close(self) -> None:
        """Send whatever is buffered, and let go of the store. If that fails, it stays open."""
        while self._worker.outbox and not self._closed:
            await self.flush()
        self._closed = True
        if self._sender and self._sender.cancel():
            await asyncio.wait([self._sender])
        if self._owned:
            await self._store.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.close()


class Connecting(Coroutine[Any, Any, AsyncLearner]):
    """A coroutine that gives a handle, and can also go straight into `async with`."""

    def __init__(self, opening: Coroutine[Any, Any, AsyncLearner]) -> None:
        self._opening = opening

    def __await__(self) -> Generator[Any, None, AsyncLearner]:
        return self._opening.__await__()

    def send(self, value: Any) -> Any:
        return self._opening.send(value)

    def throw(self, *error: Any) -> Any:
        return self._opening.throw(*error)

    def close(self) -> None:
        self._opening.close()

    async def __aenter__(self) -> AsyncLearner:
        self._handle = await self._opening
        return self._handle

    async def __aexit__(self, *error: object) -> None:
        await self._handle.close()


def connect_async(
    url: str | Store | Any, name: str, *, flush_every: float | None = None, timeout: float = TIMEOUT
) -> Connecting:
    """`connect` for asyncio: `await` it, or use it in `async with`.

    Redis goes through `redis.asyncio`, whose clients can stand in for the URL. Any other store is
    called in threads.
    """
    flush_every, timeout = check_handle(name, flush_every), checks.seconds(timeout, "`timeout`")

    async def opening() -> AsyncLearner:
        store, owned = open_async(url, timeout), not isinstance(url, Store)
        handle = AsyncLearner(store, name, flush_every, owned, timeout)
        try:
            await handle._load()
        except BaseException:
            await handle.close()
            raise
        return handle

    return Connecting(opening())
