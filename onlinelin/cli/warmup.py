"""`onlinelin warmup`: fill the compile cache, as when building a container image."""

import time
from typing import Annotated

import typer
from typer import Argument

from onlinelin.cli.operating import Json, show


def warmup(
    names: Annotated[
        list[str] | None,
        Argument(help="Such as Exp3, or 'default'. By default, all.", metavar="[ALGORITHM]..."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Compile algorithms now, so that workers start without compiling."""
    from onlinelin.operations.warming import algorithm_called, algorithms, tiny_problems
    from onlinelin.serving.learner import Learner

    kinds = [None if name == "default" else algorithm_called(name) for name in names or ()]
    compiled, skipped = [], []
    for kind in kinds or algorithms().values():
        problems = list(tiny_problems(kind))
        if kind and not problems:
            skipped.append(kind.__name__)
        for problem in problems:
            start = time.perf_counter()
            Learner(problem.actions, problem.algorithm)
            took = round(time.perf_counter() - start, 2)
            algorithm, actions = type(problem.algorithm).__name__, repr(problem.actions)
            compiled.append({"algorithm": algorithm, "actions": actions, "seconds": took})
            if not as_json:
                typer.echo(f"{took:5.1f} s  {algorithm} on {actions}")
    advice = "To compile one, make a Learner with it."
    lines = [f"Skipped {', '.join(skipped)}: they need options. {advice}"] if skipped else []
    show({"compiled": compiled, "skipped": skipped}, as_json, lines)


COMMANDS = [warmup]
