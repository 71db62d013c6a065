"""Following the mean loss of each link or item, from totals or from parts.

A `Belief` holds the means and a `Gauge` their scale. This module allows for change. Each unit
keeps Shiryaev-Roberts evidence that it has moved; at an alarm, only the units under suspicion lose
their certainty. Between alarms all of them drift a little, so that shunned ones are tried again.
"""

import math
from typing import NamedTuple

import numpy as np

from onlinelin.parts.belief import Belief, belief
from onlinelin.parts.compiled import Floats, Learned, part
from onlinelin.parts.diagram import Indices
from onlinelin.parts.gauge import Gauge, gauge
from onlinelin.parts.kernel import Ticket
from onlinelin.parts.readings import GIVEN, SHARED, TOTAL, Readings, readings

_ROUNDS, _ALARMED, _CURSOR, _TOTALS, _USUAL = range(5)
# A unit's history: the rounds of its last use and its last alarm, and its best mean before any.
_USED, _MOVED, _BEST = range(3)
_PART, _WHOLE = range(2)

# The log of the evidence for an alarm. One error can give half, so a lone outlier raises none.
_ALARM = 16.0
# Evidence comes from a bold bet on each error's sign, for jumps, and a shy one for small shifts.
_BOLD, _SHY = 0.45, 0.07
# Bets shrink in proportion once the tail is longer than this, as it is for clicks.
_LONG_TAIL = 7.0
# At an alarm, a unit with this share of the greatest evidence is a suspect.
_SUSPECT = 0.002
# Short of an alarm, errors are clipped to this many tails; at one, to this many deviations.
_CLIP, _LARGEST_JUMP = 1.6, 1e4
# A total is noisier by these shares of its own variance, and of its squared excess over the usual.
_MISFIT, _SLOW_IS_NOISY = 0.01, 0.05
# With age the rounds since an alarm, a unit drifts each round by noise / age^2. A shunned one also
# drifts by _RESTLESS / age, and by _RECOVERY / age of the square of how far it is above its best.
# Restlessness is held below the noise, in case one terrible unit has inflated the scale.
_RESTLESS, _RECOVERY, _YOUNGEST = 0.003, 0.25, 12.0
# Units take turns to drift, this many a round.
_DRIFTING = 8

# The share of round t that is spread over every open action is this over t + 10.
_STRAYING = 1.0
# An item's weight falls as exp(-this z^2) at first, z deviations from making the slate.
_SHARPNESS = 2.0


