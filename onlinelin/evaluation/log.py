"""A log of decisions that has been checked once and can be streamed any number of times."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from onlinelin.errors import InvalidInput
from onlinelin.evaluation.batch import Batch, Codes, Floats, Ragged
from onlinelin.evaluation.rules import Range, Sense, checked_range, faults

Name = str | int
Kind = Literal["arms", "sequences", "points"]

BATCH_ROWS = 16_384  # A dozen columns of this length stay in a processor's second-level cache.
BATCH_CELLS = 2_000_000  # So that a matrix with a row for each of a batch's stays near 16 MB.


@dataclass(frozen=True, kw_only=True, eq=False)
class Log:
    """Past decisions in the order they were made. Get one from `read_log` or `from_arrays`."""

    rows: int
    actions: tuple[Name, ...]
    """In the order stated, or else sorted, with whole numbers by value."""
    sense: Sense
    """What the source recorded. Batches hold losses either way, and results are turned back."""
    loss_range: Range
    """As stated, or else the least and the greatest loss in the log, which may be equal."""
    range_stated: bool
    source: Callable[[], Iterable[Batch]] = field(repr=False)
    kind: Kind = "arms"
    """Arms are names, sequences are paths or slates, and points are continuous actions."""
    largest_weight: float = 1.0
    contexts: tuple[str, ...] = field(default=(), repr=False)
    feature_names: tuple[str, ...] = field(default=(), repr=False)
    action_feature_names: tuple[str, ...] = field(default=(), repr=False)
    action_features: Floats | None = field(default=None, repr=False)
    """A row for each action, where features are fixed. Otherwise see `Batch.action_features`."""
    left_out: Mapping[str, int] = field(default_factory=dict)
    """How many rows of the source are not in the log, by reason."""

    def __len__(self) -> int:
        return self.rows

    def batches(self, size: int = BATCH_ROWS, *, width: int = 1) -> Iterator[Batch]:
        """Every row, in order, at most `size` at a time: fewer if each needs `width` numbers."""
        size = max(1, min(size, BATCH_CELLS // width))
        for batch in self.source():
            for start in range(0, len(batch), size):
                yield batch.cut(start, start + size)

    @classmethod
    def from_arrays(
        cls,
        *,
        action: ArrayLike,
        probability: ArrayLike,
        loss: ArrayLike | None = None,
        reward: ArrayLike | None = None,
        weight: ArrayLike | None = None,
        context: ArrayLike | None = None,
        eligible: ArrayLike | None = None,
        features: ArrayLike | None = None,
        actions: Sequence[Name] | None = None,
        loss_range: Range | None = None,
    ) -> "Log":
        """Copy columns of equal length into a log. Give either `loss` or `reward`.

        `actions` lists every action, for when some were never chosen. `eligible` is a boolean
        matrix with a column for each action, and `features` a matrix of numbers.
        """
        if (loss is None) == (reward is None):
            raise InvalidInput("Give either loss= (lower is better) or reward=, and not both.")
        sense: Sense = "loss" if reward is None else "reward"
        stated = checked_range(loss_range)
        outcome = _numbers(sense, loss if reward is None else reward)
        rows = len(outcome)
        if rows == 0:
            raise InvalidInput("The log has no rows.")
        losses = outcome if sense == "loss" else 0.0 - outcome
        chances = _numbers("probability", probability, rows)
        weights = None if weight is None else _numbers("weight", weight, rows)
        given = {"probability": chances, sense: outcome, "weight": weights}
        for bad, column, rule in faults(chances, losses, weights, sense=sense, loss_range=stated):
            if bad.any():
                row = bad.argmax()
                value = np.asarray(given[column])[row]
                raise InvalidInput(f"{column}[{row}] is {value}, but must be {rule}.")

        names, codes = _encode("action", action, rows, actions)
        keys, key_codes = ((), None) if context is None else _encode("context", context, rows)
        matrix = np.empty((0, 0)) if features is None else _numbers("features", features, rows, 2)
        if not np.isfinite(matrix).all():
            raise InvalidInput(f"features[{np.isfinite(matrix).all(1).argmin()}] is not finite.")
        batch = Batch(
            0,
            codes,
            chances,
            losses,
            weights,
            key_codes,
            eligible=None if eligible is None else _eligible(eligible, codes, len(names)),
            features=None if features is None else _nonzero(matrix),
        )
        return cls(
            rows=rows,
            actions=names,
            sense=sense,
            loss_range=stated or (float(losses.min()), float(losses.max())),
            range_stated=stated is not None,
            source=[batch].copy,
            largest_weight=1.0 if weights is None else float(weights.max()),
            contexts=tuple(map(str, keys)),
            feature_names=tuple(map(str, range(matrix.shape[1]))),
        )


def ordered(seen: Iterable[Name], stated: Sequence[Name] | None = None) -> tuple[Name, ...]:
    """The order of a log's names. Names are the same when their text is: 7 is "7", not "007"."""
    if stated is None:
        return tuple(sorted(seen, key=_by_value_then_text))
    known = set(map(str, stated))
    if isinstance(stated, str) or len(known) != len(stated):
        raise InvalidInput(f"actions must list each name once, not {stated!r}.")
    if unknown := [name for name in seen if str(name) not in known]:
        raise InvalidInput(f"The log has actions that actions= does not list: {unknown[:10]}.")
    return tuple(name.item() if isinstance(name, np.generic) else name for name in stated)


