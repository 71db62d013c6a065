"""Write what this release stores, for every later one to open: python -m tests.stores.formats

Each algorithm is saved as bytes on each action set that it takes. Redis and SQLite get each
algorithm and each set at least once. Until a version is released, run this after any change to
what is stored. From then on its folder never changes.
"""

import lzma
import tempfile
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import numba
import numpy as np

import onlinelin as ol
from onlinelin.operations.warming import every_algorithm, tiny_problems
from onlinelin.serving import codec
from tests.servers import RedisServer

FOLDER = Path(__file__).parent / "saved"
# A decision stays open for as long as anyone will run these tests.
OPTIONS = {"wait": 1e9, "missing_loss": 0.0}
# For each type of Redis key: how to read it whole, and the commands that write it again.
_TYPES = {
    b"string": (lambda redis, key: redis.get(key), lambda value: [["SET", value]]),
    b"list": (lambda redis, key: redis.lrange(key, 0, -1), lambda items: [["RPUSH", *items]]),
    b"hash": (lambda redis, key: redis.hgetall(key), lambda fields: [["HSET", *_flat(fields)]]),
    b"stream": (
        lambda redis, key: redis.xrange(key),
        lambda entries: [["XADD", id, *_flat(fields)] for id, fields in entries],
    ),
}


def _flat(fields):
    return [word for pair in fields.items() for word in pair]


def commands_for(redis):
    """All of a server's keys. An RDB file would not load in an older server."""
    for key in sorted(redis.scan_iter()):
        read, write = _TYPES[redis.type(key)]
        yield from ([command, key, *rest] for command, *rest in write(read(redis, key)))


def learned(learner):
    return np.frombuffer(b"".join(codec.unseal(learner.to_bytes())["model"]["keys"].values()))


def choose(learner, **options):
    """With the features that the learner reads."""
    if isinstance(learner.algorithm, ol.ChangingExp3 | ol.PolicyExp3):
        options["features"] = {name: [i, i * i] for i, name in enumerate(learner.actions.numbers)}
    if isinstance(learner.algorithm, ol.SquareCB):
        options.setdefault("context", {"city": "rome", "age": learner.status().decisions})
    return learner.choose(**options)


def settle(learner, id, size):
    """With whichever shape of loss the learner takes, which is returned."""
    for loss in size, [size], [size, size / 2], [size, size / 2, 0.0]:
        with suppress(ol.InvalidInput):
            assert learner.observe(loss, id) == "applied"
            return loss
    raise AssertionError(f"No loss fits {learner!r}.")


def used(learner):
    """Give a learner a history, and return what a later release must find."""
    for size in 0.1, 0.4, 0.2:
        settled = choose(learner).id
        settle(learner, settled, size)
    with suppress(ol.InvalidInput):  # Wherever they apply.
        learner.pause(next(iter(learner.actions.numbers), None))
        settle(learner, choose(learner, context="key").id, 0.3)
        learner.add_arm("added")
    waiting = choose(learner, key="request")
    later = ol.Learner.from_bytes(learner.to_bytes())
    loss = settle(later, waiting.id, 0.3)
    return {
        "observed": learner.status().observed,
        "paused": len(learner.status().paused),
        "settled": settled,
        "open": [waiting.id, waiting.probability, loss],
        "models": [learned(learner), learned(later)],
    }


def write(scratch, server):
    urls = {"redis": server.url, "sqlite": f"sqlite:///{scratch}/db"}
    expected, saved, stored = {"bytes": {}, "redis": {}, "sqlite": {}}, {}, set()
    for spec in every_algorithm():
        for problem in tiny_problems(spec):
            actions = problem.actions
            name = f"{len(saved)} {type(spec).__name__} {type(actions).__name__}"
            local = ol.Learner(actions, spec, seed=0, **OPTIONS)
            expected["bytes"][name], saved[name] = used(local), local.to_bytes()
            if stored >= (kinds := {type(spec), type(actions)}):
                continue
            stored |= kinds
            for kind, url in urls.items():
                with ol.create(url, name, actions, spec, timeout=60, **OPTIONS) as shared:
                    expected[kind][name] = used(shared)
    return {
        "expected.msgpack": codec.pack(expected),
        "bytes.msgpack": codec.pack(saved),
        "redis.msgpack": codec.pack(list(commands_for(server.client))),
        "sqlite.db": Path(scratch, "db").read_bytes(),
    }


def main():
    numba.config.DISABLE_JIT = True
    folder = FOLDER / version("onlinelin")
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, RedisServer(scratch) as server:
        for name, data in write(scratch, server).items():
            (folder / f"{name}.xz").write_bytes(lzma.compress(data))


if __name__ == "__main__":
    main()
