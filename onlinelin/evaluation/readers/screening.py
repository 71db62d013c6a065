"""Which rows of a frame go into the log, and what is wrong with the first that is bad."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import polars as pl

from onlinelin.errors import InvalidInput
from onlinelin.evaluation.readers.source import Source
from onlinelin.evaluation.rules import Range, faults

Finding = tuple[pl.Expr, pl.Expr]
"""Which rows are bad, and what to say about one."""


def screen(
    frame: pl.DataFrame, source: Source, loss_range: Range | None, skip_bad_rows: bool
) -> tuple[pl.DataFrame, Counter[str]]:
    """The good rows, and a count of the others by reason."""
    left_out: Counter[str] = Counter()
    if "left_out" in frame.columns and frame["left_out"].count():
        left_out.update(dict(frame["left_out"].drop_nulls().value_counts().iter_rows()))
        frame = frame.filter(pl.col("left_out").is_null())
    if frame.is_empty():
        return frame, left_out

    findings = list(_findings(frame, source, loss_range))
    bad = frame.select(pl.any_horizontal(rows for rows, _ in findings).fill_null(False)).to_series()
    if not bad.any():
        return frame, left_out
    if skip_bad_rows:
        return frame.filter(~bad), left_out + Counter(bad=int(bad.sum()))
    cause = pl.coalesce(pl.when(rows).then(message) for rows, message in findings)
    place, message = frame.select("place", cause.alias("cause")).filter(bad).row(0)
    raise InvalidInput(
        f"{source.unit} {place}: {message}. "
        "Correct it, or pass skip_bad_rows=True to leave out and count such rows."
    )


def _findings(frame: pl.DataFrame, source: Source, loss_range: Range | None) -> Iterator[Finding]:
    action, eligible = pl.col("action"), pl.col("eligible")
    if "problem" in frame.columns:
        yield pl.col("problem").is_not_null(), pl.col("problem")
    yield action.is_null(), pl.lit("the action is empty")

    uniform = "probability" not in frame.columns
    if uniform and source.kind != "arms":
        raise InvalidInput("uniform=True is for named actions; this log needs its probabilities.")
    outcome = frame[source.sense].to_numpy()
    for rows, column, rule in faults(
        np.ones(frame.height) if uniform else frame["probability"].to_numpy(),
        outcome if source.sense == "loss" else -outcome,
        frame["weight"].to_numpy() if "weight" in frame.columns else None,
        sense=source.sense,
        loss_range=loss_range,
        density=source.kind == "points",
    ):
        if rows.any():
            value = pl.col(column).cast(pl.String).fill_null("empty")
            yield pl.lit(pl.Series(rows)), f"the {column} is " + value + f", but must be {rule}"

    if source.kind != "arms":
        whole = pl.element().is_finite() if source.kind == "points" else pl.element().is_not_null()
        yield _any_not(action, whole) | (action.list.len() == 0), pl.lit("the action is incomplete")
    if "eligible" in frame.columns and frame["eligible"].count():
        yield (
            eligible.list.drop_nulls().list.n_unique() < eligible.list.len(),
            pl.lit("the eligible actions include an empty name or the same name twice"),
        )
        if source.kind == "arms":
            chosen = action.cast(frame["eligible"].explode().dtype)
            yield ~eligible.list.contains(chosen), pl.lit("the action is not among the eligible")
    for column in {"features", "action_features"} & {*frame.columns}:
        finite = pl.element().struct.field("value").is_finite()
        first = pl.col(column).list.filter(~finite.fill_null(False)).list.first()
        name = first.struct.field("feature").str.head(60)
        message = "the feature '" + name + "' is not a plain, finite number"
        yield _any_not(pl.col(column), finite), message


def _any_not(lists: pl.Expr, test: pl.Expr) -> pl.Expr:
    return ~lists.list.eval(test.fill_null(False)).list.all()
