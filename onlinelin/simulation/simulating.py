"""One learner in one environment, in memory that does not grow with the rounds."""

from dataclasses import dataclass, field

import numpy as np

from onlinelin import checks, limits
from onlinelin.algorithms import Algorithm
from onlinelin.algorithms.base import Range
from onlinelin.algorithms.feedback import Vector
from onlinelin.environments.base import Environment, Measure, checked
from onlinelin.environments.player import player, setup_of
from onlinelin.errors import InvalidInput
from onlinelin.parts.compiled import Floats
from onlinelin.parts.streams import Purpose, stream
from onlinelin.serving.controls import Setup
from onlinelin.serving.definition import define
from onlinelin.simulation.loop import BEST_EACH, BEST_FIXED, LOSS, Integers, Scorecard, loop, post

MARKS = 100
MOST_ROUNDS = 10**12
# With more arms than this, usage is kept for the whole run and not for each mark.
MOST_TRACED = 200
# Compiled code cannot be interrupted, so it returns after this many rounds.
_BLOCK = 2**15


@dataclass(frozen=True, eq=False)
class Run:
    """What happened in a simulation. Losses are expected ones, given the past: free of noise.

    Attributes:
        regret: Total loss, less that of the best fixed action in hindsight.
        dynamic_regret: Total loss, less that of the best action of each round.
        measure: Which of the three can be trusted in this environment.
        marks: Up to 100 numbers of rounds, the last being the whole run.
        curves: Each of the three measures at each mark.
        shares: Each arm's share of the rounds up to each mark from the one before; on points,
            the mean action. Past 200 arms there is one row, for the whole run.
    """

    regret: float
    dynamic_regret: float
    total_loss: float
    measure: Measure
    marks: Integers = field(repr=False)
    curves: dict[Measure, Floats] = field(repr=False)
    shares: Floats = field(repr=False)


def simulate(
    environment: Environment,
    algorithm: Algorithm | None = None,
    *,
    rounds: int,
    seed: int | None = None,
    loss_range: Range | None = None,
    min_probability: float = 0.0,
) -> Run:
    """Play `algorithm`, or the default, for some rounds. `loss_range` defaults to the world's.

    It chooses exactly as a `Learner` with the same seed would, given the same losses.

    >>> from onlinelin.environments import Bernoulli
    >>> simulate(Bernoulli([0.5, 0.5]), rounds=1_000, seed=0).regret
    0.0
    """
    setup = entrant(environment, algorithm, loss_range, min_probability)
    return run(environment, setup, marks_for(rounds), seed)


def entrant(
    environment: Environment,
    algorithm: Algorithm | None,
    loss_range: Range | None,
    min_probability: float,
) -> Setup:
    """A learner's setup for an environment, once all that would stop a run has been refused."""
    size = len(checked(environment).stage(0).losses)
    definition = define(
        environment.actions,
        algorithm,
        loss_range=environment.loss_range if loss_range is None else loss_range,
        min_probability=min_probability,
    )
    (low, high), stated = environment.loss_range, definition.loss_range
    if stated and not stated[0] <= low <= high <= stated[1]:
        raise InvalidInput(f"`loss_range` must cover the environment's [{low:g}, {high:g}].")
    if definition.feedback.width != (size if isinstance(definition.feedback, Vector) else 1):
        raise InvalidInput(f"{definition.algorithm!r} takes feedback that no environment gives.")
    setup = setup_of(definition)
    setup.build()
    return setup


def marks_for(rounds: int) -> Integers:
    limits.check("rounds", checks.count(rounds, "`rounds`", least=1), MOST_ROUNDS)
    return np.unique(-(-np.arange(1, MARKS + 1) * int(rounds) // MARKS))


def run(environment: Environment, setup: Setup, marks: Integers, seed: int | None) -> Run:
    stage, delay, rounds = environment.stage(seed), environment.delay, int(marks[-1])
    size, full = len(stage.losses), isinstance(setup.definition.feedback, Vector)
    stage = stage._replace(sensor=stage.sensor._replace(reveals_all=full))
    spans = np.diff(marks, prepend=0) if size <= MOST_TRACED else marks[-1:]
    card = Scorecard(
        marks, np.zeros(size), np.zeros((len(marks) + 1, 3)), np.zeros((len(spans), size))
    )
    learner = player(setup, stream(seed, Purpose.LEARNER), delay.most + 1)
    mail = post(delay, stage.sensor.rng.spawn(1)[0])  # type: ignore[arg-type]
    play, mark = loop(learner, stage, mail, card, environment.loss_range), 0
    for start in range(0, rounds, _BLOCK):
        mark = play(start, min(start + _BLOCK, rounds), mark)
    totals = card.curves[:-1].T
    curves: dict[Measure, Floats] = {
        "regret": totals[LOSS] - totals[BEST_FIXED],
        "dynamic_regret": totals[LOSS] - totals[BEST_EACH],
        "total_loss": totals[LOSS],
    }
    regret, dynamic, total = (float(curve[-1]) for curve in curves.values())
    shares = card.usage / spans[:, None]
    return Run(regret, dynamic, total, environment.measure, marks, curves, shares)
