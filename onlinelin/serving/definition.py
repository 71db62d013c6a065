"""What a learner is, as its user defined it: checked once, and then never changed in place."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from onlinelin import limits
from onlinelin.actions import ActionSet, Arms
from onlinelin.actions.arms import Name
from onlinelin.algorithms import Algorithm
from onlinelin.algorithms.base import Range, default_algorithm
from onlinelin.algorithms.feedback import Feedback
from onlinelin.checks import floats, number, seconds
from onlinelin.errors import InvalidInput, InvalidState
from onlinelin.parts.compiled import Floats
from onlinelin.serving import codec
from onlinelin.serving.records import PLAIN_SETTLEMENT, Settled, action_words, rows

Actions = ActionSet | Iterable[Name]
_NUMPY = np.number, np.bool_


class Unset:
    """Tells an omitted `missing_loss` from None, which means to drop the decision."""

    def __repr__(self) -> str:
        return "<unset>"


UNSET = Unset()
CANCELLED: Any = object()  # In place of a loss.
_OBSERVED = np.float64(Settled.OBSERVED).tobytes()
WAIT_ADVICE = (
    "For clicks, try wait=1800, missing_loss=0.0; for latencies, the timeout as both; "
    "missing_loss=None drops unanswered decisions."
)


@dataclass(frozen=True)
class Definition:
    actions: ActionSet
    algorithm: Algorithm
    loss_range: Range | None
    wait: float | None
    missing_loss: float | None
    min_probability: float

    def __post_init__(self) -> None:
        self.unanswered()  # Refuses a `missing_loss` that is out of range.
        floor, arms = self.min_probability, len(self.actions.numbers)
        if floor and not arms:
            raise InvalidInput("`min_probability` applies only to arms.")
        if not 0 <= floor * arms <= 1 + 1e-12:
            raise InvalidInput(
                f"With {arms} arms, `min_probability` must lie in [0, {1 / arms:.6g}]; got {floor}."
            )

    @cached_property
    def feedback(self) -> Feedback:
        return self.algorithm.feedback(self.actions, self.loss_range)

    @cached_property
    def plain_range(self) -> Range:
        """Where a bare number is a valid loss as it is; empty if feedback has another shape."""
        feedback = self.feedback
        plain = type(feedback) is Feedback and feedback.width == 1
        return (feedback.low, feedback.high) if plain else (1.0, 0.0)

    def settlement(self, loss: Any, tickets: Iterable[bytes] = ()) -> bytes:
        """The settlement for a loss, or for `CANCELLED`. For `tickets`, see `settlements`."""
        if loss is CANCELLED:
            return self._empty(Settled.CANCELLED)
        low, high = self.plain_range
        loss = loss.item() if isinstance(loss, _NUMPY) else loss
        if isinstance(loss, float | int) and low <= loss <= high:
            return PLAIN_SETTLEMENT.pack(Settled.OBSERVED, loss)
        row = self.feedback.row(loss)
        if self.feedback.names_parts:
            self._match([row], tickets)
        return _OBSERVED + row

    def settlements(self, losses: Any, count: int, tickets: Iterable[bytes] = ()) -> Floats:
        """A row with the settlement for each of `count` losses.

        `tickets` has each one's ticket, or nothing where that is not at hand. It is read only if
        losses name the parts of an action.
        """
        table = self.feedback.table(losses, count)
        if self.feedback.names_parts:
            self._match(rows(table), tickets)
        return _settlements(Settled.OBSERVED, table)

    def _match(self, losses: list[bytes], tickets: Iterable[bytes]) -> None:
        for row, ticket in zip(losses, tickets, strict=False):
            if ticket:
                words = np.frombuffer(ticket)
                self.feedback.match(words[action_words(words)].tolist(), memoryview(row).cast("d"))

    def unanswered(self) -> bytes:
        """The settlement of a decision whose outcome never came."""
        if self.missing_loss is None:
            return self._empty(Settled.DROPPED)
        return _settlements(
            Settled.EXPIRED, self.feedback.missing(self.missing_loss)[None]
        ).tobytes()

    def _empty(self, how: Settled) -> bytes:
        return _settlements(how, np.zeros((1, self.feedback.width))).tobytes()

    def dump(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)} | {
            "actions": [type(self.actions).__name__, self.actions.arguments()],
            "algorithm": [type(self.algorithm).__name__, self.algorithm.model_dump()],
        }

    def differences(self, wanted: "Definition") -> list[str]:
        """How `wanted` differs from this learner as it now stands."""
        standing = replace(self, actions=self.actions.standing())
        ours, theirs = standing.dump(), wanted.dump()
        return [
            f"{name} is {getattr(standing, name)!r}, not {getattr(wanted, name)!r}"
            + (" (or the details differ)" if name == "actions" else "")
            for name in (field.name for field in fields(self))
            if codec.pack(ours[name]) != codec.pack(theirs[name])
        ]


def define(
    actions: Actions,
    algorithm: Algorithm | None = None,
    *,
    loss_range: Any = None,
    wait: Any = None,
    missing_loss: Any = UNSET,
    min_probability: Any = 0.0,
) -> Definition:
    """Check what a user gave, and fill in the defaults."""
    if algorithm is not None and not isinstance(algorithm, Algorithm):
        raise InvalidInput(f"The algorithm must be a spec such as Exp3(); got {algorithm!r:.80}.")
    if wait is not None and missing_loss is UNSET:
        raise InvalidInput(f"`wait` needs `missing_loss` too. {WAIT_ADVICE}")
    if missing_loss is UNSET:
        missing_loss = None
    if wait is None and missing_loss is not None:
        raise InvalidInput(f"`missing_loss` needs `wait` too. {WAIT_ADVICE}")
    actions = actions if isinstance(actions, ActionSet) else Arms(actions)
    return Definition(
        actions,
        algorithm or default_algorithm(actions),
        None if loss_range is None else _range(loss_range),
        None if wait is None else seconds(wait, "`wait`"),
        None if missing_loss is None else number(missing_loss, "`missing_loss`"),
        number(min_probability, "`min_probability`"),
    )


def load_definition(saved: dict[str, Any]) -> Definition:
    options = dict(saved)
    (kind, arguments), (spec, settings) = options.pop("actions"), options.pop("algorithm")
    for name, known in (kind, ActionSet.kinds), (spec, Algorithm.kinds):
        if name not in known:
            raise InvalidState(
                f"The saved learner uses {name!r:.80}, which this process does not know. "
                "Import the module that defines it, or upgrade onlinelin."
            )
    actions = ActionSet.kinds[kind].restore(arguments)
    return define(actions, Algorithm.kinds[spec](**settings), **options)


def _settlements(how: Settled, losses: Floats) -> Floats:
    return np.column_stack([np.full(len(losses), float(how)), losses])


def _range(given: Any) -> Range:
    ends = floats(given, "`loss_range`")
    if (
        ends.shape != (2,)
        or np.abs(ends).max() > limits.LOSS
        or ends[1] - ends[0] < 1 / limits.LOSS
    ):
        raise InvalidInput(
            f"`loss_range` must be (low, high), with low < high and both within {limits.LOSS:g}; "
            f"got {given!r:.80}."
        )
    return float(ends[0]), float(ends[1])
