"""`onlinelin demo`: real learners in two worlds that react to them."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from typer import Option

if TYPE_CHECKING:
    from rich.progress import Progress
    from rich.table import Table

    from onlinelin.algorithms import Algorithm
    from onlinelin.environments import Environment

# Often enough for the bar to move smoothly.
_STRIDE = 100


class Scene(NamedTuple):
    title: str
    story: str
    environment: "Environment"
    published: "Algorithm"
    unit: str
    figure: Callable[[float], str]  # Of a mean loss.
    gain: Callable[[float, float], str]  # Of a mean loss over uniform's.


def demo(
    rounds: Annotated[int, Option(help="For each learner.", min=1, max=10**9)] = 10_000,
    seed: Annotated[int, Option(help="Learners in a store draw afresh even so.", min=0)] = 0,
    store: Annotated[
        str | None,
        Option(help="Keep the learners in this store, and remove them afterwards.", metavar="URL"),
    ] = None,
) -> None:
    """Allocate ads and route traffic in worlds that react, beside uniform play."""
    from rich.console import Console

    from onlinelin.cli.display import progress_bar

    console = Console(markup=False, highlight=False)
    for scene in _scenes():
        contenders = _contenders(scene)
        with progress_bar() as bar:
            means = {
                name: _play(
                    scene.environment,
                    partial(_learner, scene.environment, algorithm, seed, store),
                    rounds,
                    seed,
                    bar,
                    f"{scene.title}, {name}",
                )
                for name, algorithm in contenders.items()
            }
        console.print(f"{scene.title}: {rounds:,} rounds", style="bold")
        console.print(scene.story, width=min(console.width, 80))
        console.print(_table(scene, means))
    console.print("That was one run of each. For many, with error bars: onlinelin compare --help")


def _scenes() -> list[Scene]:
    from onlinelin.algorithms.ball_ftrl import BallFTRL
    from onlinelin.algorithms.linear_exp3 import LinearExp3
    from onlinelin.environments import presets

    ads = Scene(
        "Ad allocation",
        "Twelve ads mix a format with an offer. One that is shown often wears out.",
        presets.ads(),
        LinearExp3(),
        "Click rate",
        lambda mean: f"{-mean:z.1%}",
        lambda mean, uniform: f"{mean / uniform - 1:+z.0%} clicks" if uniform else "",
    )
    routing = Scene(
        "Routing",
        "Four regions each split traffic over two links. The busier link slows down.",
        presets.routing(),
        BallFTRL(),
        "Mean latency",
        lambda mean: f"{50 + mean:.1f} ms",  # The loss is the change from an even split.
        lambda mean, uniform: f"{mean - uniform:+z.1f} ms",
    )
    return [ads, routing]


def _contenders(scene: Scene) -> dict[str, "Algorithm"]:
    from onlinelin.algorithms.base import default_algorithm
    from onlinelin.algorithms.baselines import Uniform

    default = default_algorithm(scene.environment.actions)
    return {
        "Uniform": Uniform(),
        type(scene.published).__name__: scene.published,
        f"{type(default).__name__} (the default)": default,
    }


@contextmanager
def _learner(
    environment: "Environment", algorithm: "Algorithm", seed: int, url: str | None
) -> Iterator[Any]:
    from onlinelin.serving.learner import Learner
    from onlinelin.sharing.connecting import create
    from onlinelin.sharing.store import open_store

    actions, ends = environment.actions, environment.loss_range
    if url is None:
        yield Learner(actions, algorithm, seed=seed, loss_range=ends)
        return
    # No other learner has this name, so no other is touched.
    name = f"demo-{secrets.token_hex(8)}"
    with closing(open_store(url, timeout=5.0)) as store:
        handle = create(store, name, actions, algorithm, wait=5, missing_loss=None, loss_range=ends)
        try:
            with handle:
                yield handle
        finally:
            store.delete(name)


def _play(
    environment: "Environment",
    make: Callable[[], Any],
    rounds: int,
    seed: int,
    bar: "Progress",
    label: str,
) -> float:
    """The mean loss."""
    task = bar.add_task(f"{label}: compiling (slow only the first time)", total=None)
    loss_of, total = environment.play(seed), 0.0
    with make() as learner:
        bar.update(task, description=label, total=rounds)
        for done in range(1, rounds + 1):
            decision = learner.choose()
            total += (loss := loss_of(decision.action))
            learner.observe(loss, decision)
            if done % _STRIDE == 0 or done == rounds:
                bar.update(task, completed=done)
    return total / rounds


def _table(scene: Scene, means: dict[str, float]) -> "Table":
    from onlinelin.cli.display import plain_table

    table = plain_table("Learner", scene.unit, "Against uniform")
    for name, mean in means.items():
        gain = "" if name == "Uniform" else scene.gain(mean, means["Uniform"])
        table.add_row(name, scene.figure(mean), gain)
    return table


COMMANDS = [demo]
