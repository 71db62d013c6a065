"""From a reader's frames to a `Log`: check each row, give names their codes, keep the rest."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from onlinelin.errors import InvalidInput
from onlinelin.evaluation.batch import Batch, Codes, Floats, Ragged
from onlinelin.evaluation.log import Log, Name, ordered
from onlinelin.evaluation.readers.screening import screen
from onlinelin.evaluation.readers.source import Source
from onlinelin.evaluation.readers.spool import Spool
from onlinelin.evaluation.readers.vocabulary import Vocabulary
from onlinelin.evaluation.rules import Range

INTEGER = re.compile(r"0|-?[1-9]\d*")


class Builder:
    def __init__(self, source: Source, loss_range: Range | None, skip_bad_rows: bool) -> None:
        self.rows = 0
        self._source, self._stated, self._skip = source, loss_range, skip_bad_rows
        self._spool = Spool()
        self._left_out: Counter[str] = Counter()
        self._low, self._high, self._largest_weight = math.inf, -math.inf, 0.0
        self._actions = Vocabulary("actions", "Is the right column named as the action?")
        self._contexts = Vocabulary("context keys", "Rename that column to ignore it.")
        self._features = Vocabulary("features", "Read it with features=False.")
        self._action_features = Vocabulary("action features", "Read it with features=False.")

    def add(self, frame: pl.DataFrame) -> None:
        frame, left_out = screen(frame, self._source, self._stated, self._skip)
        self._left_out += left_out
        if frame.is_empty():
            return
        columns = {column.name: column for column in frame if column.count()}
        arms = self._source.kind == "arms"
        loss = _floats(columns[self._source.sense])
        chance, weight, context = map(columns.get, ("probability", "weight", "context"))
        feedback = self._ragged(columns.get("feedback"))
        if feedback is not None and self._source.sense == "reward":
            feedback = feedback._replace(value=0.0 - feedback.value)
        batch = Batch(
            self.rows,
            action=self._actions.encode(columns["action"]) if arms else np.empty(0, np.intp),
            probability=np.empty(0) if chance is None else _floats(chance),
            loss=loss if self._source.sense == "loss" else 0.0 - loss,
            weight=None if weight is None or (weight == 1).all() else _floats(weight),
            context=None if context is None else self._contexts.encode(context),
            eligible=self._ragged(columns.get("eligible")),
            features=self._ragged(columns.get("features")),
            action_features=self._ragged(columns.get("action_features")),
            parts=None if arms else self._ragged(columns["action"]),
            marginals=self._ragged(columns.get("marginals")),
            part_losses=feedback,
        )
        self._spool.append(batch)
        self.rows += len(batch)
        self._low = min(self._low, float(batch.loss.min()))
        self._high = max(self._high, float(batch.loss.max()))
        heaviest = 1.0 if batch.weight is None else float(batch.weight.max())
        self._largest_weight = max(self._largest_weight, heaviest)

    def finish(self, stated: Sequence[Name] | None) -> Log:
        if self.rows == 0:
            reasons = ", ".join(f"{count} {why}" for why, count in self._left_out.items())
            raise InvalidInput(f"it has no usable rows{f' ({reasons})' if reasons else ''}.")
        names: list[Name] = list(self._actions.codes)
        if self._source.integer_names and all(map(INTEGER.fullmatch, self._actions.codes)):
            names = list(map(int, names))
        actions, contexts = ordered(names, stated), ordered(self._contexts.codes)
        action_places, context_places = (
            self._actions.places(actions),
            self._contexts.places(contexts),
        )
        fixed_features, spool = self._fixed_features(actions), self._spool

        def source() -> Iterator[Batch]:
            return (_final(batch, action_places, context_places, len(actions)) for batch in spool)

        return Log(
            rows=self.rows,
            actions=actions,
            sense=self._source.sense,
            loss_range=self._stated or (self._low, self._high),
            range_stated=self._stated is not None,
            source=source,
            kind=self._source.kind,
            largest_weight=self._largest_weight,
            contexts=tuple(map(str, contexts)),
            feature_names=tuple(self._features.codes),
            action_feature_names=tuple(self._action_features.codes),
            action_features=fixed_features,
            left_out=dict(self._left_out),
        )

    def _ragged(self, lists: pl.Series | None) -> Ragged | None:
        """Lists of names, of numbers, or of features."""
        if lists is None:
            return None
        lengths = lists.list.len().fill_null(0)
        starts = np.concatenate([[0], lengths.to_numpy().cumsum(dtype=np.intp)])
        entries = lists.filter(lengths > 0).explode()
        if entries.dtype.is_float():
            return Ragged(starts, value=_floats(entries))
        if entries.dtype != pl.Struct:
            return Ragged(starts, action=self._actions.encode(entries))
        feature, value = entries.struct["feature"], _floats(entries.struct["value"])
        if "action" not in entries.struct.fields:
            return Ragged(starts, feature=self._features.encode(feature), value=value)
        action = self._actions.encode(entries.struct["action"])
        return Ragged(starts, action, self._action_features.encode(feature), value)

    def _fixed_features(self, actions: tuple[Name, ...]) -> Floats | None:
        if (entries := self._source.action_features) is None:
            return None
        place = {str(name): position for position, name in enumerate(actions)}
        entries = entries.filter(pl.col("action").is_in(list(place)))
        feature = self._action_features.encode(entries["feature"])
        matrix = np.zeros((len(actions), len(self._action_features.codes)))
        matrix[[place[name] for name in entries["action"]], feature] = entries["value"]
        return matrix


def _floats(column: pl.Series) -> Floats:
    return column.to_numpy(writable=True)


def _final(batch: Batch, actions: Codes, contexts: Codes, count: int) -> Batch:
    """Fill in what is known only at the end: the order of the names, and how many there are."""

    def recoded(entries: Ragged | None) -> Ragged | None:
        return entries and entries._replace(action=actions[entries.action])

    batch = replace(
        batch,
        action=actions[batch.action],
        context=None if batch.context is None else contexts[batch.context],
        eligible=recoded(batch.eligible),
        action_features=recoded(batch.action_features),
        parts=recoded(batch.parts),
    )
    if len(batch.probability):
        return batch
    listed = np.zeros(len(batch)) if batch.eligible is None else np.diff(batch.eligible.starts)
    return replace(batch, probability=1 / np.where(listed > 0, listed, count))
