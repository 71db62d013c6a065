"""Intervals across independent runs. Student's t takes their results to be roughly normal."""

import math

from scipy.special import stdtrit

from onlinelin.checks import number
from onlinelin.errors import InvalidInput
from onlinelin.evaluation.intervals import Estimate
from onlinelin.parts.compiled import Floats


def risk_of(confidence: object) -> float:
    level = number(confidence, "`confidence`")
    if not 0.5 <= level < 1:
        raise InvalidInput(f"`confidence` must lie in [0.5, 1), such as 0.95; got {level:g}.")
    return 1 - level


def reach(samples: Floats, risk: float) -> Floats:
    """Half the width of the interval for each column's mean."""
    runs = len(samples)
    if runs < 2:
        return samples[0] + math.inf  # type: ignore[no-any-return]
    return samples.std(axis=0, ddof=1) * stdtrit(runs - 1, 1 - risk / 2) / math.sqrt(runs)  # type: ignore[no-any-return]


def mean(samples: Floats, risk: float) -> Estimate:
    value, half = float(samples.mean()), float(reach(samples, risk))
    return Estimate(value, value - half, value + half)


def difference(first: Floats, second: Floats, least: tuple[float, float], risk: float) -> Estimate:
    """Welch's interval for two unpaired samples, whose variances are at `least` these."""
    value = float(first.mean() - second.mean())
    a, b = (
        max(float(sample.var(ddof=1)), floor) / len(sample)
        for sample, floor in zip((first, second), least, strict=True)
    )
    share = a / (a + b) if a + b else 0.5
    freedom = 1 / (share**2 / (len(first) - 1) + (1 - share) ** 2 / (len(second) - 1))
    half = float(stdtrit(freedom, 1 - risk / 2)) * math.sqrt(a + b)
    return Estimate(value, value - half, value + half)


def pairs(contenders: int) -> int:
    """The leader is picked from the data, so the risk is split over every pair."""
    return max(math.comb(contenders, 2), 1)
