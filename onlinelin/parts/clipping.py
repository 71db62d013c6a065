"""Keeping one freak loss from swamping every mean and variance, with no range given."""

from typing import NamedTuple

import numpy as np

from onlinelin.parts.compiled import Learned, compiled, part

# A loss may lie this many ranges beyond the range so far. The range so grows threefold with each
# clipped loss, and a real change of scale is followed within a few.
_REACH = 2.0
# A lone value is a freak if it is this many times further than the other from the third. Ordinary
# losses are rarely so uneven, and all that is forgotten is one loss and some equal ones.
_FREAK = 100.0
# Anything smaller counts as 0, so that no squared difference underflows.
_SMALLEST = 1e-100

# The last two count the losses at each end, until a third value has judged them.
_SEEN, _LEAST, _MOST, _AT_LEAST, _AT_MOST = range(5)


@compiled
def _flushed(loss: float) -> float:
    return loss if abs(loss) >= _SMALLEST else 0.0


@part
class Clipper(NamedTuple):
    extent: Learned

    def has_spread(self) -> bool:
        """Whether two different losses have been seen."""
        return bool(self.extent[_MOST] > self.extent[_LEAST])

    def exposes_freak(self, loss: float) -> bool:
        """Let the third distinct value judge the first two, which nothing could clip.

        If one was a freak, the range forgets it and so must the caller.
        """
        extent, loss = self.extent, _flushed(loss)
        least, most = extent[_LEAST], extent[_MOST]
        if min(extent[_AT_LEAST], extent[_AT_MOST]) > 1 or not self.has_spread():
            return False
        low = loss - least < most - loss
        near, lone = (least, extent[_AT_MOST] < 2) if low else (most, extent[_AT_LEAST] < 2)
        if loss == near:
            extent[_AT_LEAST if low else _AT_MOST] += 1
            return False
        extent[_AT_LEAST] = extent[_AT_MOST] = 2
        if not lone or _FREAK * abs(loss - near) >= most - least:
            return False
        extent[_LEAST] = extent[_MOST] = near
        return True

    def clipped(self, loss: float) -> float:
        extent, loss = self.extent, _flushed(loss)
        least, most = (extent[_LEAST], extent[_MOST]) if extent[_SEEN] else (loss, loss)
        if most > least:
            loss = min(max(loss, least - _REACH * (most - least)), most + _REACH * (most - least))
        elif loss != least:
            extent[_AT_LEAST] = extent[_SEEN] if loss > least else 1
            extent[_AT_MOST] = extent[_SEEN] if loss < least else 1
        extent[_SEEN] += 1
        extent[_LEAST], extent[_MOST] = min(least, loss), max(most, loss)
        return loss


def clipper() -> Clipper:
    return Clipper(np.zeros(5))
