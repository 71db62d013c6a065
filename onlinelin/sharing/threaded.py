"""Any blocking store under asyncio."""

import asyncio
from typing import Any

from onlinelin.sharing.store import AsyncStore, Reply, Request, Store, open_async_store


class Threaded:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def exchange(self, name: str, request: Request) -> Reply | None:
        return await asyncio.to_thread(self._store.exchange, name, request)

    async def open_tickets(self, name: str) -> list[bytes]:
        return await asyncio.to_thread(lambda: list(self._store.open_tickets(name)))

    async def close(self) -> None:
        await asyncio.to_thread(self._store.close)


def open_async(url: Any, timeout: float) -> AsyncStore:
    store = url if isinstance(url, Store) else open_async_store(url, timeout)
    return Threaded(store) if isinstance(store, Store) else store
