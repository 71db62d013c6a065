"""Several algorithms over many seeds, on all cores or on any executor."""

import os
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from contextlib import nullcontext
from itertools import product
from typing import Any

from onlinelin import checks, limits
from onlinelin.algorithms import Algorithm
from onlinelin.algorithms.base import Range
from onlinelin.environments.base import Environment
from onlinelin.errors import InvalidInput
from onlinelin.simulation.comparison import Comparison
from onlinelin.simulation.simulating import entrant, marks_for, run
from onlinelin.simulation.statistics import risk_of

# Each keeps its curves and shares: 12 kB at 10 arms.
MOST_RUNS = 100_000


def compare(
    environment: Environment,
    algorithms: Mapping[str, Algorithm | None],
    *,
    rounds: int,
    seeds: int | Iterable[int] = 20,
    loss_range: Range | None = None,
    min_probability: float = 0.0,
    confidence: float = 0.95,
    executor: Executor | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> Comparison:
    """`simulate` each algorithm with each seed. On one seed, all of them meet the same luck.

    Args:
        algorithms: By name. None is the default algorithm. `sweep` makes a grid of them.
        seeds: How many, counting from 0; or the seeds themselves.
        executor: Where to run. By default, on a thread for each core. Results do not depend on it.
        progress: Called with how many runs are done, and how many there are.
    """
    marks, risk = marks_for(rounds), risk_of(confidence)
    setups = {
        name: entrant(environment, algorithm, loss_range, min_probability)
        for name, algorithm in named(algorithms).items()
    }
    listed = _seeds(seeds, len(setups))
    # The compiled loop releases the GIL, and threads share what has been compiled.
    with nullcontext(executor) if executor else ThreadPoolExecutor(os.cpu_count()) as pool:
        jobs = {}
        try:
            for seed, name in product(listed, setups):
                jobs[name, seed] = pool.submit(run, environment, setups[name], marks, seed)
            for done, job in enumerate(as_completed(jobs.values()), start=1):
                job.result()
                if progress:
                    progress(done, len(jobs))
        finally:
            for job in jobs.values():
                job.cancel()
    runs = {name: [jobs[name, seed].result() for seed in listed] for name in setups}
    definitions = {name: setup.definition for name, setup in setups.items()}
    return Comparison(environment, definitions, listed, runs, risk)


def sweep(make: Callable[..., Algorithm], **options: Iterable[Any]) -> dict[str, Algorithm]:
    """An algorithm for each combination of the options' values, named for `compare`.

    >>> import onlinelin as ol
    >>> list(sweep(ol.EpsilonGreedy, epsilon=[0.01, 0.1]))
    ['EpsilonGreedy(epsilon=0.01)', 'EpsilonGreedy(epsilon=0.1)']
    """
    for option, values in options.items():
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise InvalidInput(f"`{option}` must be a list of values to try; got {values!r:.80}.")
    grid: dict[str, Algorithm] = {}
    for values in product(*options.values()):
        limits.check("algorithms in a sweep", len(grid) + 1, MOST_RUNS)
        chosen = dict(zip(options, values, strict=True))
        algorithm = make(**chosen)
        settings = ", ".join(f"{option}={value!r}" for option, value in chosen.items())
        grid[f"{type(algorithm).__name__}({settings})"] = algorithm
    return grid


def named(algorithms: Mapping[str, Algorithm | None]) -> Mapping[str, Algorithm | None]:
    """Refuse anything but algorithms by name."""
    if not (
        isinstance(algorithms, Mapping)
        and algorithms
        and all(isinstance(name, str) and name for name in algorithms)
    ):
        raise InvalidInput(
            "Expected algorithms by name, such as {'exp3': Exp3(), 'default': None}; "
            f"got {algorithms!r:.80}."
        )
    return algorithms


def _seeds(seeds: int | Iterable[int], algorithms: int) -> list[int]:
    if not isinstance(seeds, Iterable):
        limits.check("runs", checks.count(seeds, "`seeds`", least=1) * algorithms, MOST_RUNS)
        seeds = range(seeds)
    listed = []
    for seed in seeds:
        listed.append(checks.count(seed, "A seed"))
        limits.check("runs", len(listed) * algorithms, MOST_RUNS)
    if not 0 < len(listed) == len(set(listed)):
        raise InvalidInput("`seeds` must hold at least one seed, and none twice.")
    return listed
