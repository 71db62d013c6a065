"""Consecutive rows of a log, as NumPy columns."""

from dataclasses import dataclass, fields
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]


class Ragged(NamedTuple):
    """A list of entries for each row. Row i owns the entries `starts[i]:starts[i + 1]`.

    An entry has an action code, a feature code and a value, as far as its column needs them.
    The fields that it does not need are empty.
    """

    starts: Codes
    action: Codes = np.empty(0, np.intp)
    feature: Codes = np.empty(0, np.intp)
    value: Floats = np.empty(0)

    def cut(self, start: int, stop: int) -> "Ragged":
        starts = self.starts[start : stop + 1]
        kept = slice(starts[0], starts[-1])
        return Ragged(starts - starts[0], self.action[kept], self.feature[kept], self.value[kept])

    def owners(self) -> Codes:
        """The row of each entry."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def dense(self, width: int) -> Floats:
        """The values as a (rows, width) matrix with a column for each feature code."""
        matrix = np.zeros((len(self.starts) - 1, width))
        np.add.at(matrix, (self.owners(), self.feature), self.value)
        return matrix


@dataclass(frozen=True)
class Batch:
    """Checked rows in log order. Columns are contiguous, and shared: never write to them.

    A code is a position in one of the `Log`'s lists of names. A column is None when these rows
    have nothing to put in it.
    """

    start: int
    """How many rows of the log come before these."""
    action: Codes
    """Codes into `Log.actions`. Empty unless `Log.kind` is "arms"."""
    probability: Floats
    loss: Floats
    """Lower is better, always: a reward has been negated."""
    weight: Floats | None = None
    """How many decisions each row stands for in a sampled log. None means one each."""
    context: Codes | None = None
    """Codes into `Log.contexts`, or -1 for a row with no key."""
    eligible: Ragged | None = None
    """Action codes. A row with no entries could have had any action."""
    features: Ragged | None = None
    """Values, with codes into `Log.feature_names`."""
    action_features: Ragged | None = None
    """Values, with action codes and codes into `Log.action_feature_names`."""
    parts: Ragged | None = None
    """A path or a slate as action codes in order, or a point as values."""
    marginals: Ragged | None = None
    """For each item of a slate, its chance of being shown, as values."""
    part_losses: Ragged | None = None
    """For each item of a slate, its loss, as values. A row with no entries has only a total."""

    def __len__(self) -> int:
        return len(self.loss)

    def cut(self, start: int, stop: int) -> Self:
        """Rows `start:stop` of this batch."""
        columns = {field.name: getattr(self, field.name) for field in fields(self)[1:]}
        kept = {
            name: column.cut(start, stop) if isinstance(column, Ragged) else column[start:stop]
            for name, column in columns.items()
            if column is not None
        }
        return type(self)(self.start + start, **kept)  # type: ignore[arg-type]

    def of_action(self, table: Floats) -> Floats:
        """Each row's entry for its action, from a matrix with a row for each, or one for all."""
        if len(table) == 1:
            return table.take(self.action)
        return table.take(np.arange(0, table.size, table.shape[1]) + self.action)

    def eligible_mask(self, actions: int) -> NDArray[np.bool_]:
        """A (rows, actions) matrix that is true where an action could have been chosen."""
        mask = np.ones((len(self), actions), np.bool_)
        if self.eligible is not None:
            mask[np.diff(self.eligible.starts) > 0] = False
            mask[self.eligible.owners(), self.eligible.action] = True
        return mask
