"""The Redis store, for a server, a cluster or Sentinel: by URL, or over a redis-py client."""

from onlinelin_redis.asynchronous import open_async_store
from onlinelin_redis.store import RedisStore, open_store

__all__ = ["RedisStore", "open_async_store", "open_store"]
