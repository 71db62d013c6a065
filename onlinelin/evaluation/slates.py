"""Judging a slate policy from its marginals: each item's chance q of being shown.

With x the logged marginals, a row that has a loss for each item gives the sum of loss * q / x over
its items. That is unbiased if an item's loss does not depend on the others shown. If any row has
only a total, whole slates are weighted, and the policy draws them as `parts.slate_menu` does.

Either way a slate is one term, so intervals allow for its items' losses moving together.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse
from scipy.sparse.linalg import cg

from onlinelin.errors import InvalidInput
from onlinelin.evaluation.batch import Batch, Codes, Floats, Ragged
from onlinelin.evaluation.log import Log
from onlinelin.evaluation.loss_model import FOLDS, folds
from onlinelin.evaluation.policies import TOLERANCE, Choice, Policy, Target
from onlinelin.evaluation.rules import LARGEST_LOSS, ROUNDING
from onlinelin.evaluation.tally import SMALLEST_PROBABILITY, Sums, check_weighable
from onlinelin.parts.compiled import bind
from onlinelin.parts.slate_menu import complete_slates, sampford

WHOLE_SLATES = (
    "Not every row has a loss for each item, so whole slates were weighted. That needs far more "
    "rows."
)
# The weight of an eligible item that the policy does not want: it only fills slots left empty.
_FILLER, _NEGLIGIBLE = 1e-200, 1e-100


def holds_slates(log: Log) -> bool:
    return any(batch.marginals is not None for batch in log.batches())


def tally_slates(log: Log, policy: Policy, confidence: float) -> tuple[Sums, list[str]]:
    slates = SlateLog(log)
    size, model = slates.size, ItemModel(slates)
    target = Target(_per_slot(policy, size), log)
    sampler = sampford(len(log.actions), size)
    examples = np.zeros((1, 1)), np.zeros((1, 1), np.intp), np.zeros(1)
    complete = bind(complete_slates, sampler, *examples)
    tally = Sums(replace(log, loss_range=slates.loss_range), confidence, model)
    for batch in log.batches(width=len(log.actions)):
        check_weighable(batch)
        q = target.probabilities(batch)[:, : len(log.actions)]
        if target.unknown:
            raise InvalidInput(
                f"The policy shows items that are not in the log: {sorted(target.unknown)[:10]}. "
                "If they could have been shown, list every item in read_log(actions=)."
            )
        items, x, parts = slates.columns(batch)
        q = np.ascontiguousarray(q + _FILLER * batch.eligible_mask(len(log.actions)))
        chances = np.zeros(0 if slates.itemised else len(batch))
        complete(sampler, q, np.sort(items), chances)

        means = model.means[folds(batch)]
        expected = np.take_along_axis(means, items, 1)
        if slates.itemised:
            # As one weight, which averages 1, on one loss: a weighted mean of the items' own.
            ratios = np.take_along_axis(q, items, 1) / x
            ratio = ratios.mean(axis=1)
            shares = ratios / ratio[:, None]
            loss, predicted = (shares * parts).sum(axis=1), (shares * expected).sum(axis=1)
        else:
            ratio, loss, predicted = chances / batch.probability, batch.loss, expected.sum(axis=1)
        ratio[ratio < _NEGLIGIBLE] = 0.0
        unseen = q[:, model.never_chosen].sum(axis=1) / size
        tally.count(batch, ratio, loss, (q * means).sum(axis=1), predicted, unseen)
    return tally, [] if slates.itemised else [WHOLE_SLATES]


class SlateLog:
    """A log of slates, checked in one pass."""

    def __init__(self, log: Log) -> None:
        first = next(log.batches(1)).parts
        assert first
        self.log, self.size = log, len(first.action)
        self.itemised, (low, high) = True, log.loss_range
        total = 0.0
        for batch in log.batches():
            parts = self.columns(batch)[2]
            self.itemised &= bool(parts.size)
            if parts.size:
                low, high = min(low, self.size * parts.min()), max(high, self.size * parts.max())
            total += batch.loss.sum()
        self.loss_range = (float(low), float(high)) if self.itemised else log.loss_range
        self.usual = float(total / log.rows / self.size)  # The mean loss of an item.

    def columns(self, batch: Batch) -> tuple[Codes, Floats, Floats]:
        """The items, their marginals and their losses. The last is empty unless all are known."""

        def require(sound: Any, rule: str) -> None:
            if not np.all(sound):
                raise InvalidInput(f"Row {batch.start + np.argmin(sound)} of the log must {rule}.")

        def lengths(column: Ragged | None) -> Codes:
            return np.zeros(len(batch), np.intp) if column is None else np.diff(column.starts)

        size, given = self.size, lengths(batch.part_losses)
        require(lengths(batch.parts) == size, f"have {size} items, as the first does")
        require(lengths(batch.marginals) == size, "have a marginal for each item")
        require((given == size) | (given == 0), "have feedback on each item, or on none")
        assert batch.parts
        assert batch.marginals
        items, x = batch.parts.action.reshape(-1, size), batch.marginals.value.reshape(-1, size)
        require(np.diff(np.sort(items)).all(axis=1), "name each item once")
        sound = (x >= SMALLEST_PROBABILITY) & (x <= 1 + ROUNDING)
        require(sound.all(axis=1), "have marginals from 1e-30 to 1")
        if batch.eligible is not None:
            rows, listed = np.arange(len(batch))[:, None], batch.eligible
            width = len(self.log.actions)
            known = np.isin(rows * width + items, listed.owners() * width + listed.action)
            require(known.all(axis=1) | (lengths(listed) == 0), "show only eligible items")
        if batch.part_losses is None or not given.all():
            return items, x, np.empty((0, size))
        parts = batch.part_losses.value.reshape(-1, size)
        require((np.abs(parts) <= LARGEST_LOSS).all(axis=1), "have feedback within ±1e100")
        gap = np.abs(parts.sum(axis=1) - batch.loss)
        require(gap <= ROUNDING * np.abs(parts).sum(axis=1), "have feedback that sums to its total")
        return items, x, parts


class ItemModel:
    """Each item's mean loss, by ridge regression on the other folds. A slate's is their sum."""

    def __init__(self, slates: SlateLog) -> None:
        k, size = len(slates.log.actions), slates.size
        grams = [scipy.sparse.csr_array((k, k)) for _ in range(FOLDS)]
        sums = np.zeros((FOLDS, k))
        for batch in slates.log.batches():
            items, _, parts = slates.columns(batch)
            for fold in range(FOLDS):
                rows = folds(batch) == fold
                losses = parts[rows].ravel() if slates.itemised else batch.loss[rows]
                each, used = 1 if slates.itemised else size, items[rows].ravel()
                starts = np.arange(len(losses) + 1) * each
                design = scipy.sparse.csr_array(
                    (np.ones(len(used)), used, starts), (len(losses), k)
                )
                grams[fold] += design.T @ design
                sums[fold] += design.T @ (losses - each * slates.usual)
        gram = sum(grams[1:], grams[0])
        self.never_chosen = np.flatnonzero(gram.diagonal() == 0)
        self.means = np.full((FOLDS, k), slates.usual)
        for fold in range(FOLDS):
            others = gram - grams[fold] + scipy.sparse.eye_array(k)
            scaling = scipy.sparse.diags_array(1 / others.diagonal())
            self.means[fold] += cg(others, sums.sum(axis=0) - sums[fold], maxiter=200, M=scaling)[0]
        self.least, self.most = float(size * self.means.min()), float(size * self.means.max())


def _per_slot(policy: Policy, size: int) -> Policy:
    """From marginals, which sum to `size`, to the chance that an item has of filling one slot."""

    def scaled(choice: Choice) -> Choice:
        try:
            q = np.asarray(list(choice.values()) if isinstance(choice, Mapping) else choice, float)
            sound = np.abs(q.sum(axis=-1) / size - 1).max() <= TOLERANCE
        except (TypeError, ValueError):
            sound = False
        if not (sound and q.min() >= 0 and q.max() <= 1 + TOLERANCE):
            raise InvalidInput(
                "A slate policy gives each item's chance of being shown. These must lie in [0, 1] "
                f"and sum to {size}, the size of a slate; got {choice!r:.80}."
            )
        return dict(zip(choice, q / size, strict=True)) if isinstance(choice, Mapping) else q / size

    if isinstance(policy, str):
        return policy
    return (lambda batch: scaled(policy(batch))) if callable(policy) else scaled(policy)
