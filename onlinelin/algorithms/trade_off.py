"""The one regret bound behind every potential, and the rates that minimise it (chapter 28)."""

from math import sqrt
from typing import Literal, NamedTuple

from onlinelin.parts.rates import Rate, constant, rate


class TradeOff(NamedTuple):
    """Regret is at most edge + spread / eta + the sum over rounds of eta variance / 2.

    With forced exploration at a rate gamma, each of whose rounds costs up to `price`, a round's
    term is eta variance / (2 gamma) + gamma price instead. The best gamma then gives regret of
    order n^(2/3).
    """

    spread: float
    variance: float
    edge: float  # The cost of keeping 1 / n away from where the potential is infinite.
    price: float = 0.0
    cap: float = 1e300  # The greatest rate for which the bound holds.
    prior: float = 1.0  # How many rounds of the largest losses an adaptive rate starts from.

    def mixing(self) -> float:
        """gamma / sqrt(eta)"""
        return sqrt(self.variance / (2 * self.price)) if self.price else 0.0

    def schedule(
        self, kind: float | Literal["anytime", "adaptive"] | None, horizon: int | None
    ) -> Rate:
        if isinstance(kind, float):
            return constant(kind)
        cost, power, cap = self.variance, 1 / 2, self.cap
        if self.price:  # The cap keeps gamma at most 1.
            cost, power, cap = 2 * self.price * self.mixing(), 2 / 3, self.mixing() ** -2
        if kind == "adaptive":
            initial = self.prior * cost
            return rate(self.spread, initial=initial, per_square=cost, cap=cap, power=power)
        horizon = None if kind else horizon
        budget = self.spread * (2 if horizon else 1)
        return rate(budget, per_round=cost, horizon=horizon, cap=cap, power=power)

    def exploration(self, eta: float) -> float:
        return min(self.mixing() * sqrt(eta), 1.0)

    def regret(self, eta: float, rounds: int, falling: bool) -> float:
        """The bound, given the last rate. A falling rate's earlier rounds cost more."""
        each, earlier = eta * self.variance / 2, 2.0
        if self.price:
            gamma = self.exploration(eta)
            each, earlier = each / gamma + gamma * self.price, 3 / 2
        return self.edge + self.spread / eta + rounds * each * (earlier if falling else 1)
