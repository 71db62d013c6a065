"""How a learner is doing, from its log and its open decisions."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from onlinelin.actions import Arms
from onlinelin.operations.batch import Batch
from onlinelin.operations.history import History
from onlinelin.operations.reading import complete_from
from onlinelin.operations.standing import Standing
from onlinelin.operations.tickets import Indices, Tickets
from onlinelin.serving.records import NOTE_END

# Enough for a share to be within three points, and few enough to be current.
RECENT = 1_000
WINDOW = 3_600.0


@dataclass(frozen=True)
class Arm:
    name: Any
    paused: bool
    share: float | None
    outcomes: int
    mean_loss: float | None


class Summary:
    """It reads every open decision, and the log back to `window` seconds before the oldest.

    Shares are of the latest decisions, open or settled. Mean losses are of the decisions from
    `start` to `end`, which have all been settled: see `reading` for why.
    """

    standing: Standing

    def __init__(self, history: History, window: float = WINDOW) -> None:
        self._latest, oldest = Tickets.join([]), math.inf
        for part in history.open_tickets():
            self._keep_latest(part)
            oldest = min(oldest, part.time.min())
        self.standing = standing = history.standing()
        self.cut = float(min(oldest, standing.oldest))
        self.end = min(self.cut, standing.now)
        self.start, self._floor = self.end - window, -math.inf
        self.held, self._first = 0, self.end
        self.last_update: float | None = None
        actions = standing.setup.definition.actions
        self._by_arm = isinstance(actions, Arms)
        self._outcomes, self._losses = np.zeros((2, actions.units if self._by_arm else 1))
        if history.keeps_log:
            self._read(history)
        self.start = float(self._first)
        recent = standing.unsettled(self._latest)
        self.recent = recent.take(recent.named & (recent.decided_at >= self._floor))
        if not history.keeps_log:  # The open decisions alone would be those with slow outcomes.
            self.recent = recent.take(np.arange(0))

    def _read(self, history: History) -> None:
        first, self._floor = history.position_before(self.start)
        for page in history.pages(first, self.standing.cursor):
            if (floor := complete_from(page, self.standing.now)) > self._floor:
                self._floor, self.start = floor, max(self.start, floor)
                self._outcomes[:], self._losses[:], self._first = 0, 0, self.end
            batch = self.standing.read(page.entries)[0]
            self._keep_latest(batch.records)
            times = batch.decided_at
            self.held += int((times >= self.cut).sum())
            self.last_update = page.entries[-1].time if page.entries else self.last_update
            counts = (
                batch.named & (self.start <= times) & (times < self.cut) & ~np.isnan(batch.losses)
            )
            self._first = times[counts].min(initial=self._first)
            np.add.at(self._outcomes, self._arms(batch)[counts], 1)
            np.add.at(self._losses, self._arms(batch)[counts], batch.losses[counts])

    def _arms(self, batch: Batch) -> Indices:
        return (batch.action_words[:, 0] * self._by_arm).astype(np.intp)

    def _keep_latest(self, more: Tickets) -> None:
        """Whether a decision is kept depends on its time alone, never on its outcome."""
        if len(self._latest) >= RECENT and more.time.max(initial=0) < self._latest.time.min():
            return
        both = Tickets.join([self._latest, more])
        if len(both) > RECENT:
            both = both.take(both.time >= np.partition(both.time, -RECENT)[-RECENT])
        self._latest = both

    @property
    def outcomes(self) -> int:
        return int(self._outcomes.sum())

    @property
    def mean_loss(self) -> float | None:
        return _mean(self._losses.sum(), self.outcomes)

    @property
    def rate(self) -> float | None:
        """Decisions a second, over the latest."""
        times = self.recent.decided_at
        return _mean(len(times), self.standing.now - times.min()) if len(times) > 1 else None

    @property
    def ticket_bytes(self) -> float | None:
        return _mean(8 * self.recent.records.integer(NOTE_END).sum(), len(self.recent))

    def arms(self) -> list[Arm]:
        """With no recent decisions, shares are the model's probabilities if those are known."""
        setup, known = self.standing.setup, self.standing.probabilities
        numbers = setup.definition.actions.numbers
        if not self._by_arm:
            return [Arm(name, n in setup.paused, None, 0, None) for name, n in numbers.items()]
        chosen = np.bincount(self._arms(self.recent), minlength=len(self._outcomes))
        return [
            Arm(
                name,
                number in setup.paused,
                known[place]
                if known and not self.recent
                else _mean(chosen[number], len(self.recent)),
                int(self._outcomes[number]),
                _mean(self._losses[number], self._outcomes[number]),
            )
            for place, (name, number) in enumerate(numbers.items())
        ]


def _mean(total: float, count: float) -> float | None:
    return float(total / count) if count > 0 else None
