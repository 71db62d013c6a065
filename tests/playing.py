"""Driving learners and kernels in tests."""

import numpy as np

from onlinelin.parts.kernel import Ticket, pack_mask


def play(learner, loss, rounds, **request):
    """Play `rounds` against `loss(round, action)`, and return the actions."""
    actions = []
    for t in range(rounds):
        decision = learner.choose(**request)
        learner.observe(loss(t, decision.action), decision)
        actions.append(decision.action)
    return actions


def chances(learner, **request):
    return np.array(list(learner.probabilities(**request).values()))


def kernel_of(learner):
    return learner._replica.kernel


def ticket_for(kernel, width=1, closed=()):
    mask = pack_mask(np.array(closed, dtype=bool))
    return Ticket(0.0, 0.0, mask, np.empty(0), np.zeros(width), np.zeros(kernel.note_width()))


class Scripted:
    """In place of a random stream, for a kernel that is run as Python."""

    def __init__(self, *uniforms):
        self.random = iter(uniforms).__next__
