"""Blank tickets: a request, checked and written down, with room for the decision."""

from dataclasses import dataclass
from typing import Any

from onlinelin import limits
from onlinelin.errors import InvalidInput
from onlinelin.parts.compiled import Floats
from onlinelin.parts.kernel import Kernel, pack_mask
from onlinelin.parts.request import COUNTS
from onlinelin.serving import records
from onlinelin.serving.controls import Setup
from onlinelin.serving.query import Query, features_section, is_named, key_section, shape_of
from onlinelin.serving.records import Flag

_NOTHING = Query()


@dataclass(slots=True)
class Blank:
    row: Floats
    action: Any  # A view of the action in `row` that is quick to read.
    key: bytes


class Blanks:
    """For one setup. A draw overwrites a blank, so one that says no more than a key is reused."""

    def __init__(self, setup: Setup, kernel: Kernel, flags: int) -> None:
        self._setup, self._actions = setup, setup.definition.actions
        algorithm = setup.definition.algorithm
        flags |= Flag.FROZEN if setup.frozen else 0
        self._flags = int(flags | (Flag.DENSITY if algorithm.has_density(self._actions) else 0))
        self._note_width = kernel.note_width()
        self._paused = self._closed(None)
        # A policy that reads a request's features has `check_request`, which runs as Python.
        self._check = getattr(getattr(kernel, "policy", kernel), "check_request", None)
        self._checked: tuple[bytes, bool] | None = None  # The shape that it passed last.
        self._by_key: dict[str, Blank] = {}
        self.plain = None if self._check else self.make(None)

    def make(self, asked: Query | None) -> Blank:
        eligible, key, context, features = asked or _NOTHING
        reusable = eligible is context is features is self._check is None
        if reusable and key in self._by_key:
            return self._by_key[key]
        closed = self._paused if eligible is None else self._closed(eligible)
        request = closed, self._features(context, features), key_section(key) if key else b""
        width = self._actions.width
        row = records.blank(self._setup.epoch, self._flags, request, width, self._note_width)
        end = row.size - self._note_width
        blank = Blank(row, row[0, end - width : end].data, request[2])
        if reusable and len(self._by_key) <= limits.CONTEXTS:
            self._by_key[key] = blank
        return blank

    def _closed(self, eligible: Any) -> bytes:
        return pack_mask(self._actions.closed(self._setup.paused, eligible)).tobytes()

    def _features(self, context: Any, features: Any) -> bytes:
        section = features_section(context, features, self._actions)
        if self._check:
            shape = section[: 8 * COUNTS], is_named(context)
            if shape != self._checked:
                self._check(shape_of(*shape))
                self._checked = shape
        elif section:
            raise InvalidInput(
                f"{type(self._setup.definition.algorithm).__name__} does not use a request's "
                "features. Give `context` as text, for a model of its own for each value, or make "
                "the learner with an algorithm that does, such as SquareCB()."
            )
        return section
