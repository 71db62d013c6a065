"""The published algorithms for paths and slates. Neither lists the actions.

With a `horizon` of n rounds each takes its theorem's constants. N is the number of actions, and m
the most links or items in one. The bounds assume that no link or item is ever closed.
"""

from math import log, sqrt

import numpy as np

from onlinelin import limits
from onlinelin.actions import ActionSet
from onlinelin.actions.combinations import Combinations
from onlinelin.actions.slates import Slates
from onlinelin.algorithms.base import (
    SIGNED,
    UNIT,
    Algorithm,
    Derived,
    Horizon,
    Problem,
    Range,
    Tuning,
)
from onlinelin.algorithms.feedback import Feedback
from onlinelin.algorithms.itemised import combinations, itemised, refuse_floor
from onlinelin.errors import InvalidInput, InvalidState
from onlinelin.parts import route_design
from onlinelin.parts.combinatorial import ComBand
from onlinelin.parts.diagram import walk
from onlinelin.parts.kernel import Kernel, loss_map
from onlinelin.parts.rates import Rate, at_round, rate
from onlinelin.parts.readings import readings
from onlinelin.parts.semi_bandit import Charges, SemiBanditWalk
from onlinelin.parts.slate_menu import WithMarginals, slate_menu

# Every round factorises a matrix of up to this order, and fills a table of up to this size.
MOST_UNITS = 2_048
MOST_CELLS = 20_000_000


class CombinatorialExp3(Algorithm):
    """Linear Exp3 over every path or slate, from totals (Cesa-Bianchi and Lugosi 2012).

    Totals lie in [-1, 1] or the stated `loss_range`. With d the rank of the actions and g the
    exploration design's largest leverage, eta = min(1 / (2g), sqrt(ln N / (n (2g + d)))) gives
    regret at most 2 sqrt((2g + d) n ln N). Anytime, eta = min(1 / (4g), sqrt(ln N / (2t (2g + d))))
    multiplies that by sqrt(2). A round costs about d^3 / 6 multiplications.

    >>> import onlinelin as ol
    >>> page = ol.Learner(ol.Slates(range(4), 2), ol.CombinatorialExp3(horizon=1_000))
    >>> round(page.choose().probability, 4)
    0.1667
    """

    horizon: Horizon = None

    def assumed_range(self) -> Range:
        return SIGNED

    def derive(self, actions: ActionSet, earlier: Derived) -> Derived:
        actions, advice = combinations(self, actions), "The default algorithm takes more."
        limits.check(f"{actions.noun}s", actions.units, MOST_UNITS, advice)
        graph = actions.diagram
        limits.check("table entries", len(graph.arc_head) * graph.units, MOST_CELLS, advice)
        if isinstance(actions, Slates):  # Uniform slates are optimal, by symmetry.
            rank = actions.units if actions.count > 1 else 1
            basis, bias, g = np.arange(rank), np.zeros(len(graph.arc_head)), float(rank)
        else:
            units = route_design.spanning_units(graph)
            if len(np.unique(graph.arc_unit)) == len(graph.arc_unit):
                branching, g = route_design.design_by_flows(graph)
            else:
                branching, g = route_design.design_by_listing(graph, units)
            basis, bias = units.astype(np.int64), -np.log(branching)
        return {"basis": basis.astype(np.float64), "bias": bias, "g": np.array(g)}

    def build(self, problem: Problem) -> Kernel:
        actions = combinations(self, problem.actions)
        refuse_floor(self, problem)
        graph, derived = actions.diagram, problem.derived
        basis, bias, g = derived["basis"], derived["bias"], float(derived["g"])
        if not (
            0 < basis.size == len(np.intersect1d(basis, range(graph.units))) == len(basis)
            and bias.shape == graph.arc_head.shape
            and np.abs(bias).max() < 1e3
            and g > 0
        ):
            raise InvalidState("The stored design does not fit the actions.")
        rank = len(basis)
        column = np.full(graph.units + 1, rank, np.uint32)
        column[basis.astype(np.intp)] = range(rank)
        kernel = ComBand(
            self._schedule(actions.count, g, rank),
            loss_map(problem.loss_range or SIGNED, SIGNED),
            g,
            column,
            estimates=np.zeros(rank),
            weighted_walk=walk(graph),
            design_walk=walk(graph, bias),
            gamma=np.zeros(1),
            passed=np.zeros((graph.last_node() + 1, rank)),
            design_moment=np.zeros((rank, rank)),
            lower=np.zeros((rank, rank)),
            probabilities=np.zeros(graph.units),
        )
        slates = isinstance(actions, Slates)
        return WithMarginals(kernel, kernel.probabilities) if slates else kernel

    def tuning(self, problem: Problem, rounds: int) -> Tuning:
        count = combinations(self, problem.actions).count
        g, rank = float(problem.derived["g"]), len(problem.derived["basis"])
        eta = at_round(self._schedule(count, g, rank), rounds)
        regret = 2 * sqrt((2 * g + rank) * (self.horizon or 2 * rounds) * log(count))
        parameters = {"learning_rate": eta, "exploration": eta * g, "g": g, "rank": rank}
        return Tuning(regret * problem.stretch(SIGNED), parameters)

    def _schedule(self, count: int, g: float, rank: int) -> Rate:
        caution = 1 if self.horizon else 2
        cap = 1 / (2 * caution * g)
        return rate(log(count) / caution, per_round=2 * g + rank, horizon=self.horizon, cap=cap)


