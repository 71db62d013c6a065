"""Small vector loops. Unlike NumPy's inside Numba, they allocate nothing and start no threads."""

import math

from onlinelin.parts.compiled import Floats, compiled


@compiled
def dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@compiled
def norm(vector: Floats) -> float:
    return math.sqrt(dot(vector, vector))


@compiled
def rescale(vector: Floats, factor: float) -> None:
    for i in range(len(vector)):
        vector[i] *= factor


@compiled
def add_multiple(vector: Floats, factor: float, other: Floats) -> None:
    for i in range(len(vector)):
        vector[i] += factor * other[i]


@compiled
def exp_of_negative(x: float) -> float:
    """exp(max(x, -600)) for x <= 0, to a relative error of 1e-11.

    Numba cannot vectorise `math.exp`, which would take most of a round on many arms. This is a
    Taylor series at x / 4096, squared 12 times. The cut-off keeps weights above zero and clear
    of the slow subnormal floats.
    """
    small = max(x, -600.0) / 4096
    power = 1.0
    for order in range(11, 0, -1):
        power = 1 + power * small * (1 / order)
    for _ in range(12):
        power *= power
    return power
