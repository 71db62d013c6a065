"""A cross-fitted ridge model of the loss, for logs whose requests have features."""

import math

import numpy as np

from onlinelin.evaluation.batch import Batch, Floats
from onlinelin.evaluation.log import Log
from onlinelin.evaluation.loss_model import FOLDS, folds
from onlinelin.evaluation.survey import Survey

MOST_COLUMNS = 128
MOST_MOMENTS = 4_000_000  # Folds times actions times columns squared: 32 MB a copy.
# In rows, for features of unit variance. The largest all but turns the slopes off.
PENALTIES = 10.0 ** np.arange(-1, 10, 0.5)


def room_for_columns(log: Log) -> int:
    return min(MOST_COLUMNS, math.isqrt(MOST_MOMENTS // (FOLDS * (len(log.actions) + 1))) - 2)


class FeatureModel:
    """Each action's loss is affine in the commonest features and context keys.

    Its slopes are pulled towards slopes that all actions share, and those towards 0. Both penalties
    maximise the marginal likelihood, so features that do not matter cost next to nothing. A row's
    prediction, penalties included, uses no action or loss from its own fold.
    """

    def __init__(self, log: Log) -> None:
        self._log = log
        self._choose_columns()
        actions, size = len(log.actions) + 1, len(self._origins) + 2
        self._low, self._high = log.loss_range
        self._width = self._high - self._low or 1.0
        moments = np.zeros((FOLDS, actions, size, size))
        cells, rows = moments.reshape(-1, size, size), 0.0
        for batch in log.batches(width=size):
            points = np.column_stack([self._points(batch), (batch.loss - self._low) / self._width])
            weight = np.ones(len(batch)) if batch.weight is None else batch.weight
            points *= np.sqrt(weight)[:, None]
            rows += weight.sum()
            cell = folds(batch) * actions + batch.action
            order = np.argsort(cell)
            present, starts = np.unique(cell[order], return_index=True)
            for place, own in zip(present, np.split(points[order], starts[1:]), strict=True):
                cells[place] += own.T @ own
        self.never_chosen = np.flatnonzero(moments[:, :, 0, 0].sum(axis=0) == 0)
        moments *= log.rows / rows
        self._weights = [_fit(np.delete(moments, fold, 0).sum(axis=0)) for fold in range(FOLDS)]
        self.least, self.most = self._high, self._low

    def _choose_columns(self) -> None:
        """Keys may take a quarter of the room. Features are mapped to [0, 1], to keep digits."""
        log, census = self._log, Survey(self._log).features
        visits = np.zeros(len(log.contexts) + 1)
        for batch in log.batches():
            if batch.context is not None:
                np.add.at(visits, batch.context, 1)
        room = room_for_columns(log)
        keys = np.argsort(-visits[:-1], kind="stable")[: room // 4]
        kept = census.commonest(room - len(keys))
        self._feature_columns = np.zeros(len(log.feature_names), np.intp)
        self._feature_columns[kept] = 1 + np.arange(len(kept))
        self._key_columns = np.zeros(len(visits), np.intp)
        self._key_columns[keys] = 1 + len(kept) + np.arange(len(keys))
        absent = np.where(census.counts[kept] < log.rows, 0.0, np.nan)
        low, high = np.fmin(census.lowest[kept], absent), np.fmax(census.highest[kept], absent)
        self._origins = np.concatenate([low, np.zeros(len(keys))])
        self._spans = np.concatenate([np.where(low < high, high - low, 1.0), np.ones(len(keys))])

    def _points(self, batch: Batch) -> Floats:
        """A constant, and then the columns."""
        size = len(self._origins) + 1
        if (entries := batch.features) is None:
            points = np.zeros((len(batch), size))
        else:
            points = entries._replace(feature=self._feature_columns[entries.feature]).dense(size)
        if batch.context is not None:
            points[np.arange(len(batch)), self._key_columns[batch.context]] = 1.0
        points[:, 0] = 1.0  # What has no column of its own was put here.
        points[:, 1:] -= self._origins
        points[:, 1:] /= self._spans
        return points

    def predict(self, batch: Batch, policy: Floats) -> tuple[Floats, Floats]:
        points = self._points(batch)
        table = np.empty((len(batch), len(self._log.actions) + 1))
        for first, fold in enumerate(folds(batch)[:FOLDS]):
            table[first::FOLDS] = points[first::FOLDS] @ self._weights[fold].T
        table = self._low + np.clip(table, 0, 1) * (self._high - self._low)
        self.least, self.most = (
            min(self.least, float(table.min())),
            max(self.most, float(table.max())),
        )
        direct = np.einsum("ij,ij->i", table[:, : policy.shape[1]], policy)
        return direct, batch.of_action(table)


def _fit(moments: Floats) -> Floats:
    """Each action's intercept and slopes, from its sums of products of (1, columns, loss)."""
    pooled = moments.sum(axis=0)
    if pooled[0, 0] == 0:
        return np.zeros((len(moments), len(pooled) - 1))
    average = pooled[0] / pooled[0, 0]
    # One imagined row at the average stands in for an action that these folds never chose.
    moments = moments + np.outer(average, average)
    rows, means = moments[:, 0, 0], moments[:, 0, 1:] / moments[:, 0, :1]
    scatter = moments[:, 1:, 1:] - rows[:, None, None] * means[:, :, None] * means[:, None, :]
    deviations = np.sqrt(np.maximum(pooled.diagonal()[1:] / pooled[0, 0] - average[1:] ** 2, 1e-12))
    scatter /= np.outer(deviations, deviations)

    shared = _ridge(scatter.sum(axis=0, keepdims=True), pooled[0, 0])[0]
    to_residual = np.eye(len(deviations))
    to_residual[-1, :-1] = -shared
    own = _ridge(to_residual @ scatter @ to_residual.T, pooled[0, 0])
    slopes = (shared + own) * deviations[-1] / deviations[:-1]
    return np.column_stack([means[:, -1] - (slopes * means[:, :-1]).sum(axis=1), slopes])


def _ridge(scatter: Floats, rows: float) -> Floats:
    """Slopes for several regressions that share a noise level, and the likeliest penalty."""
    spectrum, axes = np.linalg.eigh(scatter[:, :-1, :-1])
    spectrum = np.maximum(spectrum, 0)
    products = np.einsum("aij,ai->aj", axes, scatter[:, :-1, -1])

    def surprise(penalty: float) -> float:
        unexplained = scatter[:, -1, -1].sum() - (products**2 / (spectrum + penalty)).sum()
        return float(rows * math.log(max(unexplained, 1e-9)) + np.log1p(spectrum / penalty).sum())

    penalty = min(PENALTIES, key=surprise)
    return np.asarray(np.einsum("aij,aj->ai", axes, products / (spectrum + penalty)))
