"""What `observe` takes for one decision, and how it becomes the floats that a kernel reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from onlinelin.checks import floats
from onlinelin.errors import InvalidInput
from onlinelin.parts.compiled import Floats


@dataclass(frozen=True)
class Feedback:
    """`width` numbers, each within [low, high]. Feedback of another shape is a subclass."""

    names_parts: ClassVar[bool] = False  # Whether a row must `match` its action.

    low: float
    high: float
    width: int = 1
    advice: str = ""  # For a loss that is out of range.

    def row(self, loss: Any) -> bytes:
        """The floats for one decision."""
        return self.table(loss, None).tobytes()

    def table(self, losses: Any, count: int | None) -> Floats:
        """A row for each of `count` decisions, or for a lone one if `count` is None."""
        values = floats(losses, "A loss")
        each = () if self.width == 1 else (self.width,)
        if values.shape != (each if count is None else (count, *each)):
            wanted = f"{self.width} numbers" if each else "one number"
            batch = "" if count is None else f" for each of {count} decisions"
            raise InvalidInput(f"A loss must be {wanted}{batch}; got shape {values.shape}.")
        self.check_range(values, "A loss")
        return values.reshape(-1, self.width)

    def missing(self, loss: float) -> Floats:
        """The row for a decision that is settled with `missing_loss`."""
        row = np.full(self.width, loss)
        self.check_range(row, "A `missing_loss`")
        return row

    def match(self, action: Sequence[float], row: Sequence[float]) -> None:
        """Raise if the row cannot be the outcome of this action."""

    def detail(self, action: Floats, row: Floats) -> list[float] | None:
        """What a log shows of a row that is wider than one number."""
        return list(row.tolist())

    def check_range(self, values: Floats, what: str) -> None:
        outside = values[(values < self.low) | (values > self.high)]
        if outside.size:
            raise InvalidInput(
                f"{what} of {outside[0]:g} is outside the range [{self.low:g}, {self.high:g}], "
                f"so nothing was changed. {self.advice}".rstrip()
            )


@dataclass(frozen=True)
class Vector(Feedback):
    """A loss for each arm, or a gradient, whose Euclidean length may be bounded too."""

    length: float | None = None

    def table(self, losses: Any, count: int | None) -> Floats:
        values = floats(losses, "A loss")
        if self.width == 1 and values.shape == (*([] if count is None else [count]), 1):
            values = values[..., 0]
        return super().table(values, count)

    def check_range(self, values: Floats, what: str) -> None:
        super().check_range(values, what)
        if self.length is None or np.vdot(values, values) <= self.length * self.length:
            return
        longest = np.linalg.norm(values.reshape(-1, self.width), axis=1).max(initial=0)
        if longest > self.length * (1 + 1e-9):  # A normalised vector can be a rounding too long.
            raise InvalidInput(
                f"{what} of length {longest:g} is past the gradient bound of {self.length:g}, "
                f"so nothing was changed. {self.advice}".rstrip()
            )
