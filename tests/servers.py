"""Servers that tests and benchmarks start for themselves, on loopback."""

import os
import select
import shutil
import signal
import socket
import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager, suppress

import pytest
import redis

# Another build to test against, such as valkey-server.
PROGRAM = os.environ.get("ONLINELIN_TEST_SERVER", "redis-server")


def free_port(clustered=False):
    """A cluster's node also listens 10,000 ports higher."""
    while True:
        with suppress(OSError), socket.socket() as probe, socket.socket() as lower:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1] - 10_000 * clustered
            if clustered:
                lower.bind(("127.0.0.1", port))
            return port


def eventually(condition, ignoring=(), seconds=60):
    """The first true value of `condition()`. The limit is reached only by a test that fails."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(ignoring):
            if value := condition():
                return value
        time.sleep(0.01)
    value = condition()
    assert value, f"Still not true after {seconds} seconds."
    return value


class RedisServer:
    def __init__(self, directory, *options, port=None, sentinel=None):
        """With `sentinel`, the text of its configuration, the server is one."""
        if not shutil.which(PROGRAM):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{PROGRAM} is not installed")
        self.port = port or free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url)
        os.makedirs(directory, exist_ok=True)
        mode = ["--save", ""]
        if sentinel:
            (directory / "sentinel.conf").write_text(sentinel)
            mode = [str(directory / "sentinel.conf"), "--sentinel"]
        self._command = [PROGRAM, *mode, "--bind", "127.0.0.1", "--port", str(self.port)]
        self._command += ["--dir", str(directory), *map(str, options)]

    def _launch(self, *options):
        self.process = subprocess.Popen([*self._command, *options], stdout=subprocess.DEVNULL)

    @contextmanager
    def launched(self, *options):
        """Run with more options, and without waiting for it to be ready."""
        self._launch(*options)
        try:
            yield
        finally:
            self.kill()

    def start(self):
        self._launch()
        eventually(self._answers, ignoring=redis.ConnectionError)

    def _answers(self):
        assert self.process.poll() is None, f"{self._command} has ended."
        with suppress(redis.AuthenticationError):
            self.client.ping()
        return True

    def kill(self):
        self.process.kill()
        self.process.wait()

    @contextmanager
    def hung(self):
        """It accepts connections and reads nothing."""
        self.process.send_signal(signal.SIGSTOP)
        os.waitpid(self.process.pid, os.WUNTRACED)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.client.close()
        self.kill()


@contextmanager
def redis_cluster(directory, *options, spares=0):
    """Three primaries, each with a third of the slots, and then spare nodes with none."""
    with ExitStack() as stack:
        nodes = []
        for number in range(3 + spares):
            settings = "--cluster-enabled", "yes", "--cluster-node-timeout", 60_000, *options
            node = RedisServer(directory / str(number), *settings, port=free_port(clustered=True))
            nodes.append(stack.enter_context(node))
            node.client.execute_command("CLUSTER SET-CONFIG-EPOCH", number + 1)
            if slots := range(16_384)[16_384 * number // 3 : 16_384 * (number + 1) // 3]:
                node.client.execute_command("CLUSTER ADDSLOTS", *slots)
            for other in nodes[:-1]:
                node.client.execute_command("CLUSTER MEET", "127.0.0.1", other.port)
        eventually(lambda: all(n.client.cluster("info")["cluster_state"] == "ok" for n in nodes))
        yield nodes


class Proxy:
    """In front of a server. It delivers every request, and can lose or slow a script's reply."""

    def __init__(self, server):
        self.lose = lambda: False
        self.lost, self.delay, self.drip = 0, 0.0, 0.0  # The last is seconds for each byte.
        self._port, self._listener = server.port, socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def _accept(self):
        with suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                threading.Thread(target=self._relay, args=[client], daemon=True).start()

    def _relay(self, client):
        with suppress(OSError), client, socket.create_connection(("127.0.0.1", self._port)) as far:
            script = False
            while True:
                source = select.select([client, far], [], [])[0][0]
                if not (data := source.recv(1 << 20)):
                    return
                if source is client:
                    script = script or b"\r\nEVAL" in data
                elif script:
                    script = False
                    time.sleep(self.delay)
                    if self.lose():
                        self.lost += 1
                        return
                    while self.drip and data:
                        client.sendall(data[:1])
                        data = data[1:]
                        time.sleep(self.drip)
                (far if source is client else client).sendall(data)

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *error):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
