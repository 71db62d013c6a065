"""As much of the store as serving needs, over a `redis.asyncio` client."""

import asyncio
from contextlib import suppress
from inspect import iscoroutinefunction
from typing import Any

import redis.asyncio
from redis.exceptions import NoScriptError

from onlinelin.sharing.rules import ticket_in
from onlinelin.sharing.store import Reply, Request
from onlinelin_redis import scripts
from onlinelin_redis.clients import check_client, client_for
from onlinelin_redis.faults import FAULTS, reported, reporting
from onlinelin_redis.store import RedisStore

# Each call takes a connection. More would not be faster, and a burst would use up the pool.
_MOST_CALLS = 32


class AsyncRedisStore:
    def __init__(self, client: Any, timeout: float, owned: bool) -> None:
        check_client(client)
        self._client, self._timeout, self._owned = client, timeout, owned
        self._turns = asyncio.Semaphore(_MOST_CALLS)
        self._calls: set[asyncio.Task[Any]] = set()

    async def exchange(self, name: str, request: Request) -> Reply | None:
        # The call outlives a caller who gives up, since only its own failure makes a client look
        # for the new primary.
        await self._turns.acquire()
        call = asyncio.create_task(self._call(scripts.arguments(name, request)))
        self._calls.add(call)
        call.add_done_callback(self._ended)
        answer = await asyncio.shield(call)
        if isinstance(answer, Exception):
            raise reported(answer)
        return scripts.reply(answer)

    async def _call(self, arguments: tuple[Any, ...]) -> Any:
        try:
            with suppress(NoScriptError):
                return await self._client.evalsha(scripts.EXCHANGE_SHA, *arguments)
            return await self._client.eval(scripts.EXCHANGE, *arguments)
        except FAULTS as error:
            return error  # There may be nobody left to raise it to.

    def _ended(self, call: asyncio.Task[Any]) -> None:
        self._calls.remove(call)
        self._turns.release()

    async def open_tickets(self, name: str) -> list[bytes]:
        with reporting():
            ledger = self._client.hscan_iter(scripts.keys_of(name)[1], count=1_000)
            return [ticket async for _, value in ledger if (ticket := ticket_in(value))]

    async def close(self) -> None:
        if self._calls:
            await asyncio.wait(self._calls, timeout=self._timeout)
        if self._owned:
            await self._client.aclose()


def open_async_store(url: Any, timeout: float) -> AsyncRedisStore | RedisStore:
    """The store for a URL, or for a client of the user's own, which may be a blocking one."""
    if isinstance(url, str):
        return AsyncRedisStore(client_for(url, timeout, redis.asyncio), timeout, owned=True)
    if iscoroutinefunction(getattr(url, "execute_command", None)):
        return AsyncRedisStore(url, timeout, owned=False)
    return RedisStore(url, timeout)
