"""`onlinelin evaluate`: fixed policies against the one that made a log."""

import json
import math
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from onlinelin.errors import InvalidInput

if TYPE_CHECKING:
    from rich.console import RenderableType

    from onlinelin.evaluation.intervals import Estimate
    from onlinelin.evaluation.log import Log
    from onlinelin.evaluation.policies import Policy
    from onlinelin.evaluation.result import Evaluation

MOST_ACTIONS_SHOWN = 10
POLICY_HELP = (
    "'uniform', an action to play always, or shares such as red=0.8,blue=0.2. May be repeated. "
    f"Without it: uniform, and each action if there are at most {MOST_ACTIONS_SHOWN}."
)
# The library's errors name its keywords. Here the reader needs the options.
OPTIONS = {
    "skip_bad_rows=True": "--skip-bad-rows",
    "uniform=True": "--uniform",
    "loss_range": "--loss-range",
    **{f"with {role}=": f"with --{role}" for role in ("action", "probability", "loss", "reward")},
}


def _column(meaning: str) -> Any:
    return Option(help=f"The column of {meaning}.", metavar="COLUMN", rich_help_panel="Columns")


def evaluate(
    log: Annotated[
        Path,
        Argument(help="Parquet, CSV, JSON Lines, DSJSON or Vowpal Wabbit text.", metavar="LOG"),
    ],
    policy: Annotated[list[str] | None, Option(help=POLICY_HELP)] = None,
    action: Annotated[str | None, _column("chosen actions")] = None,
    probability: Annotated[str | None, _column("the chosen actions' probabilities")] = None,
    loss: Annotated[str | None, _column("outcomes, if lower is better")] = None,
    reward: Annotated[str | None, _column("outcomes, if higher is better")] = None,
    weight: Annotated[str | None, _column("how many decisions a sampled row stands for")] = None,
    context: Annotated[str | None, _column("context keys")] = None,
    loss_range: Annotated[
        tuple[float, float] | None,
        Option(help="The least and greatest possible loss. Clicks: -1 0.", metavar="LOW HIGH"),
    ] = None,
    uniform: Annotated[
        bool, Option("--uniform", help="The log has no probabilities, and chose uniformly.")
    ] = False,
    skip_bad_rows: Annotated[
        bool, Option("--skip-bad-rows", help="Leave out bad rows and count them.")
    ] = False,
    confidence: Annotated[
        float, Option(help="Shared among the policies, so that it holds for all at once.", min=0.5)
    ] = 0.95,
    as_json: Annotated[bool, Option("--json", help="Print every estimate as JSON.")] = False,
) -> None:
    """Estimate what fixed policies would have scored on a log, and whether they beat it."""
    from rich.console import Console

    from onlinelin.evaluation import estimators
    from onlinelin.evaluation.reading import read_log

    if confidence >= 1:
        raise InvalidInput(f"--confidence must be below 1, such as 0.95, not {confidence}.")
    with Console(stderr=True).status("Reading") as status:
        try:
            data = read_log(
                log,
                action=action,
                probability=probability,
                loss=loss,
                reward=reward,
                weight=weight,
                context=context,
                features=False,
                loss_range=loss_range,
                uniform=uniform,
                skip_bad_rows=skip_bad_rows,
                progress=lambda rows: status.update(f"Reading: {rows:,} rows"),
            )
        except InvalidInput as error:
            message = str(error)
            for keyword, option in OPTIONS.items():
                message = message.replace(keyword, option)
            raise type(error)(message) from None
        policies = dict(_policy(text, data) for text in policy) if policy else _defaults(data)
        each = 1 - (1 - confidence) / len(policies)
        results: dict[str, Evaluation] = {}
        for name, choice in policies.items():
            status.update(f"Policy {len(results) + 1} of {len(policies)} on {data.rows:,} rows")
            results[name] = estimators.evaluate(data, choice, confidence=each)

    if as_json:
        typer.echo(json.dumps(_document(data, results, confidence), indent=2, allow_nan=False))
        return
    console = Console(markup=False, emoji=False, highlight=False)
    for part in _report(data, results, confidence):
        console.print(part)


def _defaults(log: "Log") -> dict[str, "Policy"]:
    shown = log.actions if len(log.actions) <= MOST_ACTIONS_SHOWN else ()
    return {"uniform": "uniform", **{f"always {name}": {name: 1.0} for name in shown}}


def _policy(text: str, log: "Log") -> tuple[str, "Policy"]:
    if text == "uniform":
        return text, "uniform"
    if "=" not in text or text in map(str, log.actions):
        return f"always {text}", {text: 1.0}
    try:
        shares = (part.rsplit("=", 1) for part in text.split(","))
        return text, {name.strip(): float(share) for name, share in shares}
    except ValueError:
        raise InvalidInput(f"--policy {text!r} is not of the form red=0.8,blue=0.2.") from None


def _document(log: "Log", results: dict[str, "Evaluation"], confidence: float) -> dict[str, Any]:
    def finite(fields: list[tuple[str, Any]]) -> dict[str, Any]:
        return {k: None if isinstance(v, float) and not math.isfinite(v) else v for k, v in fields}

    return {
        "rows": log.rows,
        "left_out": log.left_out,
        "sense": log.sense,
        "actions": log.actions,
        "confidence": confidence,
        "policies": [
            {"policy": name, **asdict(result, dict_factory=finite)}
            for name, result in results.items()
        ],
    }


def _report(
    log: "Log", results: dict[str, "Evaluation"], confidence: float
) -> Iterator["RenderableType"]:
    from rich import box
    from rich.table import Column, Table

    left_out = ", ".join(f"{count:,} {why}" for why, count in log.left_out.items())
    yield (
        f"Rows: {log.rows:,}. {f'Left out: {left_out}. ' if left_out else ''}"
        f"Actions: {len(log.actions):,}. {'Lower' if log.sense == 'loss' else 'Higher'} is better."
    )
    table = Table(
        Column("Policy", overflow="fold"),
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
    for name, result in results.items():
        more = f"~{result.more_rows:,}" if result.more_rows else ""
        effective = f"{result.effective_rows:,.0f}"
        table.add_row(_printable(name), *_figures(result.dr), effective, result.verdict, more)
    yield table
    notes: dict[str, list[str]] = {}
    for name, result in results.items():
        for note in result.notes:
            notes.setdefault(note, []).append(_printable(name))
    yield from (f"{', '.join(names)}: {note}" for note, names in notes.items())
    yield (
        "Estimates are doubly robust, with intervals wide enough for all the policies at once. "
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


def _printable(name: str) -> str:
    """A name from a log must not reach the terminal with control characters in it."""
    return name if name.isprintable() else repr(name)


COMMANDS = [evaluate]
