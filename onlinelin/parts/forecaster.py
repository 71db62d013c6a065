"""Forecasting each arm's loss from a request, with no scale given, in a world that may change.

One ridge regression is shared by all arms. Where arms have features it is the whole model, but for
an offset for each arm. Otherwise each arm has a regression too, which is shrunk towards the shared
one: what makes a request hard for every arm is then learned once.

The constants were chosen by simulation, on other data than those that are reported. Regret was
nearly flat around each. Exact solves, exact variances and learned priors gained nothing.
"""

import math
from typing import NamedTuple

import numpy as np

from onlinelin.parts.clipping import Clipper, clipper
from onlinelin.parts.compiled import Floats, Learned, part
from onlinelin.parts.leaning import Leaning, leaning
from onlinelin.parts.request import Request
from onlinelin.parts.ridge import Ridges, ridges
from onlinelin.parts.strays import Strays, strays
from onlinelin.parts.terms import Keys, Terms, terms

# Terms that are fitted jointly cost their number squared, in time and in memory.
SHARED_TERMS = 256
_STRAY_CELLS = 2**14
# The variance of the effect of one spread of a feature, and of an arm's departure from that
# effect, in noise variances.
_SHARED_PRIOR, _OWN_PRIOR = 1.0, 0.6
# An arm's own regression gets half the say after this many plays.
_HALF_SAY = 3.0
# The loss of round t has a weight of t to this power, so that a bad start is not final.
_FADE = 0.2
# The share of the evidence that outlives an alarm.
_KEPT = 0.01

_AGE, _NOISE, _ROUNDS = range(3)


class Forecast(NamedTuple):
    """Both variances are in units of the noise's."""

    dense: float
    stray: float
    dense_variance: float
    stray_variance: float


