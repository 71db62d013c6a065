"""What serving needs from an action set."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from onlinelin.errors import InvalidInput
from onlinelin.parts.compiled import Floats

Mask = NDArray[np.bool_]


class ActionSet(ABC):
    """An immutable set of actions. Kernels hold an action as `width` floats.

    Some sets consist of named units that can be paused or ineligible. Units are numbered from 0,
    and a number is never reused.
    """

    kinds: ClassVar[dict[str, type["ActionSet"]]] = {}
    width: int
    units: int = 0  # How many numbers have been used.
    numbers: Mapping[Any, int] = MappingProxyType({})  # Of the units, by name.

    def __init_subclass__(cls) -> None:
        ActionSet.kinds[cls.__name__] = cls

    @abstractmethod
    def decode(self, words: Sequence[float]) -> Any:
        """The action as users see it. It must not share memory with `words`."""

    @abstractmethod
    def decode_many(self, words: Floats) -> Any:
        """The column of actions for one row of words each."""

    @abstractmethod
    def arguments(self) -> dict[str, Any]:
        """Plain data from which `restore` makes this set again."""

    @classmethod
    def restore(cls, arguments: dict[str, Any]) -> "ActionSet":
        return cls(**arguments)

    def standing(self) -> "ActionSet":
        """This set as a user would define it today, without units that were removed."""
        return self

    def number(self, name: Any) -> int:
        """The number of the unit called `name`."""
        raise InvalidInput(f"A {type(self).__name__} has no arms to pause or resume.")

    def closed(self, paused: frozenset[int], eligible: Iterable[Any] | None) -> Mask:
        """Which units cannot be used. Raises if that leaves no action."""
        if eligible is not None:
            raise InvalidInput(f"A {type(self).__name__} has no arms, so `eligible` cannot apply.")
        return np.zeros(0, dtype=bool)

    def _mask(self, barred: list[int], eligible: Iterable[Any] | None, nouns: str) -> Mask:
        """The units that are barred, or that `eligible` leaves out."""
        closed = np.zeros(self.units, np.bool_)
        if eligible is not None:
            if isinstance(eligible, str | bytes) or not isinstance(eligible, Iterable):
                raise InvalidInput(f"`eligible` must be a list of {nouns}; got {eligible!r:.80}.")
            closed.fill(True)
            closed[np.fromiter(map(self.number, eligible), np.intp)] = False
        if barred:
            closed[barred] = True
        return closed
