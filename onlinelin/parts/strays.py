"""A slope for each of very many sparse terms, in bounded memory: a diagonal Kalman filter.

A term has one possible cell. When two want it, the more frequent keeps it (Misra and Gries), and
the other counts as unseen.
"""

from typing import NamedTuple

import numpy as np

from onlinelin.parts.compiled import Floats, Learned, part
from onlinelin.parts.terms import Keys, mix

# A slope starts as this many observations of 0. Most strays are rare, and mean little.
_PENALTY = 16.0
# However often a term was seen, about this many visits by others evict it, so old terms make way.
_STRONGEST_CLAIM = 8.0

_OWNER, _CLAIM, _SIZE, _EVIDENCE, _SLOPE = range(5)


@part
class Strays(NamedTuple):
    """Each `group` has slopes of its own. Values are divided by the largest that their term had.

    Variances are in units of the noise's.
    """

    cells: Learned

    def recall(self, keys: Keys, values: Floats, group: int) -> tuple[float, float]:
        """The terms' summed effect, and its variance."""
        effect = variance = 0.0
        for i in range(len(keys)):
            key = mix(keys[i], group)
            cell = self.cells[key & (len(self.cells) - 1)]
            if cell[_OWNER] == key:
                value = values[i] / max(cell[_SIZE], abs(values[i]))
                effect += cell[_SLOPE] * value
                variance += value * value / (cell[_EVIDENCE] + _PENALTY)
            else:
                variance += 1 / _PENALTY
        return effect, variance

    def correct(
        self, keys: Keys, values: Floats, group: int, error: float, variance: float
    ) -> None:
        """Learn from a forecast's error, given the variance that the error had."""
        for i in range(len(keys)):
            key = mix(keys[i], group)
            cell = self.cells[key & (len(self.cells) - 1)]
            if cell[_OWNER] == key:
                cell[_CLAIM] = min(cell[_CLAIM] + 1, _STRONGEST_CLAIM)
            elif cell[_CLAIM] > 0:
                cell[_CLAIM] -= 1
                continue
            else:
                cell.fill(0.0)
                cell[_OWNER] = key
            cell[_SIZE] = max(cell[_SIZE], abs(values[i]))
            value = values[i] / cell[_SIZE]
            gain = value / (cell[_EVIDENCE] + _PENALTY)
            cell[_SLOPE] += gain * error / variance
            cell[_EVIDENCE] += value * value / max(variance - gain * value, 1.0)


def strays(cells: int) -> Strays:
    return Strays(np.zeros((cells, 5)))
