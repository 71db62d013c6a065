"""Which potential fits which set, and the constants that each pairing gives the theorems."""

from functools import singledispatch
from math import log
from typing import NamedTuple

import numpy as np

from onlinelin.actions import ActionSet, Arms, Ball
from onlinelin.actions.box import Box
from onlinelin.actions.points import Points
from onlinelin.actions.polytope import Polytope
from onlinelin.actions.space import Space
from onlinelin.algorithms.base import Derived
from onlinelin.algorithms.designs import stored_design
from onlinelin.algorithms.potentials import BallBarrier, Potential, Quadratic
from onlinelin.errors import InvalidInput
from onlinelin.parts import potentials as parts
from onlinelin.parts.probing import AxisProbes, ListedProbes, Probes
from onlinelin.parts.regions import OnBall, OnBox, OnPolytope, OnSimplex, Region

# Space is a box that no sum of losses can reach the edge of.
_FAR = 1e200


class Geometry(NamedTuple):
    region: Region
    # D: how far F rises from the first point. If F is unbounded, to within 1 / rounds of the edge.
    spread: float
    # S: a step y costs at most eta S |y|^2 / 2. On arms, |y| is the largest entry.
    stability: float


@singledispatch
def geometry(actions: ActionSet, potential: Potential, rounds: int) -> Geometry:
    raise InvalidInput(
        f"A potential needs Arms, a Ball, a Box, a Polytope or a Space, not "
        f"{type(actions).__name__}. Leave the algorithm out to get the default for these actions."
    )


@geometry.register
def _(actions: Arms, potential: Potential, rounds: int) -> Geometry:
    k, f = actions.units, potential.separable()
    region = OnSimplex(f, potential.on_simplex(), np.ones(k))
    stability = max(k * f.sensitivity(parts.MOST / k), f.sensitivity(parts.MOST))
    return Geometry(region, potential.spread(k, rounds), stability)


@geometry.register
def _(actions: Ball, potential: Potential, rounds: int) -> Geometry:
    center, radius = actions.center, actions.radius
    if isinstance(potential, BallBarrier):
        region = OnBall(parts.BallBarrier(), center, radius, 1.0)
        return Geometry(region, radius * log(rounds), radius)
    _only_quadratic(actions, potential, "Quadratic() or BallBarrier()")
    return Geometry(OnBall(parts.Quadratic(), center, 1.0, radius), radius**2 / 2, 1.0)


@geometry.register
def _(actions: Space, potential: Potential, rounds: int) -> Geometry:
    _only_quadratic(actions, potential, "Quadratic()")
    far = np.full(actions.dimension, _FAR)
    return Geometry(OnBox(parts.Quadratic(), actions.center, -far, far), actions.radius**2 / 2, 1.0)


@geometry.register(Box)
def _in_box(actions: Points, potential: Potential, rounds: int) -> Geometry:
    f, low, high, d = potential.separable(), actions.low, actions.high, actions.dimension
    if isinstance(potential, Quadratic):
        return Geometry(OnBox(f, actions.center, low, high), actions.radius**2 / 2, 1.0)
    name = type(potential).__name__
    if low.min() < 0 or high.min() <= 0:
        raise InvalidInput(
            f"{name} needs a set whose coordinates are never negative and can each be positive, "
            f"but this {type(actions).__name__} is not one. Use Quadratic(), or shift the set."
        )
    region, first = OnBox(f, np.zeros(d), low, high), np.zeros(d)
    try:
        region.maximise(np.zeros(d), first)
        near = low + (actions.center - low) / rounds if potential.unbounded else low
        ends = np.maximum([near, high, first], parts.LEAST)
        inner, outer, least = potential.values(ends.ravel()).reshape(3, d)
        # The largest is at the end for every potential of ours; for others this is an estimate.
        stability = max(map(f.sensitivity, np.linspace(near.max(), high.max(), 9)[1:].tolist()))
    except (ArithmeticError, ValueError) as error:
        raise InvalidInput(f"{name} must be defined up to {high.max():g} here: {error}.") from None
    return Geometry(region, float((np.maximum(inner, outer) - least).sum()), stability)


@geometry.register
def _(actions: Polytope, potential: Potential, rounds: int) -> Geometry:
    box = _in_box(actions, potential, rounds)
    assert isinstance(box.region, OnBox)
    vertices = np.vstack([actions.vertices, actions.center])
    scratch = np.zeros(len(vertices)), np.zeros(actions.dimension)
    positive = not isinstance(potential, Quadratic)
    return box._replace(region=OnPolytope(box.region, positive, vertices, *scratch))


def _only_quadratic(actions: ActionSet, potential: Potential, choices: str) -> None:
    if not isinstance(potential, Quadratic):
        raise InvalidInput(
            f"{type(potential).__name__} does not fit a {type(actions).__name__}. Use {choices}."
        )


def probes(actions: Points, derived: Derived) -> tuple[Probes, float]:
    """Where to explore, and the mean squared length of the estimates for a loss of 1."""
    d = actions.dimension
    if not isinstance(actions, Polytope):
        axes = AxisProbes(np.full(2 * d, 1 / (2 * d)), actions.center, actions.low, actions.high)
        return axes, 4 * d * float(((actions.high - actions.low) ** -2.0).sum())
    coordinates, design, _ = stored_design(derived, len(actions.vertices))
    centered = actions.vertices - design @ actions.vertices
    _, singular, right = np.linalg.svd(np.sqrt(design)[:, None] * centered, full_matrices=False)
    scaled = right[: len(coordinates) - 1] / singular[: len(coordinates) - 1, None]
    solved = centered @ scaled.T @ scaled
    return ListedProbes(design, actions.vertices, solved), float(design @ (solved**2).sum(axis=1))
