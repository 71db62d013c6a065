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
# Small values for what action sets take and algorithms require, by the name of the parameter.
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
    "policies": _POINTS,
    "shares": [1, 1, 1],
}


def every_algorithm() -> Iterator[Algorithm]:
    """Each that users can name, with its default options."""
    for kind in filter(_is_public, Algorithm.kinds.values()):
        required = {name for name, field in kind.model_fields.items() if field.is_required()}
        if required <= _TINY.keys():
            yield kind(**{name: _TINY[name] for name in required})


def tiny_problems(algorithm: Algorithm | None) -> Iterator[Definition]:
    """An algorithm on each kind of action set that it accepts; with None, each set's default."""
    for actions in _tiny_sets():
        try:
            defined = define(actions, algorithm)
            Setup(defined, defined.algorithm.derive(actions, {})).build()
        except InvalidInput:
            continue
        yield defined


def _tiny_sets() -> Iterator[ActionSet]:
    for kind in filter(_is_public, ActionSet.kinds.values()):
        parameters = inspect.signature(kind).parameters.values()
        required = {each.name for each in parameters if each.default is each.empty}
        if required <= _TINY.keys():
            yield kind(**{each.name: _TINY[each.name] for each in parameters if each.name in _TINY})
    yield Arms(_NAMES, _POINTS)


def _is_public(kind: type) -> bool:
    return not (inspect.isabstract(kind) or kind.__name__.startswith("_"))
