"""An environment describes a world, and starts a fresh one for each run.

A world states each round's expected losses as a vector: an entry for each arm, or on points the
y of the loss <action, y>. Noise is added afterwards, so regret is measured without it.
"""

import copy
from collections.abc import Callable
from textwrap import shorten
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from onlinelin import checks, limits
from onlinelin.actions import ActionSet
from onlinelin.algorithms.base import Range
from onlinelin.environments.geometry import Geometry, geometry_of
from onlinelin.environments.noise import Noise, Sensor, sensor
from onlinelin.errors import InvalidInput
from onlinelin.parts.compiled import Floats
from onlinelin.parts.streams import Purpose, Stream, stream

Measure = Literal["regret", "dynamic_regret", "total_loss"]
# Each round of delay keeps one more ticket.
MOST_DELAY = 1_000_000


class World(Protocol):
    def set_losses(self, round: int, chances: Floats, losses: Floats, rng: Stream) -> None:
        """Write this round's expected losses over the last round's. Rounds count from 0.

        `chances` is the distribution over arms that the learner is about to draw from.
        """

    def react(self, action: Floats) -> None:
        """See what the learner did: `[arm number]`, or the point."""


class Delay(NamedTuple):
    least: int = 0
    most: int = 0
    missing: float = 0.0
    missing_loss: float | None = None


class Stage(NamedTuple):
    """The state of an environment during one run."""

    world: World
    geometry: Geometry
    sensor: Sensor
    losses: Floats
    rng: Stream


class Environment:
    """Set `actions` and `loss_range`, and write `set_losses` and, if it reacts, `react`.

    Each run works on its own copy. For compiled speed, return a part from `start` instead.
    """

    actions: ActionSet
    loss_range: Range = (0.0, 1.0)
    noise: Noise = Noise()
    delay: Delay = Delay()
    # Which measure can be trusted here. Total loss always can.
    measure: Measure = "total_loss"

    def set_losses(self, round: int, chances: Floats, losses: Floats, rng: Stream) -> None:
        raise InvalidInput(f"{type(self).__name__} must define `set_losses` or `start`.")

    def react(self, action: Floats) -> None:
        """By default, take no notice."""

    def start(self, rng: Stream) -> World:
        """A world in which nothing has happened yet."""
        return copy.deepcopy(self)

    def __repr__(self) -> str:
        actions = shorten(repr(getattr(self, "actions", None)), 80, placeholder=" …")
        return f"{type(self).__name__} on {actions}"

    def stage(self, seed: int | None) -> Stage:
        """A world with its noise. Each has its own stream, which no learner's choice can shift."""
        geometry, size = geometry_of(getattr(self, "actions", None))
        own, noise = stream(seed, Purpose.ENVIRONMENT).spawn(2)
        world = self.start(own)  # type: ignore[arg-type]
        felt = sensor(self.noise, self.loss_range, geometry, size, noise)  # type: ignore[arg-type]
        return Stage(world, geometry, felt, np.zeros(size), own)  # type: ignore[arg-type]

    def play(self, seed: int | None = None) -> Callable[[Any], float]:
        """A function from each action to its loss, to try out a loop of your own.

        It never delays, and shows an adversary no distribution but the uniform one.

        >>> from onlinelin.environments import Table
        >>> loss_of = Table([[0.1, 0.2], [0.3, 0.4]], actions=["a", "b"]).play()
        >>> loss_of("b"), loss_of("a")
        (0.2, 0.3)
        """
        world, geometry, felt, losses, rng = self.stage(seed)
        chances, seen, rounds = np.full(len(losses), 1 / len(losses)), np.zeros(1), 0

        def loss_of(action: Any) -> float:
            nonlocal rounds
            named = self.actions.numbers
            words = checks.floats([self.actions.number(action)] if named else action, "An action")
            if words.shape != (self.actions.width,):
                raise InvalidInput(f"An action must be {self.actions.width} numbers here.")
            world.set_losses(rounds, chances, losses, rng)
            felt.sense(geometry, words, losses, seen)
            world.react(words)
            rounds += 1
            return float(seen[0])

        return loss_of


class Delayed(Environment):
    """Any environment, with feedback that comes late or never.

    Args:
        rounds: How many more decisions are made before an outcome arrives. With (least, most),
            each delay is uniform between them, so outcomes arrive out of order.
        missing: The chance that an outcome never arrives. Its decision stays open for the
            longest delay, and is then settled with `missing_loss`, or dropped if that is None.
    """

    def __init__(
        self,
        environment: Environment,
        rounds: int | tuple[int, int] = 0,
        *,
        missing: float = 0.0,
        missing_loss: float | None = None,
    ) -> None:
        self.inner = inner = checked(environment)
        if inner.delay != Delay():
            raise InvalidInput("That environment is already delayed. Give one delay for it all.")
        self.actions, self.loss_range = inner.actions, inner.loss_range
        self.noise, self.measure = inner.noise, inner.measure
        pair = isinstance(rounds, tuple | list) and len(rounds) == 2
        least, most = rounds if pair else (rounds, rounds)  # type: ignore[misc]
        least = checks.count(least, "A delay")
        most = checks.count(most, "The longest delay", least)
        limits.check("rounds of delay", most, MOST_DELAY)
        if missing_loss is not None:
            missing_loss = within(missing_loss, "`missing_loss`", *self.loss_range)
        self.delay = Delay(least, most, within(missing, "`missing`", 0, 1), missing_loss)

    def start(self, rng: Stream) -> World:
        return self.inner.start(rng)

    def __repr__(self) -> str:
        least, most, missing, _ = self.delay
        late = f"{least} to {most}" if least < most else most
        return f"{self.inner!r}, {late} rounds late" + (f", {missing:.0%} missing" * bool(missing))


def checked(environment: object) -> Environment:
    if not isinstance(environment, Environment):
        raise InvalidInput(
            "Expected an environment such as environments.Bernoulli([0.4, 0.5]); "
            f"got {environment!r:.80}."
        )
    return environment


def within(value: object, what: str, low: float, high: float = limits.LOSS) -> float:
    number = checks.number(value, what)
    if not low <= number <= high:
        raise InvalidInput(f"{what} must lie in [{low:g}, {high:g}]; got {number:g}.")
    return number
