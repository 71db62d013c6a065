"""What the numbers in a row must satisfy, wherever the row came from."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from onlinelin.errors import InvalidInput
from onlinelin.evaluation.batch import Floats

Sense = Literal["loss", "reward"]
Range = tuple[float, float]

LARGEST_LOSS = 1e100
LARGEST_WEIGHT = 1e12
ROUNDING = 1e-6  # Other systems keep probabilities in single precision.


class Fault(NamedTuple):
    """The rows in which one column breaks one rule."""

    rows: NDArray[np.bool_]
    column: str
    rule: str


def checked_range(loss_range: Range | None) -> Range | None:
    if loss_range is None:
        return None
    try:
        low, high = map(float, loss_range)
    except (TypeError, ValueError):
        low = high = np.nan
    if not -LARGEST_LOSS <= low < high <= LARGEST_LOSS:
        raise InvalidInput(f"loss_range must be two finite numbers, low first, not {loss_range!r}.")
    return low, high


def faults(
    probability: Floats,
    loss: Floats,
    weight: Floats | None,
    *,
    sense: Sense,
    loss_range: Range | None,
    density: bool = False,
) -> Iterator[Fault]:
    """Each test is written so that NaN fails it."""
    if density:
        valid, rule = (probability > 0) & (probability < np.inf), "a finite density above 0"
    else:
        valid, rule = (probability > 0) & (probability <= 1 + ROUNDING), "above 0 and at most 1"
    yield Fault(~valid, "probability", rule)

    low, high = loss_range or (-LARGEST_LOSS, LARGEST_LOSS)
    rule = f"within loss_range {loss_range}" if loss_range else "a number within ±1e100"
    if loss_range and sense == "reward":
        rule += " once negated (clicks have loss_range (-1, 0))"
    yield Fault(~((loss >= low) & (loss <= high)), sense, rule)

    if weight is not None:
        valid = (weight >= 1 / LARGEST_WEIGHT) & (weight <= LARGEST_WEIGHT)
        yield Fault(~valid, "weight", "a positive number, from 1e-12 to 1e12")
