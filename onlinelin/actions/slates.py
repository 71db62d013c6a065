"""Several of a list of items at once."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from onlinelin import checks, limits
from onlinelin.actions.arms import Arms, Name
from onlinelin.actions.base import Mask
from onlinelin.actions.combinations import Combinations
from onlinelin.errors import InvalidInput
from onlinelin.parts.diagram import Diagram, diagram

# Items times size. The sampler's tables take 16 bytes for each, and are filled for every choice.
MOST_CELLS = 10_000_000
# The chance of one slate must not round to zero.
MOST_DIGITS = 200


class Slate(tuple[Name, ...]):
    """The names on a slate, in the order of `Slates.items`."""

    marginals: tuple[float, ...]
    """For each of them, exactly the chance that it had of being on the slate."""


class Slates(Combinations):
    """Every way to choose `size` of the `items`. An action is a `Slate`: a tuple of names.

    >>> Slates(["red", "green", "blue", "grey"], 2)
    Slates(2 of 4 items: 6 slates)
    """

    noun = "item"

    def __init__(self, items: Iterable[Name], size: int) -> None:
        arms = Arms(items)
        self.items, self.units = arms.names, arms.units
        self.numbers = self.spellings = arms.numbers
        self.size = self.shortest = self.longest = checks.count(size, "The size", least=1)
        if self.size > self.units:
            raise InvalidInput(f"A slate of {size} needs that many items; got {self.units}.")
        limits.check("items times slots", self.units * self.size, MOST_CELLS)
        self.count = math.comb(self.units, self.size)
        limits.check("digits in the number of slates", int(math.log10(self.count)), MOST_DIGITS)
        self.width = 2 * self.size

    def __repr__(self) -> str:
        return f"Slates({self.size} of {self.units:,} items: {self.count:,} slates)"

    def decode(self, words: Sequence[float]) -> Slate:
        slate = Slate([self.items[math.floor(word)] for word in words[: self.size]])
        slate.marginals = tuple(words[self.size :])
        return slate

    def arguments(self) -> dict[str, Any]:
        return {"items": self.items, "size": self.size}

    def number(self, name: Any) -> int:
        try:
            return self.spellings[name]
        except (KeyError, TypeError):
            raise InvalidInput(
                f"There is no item named {name!r:.80}; the items include {list(self.items[:8])}."
            ) from None

    def check_open(self, closed: Mask) -> None:
        if (left := self.units - int(closed.sum())) < self.size:
            raise InvalidInput(
                f"That leaves {left} of the {self.size} items that a slate needs: "
                "the others are ineligible or paused."
            )

    @cached_property
    def diagram(self) -> Diagram:
        """A node for each count of items passed over and of items taken."""
        spare, size = self.units - self.size, self.size
        arcs = []
        for skipped in range(spare + 1):
            for taken in range(size + 1):
                node = skipped * (size + 1) + taken
                take = [(node + 1, skipped + taken)] if taken < size else []
                arcs.append(take + ([(node + size + 1, -1)] if skipped < spare else []))
        return diagram(arcs, self.units)
