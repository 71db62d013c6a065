"""Safety under `fork`: a child gets whole state, a free lock and its own random stream."""

import os
import threading
import weakref
from abc import ABC, abstractmethod

_alive: "weakref.WeakSet[ForkSafe]" = weakref.WeakSet()
_registry = threading.Lock()
_held: list["ForkSafe"] = []


class ForkSafe(ABC):
    """Holds `_lock` while its state changes, and takes no other such lock meanwhile."""

    def _guard(self) -> None:
        """Call last in construction."""
        self._lock = threading.Lock()
        with _registry:
            _alive.add(self)

    def _forking(self) -> None:  # noqa: B027
        """Called in the parent, under the lock, to let go of what a child must not inherit."""

    @abstractmethod
    def _forked(self) -> None:
        """Called in the child."""


def _before() -> None:
    _registry.acquire()
    _held.extend(_alive)
    for owner in _held:
        owner._lock.acquire()
        owner._forking()


def _after_in_parent() -> None:
    while _held:
        _held.pop()._lock.release()
    _registry.release()


def _after_in_child() -> None:
    owners = list(_held)
    _after_in_parent()
    for owner in owners:
        owner._forked()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before, after_in_parent=_after_in_parent, after_in_child=_after_in_child
    )
