"""The one loop of a simulation. It is compiled whole, unless the world is plain Python."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from onlinelin.algorithms.base import Range
from onlinelin.environments.base import Delay, Stage, World
from onlinelin.environments.geometry import Geometry
from onlinelin.environments.player import Player
from onlinelin.errors import InvalidInput
from onlinelin.parts.compiled import Floats, bind, part
from onlinelin.parts.pinned import pin, unpin
from onlinelin.parts.streams import Stream
from onlinelin.parts.vectors import add_multiple

Integers = NDArray[np.int64]
LOSS, BEST_FIXED, BEST_EACH = range(3)
_NONE = -1


@part
class Post(NamedTuple):
    """Delivers outcomes. Round t uses slot t mod (most + 1), which is always free by then."""

    least: int
    most: int
    missing: float
    imputes: bool
    missing_loss: float
    first: Integers  # For each slot's round, one decision that is then due.
    following: Integers  # For each decision, another that is due with it.
    lost: Integers
    waiting: Integers  # One number.
    rng: Stream

    def dispatch(self, player: Player, slot: int) -> None:
        """Send the outcome in this round's slot, and teach the player all that are due."""
        delay, lost = self.least, False
        if self.most > delay or self.missing:
            delay += int(self.rng.random() * (self.most - self.least + 1))
            lost = self.rng.random() < self.missing
        if lost:
            delay = self.most
            player.outcomes[slot].fill(self.missing_loss)
        due = slot + delay if slot + delay <= self.most else slot + delay - self.most - 1
        self.lost[slot], self.following[slot], self.first[due] = lost, self.first[due], slot
        self.waiting[0] += 1
        while self.first[slot] != _NONE:
            arrived = self.first[slot]
            self.first[slot] = self.following[arrived]
            self.waiting[0] -= 1
            if self.imputes or not self.lost[arrived]:
                player.learn_from(arrived)


def post(delay: Delay, rng: Stream) -> Post:
    rules = *delay[:3], delay.missing_loss is not None, delay.missing_loss or 0.0
    first, following, lost = np.full((3, delay.most + 1), _NONE, np.int64)
    return Post(*rules, first, following, lost, np.zeros(1, np.int64), rng)


@part
class Scorecard(NamedTuple):
    """Running totals, written down after each round in `marks`."""

    marks: Integers
    sums: Floats  # Of the vectors of losses.
    curves: Floats  # A row for each mark, and one more for the running totals.
    usage: Floats  # Between marks. The last row takes all the marks that remain.

    def score_round(
        self, geometry: Geometry, action: Floats, losses: Floats, round: int, mark: int
    ) -> int:
        """Count a round, and return the number of the next mark."""
        totals = self.curves[-1]
        totals[LOSS] += geometry.cost_of(action, losses)
        totals[BEST_EACH] += geometry.least_cost(losses)
        add_multiple(self.sums, 1.0, losses)
        geometry.add_usage(action, 1.0, self.usage[min(mark, len(self.usage) - 1)])
        if round + 1 < self.marks[mark]:
            return mark
        totals[BEST_FIXED] = geometry.least_cost(self.sums)
        add_multiple(self.curves[mark], 1.0, totals)
        return mark + 1


def _play(
    player: Player,
    chances: Floats,
    stage: Stage,
    post: Post,
    card: Scorecard,
    start: int,
    stop: int,
    mark: int,
) -> int:
    world, geometry, losses = stage.world, stage.geometry, stage.losses
    slot = start % (post.most + 1)
    for round in range(start, stop):
        player.decide_in(slot, post.waiting[0])
        world.set_losses(round, chances, losses, stage.rng)
        action = player.moves[slot]
        stage.sensor.sense(geometry, action, losses, player.outcomes[slot])
        mark = card.score_round(geometry, action, losses, round, mark)
        world.react(action)
        post.dispatch(player, slot)
        slot = slot + 1 if slot < post.most else 0
    return mark


def loop(
    player: Player, stage: Stage, post: Post, card: Scorecard, loss_range: Range
) -> Callable[[int, int, int], int]:
    """A function that plays from `start` to `stop`, given the next mark, and returns the next."""
    chances = getattr(player.kernel, "probabilities", player.nothing)
    if hasattr(stage.world, "_fields"):
        parts = player, chances, stage, post, card
        return partial(bind(_play, *parts, 0, 0, 0, nogil=True), *parts)
    stage = stage._replace(world=_Checked(stage.world, stage.geometry, loss_range))
    return partial(_play, _Pinned(player), chances, stage, post, card)  # type: ignore[arg-type]


class _Pinned:
    """A player that stays compiled inside a loop that is not."""

    def __init__(self, player: Player) -> None:
        pinned, self.moves, self.outcomes = pin(player), player.moves, player.outcomes
        self.decide_in = partial(bind(_decide, pinned, 0, 0), pinned)
        self.learn_from = partial(bind(_learn, pinned, 0), pinned)


def _decide(pinned: Any, slot: int, waiting: int) -> None:
    unpin(pinned).decide_in(slot, waiting)


def _learn(pinned: Any, slot: int) -> None:
    unpin(pinned).learn_from(slot)


class _Checked(NamedTuple):
    """A user's world, which can neither alter the learner nor hand it a bad loss."""

    world: World
    geometry: Geometry
    loss_range: Range

    def set_losses(self, round: int, chances: Floats, losses: Floats, rng: Stream) -> None:
        if self.world.set_losses(round, chances.copy(), losses, rng) is not None:  # type: ignore[func-returns-value]
            raise InvalidInput("`set_losses` must write into `losses`, and return nothing.")
        least, most = self.geometry.least_cost(losses), -self.geometry.least_cost(-losses)
        low, high = self.loss_range
        slack = 1e-9 * (high - low)
        if not (np.isfinite(losses).all() and low - slack <= least and most <= high + slack):
            raise InvalidInput(
                f"In round {round} the environment set the losses {losses.tolist()!r:.80}, which "
                f"leave its `loss_range` of [{low:g}, {high:g}]."
            )

    def react(self, action: Floats) -> None:
        self.world.react(action.copy())
