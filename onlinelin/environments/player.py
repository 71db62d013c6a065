"""A learner inside a simulation: the kernel that would serve, with slots for open decisions."""

from typing import NamedTuple

import numpy as np

from onlinelin.parts.compiled import Floats, part
from onlinelin.parts.kernel import Kernel, Ticket
from onlinelin.parts.streams import Stream
from onlinelin.serving.controls import Setup
from onlinelin.serving.definition import Definition

_PROBABILITY, _WAITING = range(2)


@part
class Player(NamedTuple):
    """Each of the last four arrays has a row for each slot."""

    kernel: Kernel
    rng: Stream
    nothing: Floats
    drawn: Floats
    moves: Floats
    notes: Floats
    outcomes: Floats

    def ticket_in(self, slot: int) -> Ticket:
        drawn, nothing = self.drawn[slot], self.nothing
        move, note = self.moves[slot], self.notes[slot]
        return Ticket(drawn[_PROBABILITY], drawn[_WAITING], nothing, nothing, move, note)

    def decide_in(self, slot: int, waiting: int) -> None:
        self.drawn[slot, _WAITING] = waiting
        ticket = self.ticket_in(slot)
        self.kernel.prepare(ticket)
        self.drawn[slot, _PROBABILITY] = self.kernel.sample(ticket, self.rng)

    def learn_from(self, slot: int) -> None:
        self.kernel.update(self.ticket_in(slot), self.outcomes[slot])


def setup_of(definition: Definition) -> Setup:
    return Setup(definition, definition.algorithm.derive(definition.actions, {}))


def player(setup: Setup, rng: Stream, slots: int = 1) -> Player:
    kernel, defined = setup.build(), setup.definition
    widths = 2, defined.actions.width, kernel.note_width(), defined.feedback.width
    return Player(kernel, rng, np.zeros(0), *(np.zeros((slots, width)) for width in widths))
