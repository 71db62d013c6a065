"""One pass over a log, for what must be known before a learner or a model can be set up."""

import math

import numpy as np

from onlinelin.evaluation.batch import Codes, Ragged
from onlinelin.evaluation.log import Log


class Census:
    """How often each feature occurs, and the range of its values."""

    def __init__(self, features: int) -> None:
        self.counts = np.zeros(features, np.intp)
        self.lowest, self.highest = np.full(features, math.inf), np.full(features, -math.inf)
        self.widest = 0  # The most entries in one row.

    def add(self, entries: Ragged | None) -> None:
        if entries is not None:
            np.add.at(self.counts, entries.feature, entries.value != 0)
            np.minimum.at(self.lowest, entries.feature, entries.value)
            np.maximum.at(self.highest, entries.feature, entries.value)
            self.widest = max(self.widest, int(np.diff(entries.starts).max()))

    def commonest(self, most: int) -> Codes:
        """Up to `most` features that are not always 0, in the log's order."""
        ranked = np.argsort(-self.counts, kind="stable")[:most]
        return np.sort(ranked[self.counts[ranked] > 0])

    def largest(self) -> float:
        return float(max(-self.lowest.min(initial=0), self.highest.max(initial=0)))


class Survey:
    def __init__(self, log: Log) -> None:
        self.least_probability, self.low, self.high = 1.0, math.inf, -math.inf
        self.restricted = False  # Whether some action was ever ineligible.
        self.features = Census(len(log.feature_names))
        self.action_features = Census(len(log.action_feature_names))
        for batch in log.batches():
            self.least_probability = min(self.least_probability, float(batch.probability.min()))
            self.low = min(self.low, float(batch.loss.min()))
            self.high = max(self.high, float(batch.loss.max()))
            self.features.add(batch.features)
            self.action_features.add(batch.action_features)
            if batch.eligible is not None:
                listed = np.diff(batch.eligible.starts)
                self.restricted |= bool(((listed > 0) & (listed < len(log.actions))).any())
