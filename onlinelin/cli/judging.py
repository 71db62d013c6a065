"""What the commands that read a log share: their options, and a table of verdicts."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from onlinelin.cli.operating import printable
from onlinelin.errors import InvalidInput

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.status import Status

    from onlinelin.evaluation.intervals import Estimate
    from onlinelin.evaluation.log import Log
    from onlinelin.evaluation.result import Evaluation

# The options that go to `read_log` as they are.
KEYWORDS = (
    *("action", "probability", "loss", "reward", "weight", "context"),
    *("loss_range", "uniform", "skip_bad_rows"),
)
# The library's errors name its keywords. Here the reader needs the options.
OPTIONS = {
    "skip_bad_rows=True": "--skip-bad-rows",
    "uniform=True": "--uniform",
    "features=False": "--no-features",
    "pooled=True": "--pooled",
    'method="rejection"': "--method rejection",
    "`share`": "--share",
    "`min_probability`": "--min-probability",
    "loss_range": "--loss-range",
    **{f"with {role}=": f"with --{role}" for role in ("action", "probability", "loss", "reward")},
}


def _column(meaning: str) -> Any:
    return Option(help=f"The column of {meaning}.", metavar="COLUMN", rich_help_panel="Columns")


LogFile = Annotated[
    Path, Argument(help="Parquet, CSV, JSON Lines, DSJSON or Vowpal Wabbit text.", metavar="LOG")
]
Action = Annotated[str | None, _column("chosen actions")]
Probability = Annotated[str | None, _column("the chosen actions' probabilities")]
Loss = Annotated[str | None, _column("outcomes, if lower is better")]
Reward = Annotated[str | None, _column("outcomes, if higher is better")]
Weight = Annotated[str | None, _column("how many decisions a sampled row stands for")]
Context = Annotated[str | None, _column("context keys")]
Feature = Annotated[list[str] | None, _column("a feature of the request. May be repeated")]
NoFeatures = Annotated[bool, Option("--no-features", help="Read no features, which is quicker.")]
LossRange = Annotated[
    tuple[float, float] | None,
    Option(help="The least and greatest possible loss. Clicks: -1 0.", metavar="LOW HIGH"),
]
Uniform = Annotated[
    bool, Option("--uniform", help="The log has no probabilities, and chose uniformly.")
]
SkipBadRows = Annotated[bool, Option("--skip-bad-rows", help="Leave out bad rows and count them.")]
Confidence = Annotated[
    float, Option(help="Shared among the estimates, so that it holds for all at once.", min=0.5)
]


@contextmanager
def reading(given: Mapping[str, Any]) -> Iterator[tuple["Log", "Status"]]:
    """The log that a command's parameters describe, and a line of progress.

    Errors within the block speak of options.
    """
    from rich.console import Console

    from onlinelin.evaluation.reading import read_log

    confidence, feature, no_features = given["confidence"], given["feature"], given["no_features"]
    if confidence >= 1:
        raise InvalidInput(f"--confidence must be below 1, such as 0.95, not {confidence}.")
    if feature and no_features:
        raise InvalidInput("Give either --feature or --no-features, and not both.")
    try:
        with Console(stderr=True).status("Reading") as status:
            log = read_log(
                given["log"],
                features=feature or not no_features,
                progress=lambda rows: status.update(f"Reading: {rows:,} rows"),
                **{keyword: given[keyword] for keyword in KEYWORDS},
            )
            yield log, status
    except InvalidInput as error:
        message = str(error)
        for keyword, option in OPTIONS.items():
            message = message.replace(keyword, option)
        raise type(error)(message) from None


def overview(log: "Log", confidence: float) -> dict[str, Any]:
    facts = {name: getattr(log, name) for name in ("rows", "left_out", "sense", "actions")}
    return facts | {"confidence": confidence}


def findings(result: "Evaluation") -> dict[str, Any]:
    """An evaluation's fields for JSON, with None for what is unknown."""
    from onlinelin.evaluation.result import Evaluation

    return {field.name: plain(getattr(result, field.name)) for field in fields(Evaluation)}


def plain(value: Any) -> Any:
    if hasattr(value, "__dataclass_fields__"):
        return {name: plain(inner) for name, inner in asdict(value).items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value


def verdicts(
    log: "Log", heading: str, results: Mapping[str, "Evaluation"], confidence: float
) -> Iterator["RenderableType"]:
    from rich import box
    from rich.table import Column, Table
    from rich.text import Text

    left_out = ", ".join(f"{count:,} {why}" for why, count in log.left_out.items())
    yield (
        f"Rows: {log.rows:,}. {f'Left out: {left_out}. ' if left_out else ''}"
        f"Actions: {len(log.actions):,}. {'Lower' if log.sense == 'loss' else 'Higher'} is better."
    )
    table = Table(
        Column(heading, overflow="fold"),
        Column(f"Mean {log.sense}", justify="right", overflow="fold"),
        Column(f"{confidence * 100:g}% interval", justify="right", overflow="fold"),
        Column("Effective\nrows", justify="right", overflow="fold"),
        Column("Verdict", no_wrap=True),
        Column("More rows\nto tell", justify="right", overflow="fold"),
        box=box.SIMPLE_HEAD,
        collapse_padding=True,
        pad_edge=False,
    )
    table.add_row("as logged", *_figures(next(iter(results.values())).logged), f"{log.rows:,}")
    notes: dict[str, list[str]] = {}
    for name, result in results.items():
        more = f"~{result.more_rows:,}" if result.more_rows else ""
        effective = f"{result.effective_rows:,.0f}"
        table.add_row(printable(name), *_figures(result.dr), effective, result.verdict, more)
        for note in result.notes:
            notes.setdefault(note, []).append(printable(name))
    yield table
    yield from (Text(f"{', '.join(names)}: {note}") for note, names in notes.items())
    yield Text(
        "Estimates are doubly robust, with intervals wide enough for all of them at once. "
        "A log cannot show how users or servers would have reacted to another policy."
    )


def _figures(estimate: "Estimate") -> tuple[str, str]:
    """Enough digits to tell the interval's ends apart."""
    width = estimate.high - estimate.low
    if not 0 < width < math.inf:
        return f"{estimate.value:.4g}", "unknown"
    decimals = max(0, 1 - math.floor(math.log10(width)))
    value, low, high = (f"{number:z,.{decimals}f}" for number in asdict(estimate).values())
    return value, f"{low} to {high}"
