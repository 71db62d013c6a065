"""The running sums of every estimator, and the estimates that follow. All of it is in losses.

With the importance weight w = policy's probability / logged probability, and the model m:

    IPS                  mean(w * loss)
    self-normalised IPS  sum(w * loss) / sum(w)
    direct method        mean(m(policy))
    doubly robust        mean(m(policy) + w * (loss - m(action)))
"""

import math
from typing import Protocol

import numpy as np

from onlinelin.errors import InvalidInput
from onlinelin.evaluation.batch import Batch, Floats
from onlinelin.evaluation.feature_model import FeatureModel, room_for_columns
from onlinelin.evaluation.intervals import AnytimeFloor, Estimate, Mean, dot
from onlinelin.evaluation.log import Log
from onlinelin.evaluation.loss_model import LossModel
from onlinelin.evaluation.rules import Range

SMALLEST_PROBABILITY = 1e-30  # Squared terms stay finite above this, with any loss and weight.


class Predictions(Protocol):
    """The range of what a model of the loss predicts."""

    least: float
    most: float


class Sums:
    def __init__(self, log: Log, confidence: float, predictions: Predictions) -> None:
        self.log, self.confidence, self.tail = log, confidence, (1 - confidence) / 2
        self.low, self.high = log.loss_range
        self._predictions = predictions
        self.loss, self.ratio = Mean(), Mean()
        self._unseen = 0.0  # The policy's summed chances of actions that the log never chose.
        self.ips, self.snips, self.direct, self.dr, self.gain = (Mean() for _ in range(5))
        self.above_best, self.below_worst = AnytimeFloor(), AnytimeFloor()
        self.lightest, self.heaviest = math.inf, 0.0

    def count(
        self,
        batch: Batch,
        ratio: Floats,
        loss: Floats,
        direct: Floats,
        predicted: Floats,
        unseen: Floats,
    ) -> None:
        """`loss` is what `ratio` weights. `unseen` is the chance of an action never chosen."""
        weight, robust = batch.weight, direct + ratio * (loss - predicted)
        if unseen.any():
            chances = np.broadcast_to(unseen, len(batch))
            self._unseen += float(chances.sum()) if weight is None else dot(chances, weight)

        self.loss.add(batch.loss, weight)
        self.ratio.add(ratio, weight)
        self.ips.add(ratio * loss, weight)
        self.snips.add(loss, ratio if weight is None else ratio * weight)
        self.direct.add(direct, weight)
        self.dr.add(robust, weight)
        self.gain.add(robust - batch.loss, weight)
        self.lightest = min(self.lightest, float(ratio.min()))
        self.heaviest = max(self.heaviest, float(ratio.max()))

        share = None if weight is None else weight / self.log.largest_weight
        badness = ratio * ((loss - self.low) / (self.high - self.low or 1.0))
        self.above_best.add(badness, share)
        self.below_worst.add(ratio - badness, share)

    @property
    def effective_rows(self) -> float:
        return self.snips.weight**2 / (self.snips.squared_weight or 1.0)

    def uncovered(self, tail: float) -> float:
        """The policy's mass on actions never chosen, or the weight that is missing beyond chance.

        Weights average 1 over a log that covers the policy. When they fall short, the rest lies
        on choices that were impossible, or so rare that none turned up.
        """
        reach = self.ratio.reach(self.heaviest * self.log.largest_weight, tail)
        return min(1.0, max(0.0, self._unseen / self.loss.weight, 1 - self.ratio.value - reach))

    def logged(self) -> Estimate:
        value = self.loss.value
        return self._interval(self.loss, (value - self.low, self.high - value), (0, 0))

    def importance_weighted(self) -> Estimate:
        # If every weight seen is above 1, lighter ones exist, and they may be as light as 0.
        weights = (self.lightest if self.lightest <= 1 else 0.0, max(self.heaviest, 1.0))
        terms, value = np.outer(weights, self.log.loss_range), self.ips.value
        jumps = (value - float(terms.min()), float(terms.max()) - value)
        return self._interval(self.ips, jumps, (max(-self.low, 0), max(self.high, 0)))

    def self_normalised(self) -> Estimate:
        if self.snips.weight == 0:
            return Estimate(math.nan, *self._possible())
        errors = (self.snips.value - self.low, self.high - self.snips.value)
        return self._interval(self.snips, self._weighted(errors), errors)

    def doubly_robust(self) -> Estimate:
        return self._interval(self.dr, self._weighted(self._residuals()), self._residuals())

    def difference(self, growth: float = 1.0) -> Estimate:
        down, up = self._weighted(self._residuals())
        # A row that the policy would not have chosen still moves the logged mean.
        jumps = (max(down, self.high - self.loss.value), max(up, self.loss.value - self.low))
        low, high = self._possible()
        possible = (low - high, high - low)
        return self._interval(self.gain, jumps, self._residuals(), possible, growth)

    def anytime(self) -> Estimate:
        """Each end needs only non-negative terms, so uncovered choices count as the worst case."""
        width = self.high - self.low
        if width == 0:
            return Estimate(self.dr.value, *self._possible())
        low = self.low + width * self.above_best.bound(self.tail)
        high = self.high - width * self.below_worst.bound(self.tail)
        return Estimate(self.dr.value, low, high).within(self._possible())

    def _possible(self) -> Range:
        """A log whose losses are all equal gives no idea of how different another could be."""
        return (self.low, self.high) if self.low < self.high else (-math.inf, math.inf)

    def _residuals(self) -> Range:
        """How far a loss can lie below and above its prediction."""
        return self._predictions.most - self.low, self.high - self._predictions.least

    def _weighted(self, errors: Range) -> Range:
        heaviest = max(self.heaviest, 1.0)
        return heaviest * errors[0], heaviest * errors[1]

    def _interval(
        self,
        mean: Mean,
        jumps: Range,
        errors: Range,
        possible: Range | None = None,
        growth: float = 1.0,
    ) -> Estimate:
        """Below and above: `jumps` is the most that one row can move the sum, and `errors` the
        most that the estimator can be wrong about an uncovered choice."""
        if self.low == self.high:
            return Estimate(mean.value, *self._possible())
        uncovered = self.uncovered(self.tail)
        below, above = (
            mean.reach(jump * self.log.largest_weight, self.tail, growth) + uncovered * error
            for jump, error in zip(jumps, errors, strict=True)
        )
        estimate = Estimate(mean.value, mean.value - below, mean.value + above)
        return estimate.within(possible or self._possible())


class Tally(Sums):
    """For a log of arms."""

    def __init__(self, log: Log, confidence: float) -> None:
        columns = room_for_columns(log) if log.feature_names else 0
        self.model = FeatureModel(log) if columns > 0 else LossModel(log)
        self.width = len(log.actions) + max(columns, 0)  # How many numbers a row takes.
        super().__init__(log, confidence, self.model)

    def add(self, batch: Batch, policy: Floats) -> None:
        """`policy` is a matrix as `Target` gives it."""
        check_weighable(batch)
        never_chosen = self.model.never_chosen
        direct, predicted = self.model.predict(batch, policy)
        unseen = policy[:, never_chosen[never_chosen < policy.shape[1]]].sum(axis=1)
        ratio = batch.of_action(policy) / batch.probability
        self.count(batch, ratio, batch.loss, direct, predicted, unseen)


def check_weighable(batch: Batch) -> None:
    if batch.probability.min() < SMALLEST_PROBABILITY:
        row = batch.start + batch.probability.argmin()
        raise InvalidInput(f"probability[{row}] is below 1e-30, too small to weight a row by.")
