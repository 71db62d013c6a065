"""What a request says about the choice to be made, and how that is written into its ticket."""

import hashlib
import struct
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache, partial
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
_LOW, _HIGH, _MOST = -limits.LOSS, limits.LOSS, limits.REQUEST_FEATURES
_FLOAT = struct.Struct("<d").pack
_ONE = _FLOAT(1.0)
_PADDING = [bytes(-length % 8) for length in range(8)]
_WHOSE = (
    "`features` describes the arms, as a table or as a dict by arm. "
    "Pass the request's own features as `context`."
)


class Query(NamedTuple):
    eligible: Iterable[Any] | None = None
    key: str = ""
    context: Any = None  # Features of the request.
    features: Any = None  # Of the arms, for this request alone.


_query = partial(tuple.__new__, Query)  # Half the time of calling the class.


def query(
    eligible: Iterable[Any] | None, context: Context | None, features: ArrayLike | None
) -> Query | None:
    """None for a request that says nothing."""
    if eligible is context is features is None:
        return None
    if eligible is not None and isinstance(eligible, Iterator):
        eligible = list(eligible)  # A redraw reads the names again.
    if isinstance(context, _KEYS):
        return _query((eligible, str(context), None, features))
    return _query((eligible, "", context, features))


def key_section(key: str) -> bytes:
    text = _text(key, "A context key")
    limits.check("bytes in a context key", len(text), limits.CONTEXT_KEY)
    return text + _PADDING[len(text) % 8]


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
    if (size := len(values) // 8 + arms * columns) > _MOST:
        limits.check("feature values in a request", size, _MOST)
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


@lru_cache(maxsize=65_536, typed=True)
def _identified(name: Any, category: str | None) -> tuple[bytes, bytes]:
    """A feature's id and its name, as a section holds them."""
    full = str(name) if category is None else f"{name}={category}"
    limits.check("characters in a feature's name and category", len(full), limits.FEATURE_NAME)
    return _FLOAT(feature_id(full)), full.encode() + b"\0"


def _named(context: Any) -> tuple[bytes, bytes, bytes]:
    """The values, the ids and the names. A value of None is left out."""
    if len(context) > _MOST:
        limits.check("feature values in a request", len(context), _MOST)
    values, ids, names = [], [], []
    for name, value in context.items():
        if isinstance(value, str):
            packed, (id, full) = _ONE, _identified(name, value)
        elif value is None:
            continue
        else:
            if not (isinstance(value, _PLAIN) and _LOW <= value <= _HIGH):
                value = _number(value, f"The feature {name!r:.80}")
            packed, (id, full) = _FLOAT(value), _identified(name, None)
        values.append(packed)
        ids.append(id)
        names.append(full)
    text = b"".join(names)
    return b"".join(values), b"".join(ids), text + _PADDING[len(text) % 8]


def _number(value: Any, what: str) -> float:
    return float(_numbers(number(value, what), what))


def _numbers(given: Any, what: str) -> Floats:
    """An array of floats, which may be `given` itself."""
    ready = type(given) is np.ndarray and given.dtype.kind in "biuf"
    numbers: Floats = given.astype(float, copy=False) if ready else floats(given, what)
    # One quick test passes all that is usual.
    if not np.vdot(numbers, numbers) <= _HIGH and np.abs(floats(numbers, what)).max() > _HIGH:
        raise InvalidInput(f"{what} must lie within {_HIGH:g}.")
    return numbers


def _arm_rows(features: Any, actions: ActionSet) -> Floats:
    """A row for each arm number, from rows in the arms' order or by name."""
    standing = actions.numbers
    by_name = isinstance(features, Mapping)
    if by_name:
        if unknown := [name for name in features if name not in standing]:
            raise InvalidInput(f"There is no arm named {unknown[0]!r:.80}. {_WHOSE}")
        if missing := [name for name in standing if name not in features]:
            raise InvalidInput(f"`features` has no row for the arm {missing[0]!r}.")
        features = [features[name] for name in standing]
    table = _numbers(features, "`features`")
    # A flat list is refused: it may well be the request's features, and as long by chance.
    table = table[:, None] if by_name and table.ndim == 1 else table
    if table.ndim != 2 or len(table) != len(standing) or not table.size:
        raise InvalidInput(
            f"Expected one row for each of {len(standing)} arms; got shape {table.shape}. {_WHOSE}"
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
