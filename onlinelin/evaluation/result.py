"""What `evaluate` or `replay` found."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from onlinelin.evaluation.intervals import Estimate
from onlinelin.evaluation.rules import Sense

if TYPE_CHECKING:
    from onlinelin.algorithms import Algorithm
    from onlinelin.serving.learner import Learner

Verdict = Literal["better", "worse", "cannot tell"]


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """A policy's mean loss or reward per decision, had it made the log's decisions.

    Every estimate is in the log's own sense and unit.
    """

    sense: Sense
    confidence: float
    rows: int
    effective_rows: float
    """How many rows of the policy's own log would be about as informative."""
    largest_weight: float
    mean_weight: float
    """Near 1 when the probabilities are right and the log covers the policy."""
    uncovered: float
    """The share of the policy's choices on which the log has nothing to say."""
    logged: Estimate
    """The mean of the policy that made the log."""
    ips: Estimate
    snips: Estimate
    dm: Estimate
    dr: Estimate
    anytime: Estimate
    """Valid however often you look at a growing log."""
    difference: Estimate
    """`dr` minus `logged`, paired row by row. The verdict is read from its interval."""
    verdict: Verdict
    more_rows: int | None
    """About how many more rows would give a verdict, if the difference is as estimated.

    None when there is a verdict already, or when no number of rows like these would give one.
    """
    notes: tuple[str, ...]
    """Reasons for caution, in words."""

    def __str__(self) -> str:
        ours, logged = (
            f"{estimate.value:.4g} ({estimate.low:.4g} to {estimate.high:.4g})"
            for estimate in (self.dr, self.logged)
        )
        more = f" It would take about {self.more_rows:,} more rows." if self.more_rows else ""
        lines = (
            f"Mean {self.sense} {ours}, against {logged} as logged.",
            f"Verdict at {100 * self.confidence:g}% confidence: {self.verdict}.{more}",
        )
        return "\n".join((*lines, *self.notes))


@dataclass(frozen=True, kw_only=True)
class Replay(Evaluation):
    """The evaluation of a learner's choices, row by row, as it learned."""

    estimate: Estimate
    """The answer to `question`. It is the doubly robust estimate."""
    question: str
    algorithm: "Algorithm"
    method: str
    rounds: int
    """How many rows the learner learned from."""
    given: tuple[str, ...]
    """What it was told of each request, in words."""
    action_feature_names: tuple[str, ...] = field(repr=False)
    """The columns of the action features that it was given."""
    warm_start: Callable[[], "Learner"] = field(repr=False, compare=False)
    """Makes a new learner that knows what the replayed one learned, with fresh entropy."""

    def __str__(self) -> str:
        return f"{self.question}\n{super().__str__()}"

    @cached_property
    def learner(self) -> "Learner":
        """A `warm_start` that is made on first use, since serving has its own code to compile."""
        return self.warm_start()
