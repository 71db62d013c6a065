"""What a worker has served or been told, and its store has not yet recorded."""

from collections import OrderedDict
from collections.abc import Iterable, Sequence, Sized
from itertools import islice

from onlinelin.serving.records import KEY_BYTES
from onlinelin.sharing.store import CHUNK

# Of decisions, and of outcomes. About 30 MB for plain arms.
CAPACITY = 100_000


def has_room(kept: Sized, count: int = 1) -> bool:
    return len(kept) + count <= CAPACITY


class Outbox:
    def __init__(self) -> None:
        self.tickets: OrderedDict[bytes, bytes] = OrderedDict()
        self.settlements: OrderedDict[bytes, bytes] = OrderedDict()  # Each follows its key.
        self.requests: OrderedDict[bytes, bytes] = OrderedDict()  # Tickets by the request's name.
        self.unrecorded = 0
        self.sending = False

    def __bool__(self) -> bool:
        return bool(self.tickets or self.settlements)

    def add(self, tickets: Iterable[bytes], request: bytes = b"") -> None:
        """Keep decisions. They have been served, so when it is full the oldest make way."""
        for ticket in tickets:
            self.tickets[ticket[:KEY_BYTES]] = ticket
            if request:
                self.requests[request] = ticket
        while len(self.tickets) > CAPACITY:
            self.tickets.popitem(last=False)
            self.unrecorded += 1
        if len(self.requests) > CAPACITY:
            self.requests.popitem(last=False)

    def oldest(self) -> tuple[list[bytes], list[bytes]]:
        """Enough for one exchange. It stays here until that has succeeded."""
        tickets, settlements = self.tickets.values(), self.settlements.values()
        return list(islice(tickets, CHUNK)), list(islice(settlements, CHUNK))

    def about(self, keys: Sequence[bytes]) -> tuple[list[bytes], list[bytes]]:
        """The tickets and the settlements that it holds for some decisions."""
        tickets, settlements = self.tickets, self.settlements
        if not (tickets or settlements):
            return [], []
        return [*filter(None, map(tickets.get, keys))], [*filter(None, map(settlements.get, keys))]

    def sent(self, tickets: Iterable[bytes], settlements: Iterable[bytes] = ()) -> None:
        for ticket in tickets:
            self.tickets.pop(ticket[:KEY_BYTES], None)
        for keyed in settlements:
            self.settlements.pop(keyed[:KEY_BYTES], None)

    def drop_tickets(self) -> None:
        self.unrecorded += len(self.tickets)
        self.tickets.clear()
        self.requests.clear()
