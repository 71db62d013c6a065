"""The open decisions of a learner in one process.

Serial numbers tell a settled decision from one that was never issued, so nothing is kept of a
decision once it has settled.
"""

import math
import secrets
import struct
from collections import OrderedDict, deque
from collections.abc import Iterable
from itertools import islice
from typing import Any

from onlinelin import limits
from onlinelin.serving.decisions import Outcome
from onlinelin.serving.records import KEY_BYTES, issued_at

# Without `wait`, a request's key is remembered until this many newer ones have come.
_MOST_REQUESTS = 100_000
# Ids from before this many loads or forks read as unknown rather than as duplicates.
_MOST_RUNS = 1_000
_KEY = struct.Struct("<dd")


class Ledger:
    def __init__(self, wait: float | None) -> None:
        self.wait = wait
        self.limit = limits.OPEN if wait else limits.OPEN_WITHOUT_WAIT
        self.tickets: dict[bytes, bytes] = {}
        self.queue: deque[bytes] = deque()  # With `wait`: keys by age, some already settled.
        self.requests: OrderedDict[bytes, bytes] = OrderedDict()
        self.refused = {"duplicate": 0, "late": 0, "unknown": 0}
        self.serial = self._first = 0  # The next to issue, and the first of this run.
        self._runs: list[list[int]] = []
        self.branch()

    def __len__(self) -> int:
        return len(self.tickets)

    def branch(self) -> None:
        """Jump to serial numbers that no copy of this ledger will use."""
        self._runs = self._issued()
        self.serial = self._first = (self.serial + secrets.randbelow(2**40)) % 2**52

    def _issued(self) -> list[list[int]]:
        current = [[self._first, self.serial]] if self.serial > self._first else []
        return (self._runs + current)[-_MOST_RUNS:]

    def check_room(self, count: int) -> None:
        advice = "Observe or cancel some, or let them expire with `wait` and `missing_loss`."
        limits.check("open decisions", len(self.tickets) + count, self.limit, advice)

    def oldest(self) -> float:
        """When the oldest open decision was made."""
        queue = self.queue if self.wait else deque(islice(self.tickets, 1))
        while queue and queue[0] not in self.tickets:
            queue.popleft()
        return issued_at(queue[0]) if queue else math.inf

    def overdue(self, cutoff: float) -> list[bytes]:
        """Remove and return the tickets that were issued by `cutoff`."""
        expired = []
        while self.oldest() <= cutoff:
            expired.append(self.tickets.pop(self.queue.popleft()))
        while self.requests and issued_at(next(iter(self.requests.values()))) <= cutoff:
            self.requests.popitem(last=False)
        return expired

    def remember(self, request: bytes, ticket: bytes) -> None:
        self.requests[request] = ticket
        if len(self.requests) > (self.limit if self.wait else _MOST_REQUESTS):
            self.requests.popitem(last=False)

    def refuse(self, key: bytes, now: float) -> Outcome:
        """Count an outcome whose decision is not open, and say why it is not."""
        outcome = Outcome.UNKNOWN
        if key:
            time, serial = _KEY.unpack(key)
            if self.wait and time <= now - self.wait:
                outcome = Outcome.LATE
            elif self._first <= serial < self.serial or any(a <= serial < b for a, b in self._runs):
                outcome = Outcome.DUPLICATE
        self.refused[outcome] += 1
        return outcome

    def dump(self) -> dict[str, Any]:
        return {
            "tickets": list(self.tickets.values()),
            "requests": dict(self.requests),
            "refused": self.refused,
            "runs": self._issued(),
        }

    @classmethod
    def load(cls, saved: dict[str, Any], wait: float | None) -> "Ledger":
        ledger = cls(wait)
        ledger.tickets.update((ticket[:KEY_BYTES], ticket) for ticket in saved["tickets"])
        ledger.queue.extend(ledger.tickets if wait else ())
        ledger.requests.update(saved["requests"])
        ledger.refused = {name: int(saved["refused"][name]) for name in ledger.refused}
        ledger._runs = [[int(first), int(end)] for first, end in saved["runs"]]
        ledger.serial = ledger._first = ledger._runs[-1][1] if ledger._runs else 0
        ledger.branch()
        return ledger


def saved_ledger(tickets: Iterable[bytes]) -> dict[str, Any]:
    """What `Ledger.load` reads, for open tickets from a store."""
    return Ledger(None).dump() | {"tickets": sorted(set(tickets), key=_KEY.unpack_from)}
