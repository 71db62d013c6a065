"""Blank tickets: a request, checked and written down, with room for the decision."""

from dataclasses import dataclass
from typing import Any

from onlinelin import limits
from onlinelin.actions import Arms
from onlinelin.errors import InvalidInput
from onlinelin.parts.compiled import Floats
from onlinelin.parts.kernel import Kernel, pack_mask
from onlinelin.parts.request import COUNTS
from onlinelin.serving import records
from onlinelin.serving.controls import Setup
from onlinelin.serving.query import Query, features_section, is_named, key_section, shape_of
from onlinelin.serving.records import Flag

_NOTHING, _COUNTS = Query(), 8 * COUNTS
# A blank of each size is kept for reuse, up to this many, with this many bytes of features.
_MOST_KEPT, _LARGEST_KEPT = 500, 16_384


@dataclass(slots=True)
class Blank:
    row: Floats
    action: Any  # A view of the action in `row` that is quick to read.
    request: memoryview  # Of the bytes of the request's three sections.
    key: bytes


class Blanks:
    """For one setup. A blank is good until the next is made: most are the same few, rewritten."""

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
        self._keys: dict[str, bytes] = {"": b""}
        self._by_size: dict[tuple[int, int, int], Blank] = {}
        self.plain = None if self._check else self._new(self._paused, b"", b"")

    def make(self, asked: Query | None) -> Blank:
        eligible, name, context, features = asked or _NOTHING
        closed = self._paused if eligible is None else self._closed(eligible)
        key, section = self._keys.get(name), b""
        if key is None:
            key = self._new_key(name)
        if self._check:
            section = features_section(context, features, self._actions)
            if (shape := (section[:_COUNTS], is_named(context))) != self._checked:
                self._check(shape_of(*shape))
                self._checked = shape
        elif not (context is features is None):
            raise self._unread()
        blank = self._by_size.get(sizes := (len(closed), len(section), len(key)))
        if blank is None:
            blank = self._new(closed, section, key)
            if len(section) <= _LARGEST_KEPT and len(self._by_size) < _MOST_KEPT:
                self._by_size[sizes] = blank
        blank.request[:], blank.key = closed + section + key, key
        return blank

    def _new(self, closed: bytes, features: bytes, key: bytes) -> Blank:
        width, epoch = self._actions.width, self._setup.epoch
        row = records.blank(epoch, self._flags, (closed, features, key), width, self._note_width)
        end = row.size - self._note_width
        written = row[0, records.HEADER_WORDS : end - width].view("B").data
        return Blank(row, row[0, end - width : end].data, written, key)

    def _closed(self, eligible: Any) -> bytes:
        return pack_mask(self._actions.closed(self._setup.paused, eligible)).tobytes()

    def _new_key(self, name: str) -> bytes:
        algorithm = self._setup.definition.algorithm
        if getattr(algorithm, "horizon", None):
            raise InvalidInput(
                f"This {type(algorithm).__name__} is tuned for a horizon, but nobody knows how "
                "many rounds each context key will get. Make the learner without `horizon`."
            )
        key = key_section(name)
        if len(self._keys) <= limits.CONTEXTS:
            self._keys[name] = key
        return key

    def _unread(self) -> InvalidInput:
        advice = (
            "Make the learner with SquareCB, as in Learner(names, SquareCB()), and pass the "
            "request's features as `context` and the arms' as `features`. Or give"
            if isinstance(self._actions, Arms)
            else "Give"
        )
        return InvalidInput(
            f"{type(self._setup.definition.algorithm).__name__} does not read a request's "
            f"features, so nothing was chosen. {advice} `context` as one text or integer, such as "
            "'mobile', for a separate model for each value."
        )
