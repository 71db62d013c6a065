"""The four settings in which a potential makes a learner, by the set and by what is observed."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from onlinelin.actions.points import Points
from onlinelin.algorithms.ball_ftrl import BallFTRL
from onlinelin.algorithms.base import SIGNED, UNIT, Problem
from onlinelin.algorithms.geometry import Geometry, probes
from onlinelin.algorithms.potentials import Potential
from onlinelin.algorithms.trade_off import TradeOff
from onlinelin.parts.importance import ImportanceWeighted
from onlinelin.parts.kernel import loss_map
from onlinelin.parts.leaders import Leader, LeaderMenu, Leading
from onlinelin.parts.menu import menu
from onlinelin.parts.potentials import MOST
from onlinelin.parts.probing import Probing
from onlinelin.parts.rates import Rate


class Setting(NamedTuple):
    trade_off: TradeOff
    unit: float  # The user's loss that the kernel sees as 1.
    kernel: Callable[[Rate], Leading]


def on_arms(problem: Problem, shape: Geometry, potential: Potential, full: bool) -> Setting:
    """Sample an arm from the point. Weights that can reach 0 need uniform play mixed in."""
    k = problem.actions.units
    trade_off = TradeOff(shape.spread, shape.stability, float(potential.unbounded))
    if not full:
        variance = k * k * potential.separable().sensitivity(MOST / k)
        trade_off = trade_off._replace(variance=variance, price=float(not potential.is_steep()))

    def kernel(eta: Rate) -> Leading:
        units = loss_map(problem.loss_range or UNIT, UNIT)
        policy = ImportanceWeighted(
            potential.on_simplex(), eta, units, 0.0, np.zeros(k), np.zeros(k), trade_off.mixing()
        )
        return LeaderMenu(*menu(policy, k, problem.min_probability))

    return Setting(trade_off, problem.stretch(UNIT), kernel)


def from_gradients(
    actions: Points, shape: Geometry, potential: Potential, length: float | None
) -> Setting:
    """Play the point. Without a bound on the gradients' length, assume nothing of their scale."""
    size = length or 1.0
    edge = size * actions.radius * potential.unbounded
    trade_off = TradeOff(
        shape.spread, shape.stability * size**2, edge, prior=1 if length else 1e-100
    )
    return Setting(trade_off, 1.0, partial(_leader, shape, actions.dimension))


def along_axes(problem: Problem, shape: Geometry, radius: float) -> Setting:
    """The ball's barrier, with the sampler of `BallFTRL` in its anytime form."""
    anytime = BallFTRL()
    placed, variance = anytime.build(problem), 2 * anytime.variance(problem)
    trade_off = TradeOff(shape.spread / radius, variance, 1.0, cap=1 / (2 * problem.actions.width))

    def kernel(eta: Rate) -> Leading:
        return placed._replace(inner=placed.inner._replace(rate=eta))  # type: ignore[attr-defined]

    return Setting(trade_off, problem.stretch(SIGNED), kernel)


def by_probing(problem: Problem, actions: Points, shape: Geometry, potential: Potential) -> Setting:
    """Play the point, or now and then a probe."""
    explorer, variance = probes(actions, problem.derived)
    trade_off = TradeOff(shape.spread, shape.stability * variance, 2.0 * potential.unbounded, 2.0)
    # What rounding can do to a point, and less than any two probes differ by.
    sides = actions.high - actions.low
    tolerance = min(1e-12 * actions.radius, 1e-6 * float(sides[sides > 0].min()))

    def kernel(eta: Rate) -> Leading:
        leader = _leader(shape, actions.dimension, eta)
        units = loss_map(problem.loss_range or SIGNED, SIGNED)
        return Probing(leader, explorer, units, trade_off.mixing(), tolerance, np.zeros(1))

    return Setting(trade_off, problem.stretch(SIGNED), kernel)


def _leader(shape: Geometry, d: int, eta: Rate) -> Leader:
    return Leader(shape.region, eta, np.zeros(d), np.zeros(d), np.zeros(d))
