"""The Redis store: `redis://`, `rediss://` and `unix://`, or `RedisStore(client)`."""

from onlinelin_redis.store import RedisStore, open_store

__all__ = ["RedisStore", "open_store"]
