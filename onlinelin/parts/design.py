"""Exploration designs (Kiefer-Wolfowitz, Theorem 21.1).

A design's g is its largest leverage a' inverse(Q) a. It bounds the size of every least-squares
estimate, and can be as low as the rank d.
"""

import numpy as np

from onlinelin.parts.compiled import Floats, bind, compiled
from onlinelin.parts.moments import Moments, moments
from onlinelin.parts.vectors import dot, rescale

# Regret grows with sqrt(g), so this slack costs under 1% of the bound.
TOLERANCE = 0.02
# About ln(arms) / tolerance steps are enough; the limit only bounds the time.
_STEPS = 2_000


@compiled
def improve(second: Moments, design: Floats, leverages: Floats, tolerance: float) -> float:
    """Reweight `design` by leverage until g <= (1 + tolerance) d on its support; return g.

    This is Titterington's multiplicative algorithm. g is computed afresh from the final design.
    """
    g = 0.0
    for step in range(_STEPS + 1):
        second.factorise(design)
        second.leverages(leverages)
        rank, g = dot(design, leverages), 0.0
        for arm in range(len(design)):
            g = max(g, leverages[arm] if design[arm] > 0 else 0.0)
        if g <= (1 + tolerance) * rank or step == _STEPS:
            break
        for arm in range(len(design)):
            if design[arm] > 0:  # Underflow must not drop an arm from the certificate.
                design[arm] = max(design[arm] * leverages[arm], 1e-30)
        rescale(design, 1 / rank)
    return g


def kiefer_wolfowitz(coordinates: Floats) -> Floats:
    """A design whose g is within `TOLERANCE` of the least possible."""
    arms = coordinates.shape[1]
    design = np.full(arms, 1 / arms)
    arguments = moments(coordinates), design, np.zeros(arms), TOLERANCE
    bind(improve, *arguments, nogil=True)(*arguments)
    design /= design.sum()
    return design


def certify(coordinates: Floats, design: Floats) -> float:
    """The g of any design: infinite if it does not span the arms."""
    second = (coordinates * design) @ coordinates.T
    if np.linalg.matrix_rank(second, hermitian=True) < len(second):
        return np.inf
    return float((coordinates * np.linalg.solve(second, coordinates)).sum(axis=0).max())