@part
class Forecaster(NamedTuple):
    terms: Terms
    shared: Ridges
    own: Ridges
    strays: Strays
    clipper: Clipper
    leaning: Leaning  # Alarm 0 is for all arms together.
    totals: Learned
    last_played: Learned
    penalties: Learned  # For `shared`, and for `own`.
    zeros: Floats
    offset_key: Keys  # A term that is always 1.
    offset_value: Floats

    def noise_variance(self) -> float:
        return float(self.totals[_NOISE])

    def losses_seen(self) -> float:
        """Those that it still remembers."""
        return float(self.totals[_AGE])

    def room_for(self, request: Request) -> int:
        """How many terms can be fitted jointly."""
        return SHARED_TERMS if self.terms.arm_columns(request) else self.own.centres.shape[1]

    def forecast_all(self, request: Request, available: Floats, hope: float, out: Floats) -> None:
        """Write each available arm's expected loss, less `hope` standard errors."""
        self.terms.locate(request, 0)
        width = min(self.terms.slots_used(), self.room_for(request))
        featured, count = self.terms.arm_columns(request) > 0, -1
        for arm in range(len(out)):
            if available[arm]:
                if featured or count < 0:
                    count = self.terms.expand(request, arm, width)
                seen = self.forecast(arm, width, count, featured)
                variance = self.totals[_NOISE] * (seen.dense_variance + seen.stray_variance)
                out[arm] = seen.dense + seen.stray - hope * math.sqrt(variance)

    def forecast(self, arm: int, width: int, count: int, featured: bool) -> Forecast:
        """From the terms as they were last expanded."""
        point, keys = self.terms.point[:width], self.terms.stray_keys[:count]
        dense = self.shared.fitted(0, point)
        common, doubt = self.strays.recall(keys, self.terms.stray_values, 0)
        if featured:
            variance = self.shared.novelty(0, point, self.penalties[0])
            effect, unsure = self.strays.recall(self.offset_key, self.offset_value, 1 + arm)
        else:
            plays = self.own.plays[arm]
            dense += (self.own.fitted(arm, point) - dense) * plays / (plays + _HALF_SAY)
            variance = 1 / (plays + 1) + self.own.novelty(arm, point, self.penalties[1])
            effect, unsure = self.strays.recall(keys, self.terms.stray_values, 1 + arm)
        return Forecast(dense, common + effect, variance, doubt + unsure)

    def study(self, request: Request, arm: int, loss: float) -> None:
        """Learn from a loss, unless it is the first to differ: nothing could clip that one."""
        if self.clipper.exposes_freak(loss):
            self.forget(0.0)
        had_spread = self.clipper.has_spread()
        loss = self.clipper.clipped(loss)
        if self.clipper.has_spread() and not had_spread:
            return
        if not self.totals[_AGE]:
            self.shared.mean_losses[0] = loss
        self.terms.locate(request, self.room_for(request))
        width = min(self.terms.slots_used(), self.room_for(request))
        featured = self.terms.arm_columns(request) > 0
        count = self.terms.expand(request, arm, width)
        seen = self.forecast(arm, width, count, featured)
        error, doubt = loss - seen.dense - seen.stray, seen.dense_variance + seen.stray_variance
        self.judge(arm, error, doubt)

        keys, values = self.terms.stray_keys[:count], self.terms.stray_values
        self.strays.correct(keys, values, 0, error, 1 + doubt)
        if featured:
            keys, values = self.offset_key, self.offset_value
        self.strays.correct(keys, values, 1 + arm, error, 1 + doubt)
        self.fit_point(arm, width, featured, loss, seen)

    def judge(self, arm: int, error: float, doubt: float) -> None:
        """Track the noise, and forget what the errors say no longer holds."""
        totals = self.totals
        totals[_AGE] += 1
        totals[_NOISE] += (error * error / (1 + doubt) - totals[_NOISE]) * 2 / (totals[_AGE] + 1)
        if self.leaning.leans(0, error, doubt, totals[_NOISE], totals[_AGE]):
            self.forget(_KEPT)
            totals[_AGE] += 1
        elif self.leaning.leans(1 + arm, error, doubt, totals[_NOISE], totals[_AGE]):
            self.own.weaken(arm, _KEPT)

    def fit_point(self, arm: int, width: int, featured: bool, loss: float, seen: Forecast) -> None:
        loss, weight = loss - seen.stray, 1 / (1 + seen.stray_variance)
        point, totals = self.terms.point[:width], self.totals
        shared, own = self.penalties[0, :width], self.penalties[1, :width]
        self.terms.spreads.measure(point)
        self.terms.spreads.penalise(shared, own, _SHARED_PRIOR, _OWN_PRIOR)
        self.shared.absorb(0, point, loss, weight, self.faded(1.0))
        self.shared.sweep(0, self.zeros, shared, seen.dense_variance)
        totals[_ROUNDS] += 1
        if not featured:
            kept = self.faded(totals[_ROUNDS] - self.last_played[arm])
            self.last_played[arm] = totals[_ROUNDS]
            self.own.absorb(arm, point, loss, weight, kept)
            self.own.sweep(arm, self.shared.slopes[0], own, seen.dense_variance)

    def faded(self, rounds: float) -> float:
        """What is left of the weight that evidence had some rounds ago."""
        age = self.totals[_AGE]
        return math.pow((max(age - rounds, 0.0) + 10) / (age + 10), _FADE)

    def forget(self, kept: float) -> None:
        self.totals[_AGE] *= kept
        self.shared.weaken(0, kept)
        for arm in range(len(self.last_played)):
            self.own.weaken(arm, kept)
        self.strays.cells.fill(0.0)
        self.leaning.sums.fill(0.0)


def forecaster(fixed: Floats, own_terms: int) -> Forecaster:
    """For arms with these fixed features, of which there may be no columns."""
    arms = len(fixed)
    return Forecaster(
        terms(fixed, SHARED_TERMS),
        ridges(1, SHARED_TERMS),
        ridges(arms, own_terms),
        strays(_STRAY_CELLS),
        clipper(),
        leaning(1 + arms),
        totals=np.zeros(3),
        last_played=np.zeros(arms),
        penalties=np.zeros((2, SHARED_TERMS)),
        zeros=np.zeros(SHARED_TERMS),
        offset_key=np.zeros(1, np.int64),
        offset_value=np.ones(1),
    )