class SemiBanditExp3(Algorithm):
    """Exponential weights from a loss for each link or item, in [0, 1] or the `loss_range`.

    A unit that was played is charged its loss over its marginal. On paths over E links,
    eta = sqrt(2 ln N / (nmE)) gives regret at most sqrt(2nmE ln N). On slates from k items the
    marginals are min(1, c exp(-eta Lhat)), and eta = sqrt(2m ln(k/m) / (nk)) gives
    sqrt(2nmk ln(k/m)) (Lattimore and Szepesvari, chapter 30). Anytime, eta drops its 2 and takes t
    for n, which multiplies the bounds by sqrt(2).

    >>> import onlinelin as ol
    >>> page = ol.Learner(ol.Slates("a b c d".split(), 2), ol.SemiBanditExp3())
    >>> slate = page.choose().action
    >>> slate.marginals, str(page.observe(dict.fromkeys(slate, 0.5)))
    ((0.5, 0.5), 'applied')
    """

    horizon: Horizon = None

    def assumed_range(self) -> Range:
        return UNIT

    def feedback(self, actions: ActionSet, loss_range: Range | None) -> Feedback:
        plain = super().feedback(actions, loss_range)
        return itemised(plain, combinations(self, actions), takes_total=False)

    def build(self, problem: Problem) -> Kernel:
        actions = combinations(self, problem.actions)
        k, m = actions.units, actions.longest
        to_unit = loss_map(self._range(problem), UNIT)
        charges = Charges(self._schedule(actions), to_unit, readings(k, m), np.zeros(k))
        if isinstance(actions, Slates):
            return slate_menu(charges, k, m, problem.min_probability)
        refuse_floor(self, problem)
        weighted = walk(actions.diagram)
        return SemiBanditWalk(charges, weighted, weighted.unit_chance[:k])

    def tuning(self, problem: Problem, rounds: int) -> Tuning:
        actions, (low, high) = combinations(self, problem.actions), self._range(problem)
        entropy, variance = _constants(actions)
        regret = sqrt(2 * entropy * variance * (self.horizon or 2 * rounds))
        eta = at_round(self._schedule(actions), rounds)
        return Tuning(regret * (high - low), {"learning_rate": eta})

    def _schedule(self, actions: Combinations) -> Rate:
        entropy, variance = _constants(actions)
        return rate((2 if self.horizon else 1) * entropy, per_round=variance, horizon=self.horizon)

    def _range(self, problem: Problem) -> Range:
        """What is mapped to [0, 1]. Shifting every link's loss would favour the longer paths."""
        actions, (low, high) = combinations(self, problem.actions), problem.loss_range or UNIT
        if actions.shortest == actions.longest:
            return low, high
        if low < 0:
            raise InvalidInput(
                "SemiBanditExp3 needs losses of at least 0 where paths differ in length; "
                f"the range starts at {low:g}. The default algorithm takes any."
            )
        return 0.0, high


def _constants(actions: Combinations) -> tuple[float, int]:
    """The potential's diameter, and the bound on one round's variance."""
    k, m = actions.units, actions.longest
    return (m * log(k / m), k) if isinstance(actions, Slates) else (log(actions.count), m * k)
