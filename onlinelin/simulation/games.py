"""Zero-sum games by self-play: two learners with no regret approach an equilibrium."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from onlinelin import checks, limits
from onlinelin.algorithms import Algorithm
from onlinelin.algorithms.regularised import FTRL
from onlinelin.environments.player import Player, player, setup_of
from onlinelin.errors import InvalidInput
from onlinelin.parts.compiled import Floats, bind
from onlinelin.parts.streams import Purpose, stream
from onlinelin.parts.vectors import add_multiple, dot
from onlinelin.serving.definition import define

# Compiled code cannot be interrupted, so it returns after about this many multiplications.
_BLOCK = 10**8
# For entries in [0, 1], optimistic exponential weights are stable at any rate up to this.
_OPTIMISTIC_RATE = 0.5


@dataclass(frozen=True, eq=False)
class Equilibrium:
    """The players' average strategies, and the bounds that they prove on the game's value.

    Attributes:
        low: Whatever the row player does against `columns`, its mean loss is at least this.
        high: Whatever the column player does against `rows`, that loss is at most this.
        gap: high - low. Neither player can gain more by changing strategy.
    """

    value: float
    low: float
    high: float
    gap: float
    rounds: int
    rows: Floats = field(repr=False)
    columns: Floats = field(repr=False)


def solve_game(
    losses: ArrayLike,
    algorithm: Algorithm | None = None,
    *,
    rounds: int = 100_000,
    tolerance: float = 0.0,
) -> Equilibrium:
    """Solve the game in which the row player pays `losses[row, column]` to the column player.

    Play ends after `rounds`, or once the gap is within `tolerance`. The gap is computed from the
    strategies, so it is a certificate whatever found them.

    Both sides play `algorithm`, which must have full feedback, and the gap is at most the sum of
    their regrets over the rounds. By default they play exponential weights that count the latest
    loss twice, whose gap falls as 1 / n and not 1 / sqrt(n) (Rakhlin and Sridharan 2013).

    >>> game = solve_game([[3, -1], [-2, 1]], tolerance=1e-3)
    >>> round(game.value, 2), game.rows.round(2).tolist(), game.gap <= 1e-3
    (0.14, [0.43, 0.57], True)
    """
    limits.check("entries in a game", getattr(losses, "size", 0), limits.FEATURE_CELLS)
    table, rounds = checks.floats(losses, "The game"), checks.count(rounds, "`rounds`", least=1)
    if table.ndim != 2 or not table.size or np.abs(table).max() > limits.LOSS:
        raise InvalidInput(
            f"A game must be a table of losses within {limits.LOSS:g}; got {losses!r:.80}."
        )
    if (tolerance := checks.number(tolerance, "`tolerance`")) < 0:
        raise InvalidInput(f"`tolerance` cannot be negative; got {tolerance}.")
    spec = algorithm or FTRL(learning_rate=_OPTIMISTIC_RATE, information="full")
    first, second = (_player(spec, size) for size in table.shape)
    sums, latest = (tuple(map(np.zeros, table.shape)) for _ in range(2))
    scaled = (table - table.min()) / (np.ptp(table) or 1)
    chances = first.kernel.probabilities, second.kernel.probabilities  # type: ignore[attr-defined]
    state = first, second, chances, scaled, sums, latest, float(algorithm is None)
    play, played = bind(_play, *state, 0, nogil=True), 0
    while True:
        block = min(max(played // 4, 16), _BLOCK // table.size + 1, rounds - played)
        play(*state, block)
        played += block
        rows, columns = (total / total.sum() for total in sums)
        low, high = float((table @ columns).min()), float((rows @ table).max())
        if high - low <= tolerance or played == rounds:
            return Equilibrium(
                (low + high) / 2, low, high, max(high - low, 0), played, rows, columns
            )


def _player(algorithm: Algorithm, size: int) -> Player:
    definition = define(range(size), algorithm, loss_range=(0, 1))
    if definition.feedback.width != size:
        raise InvalidInput("Self-play needs full feedback, as in FTRL(feedback='full').")
    return player(setup_of(definition), stream(0, Purpose.LEARNER))


def _play(
    first: Player,
    second: Player,
    chances: tuple[Floats, ...],
    table: Floats,
    sums: tuple[Floats, ...],
    latest: tuple[Floats, ...],
    optimism: float,
    rounds: int,
) -> None:
    """Each side is told its expected losses against the other's distribution, not its draw."""
    rows, columns = chances
    row_losses, column_losses = first.outcomes[0], second.outcomes[0]
    for _ in range(rounds):
        first.decide_in(0, 0)
        second.decide_in(0, 0)
        column_losses.fill(1.0)
        for row in range(len(table)):
            row_losses[row] = dot(table[row], columns)
            add_multiple(column_losses, -rows[row], table[row])
        add_multiple(sums[0], 1.0, rows)
        add_multiple(sums[1], 1.0, columns)
        for losses, before in (row_losses, latest[0]), (column_losses, latest[1]):
            for i in range(len(losses)):
                losses[i], before[i] = losses[i] + optimism * (losses[i] - before[i]), losses[i]
        first.learn_from(0)
        second.learn_from(0)
