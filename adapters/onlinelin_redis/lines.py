"""Exchanges that end by a deadline, whatever the client's own timeouts and retries.

A *line* is a connection of our own to the server that holds a learner. An exchange over one that
is already open is a write and a read, without the client's layers, which cost as much as the round
trip. All else (connecting, finding the primary, loading the script) can block for longer than we
can control, so it is done in a thread that the caller may stop waiting for. Sending twice is safe.
"""

import threading
import time
from collections import defaultdict
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

import hiredis
import redis
from redis.exceptions import NoScriptError

from onlinelin.serving.forks import ForkSafe
from onlinelin_redis.faults import FAULTS
from onlinelin_redis.scripts import EXCHANGE, EXCHANGE_SHA, keys_of

# So that a server that hangs cannot use up the process's threads.
_MOST_THREADS = 64
_NO_REPLY = "no reply within the timeout"


def node_of(client: Any, name: str) -> Any:
    """A client of the one server that holds a learner."""
    if isinstance(client, redis.RedisCluster):
        return client.get_redis_connection(client.get_node_from_key(keys_of(name)[0]))
    return client


class Lines(ForkSafe):
    def __init__(self, client: Any, timeout: float) -> None:
        self._client, self._timeout = client, timeout
        self._forked()
        self._guard()

    def _forked(self) -> None:
        self._idle: defaultdict[str, list[Any]] = defaultdict(list)
        self._threads = threading.Semaphore(_MOST_THREADS)

    def exchange(self, name: str, arguments: tuple[Any, ...], timeout: float) -> Any:
        deadline = time.monotonic() + timeout
        try:
            return self._over(self._idle[name].pop(), name, arguments, deadline)
        except (IndexError, *FAULTS):
            pass
        if _left(deadline) and self._threads.acquire(timeout=_left(deadline)):
            answer: Future[Any] = Future()
            errand = answer, name, arguments, deadline
            threading.Thread(target=self._answer, args=errand, daemon=True).start()
            with suppress(TimeoutError):
                return answer.result(_left(deadline))
        raise redis.TimeoutError(_NO_REPLY)

    def _over(self, line: Any, name: str, arguments: tuple[Any, ...], deadline: float) -> Any:
        try:
            command = hiredis.pack_command((b"EVALSHA", EXCHANGE_SHA, *arguments))
            line.send_packed_command([command], check_health=False)
            if not line.can_read(_left(deadline)):
                raise redis.TimeoutError(_NO_REPLY)
            answer = line.read_response()
        except BaseException:
            line.disconnect()
            raise
        self._idle[name].append(line)
        return answer

    def _answer(self, answer: Future[Any], *errand: Any) -> None:
        try:
            answer.set_result(self._afresh(*errand))
        except Exception as error:
            answer.set_exception(error)
        finally:
            self._threads.release()

    def _afresh(self, name: str, arguments: tuple[Any, ...], deadline: float) -> Any:
        with suppress(*FAULTS):
            pool = node_of(self._client, name).connection_pool
            settings = pool.connection_kwargs | {"socket_timeout": self._timeout}
            line = pool.connection_class(**settings)
            line.connect()
            return self._over(line, name, arguments, deadline)
        try:  # Only the client learns where a cluster has moved the learner.
            return self._client.evalsha(EXCHANGE_SHA, *arguments)
        except NoScriptError:
            return self._client.eval(EXCHANGE, *arguments)

    def close(self) -> None:
        for lines in list(self._idle.values()):
            while lines:
                lines.pop().disconnect()


def _left(deadline: float) -> float:
    return max(deadline - time.monotonic(), 0.0)
