"""The terms of a regression on a request: its features, the arm's, and their products.

The first terms to be learned from get a *slot*, which is a place in a dense point. Later ones are
*strays*, which `parts.strays` fits one by one.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from onlinelin.parts.compiled import Floats, Learned, compiled, part
from onlinelin.parts.request import Request

MOST_TERMS = 2**16
# A value is held within this many spreads of its mean, so that one wild value does little harm.
_REACH = 8.0
_LARGEST = 1e100  # Squares of it still fit in a float.


@compiled
def mix(key: int, other: int) -> int:
    """A hash of two numbers, from 1 to 2**48. No product here passes 2**63."""
    low = ((key & 0xFFFFFF) * 0x2545F4914F + (key >> 24) * 0x1B873593) >> 8
    high = (low ^ (other * 0x9E3779B1)) & 0xFFFFFFFFFFFF
    return 1 + (((high & 0xFFFFFF) * 0x27D4EB2F16 ^ (high >> 24) * 0x165667B19E) >> 7) % 2**48


@part
class Terms(NamedTuple):
    """Term i * (columns + 1) + c is context value i times arm feature c, where both count from 1
    and number 0 is the constant."""

    filled: Learned  # How many slots are in use.
    owners: Learned  # The key of each slot's term.
    directory: Learned  # Slots, plus 1, by open addressing on their keys.
    scaling: Learned  # For each slot: the mean, and sums of absolute and of squared deviations.
    seen: Learned
    keys: NDArray[np.int64]
    slots: NDArray[np.int64]  # -1 for a stray.
    point: Floats
    stray_keys: NDArray[np.int64]
    stray_values: Floats

    def used(self) -> int:
        return min(max(int(self.filled[0]), 0), len(self.owners))

    def locate(self, request: Request, columns: int, room: int) -> None:
        """Find each term's key and slot. New terms get slots until `room` are in use."""
        values, ids = request.values, request.ids
        for i in range(min(len(values) + 1, MOST_TERMS // (columns + 1))):
            name = int(ids[i - 1]) % 2**48 if 0 < i <= len(ids) else i
            for c in range(0 if i else 1, columns + 1):
                term = i * (columns + 1) + c
                self.keys[term] = mix(name, c)
                self.slots[term] = self.slot_of(self.keys[term], room)

    def slot_of(self, key: int, room: int) -> int:
        used, size = self.used(), len(self.directory)
        for probe in range(size):
            place = (key + probe) & (size - 1)
            slot = int(self.directory[place]) - 1
            if not 0 <= slot < used:
                if used >= room:
                    break
                self.owners[used], self.directory[place] = key, used + 1
                self.filled[0] = used + 1
                return used
            if self.owners[slot] == key:
                return slot
        return -1

    def expand(self, values: Floats, row: Floats, width: int) -> int:
        """Write the located terms into `point[:width]` and the strays; return how many stray."""
        point, columns, strays = self.point, len(row), 0
        point[:width].fill(0.0)
        for i in range(min(len(values) + 1, MOST_TERMS // (columns + 1))):
            for c in range(0 if i else 1, columns + 1):
                value = (values[i - 1] if i else 1.0) * (row[c - 1] if c else 1.0)
                value, term = min(max(value, -_LARGEST), _LARGEST), i * (columns + 1) + c
                slot = self.slots[term]
                if 0 <= slot < width:
                    mean, reach = self.scaling[0, slot], _REACH * self.scaling[3, slot]
                    point[slot] = min(max(value, mean - reach), mean + reach) if reach else value
                elif value:
                    self.stray_keys[strays], self.stray_values[strays] = self.keys[term], value
                    strays += 1
        return strays

    def measure(self, width: int) -> None:
        """Count `point` towards each slot's spread.

        That is twice the mean square deviation over the mean absolute one: 2.5 standard deviations
        of a normal feature, and 1 for a category however rare.
        """
        self.seen[0] += 1
        means, absolute, squares = self.scaling[0], self.scaling[1], self.scaling[2]
        share = 1 / self.seen[0]
        for j in range(width):
            deviation = self.point[j] - means[j]
            means[j] += share * deviation
            if share < 1:
                absolute[j] += abs(deviation)
                squares[j] += deviation * deviation
                self.scaling[3, j] = 2 * squares[j] / (absolute[j] + 1e-300)


def terms(width: int) -> Terms:
    keys, slots, stray_keys = (np.zeros(MOST_TERMS + 1, np.int64) for _ in range(3))
    return Terms(
        np.zeros(1),
        np.zeros(width),
        np.zeros(2 << width.bit_length()),
        np.zeros((4, width)),
        np.zeros(1),
        keys,
        slots,
        np.zeros(width),
        stray_keys,
        np.zeros(MOST_TERMS + 1),
    )
