"""Feedback on a path or a slate that may give a loss for each link or item."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from struct import Struct
from typing import Any

import numpy as np

from onlinelin import checks
from onlinelin.actions import ActionSet
from onlinelin.actions.combinations import Combinations
from onlinelin.actions.slates import Slates
from onlinelin.algorithms.base import Algorithm, Problem
from onlinelin.algorithms.feedback import Feedback
from onlinelin.errors import InvalidInput
from onlinelin.parts.compiled import Floats
from onlinelin.parts.readings import FIRST_UNIT, GIVEN, IN_ORDER, SHARED, readings

_NUMBERS, _LISTS = (float, int), (list, tuple)


@dataclass(frozen=True)
class Itemised(Feedback):
    """A total, a mapping from unit to loss, or a list of losses in the action's order.

    The range applies to each number given. See `parts.readings` for the row.
    """

    names_parts = True

    actions: Combinations = field(kw_only=True)
    takes_total: bool = field(kw_only=True)

    def table(self, losses: Any, count: int | None) -> Floats:
        if count is None:
            losses, count = [losses], 1
        listed = losses.tolist() if isinstance(losses, np.ndarray) else losses
        if not isinstance(listed, Sequence) or isinstance(listed, str) or len(listed) != count:
            raise InvalidInput(f"Give one loss for each of {count} decisions; got {losses!r:.80}.")
        return np.frombuffer(b"".join(map(self.row, listed))).reshape(count, self.width)

    def row(self, loss: Any) -> bytes:
        actions = self.actions
        if isinstance(loss, np.ndarray):
            loss = loss.tolist()
        if isinstance(loss, _LISTS):
            return self._parts((IN_ORDER,), loss)
        if isinstance(loss, _NUMBERS) or not isinstance(loss, Mapping):
            total, _ = self._checked((loss,))
            if not self.takes_total:
                raise InvalidInput(
                    f"This algorithm needs a loss for each {actions.noun}, as a mapping or a list. "
                    "Nothing was changed. For totals, use the default or CombinatorialExp3."
                )
            return _packer(actions.longest, 0, 0)(total, 0)
        try:
            units = list(map(actions.spellings.__getitem__, loss))
        except KeyError:
            units = list(map(actions.number, loss))
        if len(set(units)) < len(units):
            raise InvalidInput(f"The losses name one {actions.noun} twice. Nothing was changed.")
        return self._parts(units, list(loss.values()))

    def match(self, action: Sequence[float], row: Sequence[float]) -> None:
        given, actions = int(row[GIVEN]), self.actions
        if given == 0:
            return
        if row[FIRST_UNIT] == IN_ORDER:
            if action[given - 1] >= 0 and (given == actions.longest or action[given] < 0):
                return
        else:
            units = {step % actions.units for step in action[: actions.longest] if step >= 0}
            if units == set(row[FIRST_UNIT : FIRST_UNIT + given]):
                return
        raise InvalidInput(
            f"Give one loss for each {actions.noun} of {actions.decode(action)!r:.200}, and for no "
            "other. Nothing was changed."
        )

    def missing(self, loss: float) -> Floats:
        """`missing_loss` is a total. Where parts are needed, each has an equal share."""
        if self.takes_total:
            self.check_range(np.array([loss]), "A `missing_loss`")
        else:
            shares = loss / np.array([self.actions.shortest, self.actions.longest])
            self.check_range(shares, f"Each {self.actions.noun}'s share of `missing_loss`")
        return np.array([loss, SHARED, *[0.0] * (self.width - FIRST_UNIT)])

    def detail(self, action: Floats, row: Floats) -> list[float] | None:
        """The loss of each part, in the action's order, if they are all known."""
        if row[GIVEN] == 0 or (row[GIVEN] == SHARED and not isinstance(self.actions, Slates)):
            return None  # A timeout says nothing of how long each link took.
        reader = readings(self.actions.units, self.actions.longest)
        size = reader.list_units(action)
        known = reader.match_parts(size, row) == size
        return reader.part_loss[:size].tolist() if known else None

    def _parts(self, units: Sequence[float], given: Sequence[Any]) -> bytes:
        noun, least, most = self.actions.noun, self.actions.shortest, self.actions.longest
        if not least <= len(given) <= most:
            wanted = most if least == most else f"from {least} to {most}"
            raise InvalidInput(
                f"Give a loss for each {noun} that was chosen, even if it is 0: that is {wanted} "
                f"losses, not {len(given)}. Nothing was changed."
            )
        total, values = self._checked(given)
        return _packer(most, len(units), len(values))(total, len(values), *units, *values)

    def _checked(self, given: Sequence[Any]) -> tuple[float, Sequence[float]]:
        """The sum, and the numbers."""
        try:  # NumPy would take several microseconds. A NaN passes `min` and `max`, but no sum.
            total = sum(given)
            plain = isinstance(total, _NUMBERS) and total == total
            if plain and self.low <= min(given) and max(given) <= self.high:
                return total, given
        except (TypeError, ValueError, ArithmeticError):
            pass
        values = [checks.number(value, "A loss") for value in given]
        self.check_range(np.array(values), "A loss")
        return sum(values), values


@cache
def _packer(room: int, units: int, values: int) -> Callable[..., bytes]:
    return Struct(f"<2d{units}d{8 * (room - units)}x{values}d{8 * (room - values)}x").pack


def itemised(plain: Feedback, actions: Combinations, *, takes_total: bool) -> Itemised:
    width = FIRST_UNIT + 2 * actions.longest
    return Itemised(
        plain.low, plain.high, width, plain.advice, actions=actions, takes_total=takes_total
    )


def combinations(spec: Algorithm, actions: ActionSet) -> Combinations:
    if not isinstance(actions, Combinations):
        raise InvalidInput(
            f"{type(spec).__name__} works on Paths and Slates, not on {type(actions).__name__}. "
            "Leave the algorithm out to get the default for these actions."
        )
    return actions


def refuse_floor(spec: Algorithm, problem: Problem) -> None:
    if problem.min_probability:
        raise InvalidInput(
            f"{type(spec).__name__} cannot honour `min_probability` on "
            f"{type(problem.actions).__name__}, so leave it out. Every open action has some chance."
        )
