"""Feedback on a path or a slate: its total, or a loss for each of its units.

A row of losses is the total, how many parts were given, their units, and their losses. The last two
each have room for the longest action. If the first unit is -1, the parts are in its order.
"""

from typing import NamedTuple

import numpy as np

from onlinelin.parts.compiled import Floats, part
from onlinelin.parts.diagram import Indices, unit_of

TOTAL, GIVEN, FIRST_UNIT = range(3)
IN_ORDER = -1.0
SHARED = -1.0  # In place of how many were given: each part has an equal share of the total.


@part
class Readings(NamedTuple):
    """Matches a row of losses to an action, in scratch."""

    units: int
    chosen_units: Indices  # The action's units, with room for one more.
    part_loss: Floats

    def list_units(self, action: Floats) -> int:
        """Fill `chosen_units`; return how many units the action has."""
        size = 0
        while size < len(self.part_loss) and action[size] >= 0:
            self.chosen_units[size] = unit_of(action[size], self.units)
            size += 1
        return size

    def match_parts(self, size: int, losses: Floats) -> int:
        """Keep only the units that have a loss, and put it in `part_loss`; return how many."""
        room = len(self.part_loss)
        if losses[GIVEN] < 0:
            self.part_loss.fill(losses[TOTAL] / max(size, 1))
            return size
        given, found = int(min(losses[GIVEN], room)), 0
        units, values = losses[FIRST_UNIT:], losses[FIRST_UNIT + room :]
        if units[0] == IN_ORDER and given != size:
            return 0
        for place in range(size):
            unit, at = self.chosen_units[place], place
            if units[0] != IN_ORDER and not (at < given and units[at] == unit):
                at = 0
                while at < given and units[at] != unit:
                    at += 1
            if at < given:
                self.chosen_units[found], self.part_loss[found] = unit, values[at]
                found += 1
        return found


def readings(units: int, longest: int) -> Readings:
    return Readings(units, np.zeros(longest + 1, np.uint32), np.zeros(longest))
