"""Codes for names, handed out as the names turn up."""

import numpy as np
import polars as pl

from onlinelin.errors import LimitExceeded
from onlinelin.evaluation.batch import Codes

MOST_NAMES = 1_000_000  # About 150 MB.


class Vocabulary:
    def __init__(self, what: str, advice: str) -> None:
        self._refusal = f"it has over a million different {what}. {advice}"
        self.codes: dict[str, int] = {}

    def encode(self, names: pl.Series) -> Codes:
        """Null becomes -1."""
        present = names.unique(maintain_order=True).drop_nulls()
        codes = [self.codes.setdefault(str(name), len(self.codes)) for name in present]
        if len(self.codes) > MOST_NAMES:
            raise LimitExceeded(self._refusal)
        if not codes:
            return np.full(len(names), -1, np.intp)
        coded = names.replace_strict(present, codes, default=-1, return_dtype=pl.Int64)
        return coded.to_numpy(writable=True)

    def places(self, order: tuple[object, ...]) -> Codes:
        """For each code, where its name is in `order`. The code -1 stays -1."""
        place = {str(name): position for position, name in enumerate(order)}
        return np.array([*(place[name] for name in self.codes), -1], np.intp)
