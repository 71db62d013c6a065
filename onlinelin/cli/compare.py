"""`onlinelin compare`: which algorithm loses least in a simulated environment."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from onlinelin import limits
from onlinelin.cli import specs
from onlinelin.cli.display import plain_table, progress_bar
from onlinelin.errors import InvalidInput

if TYPE_CHECKING:
    from onlinelin.algorithms import Algorithm
    from onlinelin.environments import Environment
    from onlinelin.simulation.page import Page

ENVIRONMENT_HELP = (
    "steady, ads, routing, a CSV file of losses, or a spec such as 'Bernoulli([0.4, 0.5])'."
)
ALGORITHM_HELP = (
    f"{specs.ALGORITHM_HELP} May be repeated. Braces sweep: 'EpsilonGreedy(epsilon={{0.01,0.1}})'. "
    "Without it: five potentials on arms, and on other sets the algorithms that fit them."
)
POTENTIALS = {
    "negentropy": "FTRL(potential=Negentropy)",
    "Tsallis 1/2": "FTRL(potential=Tsallis(exponent=0.5))",
    "Tsallis 3/4": "FTRL(potential=Tsallis(exponent=0.75))",
    "log-barrier": "FTRL(potential=Barrier)",
    "quadratic": "FTRL(potential=Quadratic)",
}
MOST_SWEPT = 1_000
_CONTENDERS = {
    "Ball": ["default", "BallFTRL", "Uniform"],
    "Box": ["ContinuousExp", "FTRL"],
    "Corners": ["LinearExp3"],
    "Polytope": ["CoverExp3", "FTRL"],
}


def compare(
    environment: Annotated[
        str, Option("--environment", "-e", help=ENVIRONMENT_HELP, metavar="SPEC")
    ] = "steady",
    algorithm: Annotated[
        list[str] | None, Option("--algorithm", "-a", help=ALGORITHM_HELP, metavar="SPEC")
    ] = None,
    rounds: Annotated[int, Option(help="In each run.", min=1)] = 100_000,
    seeds: Annotated[int, Option(help="How many runs of each algorithm.", min=1)] = 20,
    delay: Annotated[int, Option(help="Rounds until an outcome arrives.", min=0)] = 0,
    missing: Annotated[float, Option(help="The chance that it never does.", min=0, max=1)] = 0.0,
    loss_range: Annotated[
        tuple[float, float] | None,
        Option(help="What the algorithms are told, if not the true range.", metavar="LOW HIGH"),
    ] = None,
    confidence: Annotated[float, Option(help="Of the intervals and the verdict.")] = 0.95,
    html: Annotated[
        Path | None, Option(help="Write a report with charts here.", dir_okay=False, metavar="FILE")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the results as JSON.")] = False,
) -> None:
    """Simulate algorithms on the same luck, and rank them with error bars."""
    from onlinelin.environments import Delayed
    from onlinelin.simulation import comparing
    from onlinelin.simulation.page import require_plots

    if html:
        require_plots()
        if not html.parent.is_dir():
            raise InvalidInput(f"There is no directory {str(html.parent)!r} for the report.")
    world = _environment(environment)
    if delay or missing:
        world = Delayed(world, delay, missing=missing)
    with progress_bar() as bar:
        task = bar.add_task("Compiling (slow only the first time)", total=None)
        result = comparing.compare(
            world,
            _algorithms(algorithm, world),
            rounds=rounds,
            seeds=seeds,
            loss_range=loss_range,
            confidence=confidence,
            progress=lambda done, total: bar.update(
                task, completed=done, total=total, description=f"{done:,} of {total:,} runs"
            ),
        )
    if as_json:
        typer.echo(json.dumps(result.to_dict(), indent=2, allow_nan=False))
    else:
        _show(result.page())
    if html:
        result.write_html(html)
        typer.echo(f"Wrote {str(html)!r}.", err=True)


def _environment(text: str) -> "Environment":
    from onlinelin import Arms, Ball, Box, Corners, Polytope, environments
    from onlinelin.environments import presets

    if text.lower().endswith(".csv"):
        return environments.Table(text)
    kinds = {name: getattr(environments, name) for name in environments.__all__}
    del kinds["Environment"], kinds["Noise"]
    kinds |= {make.__name__: make for make in (presets.steady, presets.ads, presets.routing)}
    sets = {kind.__name__: kind for kind in (Arms, Ball, Box, Corners, Polytope)}
    world: Environment = specs.parse(text, kinds, {**specs.options(), **kinds, **sets})
    return world


def _algorithms(texts: list[str] | None, world: "Environment") -> dict[str, "Algorithm | None"]:
    texts = texts or _CONTENDERS.get(type(world.actions).__name__, [])
    swept = [each for text in texts for each in islice(_swept(text), MOST_SWEPT + 1)]
    limits.check("algorithms", len(swept), MOST_SWEPT)
    named = {text: text for text in swept} or POTENTIALS
    return {name: specs.parse_algorithm(text) for name, text in named.items()}


def _swept(text: str) -> Iterator[str]:
    """Each choice of one value from each pair of braces. Braces around a colon are a dict."""
    if not (braces := re.search(r"\{([^{}:]+)\}", text)):
        yield text
        return
    for value in braces[1].split(","):
        yield from _swept(text[: braces.start()] + value.strip() + text[braces.end() :])


def _show(page: "Page") -> None:
    from rich.console import Console

    from onlinelin.simulation.page import printable

    console = Console(markup=False, emoji=False, highlight=False)
    table = plain_table(*page.headings)
    for row in page.rows:
        table.add_row(*map(printable, row))
    console.print(printable(page.subject), table)
    console.print(printable(page.verdict), style="bold")
    for note in page.notes:
        console.print(note)


COMMANDS = [compare]
