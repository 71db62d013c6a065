"""What a vector of losses means for an action."""

from typing import NamedTuple, Protocol

import numpy as np

from onlinelin.actions import Arms, Ball
from onlinelin.algorithms.base import Range
from onlinelin.errors import InvalidInput
from onlinelin.parts.compiled import Floats, part
from onlinelin.parts.vectors import add_multiple, dot, norm


class Geometry(Protocol):
    def cost_of(self, action: Floats, losses: Floats) -> float: ...

    def least_cost(self, losses: Floats) -> float:
        """The cost of the best action."""

    def add_usage(self, action: Floats, weight: float, out: Floats) -> None:
        """Add a multiple of the vector whose product with the losses is the action's cost."""

    def perturb(self, shock: Floats, losses: Floats) -> None:
        """Change the losses as adding `shock` to a linear model's parameter would."""

    def parameter_count(self) -> int: ...

    def cost_range(self, rows: Floats, shock: float) -> Range:
        """Bounds on costs, for these rows of losses and shocks of this norm. Runs as Python."""


@part
class OnArms(NamedTuple):
    features: Floats

    def cost_of(self, action: Floats, losses: Floats) -> float:
        return float(losses[int(action[0])])

    def least_cost(self, losses: Floats) -> float:
        least = losses[0]
        for arm in range(1, len(losses)):
            least = min(least, losses[arm])
        return float(least)

    def add_usage(self, action: Floats, weight: float, out: Floats) -> None:
        out[int(action[0])] += weight

    def perturb(self, shock: Floats, losses: Floats) -> None:
        for arm in range(len(losses)):
            losses[arm] += dot(self.features[arm], shock)

    def parameter_count(self) -> int:
        return int(self.features.shape[1])

    def cost_range(self, rows: Floats, shock: float) -> Range:
        reach = shock * np.linalg.norm(self.features, axis=1)
        return float((rows - reach).min()), float((rows + reach).max())


@part
class OnBall(NamedTuple):
    center: Floats
    radius: float

    def cost_of(self, action: Floats, losses: Floats) -> float:
        return dot(action, losses)

    def least_cost(self, losses: Floats) -> float:
        return dot(self.center, losses) - self.radius * norm(losses)

    def add_usage(self, action: Floats, weight: float, out: Floats) -> None:
        add_multiple(out, weight, action)

    def perturb(self, shock: Floats, losses: Floats) -> None:
        add_multiple(losses, 1.0, shock)

    def parameter_count(self) -> int:
        return len(self.center)

    def cost_range(self, rows: Floats, shock: float) -> Range:
        # Symmetric, so that mapping it to a theorem's range keeps the loss linear.
        longest = float(np.linalg.norm(rows, axis=1).max()) + shock
        reach = longest * (norm(self.center) + self.radius)
        return -reach, reach


def geometry_of(actions: object) -> tuple[Geometry, int]:
    """The geometry of an action set, and the length of its vectors of losses."""
    if isinstance(actions, Ball):
        return OnBall(actions.center, actions.radius), actions.dimension
    if isinstance(actions, Arms):
        given = np.zeros((actions.units, 0)) if actions.features is None else actions.features
        return OnArms(given.copy()), actions.units  # A read-only array would be another type.
    raise InvalidInput(f"An environment's `actions` must be Arms or a Ball; got {actions!r:.80}.")
