"""What a request says about the choice to be made, and how that is written into its ticket."""

import hashlib
import struct
from array import array
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from onlinelin import limits
from onlinelin.actions import ActionSet
from onlinelin.checks import floats, number
from onlinelin.errors import InvalidInput
from onlinelin.parts.compiled import Floats
from onlinelin.parts.request import COUNTS, Shape, request_of

# A key, which has a model of its own; or features of the request, by name or in order.
Context = str | int | Mapping[str, Any] | ArrayLike

_COUNTS = struct.Struct(f"<{COUNTS}d")
_KEYS, _PLAIN = (str, int, np.integer), (float, int)
_LOW, _HIGH = -limits.LOSS, limits.LOSS


class Query(NamedTuple):
    eligible: Iterable[Any] | None = None
    key: str = ""
    context: Any = None  # Features of the request.
    features: Any = None  # Of the arms, for this request alone.


def query(
    eligible: Iterable[Any] | None, context: Context | None, features: ArrayLike | None
) -> Query | None:
    """None for a request that says nothing."""
    if eligible is None and context is None and features is None:
        return None
    if eligible is not None and isinstance(eligible, Iterator):
        eligible = list(eligible)  # A redraw reads the names again.
    if isinstance(context, _KEYS):
        return Query(eligible, str(context), None, features)
    return Query(eligible, "", context, features)


def key_section(key: str) -> bytes:
    text = _text(key, "A context key")
    limits.check("bytes in a context key", len(text), limits.CONTEXT_KEY)
    return _padded(text)


def features_section(context: Any, features: Any, actions: ActionSet) -> bytes:
    """See `parts.request`. Text is a category: `{"os": "mac"}` is the feature `os=mac`, at 1."""
    if context is None and features is None:
        return b""
    values = ids = names = rows = b""
    arms = columns = 0
    if is_named(context):
        values, ids, names = _named(context)
    elif context is not None:
        row = _numbers(context, "A context's features")
        if row.ndim != 1:
            raise InvalidInput(
                f"A context is a key, a dict, or one row of features; got shape {row.shape}."
            )
        values = row.tobytes()
    if features is not None:
        table = _arm_rows(features, actions)
        rows, (arms, columns) = table.tobytes(), table.shape
        _check_size((len(values) + len(rows)) // 8)
    counts = _COUNTS.pack(len(values) // 8, len(ids) // 8, columns, arms)
    return b"".join((counts, values, ids, rows, names))


def is_named(context: Any) -> bool:
    return hasattr(context, "keys")  # Quicker than `isinstance`, and true of a pandas row too.


def shape_of(section: bytes, named: bool) -> Shape:
    values, _, columns, _ = _COUNTS.unpack_from(section or bytes(_COUNTS.size))
    return Shape(int(values), named, int(columns))


def read_features(section: Floats) -> tuple[dict[str, float] | list[float], list[list[float]]]:
    """A ticket's context features and its arms' features, for logs."""
    values, ids, columns, rows = request_of(section)
    names = section[COUNTS + len(values) + len(ids) + len(rows) :].tobytes().decode().split("\0")
    context = dict(zip(names, values.tolist(), strict=False)) if len(ids) else values.tolist()
    return context, rows.reshape(-1, columns).tolist() if columns else []


def feature_id(name: str) -> float:
    """The same in every process, so workers need not agree on a vocabulary."""
    digest = hashlib.blake2b(_text(name, "A feature's name"), digest_size=6).digest()
    return float(max(int.from_bytes(digest), 1))


@lru_cache(maxsize=65_536)
def _packed_id(name: str) -> bytes:
    limits.check("characters in a feature's name and category", len(name), limits.FEATURE_NAME)
    return struct.pack("<d", feature_id(name))


def _named(context: Any) -> tuple[bytes, bytes, bytes]:
    """The values, the ids and the names. A value of None is left out."""
    _check_size(len(context))
    names, values = [], []
    for name, value in context.items():
        if isinstance(value, str):
            names.append(f"{name}={value}")
            values.append(1.0)
        elif value is not None:
            plain = isinstance(value, _PLAIN) and _LOW <= value <= _HIGH
            names.append(str(name))
            values.append(value if plain else _number(value, f"The feature {name!r:.80}"))
    ids = b"".join(map(_packed_id, names))
    return array("d", values).tobytes(), ids, _padded("\0".join([*names, ""]).encode())


def _number(value: Any, what: str) -> float:
    return float(_numbers(number(value, what), what))


def _numbers(given: Any, what: str) -> Floats:
    """An array of floats, which may be `given` itself."""
    ready = type(given) is np.ndarray and given.dtype.kind in "biuf"
    numbers: Floats = given.astype(float, copy=False) if ready else floats(given, what)
    _check_size(numbers.size)
    # One quick test passes all that is usual.
    if not np.vdot(numbers, numbers) <= _HIGH and np.abs(floats(numbers, what)).max() > _HIGH:
        raise InvalidInput(f"{what} must lie within {_HIGH:g}.")
    return numbers


def _check_size(values: int) -> None:
    if values > limits.REQUEST_FEATURES:
        limits.check("feature values in a request", values, limits.REQUEST_FEATURES)


def _arm_rows(features: Any, actions: ActionSet) -> Floats:
    """A row for each arm number, from rows in the arms' order or by name."""
    standing = actions.numbers
    if isinstance(features, Mapping):
        for name in features.keys() - standing.keys():
            actions.number(name)  # Raises.
        if missing := [name for name in standing if name not in features]:
            raise InvalidInput(f"`features` has no row for the arm {missing[0]!r}.")
        features = [features[name] for name in standing]
    table = _numbers(features, "`features`")
    table = table[:, None] if table.ndim == 1 else table
    if table.ndim != 2 or len(table) != len(standing) or not table.size:
        raise InvalidInput(
            f"`features` needs one row for each of {len(standing)} arms; got shape {table.shape}."
        )
    if len(standing) == actions.units:
        return table
    rows = np.zeros((actions.units, table.shape[1]))
    rows[list(standing.values())] = table
    return rows


def _text(text: str, what: str) -> bytes:
    encoded = text.encode(errors="ignore")
    if "\0" in text or encoded.decode() != text:
        raise InvalidInput(f"{what} cannot hold a null or a lone surrogate; got {text!r:.80}.")
    return encoded


def _padded(text: bytes) -> bytes:
    return text + bytes(-len(text) % 8)
