"""Environments made of other learners."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from onlinelin import limits
from onlinelin.actions import Arms
from onlinelin.algorithms import Algorithm
from onlinelin.checks import count
from onlinelin.environments.base import Environment, World, within
from onlinelin.environments.player import Player, player, setup_of
from onlinelin.environments.shapes import arms, array, usual_range
from onlinelin.errors import InvalidInput
from onlinelin.parts.compiled import Floats, part
from onlinelin.parts.streams import Stream
from onlinelin.serving.definition import Actions, define

# The rivals are one compiled value, so more of them take longer to compile.
MOST_RIVALS = 16
# A game is a square table of this side.
MOST_CHOICES = 4_096


@part
class Rivals(NamedTuple):
    """Everyone moves at once, and each loss is a sum over the other players' moves.

    Each table has a row for the move that is suffered, and a column for the sufferer's own.
    """

    players: tuple[Player, ...]
    to_learner: Floats
    from_learner: Floats
    among: Floats
    chosen: Floats

    def set_losses(self, round: int, chances: Floats, losses: Floats, rng: Stream) -> None:
        losses.fill(0.0)
        for i in range(len(self.players)):
            rival = self.players[i]
            rival.decide_in(0, 0)
            self.chosen[i] = rival.moves[0, 0]
            for arm in range(len(losses)):
                losses[arm] += self.to_learner[int(self.chosen[i]), arm]

    def react(self, action: Floats) -> None:
        for i in range(len(self.players)):
            rival = self.players[i]
            seen = rival.outcomes[0]
            for column in range(len(seen)):
                own = int(self.chosen[i]) if len(seen) == 1 else column
                seen[column] = self.from_learner[int(action[0]), own]
                for other in range(len(self.chosen)):
                    if other != i:
                        seen[column] += self.among[int(self.chosen[other]), own]
            rival.learn_from(0)


class Game(Environment):
    """A repeated game against a `rival` learner, by default the default one.

    The learner picks a row and the rival a column. The rival's losses are the negative of the
    learner's, unless `rival_losses` gives them in a table of the same shape.
    """

    rivals = 1

    def __init__(
        self,
        losses: ArrayLike,
        rival: Algorithm | None = None,
        *,
        rival_losses: ArrayLike | None = None,
        actions: Actions | None = None,
    ) -> None:
        self.ours = ours = array(losses, "The losses", 2)
        self.theirs = -ours if rival_losses is None else array(rival_losses, "`rival_losses`", 2)
        if self.theirs.shape != ours.shape:
            raise InvalidInput(f"`rival_losses` needs shape {ours.shape}; got {self.theirs.shape}.")
        self.actions = arms(actions, len(ours))
        self.loss_range, their_range = (
            usual_range(self.rivals * table.min(), self.rivals * table.max())
            for table in (ours, self.theirs)
        )
        self.setup = setup_of(define(range(ours.shape[1]), rival, loss_range=their_range))

    def start(self, rng: Stream) -> World:
        streams: list[Stream] = rng.spawn(self.rivals)  # type: ignore[assignment]
        players = tuple(player(self.setup, own) for own in streams)
        # Only symmetric games have several rivals, so they harm each other as the learner does.
        return Rivals(players, self.ours.T.copy(), self.theirs, self.theirs, np.zeros(self.rivals))


class Auction(Game):
    """A first-price auction, repeated against a rival learner. A tie is shared.

    Arm i bids i / `bids`. The winner's loss is its bid less its value, and the loser's is 0.
    """

    def __init__(
        self,
        value: float = 0.8,
        rival_value: float = 0.6,
        rival: Algorithm | None = None,
        *,
        bids: int = 10,
    ) -> None:
        limits.check("bids", count(bids, "`bids`", least=1), MOST_CHOICES)
        prices = np.arange(bids) / bids
        wins = (1 + np.sign(prices[:, None] - prices)) / 2
        super().__init__(
            wins * (prices[:, None] - within(value, "`value`", 0, 1)),
            rival,
            rival_losses=(1 - wins) * (prices - within(rival_value, "`rival_value`", 0, 1)),
            actions=Arms(f"bid {price:.4g}" for price in prices),
        )


class Links(Game):
    """Several learners each pick a link. Its latency is `base` plus `slope` for each other user."""

    def __init__(
        self,
        base: ArrayLike,
        slope: float = 0.1,
        rival: Algorithm | None = None,
        *,
        rivals: int = 3,
        actions: Actions | None = None,
    ) -> None:
        self.rivals = count(rivals, "`rivals`", least=1)
        limits.check("rivals", self.rivals, MOST_RIVALS)
        idle = array(base, "`base`", 1)
        limits.check("links", len(idle), MOST_CHOICES)
        each = idle[:, None] / rivals + within(slope, "`slope`", 0) * np.eye(len(idle))
        super().__init__(each, rival, rival_losses=each.T, actions=actions)
