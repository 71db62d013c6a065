"""What a request says about the choice to be made."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

# A key, which has a learner of its own; or features of the request, by name or in order.
Context = str | Mapping[str, Any] | ArrayLike


class Query(NamedTuple):
    eligible: Iterable[Any] | None = None
    context: Context | None = None
    features: ArrayLike | None = None  # Of the arms, for this request alone.


def query(
    eligible: Iterable[Any] | None, context: Context | None, features: ArrayLike | None
) -> Query | None:
    """None for a request that says nothing, which can reuse one blank ticket."""
    if eligible is None and context is None and features is None:
        return None
    # A redraw reads the names again.
    return Query(list(eligible) if isinstance(eligible, Iterator) else eligible, context, features)
