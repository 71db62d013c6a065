"""Passing a part to a driver by address.

Numba converts every argument on every call: about 30 ns for each array in a part, and 10 µs for a
random generator. A pinned part is converted once.
"""

from typing import Any

import numba
import numpy as np
from numba.core.registry import cpu_target
from numba.extending import (
    NativeValue,
    intrinsic,
    models,
    overload,
    register_model,
    typeof_impl,
    unbox,
)

from onlinelin.parts.compiled import bind


class Address(int):
    """Keeps a part alive, and is the address of Numba's view of it."""

    contents: Any
    kind: Any
    memory: np.ndarray


def pin(contents: Any) -> Any:
    """A value to pass to drivers, in which `unpin` gives `contents` again."""
    if numba.config.DISABLE_JIT:
        return contents
    kind, context = numba.typeof(contents), cpu_target.target_context
    context.refresh()
    memory = np.zeros(context.get_abi_sizeof(context.get_value_type(kind)), np.uint8)
    address = Address(memory.ctypes.data)
    address.contents, address.kind, address.memory = contents, kind, memory
    bind(_write, address, contents)(address, contents)
    return address


def unpin(pinned: Any) -> Any:
    return pinned


class _AddressType(numba.types.Type):  # type: ignore[misc]
    def __init__(self, held: Any) -> None:
        self.types = (held,)
        super().__init__(f"Address({held})")

    @property
    def key(self) -> Any:
        return self.types


typeof_impl.register(Address)(lambda address, context: _AddressType(address.kind))
register_model(_AddressType)(models.OpaqueModel)
unbox(_AddressType)(lambda kind, value, c: NativeValue(c.pyapi.long_as_voidptr(value)))


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    held = context.get_value_type(signature.args[0].types[0])
    return builder.bitcast(arguments[0], held.as_pointer())


def _typed_load(_: Any, address: Any) -> Any:
    return address.types[0](address), lambda *call: call[1].load(_pointer(*call))


def _typed_store(_: Any, address: Any, contents: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[1], _pointer(context, builder, signature, arguments))

    return numba.types.void(address, contents), emit


_load, _store = intrinsic(_typed_load), intrinsic(_typed_store)
overload(unpin, strict=False, jit_options={"forceinline": True})(
    lambda pinned: lambda pinned: _load(pinned)
)


def _write(address: Any, contents: Any) -> None:
    _store(address, contents)
