"""Every way in which Redis fails is the same retryable error, and shows no password."""

from collections.abc import Iterator
from contextlib import contextmanager

import redis.asyncio.sentinel
import redis.sentinel
from redis.exceptions import MovedError, RedisClusterException, RedisError

from onlinelin.errors import StoreUnavailable
from onlinelin.sharing.store import unavailable

FAULTS = RedisError, RedisClusterException, OSError
_NO_PRIMARY = redis.sentinel.MasterNotFoundError, redis.asyncio.sentinel.MasterNotFoundError


def reported(error: BaseException) -> StoreUnavailable:
    if isinstance(error, MovedError):
        return StoreUnavailable(
            "This Redis server is one node of a cluster, and nothing was changed. Use "
            "redis+cluster://host:port, or rediss+cluster:// with TLS."
        )
    if isinstance(error, _NO_PRIMARY):  # Its own message lists the clients' settings.
        return unavailable("Redis", "no sentinel that answered knows a primary of that name")
    return unavailable("Redis", f"{type(error).__name__}: {error}")


@contextmanager
def reporting() -> Iterator[None]:
    try:
        yield
    except FAULTS as error:
        raise reported(error) from None