def _by_value_then_text(name: Name) -> tuple[float, str]:
    text = str(name)
    return float(text) if text.removeprefix("-").isdecimal() else np.inf, text


def _array(name: str, values: object, rows: int | None, dimensions: int = 1) -> NDArray[Any]:
    try:
        array = np.asarray(values)
    except ValueError:
        raise InvalidInput(f"{name} has rows of different lengths.") from None
    if array.ndim != dimensions or rows not in (None, len(array)):
        wanted = ("a column" if dimensions == 1 else "a matrix") + f" of {rows or 'some'} rows"
        raise InvalidInput(f"{name} has shape {array.shape}, but must be {wanted}.")
    return array


def _numbers(name: str, values: object, rows: int | None = None, dimensions: int = 1) -> Floats:
    array = _array(name, values, rows, dimensions)
    if array.dtype.kind not in "biuf":
        raise InvalidInput(f"{name} must hold only numbers, with no text and no None.")
    return array.astype(np.float64, order="C")


def _encode(
    name: str, values: object, rows: int, stated: Sequence[Name] | None = None
) -> tuple[tuple[Name, ...], Codes]:
    array = _array(name, values, rows)
    if array.dtype == object and all(isinstance(value, Name) for value in array):
        array = np.array(array.tolist())
    if array.dtype.kind not in "iuUT":
        raise InvalidInput(f"{name} must hold text or integers, with none missing.")
    if array.dtype.kind == "i" and 0 <= array.min() <= array.max() < rows:
        candidates, index = np.arange(int(array.max()) + 1), array  # They index themselves.
    else:
        candidates, index = np.unique(array, return_inverse=True)
    seen = np.flatnonzero(np.bincount(index))
    names = ordered(candidates[seen].tolist(), stated)
    place = {str(name): code for code, name in enumerate(names)}
    codes = np.zeros(len(candidates), np.intp)
    codes[seen] = [place[str(name)] for name in candidates[seen]]
    return names, codes.take(index)


def _eligible(values: object, chosen: Codes, actions: int) -> Ragged:
    mask = _array("eligible", values, len(chosen), 2)
    if mask.dtype != np.bool_ or mask.shape[1] != actions:
        raise InvalidInput(
            f"eligible must be boolean, with a column for each of {actions} actions."
        )
    allowed = mask[np.arange(len(chosen)), chosen]
    if not allowed.all():
        raise InvalidInput(f"eligible[{allowed.argmin()}] leaves out the action that was chosen.")
    entries = _nonzero(mask)
    return Ragged(entries.starts, action=entries.feature)


def _nonzero(matrix: NDArray[Any]) -> Ragged:
    row, column = np.nonzero(matrix)
    starts = np.searchsorted(row, np.arange(len(matrix) + 1))
    return Ragged(starts, feature=column.copy(), value=matrix[row, column])
