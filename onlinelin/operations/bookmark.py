"""Which of a learner's decisions have been read, as text that can be kept between runs."""

import base64
import math
from dataclasses import astuple, dataclass

import numpy as np

from onlinelin.errors import InvalidInput
from onlinelin.operations.history import START
from onlinelin.operations.tickets import Indices, Mask
from onlinelin.parts.compiled import Floats
from onlinelin.serving import codec
from onlinelin.sharing.store import NOWHERE, Cursor


@dataclass(frozen=True)
class Bookmark:
    learner: str  # A signature that only this learner makes.
    cursor: Cursor = NOWHERE  # The end of the log at the last reading.
    position: int = START  # Of the first entry with a decision that is still to be read.
    # Each reading took what was logged by a position and decided before a time. A decision that
    # reaches the store late can move that time back, so more than the last may matter.
    cuts: tuple[tuple[int, float], ...] = ()
    floor: float = -math.inf  # Decisions from before this are incomplete in the log.
    newest: float = -math.inf  # Of those that were read.
    counted: int = 0  # How many were read, or reported as missing.

    def covers(self, decided_at: Floats, logged_by: Indices) -> Mask:
        covered = np.zeros(len(decided_at), dtype=bool)
        for position, time in self.cuts:
            covered |= (logged_by <= position) & (decided_at < time)
        return covered

    def text(self) -> str:
        return base64.urlsafe_b64encode(codec.seal({"bookmark": astuple(self)})).decode()

    @classmethod
    def parse(cls, text: str) -> "Bookmark":
        try:
            fields = codec.unseal(base64.urlsafe_b64decode(text))["bookmark"]
        except (ValueError, TypeError, KeyError):
            raise InvalidInput("That is not a bookmark from an earlier export.") from None
        learner, cursor, position, cuts, *others = fields
        return cls(learner, Cursor(*cursor), position, tuple(map(tuple, cuts)), *others)
