"""The format of saved state: a mark, a version, a SHA-256 of the body, and a msgpack body.

Loading runs no code. Arrays are an extension type that holds a shape and little-endian floats.
"""

import hashlib
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import msgpack
import numpy as np

from onlinelin.errors import InvalidState

# Covers the body, tickets, log entries and what the fold computes from them.
VERSION = 1

_MARK = b"onlinelin"
_ENVELOPE = struct.Struct(f"<{len(_MARK)}sH32s")
_ARRAY = 1


def pack(value: Any) -> bytes:
    packed: bytes = msgpack.packb(value, default=_pack_array)
    return packed


def unpack(packed: bytes) -> Any:
    return msgpack.unpackb(packed, ext_hook=_unpack_array, strict_map_key=False)


def seal(state: dict[str, Any]) -> bytes:
    body = pack(state)
    return _ENVELOPE.pack(_MARK, VERSION, hashlib.sha256(body).digest()) + body


def unseal(data: bytes) -> dict[str, Any]:
    if not isinstance(data, bytes | bytearray | memoryview):
        raise InvalidState(f"Saved state is bytes from to_bytes(); got {type(data).__name__}.")
    data = bytes(data)
    if not _MARK.startswith(data[: len(_MARK)]):
        raise InvalidState("These bytes are not a saved onlinelin learner.")
    if len(data) < _ENVELOPE.size:
        raise InvalidState(f"The saved state is truncated: it has only {len(data)} bytes.")
    _, version, checksum = _ENVELOPE.unpack_from(data)
    if version != VERSION:
        raise InvalidState(
            f"The saved state has format version {version}, and this release reads {VERSION}. "
            "If it is from a newer release, upgrade onlinelin."
        )
    body = data[_ENVELOPE.size :]
    if hashlib.sha256(body).digest() != checksum:
        raise InvalidState("The saved state is truncated or altered: its checksum does not match.")
    with reading():
        return dict(unpack(body))


@contextmanager
def reading() -> Iterator[None]:
    """Report a body that has a good checksum and the wrong contents."""
    try:
        yield
    except InvalidState:
        raise
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, struct.error) as e:
        raise InvalidState(f"The saved state is altered or malformed: {e!r:.200}") from e


def _pack_array(array: Any) -> Any:
    return msgpack.ExtType(_ARRAY, pack([array.shape, array.astype("<f8").tobytes()]))


def _unpack_array(code: int, packed: bytes) -> Any:
    shape, data = msgpack.unpackb(packed)
    array = np.frombuffer(data, "<f8").reshape(shape).copy()
    if code != _ARRAY or not np.isfinite(array).all():
        raise InvalidState("The saved state is altered: it holds a number that is not finite.")
    return array
