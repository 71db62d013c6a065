"""Random streams. One seed gives each purpose a stream of its own.

A learner and an environment that share a stream make correlated draws, which can multiply regret.
"""

from enum import IntEnum
from typing import Any

import numba
import numpy as np
from numba.core import cgutils
from numba.extending import NativeValue, models, register_model, typeof_impl, unbox

from onlinelin.checks import count


class Purpose(IntEnum):
    LEARNER = 0
    ENVIRONMENT = 1
    REPLAY = 2


class Stream(np.random.Generator):
    """A generator that drivers only borrow. They would never release a plain one."""

    def reseed(self) -> None:
        """Take fresh entropy in place, where pinned parts see it."""
        self.bit_generator.state = np.random.PCG64().state


def stream(seed: int | None, purpose: Purpose) -> Stream:
    """The stream for `purpose`; from fresh entropy if `seed` is None."""
    entropy = None if seed is None else count(seed, "The seed")
    return Stream(np.random.PCG64(np.random.SeedSequence(entropy, spawn_key=[purpose])))


_BITS = numba.types.NumPyRandomBitGeneratorType("bit_generator")


class _StreamType(numba.types.NumPyRandomGeneratorType):  # type: ignore[misc]
    pass


class _StreamModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, [("bit_generator", _BITS)])


def _borrow(kind: Any, value: Any, c: Any) -> Any:
    borrowed = cgutils.create_struct_proxy(kind)(c.context, c.builder)
    bits = c.pyapi.object_getattr_string(value, "bit_generator")
    borrowed.bit_generator = c.unbox(_BITS, bits).value
    c.pyapi.decref(bits)
    return NativeValue(borrowed._getvalue())


typeof_impl.register(Stream)(lambda value, context: _StreamType("Stream"))
register_model(_StreamType)(_StreamModel)
unbox(_StreamType)(_borrow)
