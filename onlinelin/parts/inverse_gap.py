"""Inverse-gap weighting over a ridge model of the request (Foster and Rakhlin 2020)."""

import math
from typing import NamedTuple

import numpy as np

from onlinelin import limits
from onlinelin.parts.compiled import Floats, Learned, compiled, part
from onlinelin.parts.kernel import Ticket
from onlinelin.parts.request import Habit, Request, Shape, request_of
from onlinelin.parts.ridge import TINY, Ridges
from onlinelin.parts.strays import Strays
from onlinelin.parts.terms import MOST_TERMS, Terms

GREED, HOPE, BLEND, SHARED, OWN, GUESS, STRAY, FADE, ALARM, KEEP, SWEEPS, ARD, POOL, ARM, X, Y = (
    range(16)
)
KNOBS = np.array([4, 0.7, 1, 0.1, 0.1, 2, 8, 0.0, 25, 0.02, 1, 1e9, 1, 8, 0, 0.0])
_ROUNDS, _NOISE, _LOW, _HIGH, _AGE = range(5)


@part
class InverseGap(NamedTuple):
    knobs: Floats
    habit: Habit
    fixed: Floats
    terms: Terms
    shared: Ridges
    own: Ridges
    strays: Strays
    penalties: Learned
    state: Learned
    sums: Learned
    zeros: Floats
    work: Floats

    def note_width(self) -> int:
        return 0

    def check_request(self, shape: Shape) -> None:
        terms = (shape.values + 1) * (shape.columns + self.fixed.shape[1] + 1)
        limits.check("products of a request's features with an arm's", terms, MOST_TERMS)
        self.habit.expect(shape)

    def row_of(self, request: Request, arm: int) -> tuple[Floats]:
        row, fixed, columns = self.work, self.fixed[arm], max(request.columns, 0)
        given = request.rows[arm * columns :][:columns]
        width = min(len(fixed) + columns, len(row))
        for c in range(width):
            row[c] = (
                fixed[c]
                if c < len(fixed)
                else given[c - len(fixed)]
                if c - len(fixed) < len(given)
                else 0.0
            )
        return (row[:width],)

    def forecast(
        self, arm: int, width: int, count: int, featured: bool
    ) -> tuple[float, float, float, float]:
        terms, knobs = self.terms, self.knobs
        point = terms.point[:width]
        mean = self.shared.fitted(0, point)
        if featured:
            variance = self.shared.novelty(0, point, self.penalties[0])
        else:
            plays = self.own.plays[arm]
            mean += (self.own.fitted(arm, point) - mean) * plays / (plays + knobs[BLEND])
            variance = 1 / (plays + 1) + self.own.novelty(arm, point, self.penalties[1])
        if featured:
            terms.stray_keys[count], terms.stray_values[count] = 0, 1.0
            first = count
            effect, unsure = self.strays.recall(
                terms.stray_keys[first : count + 1], terms.stray_values[first:], arm + 1, knobs[ARM]
            )
        else:
            effect, unsure = self.strays.recall(
                terms.stray_keys[:count], terms.stray_values, arm + 1, knobs[STRAY]
            )
        common, doubt = self.strays.recall(
            terms.stray_keys[:count], terms.stray_values, 0, knobs[STRAY]
        )
        return mean, variance, effect + common, unsure + doubt

    def distribute(self, ticket: Ticket, available: Floats, out: Floats) -> None:
        request, terms, knobs = request_of(ticket.features), self.terms, self.knobs
        columns = len(self.row_of(request, 0)[0])
        terms.locate(request, columns, 0)
        width = min(terms.used(), len(self.shared.centred) if columns else len(self.own.centred))
        noise, best, arms, count = math.sqrt(self.state[_NOISE]), 1e300, 0.0, 0
        for arm in range(len(out)):
            if available[arm]:
                if columns or not arms:
                    count = terms.expand(request.values, self.row_of(request, arm)[0], width)
                mean, variance, effect, unsure = self.forecast(arm, width, count, columns > 0)
                out[arm] = mean + effect - knobs[HOPE] * noise * math.sqrt(variance + unsure)
                best, arms = min(best, out[arm]), arms + 1
        gamma = knobs[GREED] * math.sqrt(arms * self.state[_AGE]) / noise if noise else 0.0
        for arm in range(len(out)):
            out[arm] = min(gamma * (out[arm] - best), 1e15) if available[arm] else 0.0
        weigh_inversely(out, available)

    def annotate(self, ticket: Ticket, arm: int, probabilities: Floats) -> None:
        pass

    def learn(self, ticket: Ticket, arm: int, loss: float) -> None:
        request, terms, knobs, state = (
            request_of(ticket.features),
            self.terms,
            self.knobs,
            self.state,
        )
        self.habit.adopt(request)
        row = self.row_of(request, arm)[0]
        featured = len(row) > 0
        room = len(self.shared.centred) if featured else len(self.own.centred)
        terms.locate(request, len(row), room)
        width = min(terms.used(), room)
        count = terms.expand(request.values, row, width)
        if not state[_ROUNDS]:
            state[_LOW] = state[_HIGH] = loss
            self.shared.mean_losses[0] = loss
        reach = 2 * (state[_HIGH] - state[_LOW])
        if reach:
            loss = min(max(loss, state[_LOW] - reach), state[_HIGH] + reach)
        state[_LOW], state[_HIGH] = min(state[_LOW], loss), max(state[_HIGH], loss)
        mean, variance, effect, unsure = self.forecast(arm, width, count, featured)
        error, total = loss - mean - effect, 1 + variance + unsure
        state[_ROUNDS] += 1
        state[_AGE] += 1
        state[_NOISE] += (error * error / total - state[_NOISE]) * 2 / (state[_AGE] + 1)
        if self.leans(0, error, total):
            kept = knobs[KEEP] / (1 + 0 * state[_AGE])
            self.shared.weaken(0, kept)
            for other in range(len(self.own.plays)):
                self.own.weaken(other, kept)
            self.strays.unsettle(kept)
            self.sums.fill(0.0)
            state[_AGE] = state[_AGE] * kept + 1
        elif not featured and self.leans(1 + arm, error, total):
            self.own.weaken(arm, knobs[KEEP])
        keys, values = terms.stray_keys, terms.stray_values
        self.strays.correct(keys[:count], values, 0, knobs[STRAY], error, total)
        if featured:
            self.strays.correct(
                keys[count : count + 1], values[count:], arm + 1, knobs[ARM], error, total
            )
        else:
            self.strays.correct(keys[:count], values, arm + 1, knobs[STRAY], error, total)
        terms.measure(width)
        point, weight = terms.point[:width], 1 / (1 + unsure)
        self.shared.absorb(0, point, loss - effect, weight, 1 - knobs[FADE] / (state[_AGE] + 10))
        self.tune(
            self.shared, self.zeros, self.penalties[0, :width], knobs[SHARED], self.penalties[2]
        )
        for _ in range(int(knobs[SWEEPS])):
            self.shared.sweep(0, self.zeros, self.penalties[0, :width])
        if not featured:
            prior = self.shared.slopes[0] if knobs[POOL] else self.zeros
            self.own.absorb(
                arm,
                point,
                loss - effect,
                weight,
                1 - knobs[FADE] / ((1 + knobs[FADE]) * self.own.plays[arm] + 10),
            )
            self.tune(self.own, prior, self.penalties[1, :width], knobs[OWN], self.penalties[2])
            for _ in range(int(knobs[SWEEPS])):
                self.own.sweep(arm, prior, self.penalties[1, :width])

    def tune(
        self, models: Ridges, prior: Floats, penalties: Floats, guess: float, unused: Floats
    ) -> None:
        spreads, noise, knobs = self.terms.scaling[3], self.state[_NOISE], self.knobs
        squares, determined = knobs[GUESS] * guess, knobs[GUESS]
        for j in range(len(penalties)):
            s = d = 0.0
            for model in range(len(models.plays)):
                if models.plays[model] and noise:
                    s += ((models.slopes[model, j] - prior[j]) * spreads[j]) ** 2 / noise
                    d += models.gram[model, j, j] / (models.gram[model, j, j] + penalties[j] + TINY)
            self.work[j], self.work[1000 + j] = s, d
            squares += s
            determined += d
        for j in range(len(penalties)):
            tau = (self.work[j] + knobs[ARD] * squares / determined) / (
                self.work[1000 + j] + knobs[ARD]
            )
            penalties[j] = spreads[j] ** 2 / min(max(tau, 1e-4), 1e4)

    def leans(self, row: int, error: float, total: float) -> bool:
        sums, trust, window = self.sums[row], 1 / total, 16.0
        for j in range(len(sums)):
            keep = 1 - 1 / window
            window *= 4
            sums[j, 0] = keep * sums[j, 0] + trust * error
            sums[j, 1] = keep**2 * sums[j, 1] + (trust * error) ** 2
            sums[j, 2] = keep**2 * sums[j, 2] + trust * self.state[_NOISE]
            if sums[j, 0] ** 2 > self.knobs[ALARM] * max(sums[j, 1], sums[j, 2]):
                sums.fill(0.0)
                return True
        return False

    def welcome(self, arm: int) -> None:
        pass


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
