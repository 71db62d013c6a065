"""The cross-fitted model of the loss behind the direct and doubly robust estimates."""

import numpy as np

from onlinelin.evaluation.batch import Batch, Codes, Floats
from onlinelin.evaluation.log import BATCH_ROWS, Log

FOLDS = 5
MOST_CELLS = 500_000  # Contexts times actions. Past this the tables outgrow 100 MB.
# A cell's mean is pulled towards its action's by this many imagined rows. If contexts turn out
# not to matter, they then add at most 1 / (4 * 10) to the variance.
CONTEXT_PRIOR_ROWS = 10

# Rows are dealt to folds in turn, because a learner tries some actions only early in its log.
_DEAL = np.arange(BATCH_ROWS + FOLDS) % FOLDS


def folds(batch: Batch) -> Codes:
    return _DEAL[batch.start % FOLDS :][: len(batch)]


class LossModel:
    """The mean loss of each action under each context key, predicted from the other folds.

    `table[group, action]` is the prediction for a row of that group: its fold and its context.
    The last column is for any action that the log does not list.
    """

    def __init__(self, log: Log) -> None:
        width = len(log.actions) + 1
        keys = len(log.contexts) + 1
        self._keys = keys if keys * width <= MOST_CELLS else 1
        shape = (self._keys, FOLDS, width)
        counts, sums = np.zeros(shape), np.zeros(shape)
        for batch in log.batches():
            cells = self._groups(batch) * width + batch.action
            weighted = batch.loss if batch.weight is None else batch.loss * batch.weight
            np.add.at(counts.reshape(-1), cells, 1.0 if batch.weight is None else batch.weight)
            np.add.at(sums.reshape(-1), cells, weighted)
        self.never_chosen = np.flatnonzero(counts.sum((0, 1)) == 0)

        counts = counts.sum(1, keepdims=True) - counts
        sums = sums.sum(1, keepdims=True) - sums

        def pooled(axes: tuple[int, ...], prior: Floats | float, rows: float) -> Floats:
            total = sums.sum(axes, keepdims=True) + rows * prior
            return np.asarray(total / (counts.sum(axes, keepdims=True) + rows))

        means = pooled((0,), pooled((0, 2), sum(log.loss_range) / 2, 1e-9), 1)
        if self._keys > 1:
            means = pooled((), means, CONTEXT_PRIOR_ROWS)
        self.table: Floats = means.reshape(-1, width)
        self.least, self.most = float(means.min()), float(means.max())

    def predict(self, batch: Batch, policy: Floats) -> tuple[Floats, Floats]:
        """For each row, the policy's expected loss, and that of the action that was chosen."""
        groups, table = self._groups(batch), self.table[:, : policy.shape[1]]
        if len(policy) == 1:
            direct = np.einsum("ij,j->i", table, policy[0]).take(groups)
        elif self._keys == 1:  # Each fold's rows share a prediction, so nothing need be gathered.
            direct = np.empty(len(batch))
            for first, fold in enumerate(groups[:FOLDS]):
                direct[first::FOLDS] = policy[first::FOLDS] @ table[fold]
        else:
            direct = np.einsum("ij,ij->i", table.take(groups, axis=0), policy)
        return direct, self.table.take(groups * self.table.shape[1] + batch.action)

    def _groups(self, batch: Batch) -> Codes:
        if self._keys == 1 or batch.context is None:
            return folds(batch)
        return (batch.context + 1) * FOLDS + folds(batch)
