"""One source for every interface: plain Python that Numba compiles on demand.

A *part* is a NamedTuple of numbers, arrays and other parts, with ordinary methods. A *driver* is
a function over parts; `bind` compiles it for the types at hand. With `NUMBA_DISABLE_JIT=1` the
same source runs as Python.

Compiled code allocates nothing, checks neither types nor bounds, and assumes that every float is
finite. So a part brings its own scratch arrays, callers convert at one boundary, and a `Learned`
array never holds an index that is used unchecked.
"""

import hashlib
import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Annotated, Any, NamedTuple, TypeVar, cast

import numba
import numpy as np
from numba.extending import overload_method, register_jitable
from numpy.typing import NDArray

from onlinelin.errors import InvalidInput

Floats = NDArray[np.float64]
# Marks the model: the arrays that updates change and that are saved. Every other array in a
# part is either constant or scratch, which no update may read.
Learned = Annotated[Floats, "learned"]

_Part = TypeVar("_Part", bound=type)
_Function = TypeVar("_Function", bound=Callable[..., Any])

# Reordered sums and unchecked division let loops over arms use SIMD. Without Numba's runtime
# nothing can be allocated, and no references are counted, which would take most of a small round.
_OPTIONS = {"fastmath": True, "error_model": "numpy", "_nrt": False}
_INLINED = {**_OPTIONS, "forceinline": True}
_IDENTITY = "__module__", "__doc__"

_parameters: dict[str, list[str]] = {}
_fields: set[str] = set()


class _Padded(NamedTuple):
    padding: bool = False


def compiled(function: _Function) -> _Function:
    """Let compiled code call `function`. Called from Python, it stays Python."""
    return cast(_Function, register_jitable(**_INLINED)(function))


def part(cls: _Part) -> _Part:
    """Let compiled code call the methods of a NamedTuple.

    Numba finds a method by its name alone. So methods of one name take the same parameters in
    every part, and no part may have a field of that name.
    """
    methods = {
        name: list(inspect.signature(method).parameters)
        for name, method in vars(cls).items()
        if inspect.isfunction(method) and not name.startswith("_")
    }
    fields = set(cls._fields)  # type: ignore[attr-defined]
    if clash := (_fields | fields) & (_parameters | methods).keys():
        raise InvalidInput(f"{cls.__name__}: {min(clash)!r} is both a field and a method of parts.")
    for name, parameters in methods.items():
        if name not in _parameters:
            _parameters[name] = parameters
            _dispatch(name, inspect.signature(getattr(cls, name)))
        elif parameters != _parameters[name]:
            raise InvalidInput(f"{cls.__name__}.{name} must take ({', '.join(_parameters[name])}).")
    _fields.update(fields)
    if fields:
        return cls
    # Numba loses `self` when it is an empty tuple.
    body = {name: value for name, value in vars(cls).items() if name in (*methods, *_IDENTITY)}
    return cast(_Part, type(cls.__name__, (_Padded,), body))


def _dispatch(name: str, signature: inspect.Signature) -> None:
    def resolve(self: Any, *args: Any) -> Any:
        return getattr(self.instance_class, name, None)

    resolve.__signature__ = signature  # type: ignore[attr-defined]
    overload_method(numba.types.BaseNamedTuple, name, strict=False, jit_options=_INLINED)(resolve)


def learned(root: Any, path: str = "") -> Iterator[tuple[str, Floats]]:
    """Each model array under a part, with its dotted path."""
    for name, hint in inspect.get_annotations(type(root)).items():
        value = getattr(root, name)
        if hint == Learned:
            yield path + name, value
        elif hasattr(value, "_fields"):
            yield from learned(value, f"{path}{name}.")


def bind(driver: _Function, *examples: object, nogil: bool = False) -> _Function:
    """`driver`, compiled now for arguments of exactly the examples' types."""
    if numba.config.DISABLE_JIT:
        return driver
    return cast(_Function, _compile(driver, tuple(map(numba.typeof, examples)), nogil))


@cache
def _compile(driver: Any, signature: tuple[Any, ...], nogil: bool) -> Any:
    # Numba names cache files after the function. It misses edits to callees in other files, and
    # processes that compile different signatures at once can overwrite each other's entries.
    # A name for each source and signature rules out both.
    modules = {cls.__module__ for cls in _classes(signature)}
    ours = all(module.startswith("onlinelin.") for module in modules)
    packages = sorted({"parts", *(module.split(".")[1] for module in modules if ours)})
    identity = repr((signature, nogil, [_digest(package) for package in packages]))
    function = FunctionType(driver.__code__, driver.__globals__, closure=driver.__closure__)
    function.__qualname__ += "_" + hashlib.sha256(identity.encode()).hexdigest()[:16]
    dispatcher = numba.njit(nogil=nogil, **_OPTIONS)(function)
    if ours:  # Edits to a user's part would go unnoticed.
        with suppress(RuntimeError):  # No directory is writable.
            dispatcher.enable_caching()
    return dispatcher.compile(signature)


def _classes(kinds: Any) -> Iterator[type]:
    """The classes of all the parts within some Numba types."""
    for kind in kinds:
        if isinstance(kind, numba.types.BaseNamedTuple):
            yield kind.instance_class
        yield from _classes(getattr(kind, "types", ()))


@cache
def _digest(package: str) -> str:
    files = sorted((Path(__file__).parents[1] / package).rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
