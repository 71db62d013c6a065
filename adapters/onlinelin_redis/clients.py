"""From a URL to a redis-py client, blocking or asyncio.

    redis://user:password@host:6379/0          unix://:password@/path/to/socket?db=0
    redis+cluster://:password@host:6379,other:6379
    redis+sentinel://:password@host:26379,other:26379/service/0?sentinel_password=...

`rediss` is each of them with TLS. Other options in the query are redis-py's own.
"""

import re
from types import ModuleType
from typing import Any
from urllib.parse import unquote, urlsplit

from redis.backoff import NoBackoff

from onlinelin.errors import InvalidInput
from onlinelin_redis.faults import reporting

_PATHS = {"": r"(/\d*)?", "cluster": r"(/0?)?", "sentinel": r"/[^/@]+(/\d*)?"}
_UNLIMITED = {"max_connections": 2**20}  # A store limits how many calls it makes at once.


def client_for(url: str, timeout: float, library: ModuleType) -> Any:
    """`library` is `redis` or `redis.asyncio`, which have the same names."""
    try:
        with reporting():
            return _client(url, timeout, library)
    except (ValueError, TypeError, KeyError):
        # The parser's own message can quote part of a password.
        raise InvalidInput(
            "The Redis URL is malformed, or has an unknown option. It looks like "
            "redis://user:password@host:6379/0, redis+cluster://host:6379,other:6379 or "
            "redis+sentinel://host:26379,other:26379/service/0, with any / ? # or @ in the "
            "password percent-encoded."
        ) from None


def _client(url: str, timeout: float, library: ModuleType) -> Any:
    scheme, _, rest = url.partition("://")
    scheme, _, topology = scheme.lower().partition("+")
    parts = re.fullmatch(r"([^/?#]*@)?([^/?#]*)([^?#]*)(\?[^@#]*)?", rest)
    # A password that is not encoded would spill into the host, which errors show.
    if not parts or not (scheme == "unix" or re.fullmatch(_PATHS[topology], parts[3])):
        raise ValueError
    login, hosts, path, query = parts.groups("")
    options = {
        "socket_timeout": timeout,
        "socket_connect_timeout": timeout,
        "retry": library.retry.Retry(NoBackoff(), 0),  # Retries would multiply the timeout.
    }
    if not topology:
        pool = library.ConnectionPool.from_url(f"{scheme}://{rest}", **options, **_UNLIMITED)
        pool.connection_class(**pool.connection_kwargs)  # Refuses an unknown option.
        return library.Redis.from_pool(pool)

    options |= library.connection.parse_url(f"redis://{login}{query}") | {"ssl": scheme == "rediss"}
    if topology == "cluster":
        nodes = [library.cluster.ClusterNode(*at) for at in _addresses(hosts, 6379)]
        # A learner needs only its own slot to be served.
        return library.RedisCluster(
            startup_nodes=nodes, require_full_coverage=False, **options, **_UNLIMITED
        )
    service, _, db = path[1:].partition("/")
    logins = {name: options.pop(f"sentinel_{name}", None) for name in ("username", "password")}
    addresses = _addresses(hosts, 26379)
    # One sentinel that hangs must leave time to ask the next.
    shares = dict.fromkeys(["socket_timeout", "socket_connect_timeout"], timeout / len(addresses))
    sentinels = library.Sentinel(addresses, sentinel_kwargs=options | shares | logins)
    return sentinels.master_for(unquote(service), db=int(db or 0), **options, **_UNLIMITED)


def _addresses(hosts: str, port: int) -> list[tuple[str, int]]:
    split = [urlsplit(f"//{host}") for host in hosts.split(",")]
    return [(address.hostname or "localhost", address.port or port) for address in split]


def check_client(client: Any) -> None:
    if not hasattr(client, "evalsha"):
        raise InvalidInput(
            f"Expected a Redis or RedisCluster client; got a {type(client).__name__}."
        )
    if client.get_encoder().decode_responses:
        raise InvalidInput("The Redis client must be made with decode_responses=False.")
