"""Choosing one of k arms: eligibility, the floor and the draw, for any policy.

The probability reported is the entry of the very array that is sampled, so it is exact whatever
the policy computes.
"""

from typing import NamedTuple, Protocol

import numpy as np

from onlinelin.parts.compiled import Floats, compiled, part
from onlinelin.parts.kernel import Ticket
from onlinelin.parts.streams import Stream


class Policy(Protocol):
    def note_width(self) -> int:
        """How many floats `annotate` writes."""

    def distribute(self, ticket: Ticket, available: Floats, out: Floats) -> None:
        """Write a distribution over the arms whose entry in `available` is 1."""

    def annotate(self, ticket: Ticket, arm: int, probabilities: Floats) -> None:
        """Fill `ticket.note`, given the distribution that `arm` was really drawn from."""

    def learn(self, ticket: Ticket, arm: int, loss: float) -> None:
        """Update the model. The note is shorter than `note_width` if the model has grown since."""

    def welcome(self, arm: int) -> None:
        """Start a new arm, whose model entries are 0, from those before it. Runs as Python."""


@part
class Menu(NamedTuple):
    """The kernel for arms."""

    policy: Policy
    floor: float
    available: Floats
    probabilities: Floats

    def note_width(self) -> int:
        return self.policy.note_width()

    def prepare(self, ticket: Ticket) -> None:
        available = self.available
        mark_available(ticket, available)
        self.policy.distribute(ticket, available, self.probabilities)
        if self.floor > 0:
            raise_to_floor(self.probabilities, available, self.floor)

    def sample(self, ticket: Ticket, rng: Stream) -> float:
        arm = pick(self.probabilities, rng.random())
        ticket.action[0] = arm
        self.policy.annotate(ticket, arm, self.probabilities)
        return float(self.probabilities[arm])

    def fits(self, ticket: Ticket) -> bool:
        width = self.policy.note_width()
        return (
            len(ticket.action) == 1
            and 0 <= ticket.action[0] < len(self.available)
            and min(width, 1) <= len(ticket.note) <= width
        )

    def update(self, ticket: Ticket, losses: Floats) -> None:
        self.policy.learn(ticket, int(ticket.action[0]), losses[0])

    def welcome(self, arm: int) -> None:
        self.policy.welcome(arm)


def menu(policy: Policy, arms: int, floor: float) -> Menu:
    return Menu(policy, floor, np.ones(arms), np.zeros(arms))


@compiled
def mark_available(ticket: Ticket, available: Floats) -> None:
    """Write 1 for each arm that a request leaves open, and 0 for the rest."""
    for arm in range(len(available)):
        available[arm] = 1.0
    if len(ticket.closed):
        for arm in range(len(available)):
            available[arm] = 0.0 if ticket.excludes(arm) else 1.0


@compiled
def raise_to_floor(probabilities: Floats, available: Floats, floor: float) -> None:
    """Give each available arm the floor, at the cost of what the others have above it."""
    arms = excess = 0.0
    for arm in range(len(available)):
        arms += available[arm]
        excess += max(probabilities[arm] - floor, 0.0)
    kept = max(1 - arms * floor, 0.0) / excess if excess > 0 else 0.0
    for arm in range(len(available)):
        probabilities[arm] = available[arm] * floor + kept * max(probabilities[arm] - floor, 0.0)


@compiled
def pick(probabilities: Floats, uniform: float) -> int:
    """Invert the distribution at a number in [0, 1), never onto an entry of 0."""
    for arm in range(len(probabilities)):
        uniform -= probabilities[arm]
        if uniform < 0:
            return arm
    last = len(probabilities) - 1
    while last > 0 and probabilities[last] == 0:  # Rounding left the sum just short.
        last -= 1
    return last
