"""A log's rows as the requests that a learner would have been sent."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from onlinelin import limits
from onlinelin.errors import InvalidInput
from onlinelin.evaluation.batch import Batch, Codes, Floats, Ragged
from onlinelin.evaluation.log import Log
from onlinelin.evaluation.survey import Survey
from onlinelin.parts.kernel import MASK_BITS, pack_mask
from onlinelin.parts.request import COUNTS, Shape
from onlinelin.serving.query import feature_id, key_section

# A request holds its actions' features densely, and learners cross each with every other feature.
MOST_ACTION_FEATURES = 128
KEY_FEATURE = "context"


class Sections(NamedTuple):
    """The parts of a batch's tickets that say what was asked."""

    closed: Floats  # A mask for each row. It has no columns if every action was eligible.
    starts: Codes  # Row i's features are `features[starts[i]:starts[i + 1]]`.
    features: Floats


class ActionFeatures:
    """A log's action features, as columns. They are either `fixed` or `changing`, or absent."""

    def __init__(self, log: Log, survey: Survey, stated: ArrayLike | None) -> None:
        self._log = log
        self.fixed = log.action_features if stated is None else stated
        self.names = log.action_feature_names if stated is None else ()
        self.changing = self.trimmed = False
        if self.fixed is None:
            room = min(MOST_ACTION_FEATURES, limits.REQUEST_FEATURES // (2 * len(log.actions)))
            self._kept = survey.action_features.commonest(room)
            self.trimmed = bool(np.count_nonzero(survey.action_features.counts) > room)
            self.names = tuple(log.action_feature_names[code] for code in self._kept)
            if self.names:
                self.fixed = self._unchanging()
                self.changing = self.fixed is None

    def on(self, batch: Batch) -> Floats:
        """An array of shape (rows, actions, columns)."""
        table = np.zeros((len(batch), len(self._log.actions), len(self._kept) + 1))
        if (entries := batch.action_features) is not None:
            column = np.full(len(self._log.action_feature_names), -1)
            column[self._kept] = range(len(self._kept))
            places = entries.owners(), entries.action, column[entries.feature]
            np.add.at(table, places, entries.value)
        return table[..., :-1]

    def _unchanging(self) -> Floats | None:
        """Many formats repeat on every row what never changes."""
        actions = len(self._log.actions)
        fixed, known = np.zeros((actions, len(self._kept))), np.zeros(actions, np.bool_)
        for batch in self._log.batches(width=fixed.size):
            table, eligible = self.on(batch), batch.eligible_mask(actions)
            new = np.flatnonzero(eligible.any(axis=0) & ~known)
            fixed[new], known[new] = table[eligible.argmax(axis=0)[new], new], True
            if (table != fixed)[eligible].any():
                return None
        return fixed


class Requests:
    """What one learner is told of each row.

    A served request has a key or features, never both. So for a learner that reads features, a
    log that has both turns its key into one more category.
    """

    def __init__(
        self, log: Log, survey: Survey, arms: ActionFeatures, reads_features: bool, pooled: bool
    ) -> None:
        self._actions, self._arms, self._restricted = len(log.actions), arms, survey.restricted
        names = log.feature_names if reads_features else ()
        keys = () if pooled else log.contexts
        self._key_codes = len(names) if names and keys else None  # Where they start, as features.
        self._keys = [b"", *map(key_section, keys)] if keys and not names else []
        numbered = len(names) <= limits.FEATURE_COLUMNS and {*names} == {
            *map(str, range(len(names)))
        }
        named = bool(names) and (bool(keys) or not numbered)
        if named:
            categories = (f"{KEY_FEATURE}={key}" for key in keys)
            self._ids = np.array([feature_id(name) for name in (*names, *categories)])
        else:
            self._order = np.argsort(list(map(int, names)))
        values = survey.features.widest + bool(keys) if named else len(names)
        self.shape = Shape(
            values, named, len(arms.names) if reads_features and arms.changing else 0
        )
        self.featured = bool(values or self.shape.columns)
        self.width = self._actions * self.shape.columns + (0 if named else values)
        """How many numbers a row takes, besides those that the log already holds."""
        largest = max(survey.features.largest(), survey.action_features.largest())
        if reads_features and largest > limits.LOSS:
            raise InvalidInput(
                f"Features must lie within {limits.LOSS:g}; the log has {largest:g}."
            )

    @property
    def keys(self) -> int:
        """How many context keys get a model of their own."""
        return max(len(self._keys) - 1, 0)

    def given(self) -> Iterator[str]:
        if self._restricted:
            yield "eligible actions"
        if self._keys:
            yield "context keys, with a model for each"
        if self.shape.values:
            yield f"context features, by {'name' if self.shape.named else 'position'}"
        if self._key_codes is not None:
            yield f"context keys, as the category {KEY_FEATURE!r}"
        if self.shape.columns:
            yield "action features, with each request"
        if self._arms.fixed is not None:
            yield "fixed action features"

    def by_key(self, batch: Batch) -> Iterator[tuple[bytes, Codes]]:
        """Each key with its rows, in order. Keys share nothing, so they can go one by one."""
        if not self._keys or batch.context is None:
            yield b"", np.arange(len(batch))
            return
        order = np.argsort(batch.context, kind="stable")
        codes, starts = np.unique(batch.context[order], return_index=True)
        ends = [*starts[1:].tolist(), len(batch)]
        for code, start, end in zip(codes.tolist(), starts.tolist(), ends, strict=True):
            yield self._keys[code + 1], order[start:end]

    def sections(self, batch: Batch) -> Sections:
        if not self.featured:
            return Sections(self._closed(batch), np.zeros(len(batch) + 1, np.intp), np.empty(0))
        rows, columns = len(batch), self.shape.columns
        values, ids = self._context(batch)
        arms = self._arms.on(batch) if columns else np.empty((rows, 0))
        counts = np.empty((rows, COUNTS))
        counts[:, 0], counts[:, 1] = np.diff(values.starts), np.diff(ids.starts)
        counts[:, 2:] = columns, self._actions if columns else 0
        joined = _side_by_side(_each_row(counts), values, ids, _each_row(arms))
        return Sections(self._closed(batch), joined.starts, joined.value)

    def _closed(self, batch: Batch) -> Floats:
        if not self._restricted:
            return np.empty((len(batch), 0))
        closed = np.pad(
            ~batch.eligible_mask(self._actions), [(0, 0), (0, -self._actions % MASK_BITS)]
        )
        return pack_mask(closed.ravel()).reshape(len(batch), -1)

    def _context(self, batch: Batch) -> tuple[Ragged, Ragged]:
        """Each row's values, and their ids unless they go by position."""
        nothing = Ragged(np.zeros(len(batch) + 1, np.intp))
        given = batch.features if batch.features and self.shape.values else nothing
        if not self.shape.named:
            return _each_row(given.dense(self.shape.values).take(self._order, axis=1)), nothing
        ids = Ragged(given.starts, value=self._ids[given.feature])
        if self._key_codes is None or batch.context is None:
            return given, ids
        keyed = batch.context >= 0
        starts = np.concatenate([[0], keyed.cumsum()])
        key_ids = self._ids[self._key_codes + batch.context[keyed]]
        return (
            _side_by_side(given, Ragged(starts, value=np.ones(len(key_ids)))),
            _side_by_side(ids, Ragged(starts, value=key_ids)),
        )


def _each_row(table: Floats) -> Ragged:
    return Ragged(np.arange(len(table) + 1) * table[0].size, value=table.ravel())


def _side_by_side(*columns: Ragged) -> Ragged:
    """Each row's values from the first column, then from the second, and so on."""
    starts: Codes = np.sum([column.starts for column in columns], axis=0)
    values, free = np.empty(starts[-1]), starts[:-1].copy()
    for column in columns:
        lengths = np.diff(column.starts)
        shifts = np.repeat(free - column.starts[:-1], lengths)
        values[np.arange(len(shifts)) + shifts] = column.value
        free += lengths
    return Ragged(starts, value=values)
