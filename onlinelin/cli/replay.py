"""`onlinelin replay`: learners against the policy that made a log."""

from collections.abc import Iterator
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

from onlinelin.cli import judging, specs
from onlinelin.cli.operating import Json, printable, show
from onlinelin.errors import InvalidInput

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.status import Status

    from onlinelin.evaluation.result import Replay

ALGORITHM_HELP = f"{specs.ALGORITHM_HELP} May be repeated. Without it: the default for this log."
METHOD_HELP = (
    "progressive learns from every row. rejection runs as it would live, on a share of the rows."
)


class Method(StrEnum):
    PROGRESSIVE = "progressive"
    REJECTION = "rejection"


def replay(
    command: Context,
    log: judging.LogFile,
    algorithm: Annotated[
        list[str] | None, Option("--algorithm", "-a", help=ALGORITHM_HELP, metavar="SPEC")
    ] = None,
    method: Annotated[Method, Option(help=METHOD_HELP)] = Method.PROGRESSIVE,
    share: Annotated[
        float | None, Option(help="Of rows that rejection accepts, if not the most that is exact.")
    ] = None,
    seed: Annotated[int, Option(help="For the choice of rows to learn from.", min=0)] = 0,
    min_probability: Annotated[float, Option(help="The least chance of any action.")] = 0.0,
    pooled: Annotated[bool, Option("--pooled", help="Ignore context keys.")] = False,
    save: Annotated[
        Path | None,
        Option(help="Write the learner to a new file, for `onlinelin restore`.", metavar="FILE"),
    ] = None,
    action: judging.Action = None,
    probability: judging.Probability = None,
    loss: judging.Loss = None,
    reward: judging.Reward = None,
    weight: judging.Weight = None,
    context: judging.Context = None,
    feature: judging.Feature = None,
    no_features: judging.NoFeatures = False,
    loss_range: judging.LossRange = None,
    uniform: judging.Uniform = False,
    skip_bad_rows: judging.SkipBadRows = False,
    confidence: judging.Confidence = 0.95,
    as_json: Json = False,
) -> None:
    """Estimate what learners would have scored on a log, and whether they beat it."""
    from onlinelin.evaluation import replaying
    from onlinelin.operations.files import PRIVATE, replacing

    learners = {text: specs.parse_algorithm(text) for text in algorithm or ["default"]}
    if save and len(learners) > 1:
        raise InvalidInput("--save writes one learner, so give one --algorithm.")
    if save and (save.exists() or not save.parent.is_dir()):
        raise InvalidInput(f"--save needs a new file in a directory that exists, not {save}.")
    with judging.reading(command.params) as (data, status):
        results: dict[str, Replay] = {}
        for text, spec in learners.items():
            stage = f"Learner {len(results) + 1} of {len(learners)}"
            status.update(f"{stage}: preparing (slow the first time)")
            result = replaying.replay(
                data,
                spec,
                method=method.value,
                share=share,
                seed=seed,
                min_probability=min_probability,
                pooled=pooled,
                confidence=1 - (1 - confidence) / len(learners),
                progress=partial(_advance, status, stage, data.rows),
            )
            results[text] = result
        if save:
            status.update("Saving")
            with replacing(save, PRIVATE) as file:
                file.write(result.learner.to_bytes())

    document = judging.overview(data, confidence) | {
        "learners": list(map(_document, results.values())),
        "saved": save and str(save),
    }
    lines = *judging.verdicts(data, "Learner", results, confidence), *_questions(results, save)
    show(document, as_json, lines)


def _advance(status: "Status", stage: str, rows: int, done: int) -> None:
    status.update(f"{stage}: {done:,} of {rows:,} rows")


def _document(result: "Replay") -> dict[str, Any]:
    names = "method", "question", "estimate", "rounds", "given", "action_feature_names"
    own = {name: judging.plain(getattr(result, name)) for name in names}
    return {"algorithm": repr(result.algorithm), **own, **judging.findings(result)}


def _questions(results: dict[str, "Replay"], save: Path | None) -> Iterator["RenderableType"]:
    from rich.text import Text

    for name, result in results.items():
        given = f" It was given: {'; '.join(result.given)}." if result.given else ""
        yield Text(f"\n{printable(name)} answers: {result.question}{given}")
    if save:
        yield f"\nSaved to {save}. Publish it with `onlinelin restore`."


COMMANDS = [replay]
