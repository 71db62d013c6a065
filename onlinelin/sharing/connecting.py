"""Making a shared learner, and finding one."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from onlinelin import checks, limits
from onlinelin.algorithms import Algorithm
from onlinelin.errors import AlreadyExists, InvalidInput
from onlinelin.parts.streams import Purpose, stream
from onlinelin.serving import codec
from onlinelin.serving.definition import UNSET, WAIT_ADVICE, Actions, Definition, Unset, define
from onlinelin.serving.replica import Replica, fingerprint
from onlinelin.sharing.shared import SharedLearner
from onlinelin.sharing.store import TIMEOUT, Founding, Store, open_store

# About 600,000 decisions on plain arms.
RETENTION = 64 * 2**20


def create(
    url: str | Store | Any,
    name: str,
    actions: Actions,
    algorithm: Algorithm | None = None,
    *,
    wait: float | None = None,
    missing_loss: float | Unset | None = UNSET,
    exist_ok: bool = False,
    loss_range: tuple[float, float] | None = None,
    min_probability: float = 0.0,
    retention: int = RETENTION,
    flush_every: float | None = None,
    timeout: float = TIMEOUT,
) -> SharedLearner:
    """Make a learner that many workers can share, and return a handle to it.

    `wait` and `missing_loss` are required, since no default suits both clicks and timeouts. With
    `exist_ok`, a learner of that name is accepted if it matches this definition, as it was created
    or as it now stands. It is never reset. `retention` is how many bytes of log the store keeps.
    The other options are those of `Learner` and `connect`.
    """
    if wait is None:
        raise InvalidInput(f"A shared learner needs `wait` and `missing_loss`. {WAIT_ADVICE}")
    definition = define(
        actions,
        algorithm,
        loss_range=loss_range,
        wait=wait,
        missing_loss=missing_loss,
        min_probability=min_probability,
    )
    new = founding(Replica.new(definition, stream(None, Purpose.LEARNER)), retention)
    flush_every = check_handle(name, flush_every)
    with opened(url, timeout) as store:
        created = store.create(name, new)
        if not (created or exist_ok):
            raise AlreadyExists(
                f"The store already has a learner named {name!r}, which was left alone. "
                "Use connect(), or pass exist_ok=True."
            )
        handle = SharedLearner(store, name, flush_every, store is not url, timeout)
        if not created:
            _check_match(name, handle._worker.follower.replica, definition)
        return handle


def connect(
    url: str | Store | Any, name: str, *, flush_every: float | None = None, timeout: float = TIMEOUT
) -> SharedLearner:
    """A handle to a learner that `create` made.

    Args:
        url: Such as `redis://host:6379/0` or `sqlite:///file`; a redis-py client; or a store.
        name: The learner's name.
        flush_every: Choose locally, and send decisions and outcomes this often, in seconds.
        timeout: How many seconds to wait for the store before treating it as unavailable.
    """
    flush_every = check_handle(name, flush_every)
    with opened(url, timeout) as store:
        return SharedLearner(store, name, flush_every, store is not url, timeout)


def founding(replica: Replica, retention: int) -> Founding:
    """What a store needs to start a history from `replica`."""
    defined = replica.definition
    assert defined.wait is not None
    return Founding(
        secrets.token_bytes(8),
        codec.seal(replica.dump(0)),
        replica.setup.epoch,
        defined.wait,
        defined.unanswered(),
        min(checks.count(retention, "`retention`"), 2**53),
    )


def check_handle(name: str, flush_every: float | None) -> float | None:
    if not (isinstance(name, str) and name and name.isprintable()):
        raise InvalidInput(f"A learner's name must be printable text; got {name!r:.80}.")
    limits.check("characters in a learner's name", len(name), limits.NAME)
    return None if flush_every is None else checks.seconds(flush_every, "`flush_every`")


@contextmanager
def opened(url: str | Store | Any, timeout: float) -> Iterator[Store]:
    """The store to hand to a new handle. If that fails, one that was opened here is closed."""
    timeout = checks.seconds(timeout, "`timeout`")
    store = url if isinstance(url, Store) else open_store(url, timeout)
    try:
        yield store
    except BaseException:
        if store is not url:
            store.close()
        raise


def _check_match(name: str, existing: Replica, wanted: Definition) -> None:
    differences = existing.definition.differences(wanted)
    if differences and existing.origin != fingerprint(wanted):
        raise AlreadyExists(
            f"The learner named {name!r} was left alone, as it is not the one asked for: its "
            f"{'; its '.join(differences)}. Change it with add_arm and the other controls, or use "
            "a new name."
        )
