"""The store, over a blocking client."""

from collections.abc import Iterator
from inspect import iscoroutinefunction
from typing import Any

import redis

from onlinelin.errors import InvalidInput
from onlinelin.sharing.rules import ticket_in
from onlinelin.sharing.store import TIMEOUT, Diagnosis, Founding, Reply, Request
from onlinelin_redis import scripts
from onlinelin_redis.clients import check_client, client_for
from onlinelin_redis.diagnosis import diagnose
from onlinelin_redis.faults import FAULTS, reported, reporting
from onlinelin_redis.lines import Lines, node_of
from onlinelin_redis.scripts import keys_of


class RedisStore:
    """A store over a redis-py client, which `close` leaves open unless it is `owned`."""

    def __init__(self, client: Any, timeout: float = TIMEOUT, *, owned: bool = False) -> None:
        check_client(client)
        if iscoroutinefunction(client.execute_command):
            raise InvalidInput(
                "Only connect_async() takes an asyncio client. Pass a URL or a blocking client."
            )
        self.client, self._timeout, self._owned = client, timeout, owned
        self._lines = Lines(client, timeout)

    def _run(self, script: str, name: str, *arguments: Any) -> Any:
        with reporting():
            return self.client.eval(script, len(keys_of(name)), *keys_of(name), *arguments)

    def create(self, name: str, founding: Founding, *, replace: bool = False) -> bool:
        return bool(self._run(scripts.CREATE, name, *founding, int(replace)))

    def exchange(self, name: str, request: Request) -> Reply | None:
        timeout = self._timeout if request.timeout is None else request.timeout
        try:
            answer = self._lines.exchange(name, scripts.arguments(name, request), timeout)
        except FAULTS as error:
            raise reported(error) from None
        return scripts.reply(answer)

    def open_tickets(self, name: str) -> Iterator[bytes]:
        with reporting():
            for _, value in self.client.hscan_iter(keys_of(name)[1], count=1_000):
                if ticket := ticket_in(value):
                    yield ticket

    def open_ticket(self, name: str, key: bytes) -> bytes | None:
        with reporting():
            return ticket_in(self.client.hget(keys_of(name)[1], key))

    def read_log(self, name: str, start: int) -> tuple[int, bytes]:
        position, log = scripts.checked(self._run(scripts.PAGE, name, start)) or (start, b"")
        return position, log

    def checkpoints(self, name: str) -> Iterator[tuple[int, bytes]]:
        before = "+"
        with reporting():
            while found := self.client.xrevrange(keys_of(name)[-1], before, "-", count=1):
                position = int(found[0][0].split(b"-")[0])
                yield position, found[0][1][b"snapshot"]
                before = str(position - 1)

    def names(self) -> list[str]:
        with reporting():
            keys = set(self.client.scan_iter(match=scripts.ANY_META, count=1_000))
        return sorted(map(scripts.name_in, keys))

    def delete(self, name: str) -> bool:
        return bool(self._run("return redis.call('UNLINK', unpack(KEYS))", name))

    def diagnose(self, name: str) -> Diagnosis:
        with reporting():
            return diagnose(node_of(self.client, name), keys_of(name))

    def close(self) -> None:
        self._lines.close()
        if self._owned:
            self.client.close()


def open_store(url: Any, timeout: float) -> RedisStore:
    """The store for a URL, or for a client of the user's own."""
    owned = isinstance(url, str)
    return RedisStore(client_for(url, timeout, redis) if owned else url, timeout, owned=owned)
