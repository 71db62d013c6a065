"""Learning in the order of decisions, when the order of outcomes would mislead.

A click settles within seconds, and a miss only when `wait` runs out. Taken as they arrive, the
latest outcomes are all clicks, which an algorithm that tracks means reads as a change in the
world. So while many decisions go unanswered, a record waits until all older ones have settled.
"""

import heapq
import struct
from collections.abc import Iterable

# Below this share of unanswered decisions the skew is slight, and prompt learning is worth more.
SKEWED_SHARE = 0.1
# Bounds memory and the size of a snapshot. Past it, the oldest records go early.
_MOST_HELD = 200_000

_KEY = struct.Struct("<dd")


class Holdback:
    def __init__(self, records: Iterable[bytes] = ()) -> None:
        self.heap: list[tuple[float, float, bytes]] = []
        self.hold(records)

    def hold(self, records: Iterable[bytes]) -> None:
        for record in records:
            time, serial = _KEY.unpack_from(record)
            heapq.heappush(self.heap, (time, serial, record))

    def release(self, before: float) -> bytes:
        """The records of decisions made before a time, oldest first."""
        heap, released = self.heap, []
        while heap and (heap[0][0] < before or len(heap) > _MOST_HELD):
            released.append(heapq.heappop(heap)[2])
        return b"".join(released)

    def dump(self) -> list[bytes]:
        return [record for *_, record in sorted(self.heap)]
