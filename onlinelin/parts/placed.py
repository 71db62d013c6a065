"""Moving a kernel from the unit set to the user's own centre and scale."""

from typing import NamedTuple

from onlinelin.parts.compiled import Floats, part
from onlinelin.parts.kernel import Kernel, Ticket
from onlinelin.parts.rates import Rate
from onlinelin.parts.streams import Stream


@part
class Placed(NamedTuple):
    """Plays center + radius * a. The inner kernel must learn from its note, not the action."""

    inner: Kernel
    center: Floats
    radius: float

    def note_width(self) -> int:
        return self.inner.note_width()

    def prepare(self, ticket: Ticket) -> None:
        self.inner.prepare(ticket)

    def sample(self, ticket: Ticket, rng: Stream) -> float:
        probability = self.inner.sample(ticket, rng)
        for i in range(len(self.center)):
            ticket.action[i] = self.center[i] + self.radius * ticket.action[i]
        return probability

    def fits(self, ticket: Ticket) -> bool:
        return self.inner.fits(ticket)

    def update(self, ticket: Ticket, losses: Floats) -> None:
        self.inner.update(ticket, losses)

    def account(self) -> tuple[Floats, Rate]:
        return self.inner.account()  # type: ignore[attr-defined, no-any-return]
