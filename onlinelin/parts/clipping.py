"""Keeping one freak loss from swamping every mean and variance, with no range given."""

from typing import NamedTuple

import numpy as np

from onlinelin.parts.compiled import Learned, part

# A loss may lie this many ranges beyond the range so far. The range so grows threefold with each
# clipped loss, and a real change of scale is followed within a few.
_REACH = 2.0
# One of the first two losses is a freak if it is this many times further than the other from the
# third. Ordinary losses are rarely so uneven, and forgetting two costs nothing.
_FREAK = 100.0

_SEEN, _LEAST, _MOST = range(3)


@part
class Clipper(NamedTuple):
    extent: Learned

    def has_spread(self) -> bool:
        """Whether two different losses have been seen."""
        return bool(self.extent[_MOST] > self.extent[_LEAST])

    def exposes_freak(self, loss: float) -> bool:
        """Let the third loss judge the first two, which nothing could clip.

        If one was a freak, the range forgets it and so must the caller.
        """
        if self.extent[_SEEN] != 2:
            return False
        least, most = self.extent[_LEAST], self.extent[_MOST]
        near = least if loss - least < most - loss else most
        if _FREAK * abs(loss - near) >= most - least:
            return False
        self.extent[_LEAST] = self.extent[_MOST] = near
        return True

    def clipped(self, loss: float) -> float:
        extent = self.extent
        least, most = (extent[_LEAST], extent[_MOST]) if extent[_SEEN] else (loss, loss)
        if most > least:
            loss = min(max(loss, least - _REACH * (most - least)), most + _REACH * (most - least))
        extent[_SEEN] += 1
        extent[_LEAST], extent[_MOST] = min(least, loss), max(most, loss)
        return loss


def clipper() -> Clipper:
    return Clipper(np.zeros(3))
