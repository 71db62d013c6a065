"""Exchanges that end by a deadline, whatever the client's own timeouts and retries.

A *line* is a connection of our own to the server that holds a learner. An exchange over one that
is already open is a write and a read, without the client's layers, which cost as much as the round
trip. All else (connecting, finding the primary, loading the script) can block for longer than we
can control, so it is done in a thread that the caller may stop waiting for. Sending twice is safe.
"""

import socket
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
_RUN = b"EVALSHA", EXCHANGE_SHA.encode()


def node_of(client: Any, name: str) -> Any:
    """A client of the one server that holds a learner."""
    if isinstance(client, redis.RedisCluster):
        return client.get_redis_connection(client.get_node_from_key(keys_of(name)[0]))
    return client


class Line:
    """redis-py connects and logs in. Its timeouts are for each read, so the reading is ours."""

    def __init__(self, node: Any, timeout: float) -> None:
        pool = node.connection_pool
        settings = pool.connection_kwargs | {"socket_timeout": timeout}
        connection = pool.connection_class(**settings)
        connection.connect()
        self.close, self._socket = connection.disconnect, getattr(connection, "_sock", None)
        self._reader = hiredis.Reader(redis.InvalidResponse, redis.ResponseError)

    def call(self, arguments: tuple[Any, ...], deadline: float) -> Any:
        wire, reader = self._socket, self._reader
        if not isinstance(wire, socket.socket):
            raise redis.ConnectionError("An imitation of Redis is reached through its client.")
        wire.settimeout(_left(deadline))
        wire.sendall(hiredis.pack_command(_RUN + arguments))
        while True:
            wire.settimeout(_left(deadline))
            if not (received := wire.recv(65_536)):
                raise redis.ConnectionError("The server closed the connection.")
            reader.feed(received)
            while (answer := reader.gets()) is not False:
                if type(answer) is list:  # A notice that the server pushes is a subclass.
                    return answer
                if isinstance(answer, Exception):
                    raise answer


class Lines(ForkSafe):
    def __init__(self, client: Any, timeout: float) -> None:
        self._client, self._timeout = client, timeout
        self._forked()
        self._guard()

    def _forked(self) -> None:
        self._idle: defaultdict[str, list[Line]] = defaultdict(list)
        self._threads = threading.Semaphore(_MOST_THREADS)

    def exchange(self, name: str, arguments: tuple[Any, ...], timeout: float) -> Any:
        deadline = time.monotonic() + timeout
        try:
            return self._over(self._idle[name].pop(), name, arguments, deadline)
        except (IndexError, *FAULTS):
            pass
        if self._threads.acquire(timeout=_left(deadline)):
            answer: Future[Any] = Future()
            errand = answer, name, arguments, deadline
            threading.Thread(target=self._answer, args=errand, daemon=True).start()
            with suppress(TimeoutError):
                return answer.result(_left(deadline))
        raise redis.TimeoutError(_NO_REPLY)

    def _over(self, line: Line, name: str, arguments: tuple[Any, ...], deadline: float) -> Any:
        try:
            answer = line.call(arguments, deadline)
        except BaseException:
            line.close()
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
            line = Line(node_of(self._client, name), self._timeout)
            return self._over(line, name, arguments, deadline)
        try:  # Only the client learns where a cluster has moved the learner.
            return self._client.evalsha(EXCHANGE_SHA, *arguments)
        except NoScriptError:
            return self._client.eval(EXCHANGE, *arguments)

    def close(self) -> None:
        for lines in list(self._idle.values()):
            while lines:
                lines.pop().close()


def _left(deadline: float) -> float:
    if (left := deadline - time.monotonic()) <= 0:
        raise redis.TimeoutError(_NO_REPLY)
    return left
