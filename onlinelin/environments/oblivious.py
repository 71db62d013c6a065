"""Environments whose losses do not depend on what the learner does."""

import csv
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from onlinelin.actions import ActionSet, Arms
from onlinelin.algorithms.base import Range
from onlinelin.checks import count, floats
from onlinelin.environments.base import Environment, World, within
from onlinelin.environments.geometry import geometry_of
from onlinelin.environments.noise import Noise
from onlinelin.environments.shapes import action_set, arms, array, usual_range
from onlinelin.errors import InvalidInput
from onlinelin.parts.compiled import Floats, part
from onlinelin.parts.streams import Stream
from onlinelin.serving.definition import Actions, define


@part
class Script(NamedTuple):
    """Each row lasts `every` rounds, or glides into the next. After the last comes the first."""

    rows: Floats
    every: int
    glides: bool

    def set_losses(self, round: int, chances: Floats, losses: Floats, rng: Stream) -> None:
        if round and len(self.rows) == 1:
            return
        row, age = divmod(round, self.every)
        if age == 0 or self.glides:
            now, then = self.rows[row % len(self.rows)], self.rows[(row + 1) % len(self.rows)]
            for i in range(len(losses)):
                losses[i] = now[i] + (then[i] - now[i]) * (age / self.every)

    def react(self, action: Floats) -> None:
        pass


class _Scripted(Environment):
    glides = False

    def __init__(self, rows: Floats, every: int, actions: ActionSet, loss_range: Range) -> None:
        self.rows, self.every = rows, min(count(every, "`every`", least=1), 2**62)
        self.actions, self.loss_range = actions, loss_range
        self.measure = "regret" if len(rows) == 1 else "dynamic_regret"

    def start(self, rng: Stream) -> World:
        return Script(self.rows, self.every, self.glides)


class Switching(_Scripted):
    """Coin flips whose means jump to the next row of `means` after `every` rounds, in a cycle."""

    noise = Noise(coins=True)

    def __init__(
        self,
        means: ArrayLike,
        every: int,
        *,
        actions: Actions | None = None,
        loss_range: Range = (0.0, 1.0),
    ) -> None:
        ends = define([0], loss_range=loss_range).loss_range or (0.0, 1.0)
        rows = array(means, "The means", 2, ends)
        super().__init__(rows, every, arms(actions, rows.shape[1]), ends)


class Drifting(Switching):
    """Coin flips whose means glide from each row of `means` to the next over `every` rounds."""

    glides = True


class Bernoulli(Switching):
    """Arm i loses 1 with chance `means[i]`, and otherwise 0.

    For clicks, give negative means and `loss_range=(-1, 0)`. Here as elsewhere, `actions` names
    the arms, and as `Arms` can give them features.
    """

    def __init__(
        self, means: ArrayLike, *, actions: Actions | None = None, loss_range: Range = (0.0, 1.0)
    ) -> None:
        row = array(means, "The means", 1)
        super().__init__(row[None], 1, actions=actions, loss_range=loss_range)


class Table(_Scripted):
    """Exactly these losses: a row for `every` rounds, in a cycle. On points, a row is a vector y.

    `losses` may be the path of a CSV file whose first line names the arms.
    """

    def __init__(
        self,
        losses: ArrayLike | str | PathLike[str],
        every: int = 1,
        *,
        actions: Actions | None = None,
    ) -> None:
        if isinstance(losses, str | PathLike):
            names, losses = _read_csv(losses)
            actions = names if actions is None else actions
        rows = array(losses, "The losses", 2)
        chosen = action_set(actions, rows.shape[1])
        reach = geometry_of(chosen)[0].cost_range(rows, 0.0)
        super().__init__(rows, every, chosen, usual_range(*reach))


class Linear(_Scripted):
    """The loss is the product of `parameter` with an arm's features, or with the point played.

    Args:
        parameter: A vector; or several, which take turns for `every` rounds each.
        noise: Adds a uniform number within this distance of 0.
        parameter_noise: Adds to the parameter a vector of random signs with this norm.
        misspecification: Adds plus or minus this to each arm's loss, once for each run.
    """

    def __init__(
        self,
        actions: ActionSet,
        parameter: ArrayLike,
        *,
        every: int = 1,
        noise: float = 0.0,
        parameter_noise: float = 0.0,
        misspecification: float = 0.0,
    ) -> None:
        geometry = geometry_of(actions)[0]
        rows = array(np.atleast_2d(floats(parameter, "The parameter")), "The parameter", 2)
        if rows.shape[1] != geometry.parameter_count():
            raise InvalidInput(
                f"The parameter needs a number for each of the {geometry.parameter_count()} "
                f"features or dimensions of {actions!r:.100}; got {rows.shape[1]}."
            )
        self.error = within(misspecification, "`misspecification`", 0)
        if isinstance(actions, Arms) and actions.features is not None:
            rows = rows @ actions.features.T
        elif self.error:
            raise InvalidInput("`misspecification` applies only to arms.")
        self.noise = Noise(
            additive=within(noise, "`noise`", 0),
            parameter=within(parameter_noise, "`parameter_noise`", 0),
        )
        low, high = geometry.cost_range(rows, self.noise.parameter)
        slack = self.noise.additive + self.error
        super().__init__(rows, every, actions, usual_range(low - slack, high + slack))

    def start(self, rng: Stream) -> World:
        errors = rng.choice([-self.error, self.error], self.rows.shape[1])
        return Script(self.rows + errors, self.every, False)


def _read_csv(path: Any) -> tuple[list[str], Floats]:
    try:
        with open(path, encoding="utf-8-sig", newline="") as file:
            return next(csv.reader(file), []), np.loadtxt(file, delimiter=",", ndmin=2)
    except (OSError, ValueError, csv.Error) as error:
        raise InvalidInput(
            f"Could not read {str(path)!r} as a line of names over rows of losses: {error}"
        ) from None
