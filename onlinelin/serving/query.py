"""What a request says about the choice to be made, and how that is written into its ticket."""

import hashlib
import math
import struct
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
from onlinelin.parts.request import COUNTS, request_of

# A key, which has a model of its own; or features of the request, by name or in order.
Context = str | int | Mapping[str, Any] | ArrayLike

_COUNTS = struct.Struct(f"<{COUNTS}d")
_KEYS = (str, int, np.integer)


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
    values, ids, names = _NOTHING, b"", b""
    if isinstance(context, Mapping):
        values, ids, names = _named(context)
    elif context is not None:
        values = floats(context, "A context's features")
        if values.ndim != 1:
            raise InvalidInput(
                f"A context is a key, a dict, or one row of features; got shape {values.shape}."
            )
    rows = np.empty((0, 0)) if features is None else _arm_rows(features, actions)
    limits.check("feature values in a request", len(values) + rows.size, limits.REQUEST_FEATURES)
    numbers = values.tobytes() + ids + rows.tobytes()
    if np.abs(np.frombuffer(numbers)).max(initial=0) > limits.LOSS:
        raise InvalidInput(f"A request's features must lie within {limits.LOSS:g}.")
    return _COUNTS.pack(len(values), len(ids) // 8, *rows.shape[::-1]) + numbers + names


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


_NOTHING = np.empty(0)


def _named(context: Mapping[Any, Any]) -> tuple[Floats, bytes, bytes]:
    limits.check("feature values in a request", len(context), limits.REQUEST_FEATURES)
    names, values = [], []
    for name, value in context.items():
        if isinstance(value, str):
            names.append(f"{name}={value}")
            values.append(1.0)
        elif value is not None:
            plain = isinstance(value, float) and math.isfinite(value)
            names.append(str(name))
            values.append(value if plain or type(value) is bool else _number(name, value))
    return np.array(values, dtype=float), *_identified(tuple(names))


def _number(name: Any, value: Any) -> float:
    if type(value) is int and abs(value) < 2**63:
        return value
    return number(value, f"The feature {name!r:.80}")


@lru_cache(maxsize=1_024)
def _identified(names: tuple[str, ...]) -> tuple[bytes, bytes]:
    ids = np.array([_cached_id(name) for name in names]).tobytes()
    return ids, _padded("".join(f"{name}\0" for name in names).encode())


@lru_cache(maxsize=65_536)
def _cached_id(name: str) -> float:
    limits.check("characters in a feature's name and category", len(name), limits.FEATURE_NAME)
    return feature_id(name)


def _arm_rows(features: Any, actions: ActionSet) -> Floats:
    """A row for each arm number, from rows in the arms' order or by name."""
    numbers = list(actions.numbers.values())
    if isinstance(features, Mapping):
        numbers = list(map(actions.number, features))
        if missing := [name for name in actions.numbers if name not in features]:
            raise InvalidInput(f"`features` has no row for the arm {missing[0]!r}.")
        features = list(features.values())
    table = floats(features, "`features`")
    table = table[:, None] if table.ndim == 1 else table
    if table.ndim != 2 or len(table) != len(numbers) or not table.size:
        raise InvalidInput(
            f"`features` needs one row for each of {len(numbers)} arms; got shape {table.shape}."
        )
    if len(numbers) == actions.units and numbers == sorted(numbers):
        return table
    rows = np.zeros((actions.units, table.shape[1]))
    rows[numbers] = table
    return rows


def _text(text: str, what: str) -> bytes:
    encoded = text.encode(errors="ignore")
    if "\0" in text or encoded.decode() != text:
        raise InvalidInput(f"{what} cannot hold a null or a lone surrogate; got {text!r:.80}.")
    return encoded


def _padded(text: bytes) -> bytes:
    return text + bytes(-len(text) % 8)
