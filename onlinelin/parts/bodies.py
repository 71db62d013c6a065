"""Densities proportional to exp(z.a) on the unit cube and the unit ball (Theorem 27.3).

Each has a covariance of the form diag(variances) + stretch * mean mean'.
"""

import math
from typing import NamedTuple, Protocol

from onlinelin.parts.compiled import Floats, compiled, part
from onlinelin.parts.streams import Stream
from onlinelin.parts.vectors import add_multiple, dot, norm, rescale

# Limits that only bound the time for an altered model. Wood's sampler accepts most proposals,
# and the series needs about 4 sqrt(|z|) terms on each side of its peak.
_PROPOSALS, _TERMS = 1_000, 1_000_000


class Body(Protocol):
    def tilt(self, scores: Floats, mean: Floats, variances: Floats) -> tuple[float, float]:
        """Write the moments; return `stretch` and ln of the mean of exp(z.a) over the body."""

    def draw_tilted(self, scores: Floats, strength: float, rng: Stream, out: Floats) -> None:
        """Draw with z = strength * scores. A strength of 0 gives a uniform point."""


@part
class Cube(NamedTuple):
    """[-1, 1]^d if `solid`, and otherwise its corners. The coordinates are independent."""

    solid: bool

    def tilt(self, scores: Floats, mean: Floats, variances: Floats) -> tuple[float, float]:
        log_normaliser = 0.0
        for i in range(len(scores)):
            z = abs(scores[i])
            e = math.expm1(-2 * z)  # tanh(z) = -e / (2 + e)
            if not self.solid:
                pull = -e / (2 + e)
                variances[i] = 1 - pull * pull
                log_normaliser += z + math.log(1 + e / 2)
            elif z < 0.01:  # The closed forms cancel here.
                pull = z / 3 - z**3 / 45
                variances[i] = 1 / 3 - z * z / 15 + 2 * z**4 / 189
                log_normaliser += z * z / 6 - z**4 / 180
            else:
                pull = -(2 + e) / e - 1 / z
                variances[i] = 1 / (z * z) - 4 * (1 + e) / (e * e)
                log_normaliser += z + math.log(-e / (2 * z))
            mean[i] = math.copysign(pull, scores[i])
        return 0.0, log_normaliser

    def draw_tilted(self, scores: Floats, strength: float, rng: Stream, out: Floats) -> None:
        for i in range(len(out)):
            z = strength * scores[i]
            if self.solid:
                out[i] = on_segment(z, rng.random())
            else:
                out[i] = 1.0 if 2 * rng.random() - 1 < math.tanh(z) else -1.0


@compiled
def on_segment(z: float, uniform: float) -> float:
    """A point of [-1, 1] with density proportional to exp(z x)."""
    size = max(abs(z), 1e-100)
    x = max(1 + math.log1p(uniform * math.expm1(-2 * size)) / size, -1.0)
    return x if z >= 0 else -x


@part
class Globe(NamedTuple):
    """The unit ball: a von Mises-Fisher point of the sphere in d + 2 dimensions, less two."""

    def tilt(self, scores: Floats, mean: Floats, variances: Floats) -> tuple[float, float]:
        d, concentration = len(scores), norm(scores)
        log_normaliser, spread = bessel_series(d / 2, concentration)
        variances.fill(spread)
        mean.fill(0.0)
        add_multiple(mean, spread, scores)
        pull = spread * concentration
        # Below this the stretch adds under 1e-12 to the covariance, and would be 0 / 0.
        stretch = (1 - (d + 2) * spread) / (pull * pull) - 1 if concentration > 1e-6 else 0.0
        return stretch, log_normaliser

    def draw_tilted(self, scores: Floats, strength: float, rng: Stream, out: Floats) -> None:
        for i in range(len(out)):
            out[i] = rng.standard_normal()
        hidden = 2 * rng.standard_exponential()  # The two dropped coordinates, squared.
        length = norm(scores)
        if strength * length < 1e-100:
            rescale(out, 1 / math.sqrt(dot(out, out) + hidden))
            return
        cosine = wood(strength * length, len(out) + 1.0, rng)
        add_multiple(out, -dot(out, scores) / (length * length), scores)
        rescale(out, math.sqrt(max(1 - cosine * cosine, 0.0) / (dot(out, out) + hidden)))
        add_multiple(out, cosine / length, scores)


@compiled
def wood(concentration: float, others: float, rng: Stream) -> float:
    """The cosine to the mode of a von Mises-Fisher draw in 1 + `others` dimensions (Wood 1994)."""
    b = others / (2 * concentration + math.sqrt(4 * concentration**2 + others**2))
    mode = cosine = (1 - b) / (1 + b)
    for _ in range(_PROPOSALS):
        beta = rng.beta(others / 2, others / 2)
        cosine = (1 - (1 + b) * beta) / (1 - (1 - b) * beta)
        ratio = (1 + b) / (2 * (1 - (1 - b) * beta))  # (1 - mode cosine) / (1 - mode^2)
        if concentration * (cosine - mode) + others * math.log(ratio) > -rng.standard_exponential():
            break
    return cosine


@compiled
def bessel_series(order: float, x: float) -> tuple[float, float]:
    """ln S and I_(order + 1)(x) / (x I_order(x)), for S = sum of (x^2/4)^j / (j! (order + 1)_j).

    The sum runs outwards from its largest term, so nothing overflows or underflows.
    """
    quarter = max(x * x / 4, 1e-300)
    peak = (math.sqrt(order * order + x * x) - order) // 2
    log_peak = peak * math.log(quarter) - math.lgamma(peak + 1)
    log_peak += math.lgamma(order + 1) - math.lgamma(order + peak + 1)
    total, weighted = 1.0, 1 / (order + peak + 1)
    for direction in (1, -1):
        term, j = 1.0, peak
        for _ in range(_TERMS):
            if direction > 0:
                term *= quarter / ((j + 1) * (order + j + 1))
            else:
                term *= j * (order + j) / quarter
            j += direction
            if term < 1e-17:
                break
            total += term
            weighted += term / (order + j + 1)
    return log_peak + math.log(total), weighted / (2 * total)
