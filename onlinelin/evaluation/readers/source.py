"""What every reader hands to the builder."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from onlinelin.evaluation.log import Kind
from onlinelin.evaluation.rules import Sense

FEATURE = pl.Struct({"feature": pl.String, "value": pl.Float64})


@dataclass(frozen=True)
class Source:
    """Consecutive frames of unchecked rows, with these columns. Only the first three must be there.

    place            where the row is, counted from 1
    action           a name, or a list for the other kinds
    loss or reward   a number, null if it is missing
    probability      left out when the user has stated that the log is uniform
    weight, context
    eligible         a list of names, or null for all
    features         a list of FEATURE
    action_features  a list of FEATURE, each with its `action` too
    marginals        for a slate, a list with a number for each item
    feedback         likewise, in the log's sense, or null
    left_out         why a sound row is not a decision with an outcome, or null
    problem          what the reader found wrong with the row, or null
    """

    frames: Iterator[pl.DataFrame]
    sense: Sense = "loss"
    kind: Kind = "arms"
    unit: str = "line"
    """What `place` counts."""
    integer_names: bool = False
    action_features: pl.DataFrame | None = None
    """Features that are the same in every row, with the columns action, feature and value."""
