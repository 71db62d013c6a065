"""As much of the store as serving needs, over a `redis.asyncio` client."""

import asyncio
from inspect import iscoroutinefunction
from typing import Any

import redis.asyncio
from redis.exceptions import NoScriptError

from onlinelin.serving.rules import ticket_in
from onlinelin.serving.store import Reply, Request
from onlinelin_redis import scripts
from onlinelin_redis.clients import check_client, client_for
from onlinelin_redis.faults import reporting
from onlinelin_redis.store import RedisStore

# Each call takes a connection. More would not be faster, and a burst would use up the pool.
_MOST_CALLS = 32


class AsyncRedisStore:
    def __init__(self, client: Any, owned: bool) -> None:
        check_client(client)
        self._client, self._owned = client, owned
        self._calls = asyncio.Semaphore(_MOST_CALLS)

    async def exchange(self, name: str, request: Request) -> Reply | None:
        arguments = scripts.arguments(name, request)
        async with self._calls:
            with reporting():
                try:
                    answer = await self._client.evalsha(scripts.EXCHANGE_SHA, *arguments)
                except NoScriptError:
                    answer = await self._client.eval(scripts.EXCHANGE, *arguments)
        return scripts.reply(answer)

    async def open_tickets(self, name: str) -> list[bytes]:
        with reporting():
            ledger = self._client.hscan_iter(scripts.keys_of(name)[1], count=1_000)
            return [ticket async for _, value in ledger if (ticket := ticket_in(value))]

    async def close(self) -> None:
        if self._owned:
            await self._client.aclose()


def open_async_store(url: Any, timeout: float) -> AsyncRedisStore | RedisStore:
    """The store for a URL, or for a client of the user's own, which may be a blocking one."""
    if isinstance(url, str):
        return AsyncRedisStore(client_for(url, timeout, redis.asyncio), owned=True)
    if iscoroutinefunction(getattr(url, "execute_command", None)):
        return AsyncRedisStore(url, owned=False)
    return RedisStore(url, timeout)
