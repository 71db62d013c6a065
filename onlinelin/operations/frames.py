"""Settled decisions as Polars frames, with the columns that `read_log` reads."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from onlinelin.actions import Arms
from onlinelin.actions.paths import Paths
from onlinelin.actions.slates import Slates
from onlinelin.errors import InvalidInput
from onlinelin.operations.batch import Batch, label, unit_names
from onlinelin.operations.tickets import Indices, Tickets
from onlinelin.parts.compiled import Floats
from onlinelin.parts.request import COUNTS
from onlinelin.serving import records as layout
from onlinelin.serving.records import Flag, Settled

# Every row spells out its eligible names, so a frame is cut to hold about this many.
_NAMES_AT_ONCE = 2_000_000
_SETTLED = pl.Series([how.name.lower() for how in Settled])
_MEASURE = pl.Series(["mass", "density"])


def frames(batch: Batch) -> Iterator[pl.DataFrame]:
    """At least one, so an empty batch still gives the columns."""
    sets, which = batch.eligible()
    names = _names(batch)
    if isinstance(actions := batch.setup.definition.actions, Paths):
        _check_distinct([node for link in actions.links for node in link], "node")
        if not actions.directed:  # A reader cannot know that a link works both ways.
            sets = [links and [*links, *((b, a) for a, b in links if a != b)] for links in sets]
    spelled = label if names.dtype == pl.String else int
    listed = [names and list(map(spelled, names)) for names in sets]
    eligible = pl.Series(listed, dtype=pl.List(names.dtype))
    whole = pl.DataFrame(
        {
            "id": pl.Series(batch.ids, dtype=pl.String),
            "decided_at": _times(batch.decided_at),
            "settled_at": _times(batch.settled_at),
            "action": _actions(batch, names),
            "probability": batch.probabilities,
            "measure": _MEASURE.gather(batch.flagged(Flag.DENSITY).astype(np.intp)),
            "eligible": which,
            "context": pl.Series(batch.contexts, dtype=pl.String),
            **_features(batch.records, names),
            "loss": pl.Series(batch.losses, nan_to_null=True),
            "settled": _SETTLED.gather(batch.settled),
            "stale": batch.flagged(Flag.STALE),
            **_details(batch),
        }
    )
    size = max(1, _NAMES_AT_ONCE // max((len(names) for names in sets if names), default=1))
    for first in range(0, max(1, len(batch)), size):
        part = whole.slice(first, size)
        yield part.with_columns(eligible=eligible.gather(part["eligible"]))


def _names(batch: Batch) -> pl.Series:
    """Of the units: integers if they all are, and otherwise text."""
    names = unit_names(batch.setup)
    if names and all(isinstance(name, int) and name < 2**63 for name in names):
        return pl.Series(names, dtype=pl.Int64)
    _check_distinct(names, "arm")
    return pl.Series(list(map(label, names)), dtype=pl.String)


def _check_distinct(names: list[Any], noun: str) -> None:
    if twins := {str(name) for name in names if not isinstance(name, str)}.intersection(names):
        twin = min(twins)
        raise InvalidInput(f"A log cannot tell the {noun} {twin} from the {noun} {twin!r}.")


def _times(seconds: Floats) -> pl.Series:
    return pl.Series((seconds * 1e6).round().astype(np.int64)).cast(pl.Datetime("us", "UTC"))


def _actions(batch: Batch, names: pl.Series) -> pl.Series:
    actions = batch.setup.definition.actions
    if isinstance(actions, Arms):
        return names.gather(batch.action_words[:, 0].astype(np.intp))
    if isinstance(actions, Slates):
        items = batch.action_words[:, : actions.size].astype(np.intp)
        return _lists(names.gather(items.ravel()), np.full(len(batch), actions.size))
    if isinstance(batch.actions, np.ndarray):
        return _rows(batch.actions)
    return pl.Series([list(map(str, parts)) for parts in batch.actions], dtype=pl.List(pl.String))


def _details(batch: Batch) -> dict[str, pl.Series]:
    """The columns that only some learners have."""
    details = {}
    actions, feedback = batch.setup.definition.actions, batch.setup.definition.feedback
    if feedback.width > 1:
        rows = zip(
            batch.action_words, batch.feedback, batch.settled <= Settled.EXPIRED, strict=True
        )
        parts = [feedback.detail(action, row) if known else None for action, row, known in rows]
        details["feedback"] = pl.Series(parts, dtype=pl.List(pl.Float64))
    if isinstance(actions, Slates):
        details["marginals"] = _rows(batch.action_words[:, actions.size :])
    return details


def _features(records: Tickets, arms: pl.Series) -> dict[str, pl.Series]:
    """The section that `parts.request` describes."""
    first, end = records.integer(layout.CLOSED_END), records.integer(layout.FEATURES_END)
    counts = np.zeros((len(records), COUNTS), np.intp)
    counts[end > first] = records.spans(first, COUNTS * (end > first)).reshape(-1, COUNTS)
    values, ids, columns, rows = counts.T
    rows_at = first + COUNTS + values + ids
    names_at = rows_at + rows * columns
    name_words = np.maximum(end - names_at, 0)
    text = records.spans(names_at, name_words).view(np.uint8)
    names = pl.Series([text.tobytes().decode()]).str.split("\0").explode()
    first_name = np.flatnonzero(text == 0).searchsorted(8 * (name_words.cumsum() - name_words))
    arm_rows = _lists(pl.Series(records.spans(rows_at, rows * columns)), columns.repeat(rows))
    arm_names = arms.cast(pl.String).gather(
        np.arange(rows.sum()) - (rows.cumsum() - rows).repeat(rows)
    )
    return {
        "features": _lists(pl.Series(records.spans(first + COUNTS, values)), values),
        "feature_names": _lists(names, ids, first_name),
        "arm_features": _lists(
            pl.DataFrame({"arm": arm_names, "values": arm_rows}).to_struct(), rows
        ),
    }


def _rows(table: Floats) -> pl.Series:
    return _lists(
        pl.Series(table.ravel()), np.full(len(table), np.prod(table.shape[1:], dtype=int))
    )


def _lists(items: pl.Series, lengths: Indices, starts: Indices | None = None) -> pl.Series:
    """`items` cut into lists, which follow each other unless given `starts`. Empty is null."""
    if not lengths.any():
        return pl.Series(dtype=pl.List(items.dtype)).clear(len(lengths))
    starts = lengths.cumsum() - lengths if starts is None else starts
    cut = pl.lit(items).implode().list.slice(pl.col("start"), pl.col("length"))
    spans = pl.DataFrame({"start": starts, "length": lengths})
    return spans.select(pl.when(pl.col("length") > 0).then(cut)).to_series()
