"""Compiling ahead of time, so that a new worker finds its kernel in the cache."""

import inspect
from collections.abc import Iterator
from typing import Any

from onlinelin.actions import ActionSet, Arms
from onlinelin.algorithms import Algorithm
from onlinelin.errors import InvalidInput
from onlinelin.serving.controls import Setup
from onlinelin.serving.definition import Definition, define

_NAMES, _POINTS = ["a", "b", "c"], [[1.0, 0.0], [0.0, 1.0], [-1.0, -1.0]]
# Small values for what action sets and algorithms require, by the name of the parameter.
_TINY: dict[str, Any] = {
    "names": _NAMES,
    "items": _NAMES,
    "size": 2,
    "dimension": 2,
    "edges": [("a", "b"), ("b", "c"), ("a", "c")],
    "source": "a",
    "target": "c",
    "low": [0.0, 0.0],
    "high": [1.0, 1.0],
    "vertices": _POINTS,
    "shares": [1, 1, 1],
}


def algorithms() -> dict[str, type[Algorithm]]:
    """Those that users can name."""
    return {name: kind for name, kind in Algorithm.kinds.items() if _is_public(kind)}


def algorithm_called(name: str) -> type[Algorithm]:
    known = algorithms()
    for spelling, kind in known.items():
        if spelling.lower() == name.lower().replace("-", "").replace("_", ""):
            return kind
    raise InvalidInput(f"There is no algorithm {name!r:.80}. There are {', '.join(sorted(known))}.")


def tiny_problems(kind: type[Algorithm] | None) -> Iterator[Definition]:
    """An algorithm on each kind of action set that it accepts; with None, each set's default."""
    for actions in _tiny_sets():
        try:
            defined = define(actions, kind(**_tiny_options(kind)) if kind else None)
            Setup(defined, defined.algorithm.derive(actions, {})).build()
        except InvalidInput:
            continue
        yield defined


def _tiny_options(kind: type[Algorithm]) -> dict[str, Any]:
    fields = kind.model_fields
    return {name: _TINY[name] for name in fields.keys() & _TINY if fields[name].is_required()}


def _tiny_sets() -> Iterator[ActionSet]:
    for kind in filter(_is_public, ActionSet.kinds.values()):
        parameters = inspect.signature(kind).parameters.values()
        required = {each.name for each in parameters if each.default is each.empty}
        if required <= _TINY.keys():
            yield kind(**{name: _TINY[name] for name in required})
    yield Arms(_NAMES, _POINTS)


def _is_public(kind: type) -> bool:
    return not (inspect.isabstract(kind) or kind.__name__.startswith("_"))
