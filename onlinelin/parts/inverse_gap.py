"""Inverse-gap weighting over forecasts of the arms' losses (Foster and Rakhlin 2020)."""

import math
from typing import NamedTuple

from onlinelin import limits
from onlinelin.parts.compiled import Floats, compiled, part
from onlinelin.parts.forecaster import Forecaster
from onlinelin.parts.kernel import Ticket
from onlinelin.parts.request import Habit, Shape, request_of
from onlinelin.parts.terms import MOST_TERMS

# Forecasts are lowered by this many standard errors. That sends exploration where the model is
# unsure, so the weighting can be far greedier than the theorem's. Both were chosen by simulation.
_HOPE, _GREED = 1.3, 30.0
_WIDEST_GAP = 1e15  # No probability rounds to zero.


@part
class InverseGap(NamedTuple):
    """p = 1 / (level + gamma gap), with gamma = greed sqrt(arms rounds / noise variance)."""

    habit: Habit
    model: Forecaster

    def note_width(self) -> int:
        return 0

    def check_request(self, shape: Shape) -> None:
        columns = shape.columns + self.model.terms.fixed.shape[1]
        products = (shape.values + 1) * (columns + 1)
        limits.check("products of a request's features with an arm's", products, MOST_TERMS)
        self.habit.expect(shape)

    def distribute(self, ticket: Ticket, available: Floats, out: Floats) -> None:
        self.model.forecast_all(request_of(ticket.features), available, _HOPE, out)
        best, arms, noise = 1e300, 0.0, math.sqrt(self.model.noise_variance())
        for arm in range(len(out)):
            if available[arm]:
                best, arms = min(best, out[arm]), arms + 1
        gamma = _GREED * math.sqrt(arms * self.model.losses_seen()) / noise if noise else 0.0
        for arm in range(len(out)):
            out[arm] = min(gamma * (out[arm] - best), _WIDEST_GAP) if available[arm] else 0.0
        weigh_inversely(out, available)

    def annotate(self, ticket: Ticket, arm: int, probabilities: Floats) -> None:
        pass

    def learn(self, ticket: Ticket, arm: int, loss: float) -> None:
        request = request_of(ticket.features)
        if self.habit.adopts(request):
            self.model.study(request, arm, loss)

    def welcome(self, arm: int) -> None:
        """An arm with no plays is forecast by the shared regression."""


@compiled
def weigh_inversely(gaps: Floats, available: Floats) -> None:
    """Replace each gap by 1 / (level + gap), at the level where these sum to 1. One gap is 0."""
    level = 1.0
    for _ in range(30):  # Newton's method on 1 / total, which is concave: it rises to the root.
        total = slope = 0.0
        for arm in range(len(gaps)):
            weight = available[arm] / (level + gaps[arm])
            total += weight
            slope += weight * weight
        if total < 1 + 1e-9:
            break
        level += (total - 1) * total / slope
    for arm in range(len(gaps)):
        gaps[arm] = available[arm] / (level + gaps[arm]) / total
