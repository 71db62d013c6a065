"""The features of one request, as they ride in a ticket.

The section is empty if there are none. Otherwise it holds four counts: of context values, of
their ids (0 for an array, whose values go by position), and of the columns and rows of the arms'
features. The values follow, then the ids, then the rows. Whatever is left is the features' names,
for logs: UTF-8, each followed by a zero byte.
"""

from typing import NamedTuple

import numpy as np

from onlinelin.errors import InvalidInput
from onlinelin.parts.compiled import Floats, Learned, compiled, part

COUNTS = 4
_NAMED = -1  # In place of a length, for a context that is a dict.


class Request(NamedTuple):
    values: Floats
    ids: Floats  # Positive whole numbers below 2**48, each a hash of a feature's name.
    columns: int
    rows: Floats  # Arm i's features start at i * columns. Arms added since the draw have none.


@compiled
def request_of(section: Floats) -> Request:
    """Views of a ticket's features. None reaches past the section, whatever it holds."""
    values = ids = columns = rows = 0
    if len(section) >= COUNTS:
        values, ids, columns, rows = (
            _count(section[0]),
            _count(section[1]),
            _count(section[2]),
            _count(section[3]),
        )
    rest = section[COUNTS:]
    return Request(
        rest[:values], rest[values:][:ids], columns, rest[values:][ids:][: rows * columns]
    )


@compiled
def _count(word: float) -> int:
    return int(min(max(word, 0.0), 2.0**30))


class Shape(NamedTuple):
    """What a policy's `check_request` is told of a request before it is drawn for."""

    values: int
    named: bool
    columns: int


@part
class Habit(NamedTuple):
    """The form of context and the number of columns that requests have had; 0 until one has.

    The first outcome fixes them for every worker. Until then, each goes by its own first request.
    """

    agreed: Learned
    presumed: Floats

    def adopts(self, request: Request) -> bool:
        """Note an outcome's request. False if it has other columns than the agreed ones."""
        if not self.agreed[0]:
            self.agreed[0] = _NAMED if len(request.ids) else len(request.values)
        if not self.agreed[1]:
            self.agreed[1] = request.columns
        return bool(self.agreed[1] == request.columns)

    def expect(self, shape: Shape) -> None:
        """Refuse a request of another form. Runs as Python."""
        form = _NAMED if shape.named else shape.values
        usual, columns = (
            int(agreed or presumed)
            for agreed, presumed in zip(self.agreed.tolist(), self.presumed.tolist(), strict=True)
        )
        if usual and form != usual:
            raise InvalidInput(
                f"This learner's `context` is {_described(usual)}; got {_described(form)}."
            )
        if columns and shape.columns != columns:
            raise InvalidInput(
                f"This learner's `features` have {columns} columns; got {shape.columns or 'none'}."
            )
        self.presumed[0], self.presumed[1] = form, shape.columns


def habit() -> Habit:
    return Habit(np.zeros(2), np.zeros(2))


def _described(form: int) -> str:
    if form == _NAMED:
        return "a dict of features"
    return f"an array of length {form}" if form else "no features"
