"""What paths and slates share: an action is several named units, and its loss is their sum."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import Any

from onlinelin.actions.base import ActionSet, Mask
from onlinelin.parts.compiled import Floats
from onlinelin.parts.diagram import Diagram


class Combinations(ActionSet):
    noun: str  # What a unit is called.
    shortest: int  # The fewest units in an action.
    longest: int  # And the most.
    count: int  # Of actions.
    spellings: dict[Any, int]  # The number of a unit, by each name that it answers to.

    @property
    @abstractmethod
    def diagram(self) -> Diagram:
        """Has one route for each action."""

    @abstractmethod
    def check_open(self, closed: Mask) -> None:
        """Raise if no action avoids the closed units."""

    def without(self, *names: Any) -> list[Any]:
        """All the links or items but these, to pass as `eligible`."""
        down = set(map(self.number, names))
        return [name for name, number in self.numbers.items() if number not in down]

    def closed(self, paused: frozenset[int], eligible: Iterable[Any] | None) -> Mask:
        closed = self._mask(list(paused), eligible, f"{self.noun}s")
        if closed.any():
            self.check_open(closed)
        return closed

    def decode_many(self, words: Floats) -> list[Any]:
        return list(map(self.decode, words.tolist()))
