"""The ways to describe a fixed policy, each turned into probabilities for a batch of rows."""

from collections.abc import Callable, Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from onlinelin.errors import InvalidInput
from onlinelin.evaluation.batch import Batch, Floats
from onlinelin.evaluation.log import Log

Choice = Mapping[Any, float] | ArrayLike
Policy = Literal["uniform"] | Choice | Callable[[Batch], Choice]

TOLERANCE = 1e-4  # On a sum of probabilities: room for single precision, none for a lost action.


class Target:
    """A policy bound to a log's actions.

    Its matrices have a column for each of the log's actions, and perhaps one more for all others.
    They have a row for each row of the batch, or a single row that stands for them all.
    """

    def __init__(self, policy: Policy, log: Log) -> None:
        self._codes = {str(name): code for code, name in enumerate(log.actions)}
        self._choose: Callable[[Batch], Floats]
        self.unknown: set[str] = set()
        """The actions that the policy named and the log does not list."""
        if callable(policy):
            function = policy
            self._choose = lambda batch: self._aligned(*self._table(function(batch), len(batch)))
            return
        if isinstance(policy, str):
            if policy != "uniform":
                raise InvalidInput(
                    f'There is no policy called {policy!r}. Give "uniform", a dict of '
                    f"probabilities such as {{{log.actions[0]!r}: 1}}, an array with a row for "
                    "each decision, or a function."
                )
            policy = np.full(len(log.actions), 1 / len(log.actions))
        table, names = self._table(policy, log.rows)
        if len(table) > 1:
            self._choose = lambda batch: self._aligned(table[batch.start :][: len(batch)], names)
            return
        fixed = self._aligned(table, names)
        if not fixed[0, : len(self._codes)].any():
            raise InvalidInput(
                f"The policy plays only {sorted(self.unknown)}, and the log has none of them. "
                f"Its actions include {list(log.actions[:10])}."
            )
        self._choose = lambda batch: fixed

    def probabilities(self, batch: Batch) -> Floats:
        """What the policy would do on these rows, kept to the actions that were eligible.

        Where it wants none of those, it draws uniformly among them.
        """
        matrix = self._choose(batch)
        if batch.eligible is None:
            return matrix
        allowed, actions = batch.eligible_mask(matrix.shape[1]), len(self._codes)
        allowed[:, actions:] = True
        matrix = matrix * allowed
        stranded = ~matrix.any(axis=1)
        matrix[stranded, :actions] = allowed[stranded, :actions]
        matrix /= matrix.sum(axis=1, keepdims=True)
        return matrix

    def _table(self, choice: Choice, rows: int) -> tuple[Floats, list[str] | None]:
        """A matrix, and its columns' names unless they are the log's own."""
        given = list(choice.values()) if isinstance(choice, Mapping) else choice
        try:
            table = np.atleast_2d(np.asarray(given, np.float64))
        except (TypeError, ValueError):
            raise InvalidInput("A policy's probabilities must be numbers.") from None
        if table.ndim == 2 and len(table) in (1, rows):
            if isinstance(choice, Mapping):
                return table, list(map(str, choice))
            if table.shape[1] == len(self._codes):
                return table, None
            # Actions numbered from 0, some of which the log never chose.
            numbers = list(map(str, range(table.shape[1])))
            if self._codes.keys() <= set(numbers):
                return table, numbers
        raise InvalidInput(
            f"The policy has shape {np.shape(given)}, but must have a row for each of {rows} "
            f"decisions and a column for each of the {len(self._codes)} actions in log.actions."
        )

    def _aligned(self, table: Floats, names: list[str] | None) -> Floats:
        totals = table @ np.ones(table.shape[1])
        if not (np.abs(totals - 1).max() <= TOLERANCE and table.min() >= 0):
            valid = (np.abs(totals - 1) <= TOLERANCE) & (table >= 0).all(axis=1)
            raise InvalidInput(
                "A policy's probabilities must be at least 0 and sum to 1, not "
                f"{np.array2string(table[valid.argmin()], threshold=12, separator=', ')}."
            )
        if names is None:
            return table
        matrix = np.zeros((len(table), len(self._codes) + 1))
        for name, column in zip(names, table.T, strict=True):
            matrix[:, self._codes.get(name, -1)] += column
            if name not in self._codes and column.any():
                self.unknown.add(name)
        return matrix
