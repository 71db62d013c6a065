"""A distribution over arms as a user writes it in a spec."""

from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, NonNegativeFloat, StrictInt, StrictStr

from onlinelin.actions import Arms
from onlinelin.errors import InvalidInput
from onlinelin.parts.compiled import Floats


def _plain(given: Any) -> Any:
    return given.tolist() if isinstance(given, np.ndarray) else given


# By name, or in the arms' order. Weights are scaled to sum to 1.
Shares = Annotated[
    dict[StrictStr | StrictInt, NonNegativeFloat] | tuple[NonNegativeFloat, ...],
    BeforeValidator(_plain),
]


def distribution(shares: Shares, arms: Arms, what: str, *, at_creation: bool) -> Floats:
    """A probability for each arm. Arms that are unnamed, or were added later, get 0."""
    weights = np.zeros(len(arms.names))
    if isinstance(shares, dict):
        for name, share in shares.items():
            if at_creation or name in arms.numbers:
                weights[arms.number(name)] = share
    elif len(shares) > len(weights) or (at_creation and len(shares) < len(weights)):
        raise InvalidInput(f"{what} has {len(shares)} weights for {len(weights)} arms.")
    else:
        weights[: len(shares)] = shares
    if not 0 < weights.sum() < np.inf:
        raise InvalidInput(f"{what} needs weights with a positive, finite sum.")
    return weights / float(weights.sum())
