"""Losses whose noise has no bound."""

from typing import NamedTuple, Protocol

from onlinelin.parts.compiled import part
from onlinelin.parts.kernel import LossMap


class Units(Protocol):
    def apply(self, loss: float) -> float:
        """A user's loss, in the range that a theorem assumes."""


@part
class Clipped(NamedTuple):
    """Maps a range that rarely fails to hold the loss to [-1, 1], and clips when it does fail."""

    inner: LossMap

    def apply(self, loss: float) -> float:
        return min(max(self.inner.apply(loss), -1.0), 1.0)
