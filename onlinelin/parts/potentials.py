"""Potentials F. Each maps scores z to the maximiser of z.a - F(a) over a set (chapter 28).

On the simplex, `available` is 1 for each arm in play and 0 for the rest, and `scores` may be
overwritten. A separable potential needs only f', its inverse and 1/f'': see `Nonnegative`.
"""

import math
from typing import NamedTuple, Protocol

from onlinelin.parts.compiled import Floats, compiled, part
from onlinelin.parts.vectors import exp_of_negative, norm, rescale

# Newton's steps converge quadratically; the limit only bounds the time for a bad potential.
_STEPS = 64
_TOLERANCE = 1e-11
# The weights at which a gradient that may be infinite at 0 or 1 is taken instead.
LEAST, MOST = 1e-30, 1 - 1e-15


class SimplexPotential(Protocol):
    def on_simplex(self, scores: Floats, available: Floats, out: Floats) -> None: ...


class Separable(Protocol):
    """F(a) = sum of f(a_i)."""

    def gradient(self, weight: float) -> float:
        """f'(weight)"""

    def weight_at(self, score: float) -> float:
        """The inverse of f', for scores up to f' of the largest weight."""

    def sensitivity(self, weight: float) -> float:
        """1 / f''(weight)"""


@part
class Quadratic(NamedTuple):
    """F(a) = a.a / 2, whose maximiser is the Euclidean projection."""

    def gradient(self, weight: float) -> float:
        return weight

    def weight_at(self, score: float) -> float:
        return score

    def sensitivity(self, weight: float) -> float:
        return 1.0

    def on_ball(self, scores: Floats, radius: float, out: Floats) -> None:
        shrink = radius / max(norm(scores), radius)
        for i in range(len(out)):
            out[i] = shrink * scores[i]

    def gradient_on_ball(self, point: Floats) -> None:
        pass


@part
class Negentropy(NamedTuple):
    """F(a) = sum(a ln a - a), whose maximiser is the softmax."""

    def gradient(self, weight: float) -> float:
        return math.log(weight)

    def weight_at(self, score: float) -> float:
        return math.exp(max(score, -600.0))

    def sensitivity(self, weight: float) -> float:
        return weight

    def on_simplex(self, scores: Floats, available: Floats, out: Floats) -> None:
        level(scores, available)
        total = 0.0
        for i in range(len(out)):
            out[i] = available[i] * exp_of_negative(scores[i])
            total += out[i]
        rescale(out, 1 / total)


@part
class Tsallis(NamedTuple):
    """F(a) = -sum(a^q) / (q(1 - q)), for an exponent q in (0, 1)."""

    exponent: float

    def gradient(self, weight: float) -> float:
        return -1 / ((1 - self.exponent) * self.root_of(weight))

    def weight_at(self, score: float) -> float:
        return self.weight_and_slope(score)[0]

    def sensitivity(self, weight: float) -> float:
        return weight * self.root_of(weight)

    def root_of(self, weight: float) -> float:
        """weight^(1 - q). The two exponents in common use avoid `pow`, which is not vectorised."""
        q, root = self.exponent, math.sqrt(weight)
        if q == 7 / 8:
            return math.sqrt(math.sqrt(root))
        return root if q == 1 / 2 else math.pow(weight, 1 - q)

    def weight_and_slope(self, score: float) -> tuple[float, float]:
        q = self.exponent
        root = 1 / ((q - 1) * score)
        weight = root * root
        if q == 7 / 8:
            weight = (weight * weight) * (weight * weight)
        elif q != 1 / 2:
            weight = math.pow(root, 1 / (1 - q))
        return weight, weight * root

    def on_simplex(self, scores: Floats, available: Floats, out: Floats) -> None:
        normalise(self, scores, available, out)


@part
class LogBarrier(NamedTuple):
    """F(a) = -sum(ln a)."""

    def gradient(self, weight: float) -> float:
        return -1 / weight

    def weight_at(self, score: float) -> float:
        return -1 / score

    def sensitivity(self, weight: float) -> float:
        return weight * weight

    def weight_and_slope(self, score: float) -> tuple[float, float]:
        weight = self.weight_at(score)
        return weight, self.sensitivity(weight)

    def on_simplex(self, scores: Floats, available: Floats, out: Floats) -> None:
        normalise(self, scores, available, out)


@part
class BallBarrier(NamedTuple):
    """F(a) = -ln(1 - |a|) - |a|."""

    def on_ball(self, scores: Floats, radius: float, out: Floats) -> None:
        length = norm(scores)
        shrink = radius / length if length > radius * (1 + length) else 1 / (1 + length)
        for i in range(len(out)):
            out[i] = shrink * scores[i]

    def gradient_on_ball(self, point: Floats) -> None:
        rescale(point, 1 / (1 - min(norm(point), MOST)))


@part
class Nonnegative(NamedTuple):
    """Any separable potential, kept to weights of at least 0, which it may reach."""

    inner: Separable
    lowest: float  # The score at and below which the weight is 0.

    def gradient(self, weight: float) -> float:
        return self.inner.gradient(max(weight * MOST, LEAST))

    def weight_at(self, score: float) -> float:
        return max(self.inner.weight_at(score), 0.0) if score > self.lowest else 0.0

    def sensitivity(self, weight: float) -> float:
        return self.inner.sensitivity(weight) if weight > 0 else 0.0

    def on_simplex(self, scores: Floats, available: Floats, out: Floats) -> None:
        """Newton's method within a bracket, which asks nothing of f but convexity."""
        level(scores, available)
        low, high = self.gradient(0.5 / len(out)), self.gradient(1.0)
        shift, total = high, 1.0
        for _ in range(2 * _STEPS):
            total = slope = 0.0
            for i in range(len(out)):
                out[i] = available[i] * self.weight_at(scores[i] + shift)
                total += out[i]
                slope += self.sensitivity(out[i])
            if abs(total - 1) < _TOLERANCE:
                break
            low, high = (low, shift) if total > 1 else (shift, high)
            shift -= (total - 1) / max(slope, LEAST)
            if not low <= shift <= high:
                shift = (low + high) / 2
        rescale(out, 1 / total)


def nonnegative(potential: Separable) -> Nonnegative:
    return Nonnegative(potential, float(potential.gradient(LEAST)))


@compiled
def level(scores: Floats, available: Floats) -> None:
    """Shift the scores so that the best available one is 0, and none is above it."""
    best = -1e300
    for i in range(len(scores)):
        best = max(best, scores[i] if available[i] > 0 else -1e300)
    for i in range(len(scores)):
        scores[i] = min(scores[i] - best, 0.0)


@compiled
def normalise(
    potential: Tsallis | LogBarrier, scores: Floats, available: Floats, out: Floats
) -> None:
    """Find the shift at which the weights sum to 1.

    Newton's method solves f'(total) = f'(1), which is linear in the shift when the scores are
    equal or one dominates, and nearly so between. It starts afresh each time, so the
    distribution is a function of the model alone.
    """
    level(scores, available)
    shift = target = potential.gradient(1.0)
    total = 1.0
    for _ in range(_STEPS):
        total = slope = 0.0
        for i in range(len(out)):
            weight, change = potential.weight_and_slope(scores[i] + shift)
            out[i] = available[i] * weight
            total += out[i]
            slope += available[i] * change
        if abs(total - 1) < _TOLERANCE:
            break
        shift -= (potential.gradient(total) - target) * potential.sensitivity(total) / slope
    rescale(out, 1 / total)
