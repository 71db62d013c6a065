"""One kernel with a model for each context key.

All of the kernel's learned arrays are views of one vector, so changing key is one copy out and one
copy in, and 10,000 keys cost no more to serve, save or load than their bytes.
"""

import math
from typing import Any

import numpy as np

from onlinelin import limits
from onlinelin.errors import InvalidState
from onlinelin.parts.compiled import Floats, learned
from onlinelin.parts.kernel import Kernel


class Models:
    def __init__(self, kernel: Kernel, units: int) -> None:
        arrays = dict(learned(kernel))
        self.vector = np.concatenate([np.zeros(0), *(array.ravel() for array in arrays.values())])
        self._layout = [(path, list(array.shape)) for path, array in arrays.items()]
        self._views = _views(self.vector, self._layout)
        self.kernel: Kernel = _with_arrays(kernel, self._views)
        self.key = b""  # Whose model is in `vector`. Requests without a key share the empty one.
        self.key_words = np.zeros(1 + limits.CONTEXT_KEY // 8, np.uint64)  # A length, then `key`.
        self.capacity = min(limits.CONTEXTS, limits.CONTEXT_BYTES // max(self.vector.nbytes, 1))
        self._units = units
        self._bytes, self._key_bytes = (
            self.vector.view(np.uint8).data,
            self.key_words.data.cast("B"),
        )
        self._fresh = self.vector.tobytes()
        # A key is here once it has learned. The entry for `key` itself may be out of date.
        self._stored = {b"": self._fresh}

    def has_room(self, key: bytes) -> bool:
        return key in self._stored or len(self._stored) <= self.capacity

    def show(self, key: bytes) -> None:
        """Put a key's model into the kernel, to draw from."""
        if self.key in self._stored:
            self._stored[self.key] = self._bytes.tobytes()
        self._bytes[:] = self._stored.get(key, self._fresh)
        self.key = key
        # The fold stops at a key that has not learned yet, so that `train` can admit it.
        self._key_bytes[: 8 + len(key)] = (
            len(key) // 8 if key in self._stored else 2**32
        ).to_bytes(8, "little") + key

    def train(self, key: bytes) -> bool:
        """Put a key's model into the kernel, to update. False if there is no room for it."""
        if len(key) > limits.CONTEXT_KEY or not self.has_room(key):
            return False
        self._stored.setdefault(key, self._fresh)
        self.show(key)
        return True

    def dump(self) -> dict[str, Any]:
        self.show(b"")
        return {"units": self._units, "layout": self._layout, "keys": dict(self._stored)}

    def adopt(self, saved: dict[str, Any]) -> None:
        """Take the models from a `dump`, which may be from before some arms were added."""
        grown = saved["units"] < self._units
        if not grown and [(path, shape) for path, shape in saved["layout"]] != self._layout:
            raise InvalidState("The saved state is altered: its model has the wrong shape.")
        stored = {}
        for key, model in saved["keys"].items():
            stored[key] = self._grow(model, saved) if grown else model
            if len(stored[key]) != len(self._fresh):
                raise InvalidState("The saved state is altered: its model has the wrong size.")
        if not np.isfinite(np.frombuffer(b"".join(stored.values()))).all():
            raise InvalidState("The saved state is altered: it holds a number that is not finite.")
        self._bytes[:] = stored[b""]
        self._stored = stored

    def _grow(self, model: bytes, saved: dict[str, Any]) -> bytes:
        self._bytes[:] = self._fresh
        for path, old in _views(np.frombuffer(model), saved["layout"]).items():
            self._views[path][tuple(map(slice, old.shape))] = old
        for arm in range(saved["units"], self._units):
            self.kernel.welcome(arm)  # type: ignore[attr-defined]
        return self._bytes.tobytes()


def _views(vector: Floats, layout: Any) -> dict[str, Floats]:
    views, start = {}, 0
    for path, shape in layout:
        end = start + math.prod(shape)
        views[path], start = vector[start:end].reshape(shape), end
    return views


def _with_arrays(part: Any, arrays: dict[str, Floats], path: str = "") -> Any:
    """A part with the arrays at some dotted paths replaced."""
    if not hasattr(part, "_fields"):
        return arrays.get(path, part)
    fields = zip(part._fields, part, strict=True)
    return part._make(
        _with_arrays(value, arrays, f"{path}.{name}".lstrip(".")) for name, value in fields
    )
