"""A slope for each of very many sparse terms, in bounded memory: a diagonal Kalman filter.

A term has one possible cell. When two want it, the more frequent keeps it (Misra and Gries), and
the other counts as unseen.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from onlinelin.parts.compiled import Floats, Learned, part
from onlinelin.parts.terms import mix

_OWNER, _CLAIM, _SIZE, _EVIDENCE, _SLOPE = range(5)
# However often a term was seen, this many visits by others evict it, so old terms make way.
_STRONGEST_CLAIM = 8.0
Keys = NDArray[np.int64]


@part
class Strays(NamedTuple):
    """Each `group` has slopes of its own. Values are divided by the largest that their term had."""

    cells: Learned

    def recall(self, keys: Keys, values: Floats, group: int, penalty: float) -> tuple[float, float]:
        """The terms' summed effect, and its variance in noise variances."""
        effect = variance = 0.0
        for i in range(len(keys)):
            key = mix(keys[i], group)
            cell = self.cells[key & (len(self.cells) - 1)]
            if cell[_OWNER] == key:
                value = values[i] / max(cell[_SIZE], abs(values[i]))
                effect += cell[_SLOPE] * value
                variance += value * value / (cell[_EVIDENCE] + penalty)
            else:
                variance += 1 / penalty
        return effect, variance

    def correct(
        self, keys: Keys, values: Floats, group: int, penalty: float, error: float, variance: float
    ) -> None:
        """Learn from a prediction's error, whose variance was `variance` noise variances."""
        for i in range(len(keys)):
            key = mix(keys[i], group)
            cell = self.cells[key & (len(self.cells) - 1)]
            if cell[_OWNER] != key:
                cell[_CLAIM] -= 1
                if cell[_CLAIM] >= 0:
                    continue
                cell.fill(0.0)
                cell[_OWNER] = key
            else:
                cell[_CLAIM] = min(cell[_CLAIM] + 1, _STRONGEST_CLAIM)
            cell[_SIZE] = max(cell[_SIZE], abs(values[i]))
            value = values[i] / cell[_SIZE]
            gain = value / (cell[_EVIDENCE] + penalty)
            cell[_SLOPE] += gain * error / variance
            cell[_EVIDENCE] += value * value / max(variance - gain * value, 1.0)

    def unsettle(self, kept: float) -> None:
        for cell in self.cells:
            cell[_SLOPE] *= kept
            cell[_EVIDENCE] *= kept


def strays(cells: int) -> Strays:
    return Strays(np.zeros((cells, 5)))
