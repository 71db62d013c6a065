"""The entries of a log, each of settled records or of one control."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass

RECORDS, CONTROL = b"r", b"c"
# The body's length, its kind, how many decisions then remain open, and the time of the oldest.
ENTRY_HEAD = struct.Struct("<IcId")
# The store's clock, in seconds and microseconds. It also tells one history from another.
ENTRY_TIME = struct.Struct("<II")


@dataclass(slots=True)
class Entry:
    kind: bytes
    body: bytes
    open: int
    oldest_open: float
    time: float
    end: int  # Within the bytes that it was read from.

    def __len__(self) -> int:
        return self.open

    def oldest(self) -> float:
        return self.oldest_open


def entry(kind: bytes, body: bytes, open: int, oldest: float, now: float) -> bytes:
    seconds, microseconds = divmod(round(now * 1e6), 10**6)
    head = ENTRY_HEAD.pack(len(body), kind, open, oldest)
    return head + body + ENTRY_TIME.pack(seconds % 2**32, microseconds)


def entries(log: bytes, start: int = 0) -> Iterator[Entry]:
    while start < len(log):
        length, kind, open, oldest = ENTRY_HEAD.unpack_from(log, start)
        body = start + ENTRY_HEAD.size
        seconds, microseconds = ENTRY_TIME.unpack_from(log, body + length)
        start = body + length + ENTRY_TIME.size
        yield Entry(
            kind, log[body : body + length], open, oldest, seconds + microseconds / 1e6, start
        )
