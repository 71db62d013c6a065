"""A learner as eight keys in one hash slot, changed only by scripts. No key has a TTL."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from typing import Any
from urllib.parse import quote, unquote

import hiredis
import redis
from redis.backoff import NoBackoff
from redis.exceptions import NoScriptError
from redis.retry import Retry

from onlinelin.errors import InvalidInput, StoreUnavailable
from onlinelin.serving import rules
from onlinelin.serving.store import (
    LAYOUT,
    Cursor,
    Diagnosis,
    Founding,
    Reply,
    Request,
    wrong_layout,
)
from onlinelin_redis.diagnosis import diagnose

_KEYS = "meta", "ledger", "pending", "graves", "tail", "archive", "snapshot", "checkpoints"
_CONSTANTS = {
    "LAYOUT": LAYOUT,
    "MOST_LAG": rules.MOST_LAG,
    "GAP_SECONDS": rules.GAP_SECONDS,
    "GRACE_SECONDS": rules.GRACE_SECONDS,
    "SWEEP": rules.SWEEP,
    "SNAPSHOT_EVERY": rules.SNAPSHOT_EVERY,
    "MOST_CHECKPOINTS": rules.CHECKPOINTS,
    "SEGMENT": 65_536,
}
_TIME = struct.Struct("<d")


def _script(*parts: str) -> str:
    """Redis cannot import, so a script is its parts joined, after the names that they share."""
    names = [f"local {name} = {value}" for name, value in _CONSTANTS.items()]
    names.append(f"local {', '.join(map(str.upper, _KEYS))} = unpack(KEYS)")
    return "\n".join(
        [*names, *((files(__package__) / f"{part}.lua").read_text() for part in parts)]
    )


def keys_of(name: str) -> list[bytes]:
    # Quoting keeps a brace in the name from moving the hash tag.
    return [f"onlinelin:{{{quote(name, safe='')}}}:{key}".encode() for key in _KEYS]


class RedisStore:
    """A store over a redis-py client of your own, which must not decode responses."""

    def __init__(self, client: Any) -> None:
        if client.get_encoder().decode_responses:
            raise InvalidInput("The Redis client must be made with decode_responses=False.")
        self.client = client
        self._create = client.register_script(_script("create"))
        self._exchange = client.register_script(_script("meta", "log", "ledger", "exchange"))
        self._page = client.register_script(_script("meta", "log", "page"))
        self._keys: dict[str, list[bytes]] = {}

    def create(self, name: str, founding: Founding, *, replace: bool = False) -> bool:
        with _reporting():
            return bool(self._create(keys_of(name), [*founding, int(replace)]))

    def exchange(self, name: str, request: Request) -> Reply | None:
        keys = self._keys.get(name) or self._keys.setdefault(name, keys_of(name))
        cursor, tickets, settlements, epoch, fresh, *others = request
        arguments = [*cursor, epoch, int(fresh), *others, len(tickets), *tickets, *settlements]
        try:
            answer = self._run_exchange(keys, arguments)
        except (redis.RedisError, OSError) as error:
            raise _unavailable(error) from error
        if not answer:
            return None
        if len(answer) == 1:
            raise wrong_layout(answer[0])
        verdict, generation, head, now, start, snapshot, log, outcomes, recalled = answer[:9]
        open, oldest, duplicate, late, unknown, backlog, wants_snapshot = answer[9:]
        return Reply(
            verdict,
            Cursor(generation, head, log[-8:]),
            now / 1e6,
            start,
            snapshot,
            log[8:],
            outcomes,
            recalled,
            open,
            _TIME.unpack(oldest)[0],
            duplicate,
            late,
            unknown,
            bool(backlog),
            bool(wants_snapshot),
        )

    def _run_exchange(self, keys: list[bytes], arguments: list[Any]) -> Any:
        """Go straight to a connection: the client's own layers cost as much as the round trip."""
        if pool := getattr(self.client, "connection_pool", None):  # A cluster has none.
            command = hiredis.pack_command(
                (b"EVALSHA", self._exchange.sha, len(keys), *keys, *arguments)
            )
            connection = pool.get_connection()
            try:
                connection.send_packed_command([command])
                return connection.read_response()
            except NoScriptError:
                pass  # The client loads it.
            finally:
                pool.release(connection)
        return self._exchange(keys, arguments)

    def open_tickets(self, name: str) -> Iterator[bytes]:
        with _reporting():
            for _, value in self.client.hscan_iter(keys_of(name)[1], count=1_000):
                if value.startswith(rules.OPEN):
                    yield value[1:]

    def open_ticket(self, name: str, key: bytes) -> bytes | None:
        with _reporting():
            value: bytes = self.client.hget(keys_of(name)[1], key) or b""
        return value[1:] if value.startswith(rules.OPEN) else None

    def read_log(self, name: str, start: int) -> tuple[int, bytes]:
        with _reporting():
            position, log = self._page(keys_of(name), [start])
        return position, log

    def checkpoints(self, name: str) -> Iterator[tuple[int, bytes]]:
        before = "+"
        with _reporting():
            while found := self.client.xrevrange(keys_of(name)[-1], before, "-", count=1):
                position = int(found[0][0].split(b"-")[0])
                yield position, found[0][1][b"snapshot"]
                before = str(position - 1)

    def names(self) -> list[str]:
        with _reporting():
            keys = set(self.client.scan_iter(match="onlinelin:{*}:meta", count=1_000))
        return sorted(unquote(key[len("onlinelin:{") : -len("}:meta")]) for key in keys)

    def delete(self, name: str) -> bool:
        with _reporting():
            return bool(self.client.unlink(*keys_of(name)))

    def diagnose(self, name: str) -> Diagnosis:
        keys, node = keys_of(name), self.client
        with _reporting():
            if isinstance(node, redis.RedisCluster):
                node = node.get_redis_connection(node.get_node_from_key(keys[0]))
            return diagnose(node, keys)

    def close(self) -> None:
        self.client.close()


def _unavailable(error: Exception) -> StoreUnavailable:
    return StoreUnavailable(
        f"Redis is unavailable ({type(error).__name__}: {error}). A write may or may not have "
        "been made, and is safe to retry."
    )


@contextmanager
def _reporting() -> Iterator[None]:
    try:
        yield
    except (redis.RedisError, OSError) as error:
        raise _unavailable(error) from error


def open_store(url: str, timeout: float) -> RedisStore:
    try:
        client = redis.Redis.from_url(
            url,
            socket_timeout=timeout,
            socket_connect_timeout=timeout,
            retry=Retry(NoBackoff(), 0),  # Retries would multiply the timeout.
            max_connections=2**20,  # One for each thread that is waiting.
        )
    except (ValueError, TypeError):
        # The parser's own message can quote part of a password.
        raise InvalidInput(
            "The Redis URL is malformed. It looks like redis://user:password@host:6379/0, with "
            "any / ? # or @ in the password percent-encoded."
        ) from None
    return RedisStore(client)
