"""The terms of a regression on a request: its features, an arm's, and their products.

The first terms to be learned from get a *slot*, which is a place in a dense point. Later ones are
*strays*, which `parts.strays` fits one by one.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from onlinelin.parts.compiled import Floats, Learned, compiled, part
from onlinelin.parts.request import Request
from onlinelin.parts.spreads import Spreads, spreads

MOST_TERMS = 2**16
_LARGEST = 1e100  # Squares of it still fit in a float.

Keys = NDArray[np.int64]


@compiled
def mix(key: int, other: int) -> int:
    """A hash from 1 to 2**48, of a number that large and one below 2**31. Nothing overflows."""
    low = ((key & 0xFFFFFF) * 0x2545F4914F + (key >> 24) * 0x1B873593) >> 8
    high = (low ^ (other * 0x9E3779B1)) & 0xFFFFFFFFFFFF
    return 1 + (((high & 0xFFFFFF) * 0x27D4EB2F16 ^ (high >> 24) * 0x165667B19E) >> 7) % 2**48


@part
class Terms(NamedTuple):
    """Term i * (columns + 1) + c is context value i times the arm's feature c.

    Both count from 1, and number 0 stands for the constant. An arm's fixed features come first.
    """

    fixed: Floats
    filled: Learned  # How many slots are in use.
    owners: Learned  # The key of each slot's term.
    directory: Learned  # Slots, plus 1, by open addressing on their keys.
    spreads: Spreads
    keys: Keys
    slots: Keys  # -1 for a stray.
    point: Floats
    stray_keys: Keys
    stray_values: Floats

    def arm_columns(self, request: Request) -> int:
        return int(self.fixed.shape[1] + request.columns)

    def slots_used(self) -> int:
        return int(min(max(self.filled[0], 0), len(self.owners)))

    def locate(self, request: Request, room: int) -> None:
        """Find each term's key and slot. New terms get slots until `room` are in use."""
        ids, stride = request.ids, self.arm_columns(request) + 1
        for i in range(min(len(request.values) + 1, MOST_TERMS // stride)):
            name = int(ids[i - 1]) % 2**48 if 0 < i <= len(ids) else i
            for c in range(0 if i else 1, stride):
                self.keys[i * stride + c] = key = mix(name, c)
                self.slots[i * stride + c] = self.slot_of(key, room)

    def slot_of(self, key: int, room: int) -> int:
        used, size = self.slots_used(), len(self.directory)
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

    def expand(self, request: Request, arm: int, width: int) -> int:
        """Write the located terms into `point[:width]` and the strays; return how many stray."""
        fixed, given = self.fixed[arm], request.rows[arm * request.columns :][: request.columns]
        stride, strays = self.arm_columns(request) + 1, 0
        contexts = min(len(request.values) + 1, MOST_TERMS // stride)
        self.point[:width].fill(0.0)
        for c in range(1 + len(fixed) + len(given)):
            factor = given[c - 1 - len(fixed)] if c > len(fixed) else fixed[c - 1] if c else 1.0
            for i in range(0 if c else 1, contexts):
                value = factor * (request.values[i - 1] if i else 1.0)
                value, slot = min(max(value, -_LARGEST), _LARGEST), self.slots[i * stride + c]
                if 0 <= slot < width:
                    self.point[slot] = self.spreads.tamed(slot, value)
                elif value:
                    self.stray_keys[strays] = self.keys[i * stride + c]
                    self.stray_values[strays] = value
                    strays += 1
        return strays


def terms(fixed: Floats, width: int) -> Terms:
    return Terms(
        fixed,
        filled=np.zeros(1),
        owners=np.zeros(width),
        directory=np.zeros(2 << width.bit_length()),
        spreads=spreads(width),
        keys=np.zeros(MOST_TERMS, np.int64),
        slots=np.zeros(MOST_TERMS, np.int64),
        point=np.zeros(width),
        stray_keys=np.zeros(MOST_TERMS, np.int64),
        stray_values=np.zeros(MOST_TERMS),
    )
