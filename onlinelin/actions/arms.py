"""A finite list of named actions."""

from collections.abc import Iterable, Sequence, Set, Sized
from functools import cached_property
from itertools import islice
from math import floor
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from onlinelin import limits
from onlinelin.actions.base import ActionSet, Mask
from onlinelin.checks import floats
from onlinelin.errors import InvalidInput
from onlinelin.parts.compiled import Floats

Name = str | int


class Arms(ActionSet):
    """Named arms, optionally with a row of features each.

    Names are `str` or `int`, and come back with their type. Features may be rank-deficient,
    duplicated or badly scaled, with or without a constant column.

    >>> Arms(["small", "large"], features=[[1, 250], [0, 728]])
    Arms(['small', 'large'], with 2 features)
    """

    width = 1

    def __init__(self, names: Iterable[Name], features: ArrayLike | None = None) -> None:
        self._define(_listed(names), features, frozenset())

    def _define(self, names: Sequence[Any], features: Any, removed: frozenset[int]) -> None:
        self.names = tuple(map(_name, names))  # By arm number, so removed arms stay listed.
        self.units, self.removed = len(self.names), removed
        self.numbers: dict[Name, int] = {}
        for number, name in enumerate(self.names):
            if number not in removed and self.numbers.setdefault(name, number) != number:
                raise InvalidInput(f"There is already an arm named {name!r}; names must differ.")
        if not self.numbers:
            raise InvalidInput("A learner needs at least one arm.")
        self.features = None if features is None else _features(features, len(self.names))

    def __repr__(self) -> str:
        detail = "" if self.features is None else f", with {self.features.shape[1]} features"
        return f"Arms({self._sample()}{detail})"

    def decode(self, words: Sequence[float]) -> Name:
        return self.names[floor(words[0])]  # Quicker than `int`.

    def decode_many(self, words: Floats) -> list[Name]:
        names: list[Name] = self._column[words[:, 0].astype(np.intp)].tolist()
        return names

    @cached_property
    def _column(self) -> NDArray[np.object_]:
        return np.array(self.names, dtype=object)

    def arguments(self) -> dict[str, Any]:
        return {"names": self.names, "features": self.features, "removed": sorted(self.removed)}

    @classmethod
    def restore(cls, arguments: dict[str, Any]) -> "Arms":
        arms = cls.__new__(cls)
        limits.check("arms", len(arguments["names"]), limits.ARMS)
        arms._define(arguments["names"], arguments["features"], frozenset(arguments["removed"]))
        return arms

    def standing(self) -> "Arms":
        kept = list(self.numbers.values())
        return Arms(list(self.numbers), None if self.features is None else self.features[kept])

    def number(self, name: Any) -> int:
        try:
            return self.numbers[name]
        except (KeyError, TypeError):
            message = f"There is no arm named {name!r:.80}; the arms are {self._sample()}."
            raise InvalidInput(message) from None

    def closed(self, paused: frozenset[int], eligible: Iterable[Any] | None) -> Mask:
        closed = self._mask([*paused, *self.removed], eligible, "names")
        if np.count_nonzero(closed) == len(closed):  # A fifth of the time of `all`.
            raise InvalidInput("That leaves no arm to choose: each is ineligible or paused.")
        return closed

    def adding(self, name: Name, features: ArrayLike | None) -> "Arms":
        """These arms and one more."""
        grown = None
        if self.features is not None:
            columns = self.features.shape[1]
            row = floats([] if features is None else features, "The new arm's features").ravel()
            if len(row) != columns:
                raise InvalidInput(f"The new arm needs {columns} features; got {len(row)}.")
            grown = np.vstack([self.features, row])
        elif features is not None:
            raise InvalidInput("These arms have no features, so a new one cannot have any.")
        return self.restore(self.arguments() | {"names": (*self.names, name), "features": grown})

    def removing(self, name: Name) -> "Arms":
        """These arms without one, whose number stays reserved."""
        return self.restore(self.arguments() | {"removed": self.removed | {self.number(name)}})

    def _sample(self) -> str:
        shown = ", ".join(map(repr, islice(self.numbers, 8)))
        return (
            f"[{shown}, ... {len(self.numbers):,} in all]"
            if len(self.numbers) > 8
            else f"[{shown}]"
        )


def _listed(names: Iterable[Any]) -> list[Any]:
    if isinstance(names, str | bytes | set | frozenset) or not isinstance(names, Iterable):
        order = " A set has no order: sort it." if isinstance(names, Set) else ""
        raise InvalidInput(f"Arms need a list of names; got {names!r:.80}.{order}")
    if isinstance(names, Sized):
        limits.check("arms", len(names), limits.ARMS)
    listed = list(islice(names, limits.ARMS + 1))
    limits.check("arms", len(listed), limits.ARMS)
    return listed


def _name(name: Any) -> Name:
    if isinstance(name, np.generic):
        name = name.item()
    if type(name) is int and -(2**63) <= name < 2**64:
        return name
    # Lone surrogates could be served but not saved.
    if isinstance(name, str) and name.encode(errors="ignore").decode() == name:
        return name
    raise InvalidInput(f"An arm's name must be text or a 64-bit integer; got {name!r:.80}.")


def _features(features: Any, arms: int) -> Floats:
    limits.check("feature values", getattr(features, "size", 0), limits.FEATURE_CELLS)
    table = floats(features, "Features")
    if table.ndim == 1:
        table = table[:, None]
    if table.ndim != 2 or len(table) != arms:
        raise InvalidInput(f"Features need one row for each of {arms} arms; got {table.shape}.")
    limits.check("feature columns", table.shape[1], limits.FEATURE_COLUMNS)
    limits.check("feature values", table.size, limits.FEATURE_CELLS)
    table.flags.writeable = False
    return table
