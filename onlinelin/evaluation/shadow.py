"""The compiled loop in which a serving kernel follows a log.

On every row the learner states its distribution before it sees what happened, and that is what
gets scored. The two methods differ only in which rows it then learns from, and how.
"""

from typing import Any, NamedTuple

import numpy as np

from onlinelin.errors import InvalidInput
from onlinelin.evaluation.batch import Batch, Codes, Floats
from onlinelin.evaluation.requests import Requests, Sections
from onlinelin.parts.compiled import bind
from onlinelin.parts.importance import ImportanceWeighted
from onlinelin.parts.kernel import LossMap, Ticket
from onlinelin.parts.least_squares import LeastSquares
from onlinelin.parts.menu import Menu, Policy
from onlinelin.parts.pinned import pin, unpin
from onlinelin.serving.models import Models

# Policies whose estimates are linear in `units.apply(loss)`, and unbiased if the action came from
# their own distribution. Scaling that by own / logged probability makes them unbiased on a log.
LINEAR = (ImportanceWeighted, LeastSquares)
# The learner's probability cancels out of such an estimate. This keeps it from rounding to 0 first.
_LEAST_WEIGHT = 1e-6

AS_DRAWN, AS_LOGGED, REWEIGHTED = range(3)


class Lesson(NamedTuple):
    """How a row is put to the learner: as its own draw, as the log's, or as its own reweighted."""

    form: int = AS_DRAWN
    zero: float = 0.0  # The loss that the learner maps to 0.


def off_policy(policy: Policy, name: str) -> Lesson:
    """How to learn from an action that another policy drew."""
    if isinstance(policy, LINEAR):
        units = policy.units
        if not isinstance(units, LossMap):
            raise InvalidInput(
                f"With `noise`, {name} clips each loss, so a reweighted row would mislead it. "
                'Replay it without `noise`, or with method="rejection".'
            )
        return Lesson(REWEIGHTED, units.origin - units.image / units.stretch)
    if policy.note_width():
        raise InvalidInput(
            f"{name} learns from the whole distribution that an action was drawn from, and a log "
            'holds only one probability of it. Replay it with method="rejection".'
        )
    return Lesson(AS_LOGGED)


class _Contents(NamedTuple):
    kernel: Menu
    lesson: Lesson
    action: Floats
    note: Floats
    loss: Floats


class _Rows(NamedTuple):
    action: Codes
    probability: Floats
    loss: Floats
    bar: Floats  # A row teaches if the learner gives its action more than this probability.
    asked: Sections
    distributions: Floats  # Written by the loop.


def _follow(pinned: Any, rows: _Rows, order: Codes) -> int:
    """Go through some rows, and return how many the learner learned from."""
    box: _Contents = unpin(pinned)
    kernel, lesson, asked, learned = box.kernel, box.lesson, rows.asked, 0
    varied, stale = asked.closed.shape[1] + len(asked.features) > 0, True
    for row in order:
        closed, words = asked.closed[row], 0
        for word in closed:
            words = len(closed) if word else words
        closed = closed[:words]  # As in a served ticket, a mask that closes nothing is empty.
        features = asked.features[asked.starts[row] : asked.starts[row + 1]]
        if stale or varied:
            kernel.prepare(Ticket(0.0, 0.0, closed, features, box.action, box.note))
        for arm in range(len(kernel.probabilities)):
            rows.distributions[row, arm] = kernel.probabilities[arm]

        arm, logged, loss = rows.action[row], rows.probability[row], rows.loss[row]
        probability = kernel.probabilities[arm]
        stale = probability > rows.bar[row]
        if not stale:
            continue
        if lesson.form == AS_LOGGED:
            probability = logged
        elif lesson.form == REWEIGHTED:
            probability = max(probability, _LEAST_WEIGHT * logged)
            loss = lesson.zero + (loss - lesson.zero) * probability / logged
        box.action[0], box.loss[0] = arm, loss
        ticket = Ticket(probability, 0.0, closed, features, box.action, box.note)
        kernel.policy.annotate(ticket, arm, kernel.probabilities)
        kernel.update(ticket, box.loss)
        learned += 1
    return learned


class Shadow:
    def __init__(self, models: Models, requests: Requests, lesson: Lesson) -> None:
        kernel = models.kernel
        assert isinstance(kernel, Menu)
        self._models, self._requests, self._arms = models, requests, len(kernel.probabilities)
        scratch = np.zeros(1), np.zeros(kernel.note_width()), np.zeros(1)
        self._box = pin(_Contents(kernel, lesson, *scratch))
        codes, column, table = np.zeros(1, np.intp), np.zeros(1), np.zeros((1, 1))
        rows = _Rows(codes, column, column, column, Sections(table, codes, column), table)
        self._follow = bind(_follow, self._box, rows, codes, nogil=True)
        self.rounds = 0
        """How many rows the learner has learned from."""

    def follow(self, batch: Batch, bar: Floats) -> Floats:
        """The learner's distribution on each row."""
        distributions = np.empty((len(batch), self._arms))
        asked = self._requests.sections(batch)
        rows = _Rows(batch.action, batch.probability, batch.loss, bar, asked, distributions)
        for key, order in self._requests.by_key(batch):
            self._models.train(key)
            self.rounds += self._follow(self._box, rows, order)
        return distributions
