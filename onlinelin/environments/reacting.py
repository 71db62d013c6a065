"""Environments that respond to the learner: adversaries, and things that wear out with use."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from onlinelin.actions import Arms
from onlinelin.actions.points import Points
from onlinelin.checks import count
from onlinelin.environments.base import Environment, World, within
from onlinelin.environments.geometry import Geometry, geometry_of
from onlinelin.environments.noise import Noise
from onlinelin.environments.shapes import action_set, arms, array, usual_range
from onlinelin.parts.compiled import Floats, compiled, part
from onlinelin.parts.streams import Stream
from onlinelin.parts.vectors import dot
from onlinelin.serving.definition import Actions


@compiled
def _fade(recent: Floats, kept: float) -> None:
    for i in range(len(recent)):
        # An unused arm's share would decay into the slow subnormal floats.
        recent[i] = kept * recent[i] if abs(recent[i]) > 1e-100 else 0.0


@part
class BestResponse(NamedTuple):
    """Plays the reply that most harms the learner's distribution, or its recent actions."""

    replies: Floats  # A row of losses for each.
    watches: bool
    forgetting: float
    recent: Floats

    def set_losses(self, round: int, chances: Floats, losses: Floats, rng: Stream) -> None:
        belief = chances if self.watches else self.recent
        best, most = 0, -1e300
        for reply in range(len(self.replies)):
            harm = dot(self.replies[reply], belief)
            if harm > most:
                best, most = reply, harm
        for arm in range(len(losses)):
            losses[arm] = self.replies[best, arm]

    def react(self, action: Floats) -> None:
        _fade(self.recent, 1 - self.forgetting)
        self.recent[int(action[0])] += self.forgetting


@part
class Crowding(NamedTuple):
    """Each entry of the losses is base + slope * its recent use."""

    geometry: Geometry
    unused: Floats
    slopes: Floats
    forgetting: float
    recent: Floats

    def set_losses(self, round: int, chances: Floats, losses: Floats, rng: Stream) -> None:
        for i in range(len(losses)):
            losses[i] = self.unused[i] + self.slopes[i] * self.recent[i]

    def react(self, action: Floats) -> None:
        _fade(self.recent, 1 - self.forgetting)
        self.geometry.add_usage(action, self.forgetting, self.recent)


class WatchingAdversary(Environment):
    """Sees the learner's distribution, though not its draw, and replies with the worst for it.

    `losses[arm][reply]` is the game. Given a number of arms instead, the adversary puts a loss of
    1 on the likeliest arm, so a deterministic learner loses every round.
    """

    watches, memory = True, 1

    def __init__(self, losses: ArrayLike = 2, *, actions: Actions | None = None) -> None:
        if isinstance(losses, int):
            losses = np.eye(int(within(losses, "The number of arms", 1, 4_096)))
        self.replies = array(losses, "The losses", 2).T.copy()
        self.actions = arms(actions, self.replies.shape[1])
        self.loss_range = usual_range(self.replies.min(), self.replies.max())

    def start(self, rng: Stream) -> World:
        recent = np.zeros(self.replies.shape[1])
        return BestResponse(self.replies, self.watches, 1 / self.memory, recent)


class RememberingAdversary(WatchingAdversary):
    """Knows only past actions, and replies with the worst for about the last `memory` of them."""

    watches = False

    def __init__(
        self, losses: ArrayLike = 2, *, memory: int = 50, actions: Actions | None = None
    ) -> None:
        super().__init__(losses, actions=actions)
        self.memory = count(memory, "`memory`", least=1)


class Congestion(Environment):
    """An arm's loss is `base` plus `slope` times its share of about the last `memory` rounds.

    On points, the loss is <action, base + slope * the recent mean action>. `noise` adds a uniform
    number within that distance of 0.
    """

    def __init__(
        self,
        base: ArrayLike,
        slope: float = 0.5,
        *,
        memory: int = 200,
        noise: float = 0.0,
        actions: Actions | None = None,
    ) -> None:
        self.base = array(base, "`base`", 1)
        self.slopes = np.full(len(self.base), slope := within(slope, "`slope`", 0))
        self.memory = count(memory, "`memory`", least=1)
        self.actions = action_set(actions, len(self.base))
        self.noise = Noise(additive=(noise := within(noise, "`noise`", 0)))
        rows, shock = np.array([self.base, self.base + slope]), 0.0
        if isinstance(body := self.actions, Points):
            rows, shock = rows[:1], slope * (float(np.linalg.norm(body.center)) + body.radius)
        low, high = geometry_of(self.actions)[0].cost_range(rows, shock)
        self.loss_range = usual_range(low - noise, high + noise)

    def start(self, rng: Stream) -> World:
        geometry, size = geometry_of(self.actions)
        return Crowding(geometry, self.base, self.slopes, 1 / self.memory, np.zeros(size))


class AdFatigue(Congestion):
    """A click is a loss of -1. An ad that is always shown loses `fatigue` of its click rate.

    The rate falls in proportion to the ad's share of about the last `memory` rounds, and recovers
    while it rests.
    """

    actions: Arms

    def __init__(
        self,
        click_rates: ArrayLike,
        fatigue: float = 0.5,
        *,
        memory: int = 200,
        actions: Actions | None = None,
    ) -> None:
        rates = array(click_rates, "Click rates", 1, (0, 1))
        super().__init__(-rates, 0.0, memory=memory, actions=arms(actions, len(rates)))
        self.slopes = within(fatigue, "`fatigue`", 0, 1) * rates
        self.loss_range, self.noise = (-1.0, 0.0), Noise(coins=True)
