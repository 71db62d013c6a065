"""Streaming means, and two kinds of interval for them. Neither keeps the rows."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammainccinv

from onlinelin.evaluation.batch import Floats
from onlinelin.evaluation.rules import Range, Sense


@dataclass(frozen=True)
class Estimate:
    """A point estimate with a confidence interval. An end that is unknown is infinite."""

    value: float
    low: float
    high: float

    def within(self, bounds: Range) -> "Estimate":
        """Cut the interval to what is possible. If nothing of it is left, it told us nothing."""
        low, high = max(self.low, bounds[0]), min(self.high, bounds[1])
        return Estimate(self.value, *((low, high) if low <= high else bounds))

    def in_sense(self, sense: Sense) -> "Estimate":
        """Turn an estimate of a loss into the log's own sense."""
        if sense == "loss":
            return self
        return Estimate(0.0 - self.value, 0.0 - self.high, 0.0 - self.low)


def dot(left: Floats, right: Floats) -> float:
    # BLAS would wake its threads for this, which costs more than the sum on a busy machine.
    return float(np.einsum("i,i", left, right))


class Mean:
    """A weighted mean of terms, and the spread of its error."""

    def __init__(self) -> None:
        self.weight = 0.0
        self.squared_weight = 0.0
        # Sums are taken about the first batch's mean, so that a large offset cancels exactly.
        self._origin = 0.0
        self._sum = self._cross = self._squares = 0.0

    def add(self, terms: Floats, weights: Floats | None = None) -> None:
        if self.weight == 0 and (weights is None or weights.any()):
            self._origin = float(np.average(terms, weights=weights))
        centred = terms - self._origin
        if weights is None:
            weight = squared_weight = float(len(terms))
            total = cross = float(centred.sum())
        else:
            centred *= weights
            weight, squared_weight = float(weights.sum()), dot(weights, weights)
            total, cross = float(centred.sum()), dot(centred, weights)
        self.weight += weight
        self.squared_weight += squared_weight
        self._sum += total
        self._cross += cross
        self._squares += dot(centred, centred)

    @property
    def value(self) -> float:
        return self._origin + self._sum / self.weight

    def reach(self, jump: float, tail: float, growth: float = 1.0) -> float:
        """How far the truth may lie to one side, if one row can move the sum by `jump` that way.

        A Gaussian interval fails when the sum hangs on rare large terms, because a sample that
        lacks them has both a low mean and a low variance. So treat the sum as the most skewed
        one that has its variance: a Poisson count of full jumps. The result is Garwood's upper
        limit for that count. It is 3.7 jumps when the terms are all equal (at a tail of 2.5%),
        and the Gaussian reach plus two jumps when there are many.

        `growth` asks what the reach would be on that many times the rows.
        """
        shift = self._sum / self.weight
        spread = self._squares - 2 * shift * self._cross + shift**2 * self.squared_weight
        deviation = (max(spread, 0.0) * growth) ** 0.5
        # Past 1e12 jumps the limit is Gaussian, and the subtraction below would lose its digits.
        jump = max(jump, deviation * 1e-6)
        if jump == 0:
            return 0.0
        count = (deviation / jump) ** 2
        return jump * float(gammainccinv(count + 1, tail) - count) / (self.weight * growth)


class AnytimeFloor:
    """A lower bound on the mean of non-negative terms that holds at every row at once.

    With a guess g in [0, 1] made before each term x, and any bet b in [0, 1),

        exp(b * sum(x - E x) - (-log(1 - b) - b) * sum((x - g) ** 2))

    is a supermartingale, however large the terms are and however each depends on the past. So is
    a mixture over bets, and Ville's inequality bounds that for all time. This is the empirical
    Bernstein sequence of Waudby-Smith, Wu, Ramdas, Karampatziakis and Mineiro, "Anytime-valid
    off-policy inference for contextual bandits" (arXiv:2210.10768), with a discrete mixture.
    """

    # The best bet is near 1 / sqrt(sum of squares), so halving 40 times covers any real log.
    _RANKS = np.arange(1.0, 41.0)
    _BETS = 0.9 * 2 ** (1 - _RANKS)
    _PRIOR = 1 / (_RANKS * (_RANKS + 1))

    def __init__(self) -> None:
        self._rows = 0
        self._weight = self._sum = self._squares = 0.0
        self._guess = 0.5

    def add(self, terms: Floats, weights: Floats | None = None) -> None:
        """`weights` are at most 1, and may not depend on their rows' actions or losses."""
        start = 0
        while start < len(terms):
            # The guess changes when the count doubles, so batch boundaries make no difference.
            doubled = 1 << self._rows.bit_length()
            span = slice(start, start + doubled - self._rows)
            errors = terms[span] - self._guess
            weight = float(len(errors))
            if weights is not None:
                errors *= weights[span]
                weight = float(weights[span].sum())
            self._rows += len(errors)
            self._weight += weight
            self._sum += float(errors.sum()) + weight * self._guess
            self._squares += dot(errors, errors)
            if self._rows == doubled:
                self._guess = min(1.0, self._sum / self._weight)
            start = span.stop

    def bound(self, tail: float) -> float:
        bets = self._BETS
        handicap = np.log(self._PRIOR * tail) + (np.log1p(-bets) + bets) * self._squares
        # Find the excess at which the mixture reaches 1 / tail. Its logarithm is convex, so
        # Newton's steps from above stay above, and the bound is valid after any number of them.
        excess = np.min(-handicap / bets)
        for _ in range(8):
            shares = np.exp(handicap + bets * excess)
            excess -= np.log(shares.sum()) * shares.sum() / dot(shares, bets)
        return max(0.0, float(self._sum - excess) / self._weight)
