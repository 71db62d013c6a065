"""`onlinelin warmup`: fill the compile cache, as when building a container image."""

import time
from typing import Annotated

import typer
from typer import Argument

from onlinelin.cli.operating import Json, show
from onlinelin.cli.specs import ALGORITHM_HELP, parse_algorithm


def warmup(
    algorithms: Annotated[
        list[str] | None,
        Argument(help=f"{ALGORITHM_HELP} Without any, all.", metavar="[ALGORITHM]..."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Compile algorithms now, so that workers start without compiling."""
    from onlinelin.operations.warming import every_algorithm, tiny_problems
    from onlinelin.serving.learner import Learner

    compiled, skipped = [], []
    for spec in list(map(parse_algorithm, algorithms)) if algorithms else every_algorithm():
        problems = list(tiny_problems(spec))
        if not problems:
            skipped.append(repr(spec))
        for problem in problems:
            start = time.perf_counter()
            Learner(problem.actions, problem.algorithm)
            took = round(time.perf_counter() - start, 2)
            algorithm, actions = type(problem.algorithm).__name__, repr(problem.actions)
            compiled.append({"algorithm": algorithm, "actions": actions, "seconds": took})
            if not as_json:
                typer.echo(f"{took:5.1f} s  {algorithm} on {actions}")
    lines = [
        f"Skipped {spec}: it fits no small problem. Make your own Learner." for spec in skipped
    ]
    show({"compiled": compiled, "skipped": skipped}, as_json, lines)


COMMANDS = [warmup]
