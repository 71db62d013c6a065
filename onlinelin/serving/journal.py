"""A log held in memory, in the format of a store's."""

from bisect import bisect_left

_SEGMENT = 65_536


class Journal:
    def __init__(self, generation: bytes) -> None:
        self.generation = generation
        self.head = len(generation)
        self._log = bytearray(generation)
        self._cuts = [0]  # Where the log now starts, and the entries at which it may be trimmed.

    def read(self, start: int, end: int) -> bytes | None:
        """None if `start` has been trimmed."""
        base = self._cuts[0]
        return bytes(self._log[start - base : end - base]) if start >= base else None

    def page(self, start: int) -> tuple[int, bytes]:
        """As `Store.read_log`."""
        start = max(start, self._cuts[0], len(self.generation))
        ends = self._cuts[bisect_left(self._cuts, start + 1) :]
        return start, self.read(start, ends[0] if ends else self.head) or b""

    def append(self, entry: bytes) -> None:
        if self.head - self._cuts[-1] > _SEGMENT:
            self._cuts.append(self.head)
        self._log += entry
        self.head += len(entry)

    def trim(self, position: int) -> None:
        """Drop whole segments that end before `position`."""
        if (kept := bisect_left(self._cuts, position) - 1) > 0:
            del self._log[: self._cuts[kept] - self._cuts[0]]
            del self._cuts[:kept]
