"""One way to call a handle in tests, whether it is a blocking or an asyncio one."""

import asyncio
import inspect
import os
import threading
from contextlib import closing, contextmanager

import onlinelin as ol
from onlinelin.serving import codec, records
from onlinelin.serving.entries import RECORDS, entries
from onlinelin.sharing.store import open_store
from tests.servers import eventually

ARMS = ["red", "green", "blue"]
# No healthy store takes this long, even on a loaded machine.
PATIENT = 60
# The long form of the fault tests.
LONG = bool(os.environ.get("ONLINELIN_LONG_TESTS"))


class Loop:
    """An event loop in a thread, so that a handle's background task runs between calls."""

    def __init__(self):
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def __call__(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    def stop(self):
        self._loop.call_soon_threadsafe(self._loop.stop)


class Awaited:
    def __init__(self, handle, loop):
        self._handle, self._loop = handle, loop

    def __getattr__(self, name):
        found = getattr(self._handle, name)

        def awaited(*arguments, **options):
            result = found(*arguments, **options)
            return self._loop(result) if inspect.isawaitable(result) else result

        return awaited if inspect.ismethod(found) else found

    @contextmanager
    def timed(self, **options):
        block = self._handle.timed(**options)
        decision = self._loop(block.__aenter__())
        try:
            yield decision
        except Exception as error:
            assert not self._loop(block.__aexit__(type(error), error, None))  # noqa: PT017
            raise
        self._loop(block.__aexit__(None, None, None))


def make(url, name="ads", actions=ARMS, algorithm=None, **options):
    options = {"wait": 3600, "missing_loss": 1.0, "timeout": PATIENT} | options
    ol.create(url, name, actions, algorithm or ol.Exp3(), **options).close()


def model(learner):
    """All that a learner or a handle has learned, as bytes."""
    return codec.pack(codec.unseal(learner.to_bytes())["model"])


def counts(learner):
    status = learner.status()
    return status.decisions, status.observed, status.open


def logged(url):
    """The key of each record in the log, which must be whole."""
    keys, position = [], 8
    with closing(open_store(url, PATIENT)) as store:
        while (page := store.read_log("ads", position))[1]:
            assert page[0] == position
            position += len(page[1])
            for entry in entries(page[1]):
                if entry.kind == RECORDS:
                    keys += [record[:16] for record in records.split(entry.body, 1)]
    return keys


def retried(call, *arguments):
    """What a careful caller does about `StoreUnavailable`."""
    return eventually(lambda: [call(*arguments)], ignoring=ol.StoreUnavailable)[0]
