"""The default for arms: each arm's mean loss, tracked through change, under any potential.

An arm's score is minus its squared t-statistic against the best available arm. The gap is the
baseline, which removes any offset; the standard error is the adaptive rate, which removes any
scale. The constants were chosen by simulation, on other seeds than those that are reported.
"""

import math
from typing import NamedTuple

import numpy as np

from onlinelin.parts.clipping import Clipper, clipper
from onlinelin.parts.compiled import Floats, Learned, part
from onlinelin.parts.kernel import Ticket
from onlinelin.parts.potentials import SimplexPotential

# The score for each unit of t squared. More wins on steady arms, less against reacting worlds.
_GREED = 2.0
# One loss adds at most 1 / _TAIL to t squared, however quiet the noise has looked.
_TAIL = 0.1
# About 2 * _EVEN * sqrt(rounds * arms) plays are spread evenly, so a shunned arm can come back.
_EVEN = 0.05
# The share of its wealth that a change detector can lose on a loss within the arm's range.
_BET = 0.2
# An alarm needs this much wealth for each round since the last, so false ones grow as ln(rounds).
# At 100, up to an eighth of steady runs had one.
_ODDS = 3_000.0
# An alarm on an arm that had all the traffic leaves each other arm under 1 / _DOUBT losses.
_DOUBT = 0.5
# An arm that has changed remembers about 1 / _FADE of the time since.
_FADE = 3.0
# Head starts for the two clocks above, so that neither acts on a handful of losses.
_ODDS_ROUNDS, _FADE_ROUNDS = 100, 30

_ROUNDS, _NOISE, _ALARMED, _AGED = range(4)


@part
class Gamblers(NamedTuple):
    """For each arm, two Shiryaev-Roberts tests: bets that its losses have risen, or fallen."""

    lowest: Learned
    highest: Learned
    risen: Learned
    fallen: Learned

    def wealth_after(self, arm: int, loss: float, mean: float, deviation: float) -> float:
        stake = _BET * (loss - mean)
        up = max(0.0, 1 + stake / max(deviation, mean - self.lowest[arm]))
        down = max(0.0, 1 - stake / max(deviation, self.highest[arm] - mean))
        self.risen[arm], self.fallen[arm] = (
            (self.risen[arm] + 1) * up,
            (self.fallen[arm] + 1) * down,
        )
        self.lowest[arm], self.highest[arm] = (
            min(self.lowest[arm], loss),
            max(self.highest[arm], loss),
        )
        return float(self.risen[arm] + self.fallen[arm])

    def start_at(self, arm: int, loss: float) -> None:
        self.lowest[arm] = self.highest[arm] = loss
        self.risen[arm] = self.fallen[arm] = 0.0


@part
class TrackedMeans(NamedTuple):
    potential: SimplexPotential
    recovers: bool
    half_life: float  # 0 for none.
    clipper: Clipper
    gamblers: Gamblers
    totals: Learned
    plays: Learned
    means: Learned
    squares: Learned  # Of deviations from the mean.
    changed_at: Learned  # 0 for an arm that never has.
    scores: Floats

    def note_width(self) -> int:
        return 0

    def distribute(self, ticket: Ticket, available: Floats, out: Floats) -> None:
        best, arms, noise = 1e300, 0.0, self.totals[_NOISE]
        for arm in range(len(out)):
            mean = self.means[arm]
            best = min(best, mean if available[arm] * self.plays[arm] > 0 else 1e300)
            arms += available[arm]
        for arm in range(len(out)):  # An untried arm scores 0, as the best does.
            n, gap = self.plays[arm], max(self.means[arm] - best, 0.0)
            excess, spread = n * gap * gap, max(self.squares[arm], n * noise)
            self.scores[arm] = -_GREED * n * excess / (spread + _TAIL * excess + 1e-300)
        self.potential.on_simplex(self.scores, available, out)
        even = _EVEN / math.sqrt(arms * (self.totals[_ROUNDS] + arms))
        for arm in range(len(out)):
            out[arm] = (1 - arms * even) * out[arm] + even * available[arm]

    def annotate(self, ticket: Ticket, arm: int, probabilities: Floats) -> None:
        pass

    def learn(self, ticket: Ticket, arm: int, loss: float) -> None:
        totals = self.totals
        if self.clipper.exposes_freak(loss):
            self.plays.fill(0.0)
            self.squares.fill(0.0)
            self.changed_at.fill(0.0)
            totals.fill(0.0)
        loss = self.clipper.clipped(loss)
        totals[_ROUNDS] += 1
        if self.plays[arm] > 0 and totals[_NOISE] > 0:
            wealth = self.gamblers.wealth_after(
                arm, loss, self.means[arm], math.sqrt(totals[_NOISE])
            )
            quiet = totals[_ROUNDS] - totals[_ALARMED]
            if self.recovers and wealth > _ODDS * (quiet + _ODDS_ROUNDS):
                self.restart_arm(arm, ticket.probability)
        self.include(arm, loss)
        elapsed = totals[_ROUNDS] - totals[_AGED]
        # One pass in every k rounds costs O(1) a round. A short half-life needs finer steps.
        if elapsed >= len(self.plays) or 0 < self.half_life < 8 * elapsed:
            self.age_by(elapsed)

    def restart_arm(self, arm: int, share: float) -> None:
        """Forget an arm that has changed. Doubt the rest, the more the busier it was."""
        for other in range(len(self.plays)):
            self.discount(other, 1 / (1 + _DOUBT * share * self.plays[other]))
        self.discount(arm, 0.0)
        self.changed_at[arm] = self.totals[_ALARMED] = self.totals[_ROUNDS]

    def include(self, arm: int, loss: float) -> None:
        """Welford's update. The pooled variance weights round t by t, so the start fades."""
        n, totals = self.plays[arm], self.totals
        self.plays[arm] = n + 1
        if n == 0:
            self.means[arm] = loss
            self.gamblers.start_at(arm, loss)
            return
        error = loss - self.means[arm]
        square = error * error * n / (n + 1)
        self.means[arm] += error / (n + 1)
        self.squares[arm] += square
        totals[_NOISE] += (square - totals[_NOISE]) * 2 / (totals[_ROUNDS] + 1)

    def age_by(self, elapsed: float) -> None:
        now = self.totals[_AGED] = self.totals[_ROUNDS]
        kept = math.pow(0.5, elapsed / self.half_life) if self.half_life else 1.0
        for arm in range(len(self.plays)):
            age = now - self.changed_at[arm] + _FADE_ROUNDS
            self.discount(
                arm, kept * age / (age + _FADE * elapsed) if self.changed_at[arm] else kept
            )

    def discount(self, arm: int, factor: float) -> None:
        self.plays[arm] *= factor
        self.squares[arm] *= factor

    def welcome(self, arm: int) -> None:
        pass


def tracked_means(
    potential: SimplexPotential, arms: int, recovers: bool, half_life: float
) -> TrackedMeans:
    gamblers, statistics = Gamblers(*np.zeros((4, arms))), np.zeros((5, arms))
    return TrackedMeans(
        potential, recovers, half_life, clipper(), gamblers, np.zeros(4), *statistics
    )
