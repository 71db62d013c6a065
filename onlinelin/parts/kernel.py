"""What every learner is to the code that serves, simulates or replays it.

The fold is pure: `update` reads only the model, the ticket and the loss. Whatever it needs from
the moment of the draw must be written into the ticket by `sample`.
"""

from typing import NamedTuple, Protocol

import numpy as np

from onlinelin.parts.compiled import Floats, part
from onlinelin.parts.streams import Stream

# The most whole bytes of a mask that a float holds exactly.
MASK_BITS = 48


@part
class Ticket(NamedTuple):
    """All that a kernel knows of one decision."""

    probability: float  # Not yet known in `prepare` and `sample`.
    waiting: float  # How many decisions were open at the draw.
    closed: Floats  # A mask of the arms that could not be chosen; empty if there were none.
    features: Floats  # The request's own features.
    action: Floats
    note: Floats  # The kernel's message to its own update.

    def excludes(self, arm: int) -> bool:
        word = arm // MASK_BITS
        return word < len(self.closed) and int(self.closed[word]) >> (arm % MASK_BITS) & 1 == 1


def pack_mask(closed: np.ndarray) -> Floats:
    """`Ticket.closed` for an array of booleans."""
    if not np.count_nonzero(closed):
        return np.empty(0)
    padded = np.zeros(-(-len(closed) // MASK_BITS) * MASK_BITS)
    padded[: len(closed)] = closed
    return padded.reshape(-1, MASK_BITS) @ _BITS


_BITS = 2.0 ** np.arange(MASK_BITS)


class Kernel(Protocol):
    def note_width(self) -> int:
        """How many floats `sample` writes into `ticket.note`."""

    def prepare(self, ticket: Ticket) -> None:
        """Compute, in scratch, the distribution for the request in `ticket`."""

    def sample(self, ticket: Ticket, rng: Stream) -> float:
        """Draw from it into `ticket.action` and `ticket.note`; return the exact probability."""

    def fits(self, ticket: Ticket) -> bool:
        """Whether `update` can read this ticket without leaving an array."""

    def update(self, ticket: Ticket, losses: Floats) -> None:
        """Learn from a decision's loss, in the user's units. Most feedback is one number."""


@part
class LossMap(NamedTuple):
    """The affine map from the user's losses to the range that a theorem assumes."""

    origin: float
    stretch: float
    image: float

    def apply(self, loss: float) -> float:
        return (loss - self.origin) * self.stretch + self.image


def loss_map(given: tuple[float, float], assumed: tuple[float, float]) -> LossMap:
    return LossMap(given[0], (assumed[1] - assumed[0]) / (given[1] - given[0]), assumed[0])