@part
class Additive(NamedTuple):
    """Also the default's policy for slates."""

    posterior: Belief
    errors: Gauge
    reader: Readings
    has_offset: bool  # Slates need none: they are all one size, so the centre can stand for it.
    tallies: Learned
    suspicion: Learned
    histories: Learned

    def straying(self) -> float:
        return _STRAYING / (abs(float(self.tallies[_ROUNDS])) + 10)

    def score_items(self, ticket: Ticket, out: Floats) -> None:
        """The estimates, in prior deviations."""
        factor = 1 / self.errors.unit_spread() if self.errors.has_scale() else 0.0
        for unit in range(len(out)):
            out[unit] = factor * self.posterior.unit_mean(unit)

    def weigh_items(self, ticket: Ticket, cutoff: float, scores: Floats) -> None:
        variances = self.posterior.variances
        for item in range(len(scores)):
            gap = scores[item] - cutoff
            odds = 1 + min(_SHARPNESS / 8 * gap * gap / (abs(variances[item]) + 1e-12), 1e3)
            odds = 1 / odds if gap > 0 else odds
            scores[item] = ((odds**2) ** 2) ** 2

    def update(self, ticket: Ticket, losses: Floats) -> None:
        reader, units = self.reader, self.reader.chosen_units
        size, kind = reader.list_units(ticket.action), _PART
        # Shares of a timeout would blame every link, and would not match totals that are real.
        misleading = losses[GIVEN] == SHARED and (self.has_offset or self.tallies[_TOTALS] > 0)
        found = 0 if misleading else reader.match_parts(size, losses)
        if size == 0 or (found == 0 and losses[GIVEN] > 0):
            return  # None of the parts is this action's.
        if found == 0:
            kind, units[size] = _WHOLE, reader.units
            self.posterior.couple_units()
        for place in range(max(found, 1)):
            some = units[place : place + 1] if found else units[: size + self.has_offset]
            self.take_loss(some, reader.part_loss[place] if found else losses[TOTAL], kind)
        self.tallies[_ROUNDS] += 1
        if self.errors.is_warm():
            summed = size if kind == _WHOLE else 1
            self.drift_units(self.errors.noise_of(kind, summed) / summed)
        self.posterior.stir_draws()

    def take_loss(self, units: Indices, loss: float, kind: int) -> None:
        posterior, errors, tallies = self.posterior, self.errors, self.tallies
        with_offset = kind == _WHOLE and self.has_offset
        if (tallies[_TOTALS] if with_offset else errors.losses_seen()) == 0:
            posterior.anchor_at(units, loss)
            tallies[_USUAL] = loss
        tallies[_TOTALS] += kind
        forecast, plain = posterior.forecast_sum(units), errors.noise_of(kind, len(units))
        error, own, noise = loss - forecast.expected, forecast.own_variance, plain
        excess = forecast.expected - tallies[_USUAL]
        if not errors.is_warm():
            error = errors.warm_up(loss, error, own + forecast.centre_variance + noise)
            if errors.met_freak():
                errors.forget_errors()
                posterior.forget_units()
                tallies[_TOTALS] = 0.0
                return
        else:
            spread, tail = errors.unit_spread(), errors.tail_size()
            noise += _MISFIT * own * kind
            noise += _SLOW_IS_NOISY * min(max(excess, 0.0) / spread, 1e6) ** 2 * with_offset
            variance = own + forecast.centre_variance + noise
            deviation = spread * math.sqrt(variance)
            z = min(max(error / deviation, -_LARGEST_JUMP), _LARGEST_JUMP)
            evidence = self.weigh_error(units, z, tail)
            if evidence > math.exp(_ALARM):
                jump = 2 * z * z * variance + plain / 3
                self.blame_units(units, evidence, jump)
                forecast, noise = posterior.forecast_sum(units), noise + _MISFIT * jump * kind
            else:
                z = min(max(z, -_CLIP * tail), _CLIP * tail)
                errors.rate_error(kind, z, plain, own, variance)
            error = z * deviation
        if with_offset:  # The usual total is nearly the least of those expected lately.
            tallies[_USUAL] += excess * (0.3 if excess < 0 else 0.01)
        for unit in units:
            self.histories[unit, _USED] = tallies[_ROUNDS]
        posterior.condition_on(units, forecast, error, noise)

    def weigh_error(self, units: Indices, z: float, tail: float) -> float:
        """Add an error to the evidence against each of its units; return the greatest."""
        caution = min(1.0, _LONG_TAIL / tail)
        bold, shy = _BOLD * caution, _SHY * caution * min(max(z, -tail), tail)
        lean = min(max(bold * z, -_ALARM / 2), _ALARM / 2)
        # A Gaussian would need a handicap of bold^2 / 2. The rest allows for skew.
        up, down = math.exp(lean - 0.7 * bold**2), math.exp(-lean - 0.7 * bold**2)
        greatest = 0.0
        for unit in units:
            # It could have moved in any round since it was last used.
            row, idle = self.suspicion[unit], self.tallies[_ROUNDS] - self.histories[unit, _USED]
            for bet, gain in enumerate((up, down, 1 + shy, 1 - shy)):
                row[bet] = (row[bet] + 1 + idle) * gain
                greatest = max(greatest, row[bet])
        return greatest

    def blame_units(self, units: Indices, evidence: float, jump: float) -> None:
        """Share the variance of a jump among the suspects."""
        suspects = 0
        for unit in units:
            row = self.suspicion[unit]
            row[0] = max(row[0], row[1], row[2], row[3]) > _SUSPECT * evidence
            suspects += int(row[0])
        for unit in units:
            history, mean = self.histories[unit], self.posterior.unit_mean(unit)
            if self.suspicion[unit, 0]:
                history[_BEST] = min(history[_BEST], mean) if history[_MOVED] else mean
                history[_MOVED] = self.tallies[_ROUNDS] + 1
                self.posterior.loosen(unit, jump / suspects)
            self.suspicion[unit].fill(0.0)
        self.tallies[_ALARMED] = self.tallies[_ROUNDS]

    def drift_units(self, noise: float) -> None:
        tallies, units, now = self.tallies, self.reader.units, self.tallies[_ROUNDS]
        age, turn = now - tallies[_ALARMED] + _YOUNGEST, max(units / _DRIFTING, 1.0)
        for _ in range(min(units, _DRIFTING)):
            unit = (int(min(abs(tallies[_CURSOR]), units)) + 1) % units
            tallies[_CURSOR], history, drift = unit, self.histories[unit], noise / age**2
            if now - history[_USED] > turn + 1:
                drift += min(_RESTLESS, noise / 4) / age
                if history[_MOVED]:
                    rise = max(self.posterior.unit_mean(unit) - history[_BEST], 0.0)
                    rise = min(rise / self.errors.unit_spread(), 1e5)
                    drift += _RECOVERY * rise**2 / (now - history[_MOVED] + _YOUNGEST)
            self.posterior.loosen(unit, drift * turn)


def additive(units: int, longest: int, draws: int, *, related: bool, offset: bool) -> Additive:
    return Additive(
        belief(units, draws, related=related),
        gauge(),
        readings(units, longest),
        offset,
        tallies=np.zeros(5),
        suspicion=np.zeros((units + 1, 4)),
        histories=np.zeros((units + 1, 3)),
    )
