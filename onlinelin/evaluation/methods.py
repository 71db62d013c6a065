"""The two ways to replay: which rows a learner learns from, and which question that answers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Literal

import numpy as np

from onlinelin.checks import number
from onlinelin.errors import InvalidInput
from onlinelin.evaluation.batch import Batch, Floats
from onlinelin.evaluation.log import Log
from onlinelin.evaluation.shadow import Lesson, off_policy
from onlinelin.evaluation.survey import Survey
from onlinelin.evaluation.tally import SMALLEST_PROBABILITY
from onlinelin.parts.menu import Policy
from onlinelin.parts.streams import Stream

Method = Literal["progressive", "rejection"]

FEW_ROUNDS_EACH = 30  # With fewer outcomes than this for each action, little can be learned.


class Sieve(ABC):
    def __init__(self, log: Log, rng: Stream) -> None:
        self._log, self._rng = log, rng

    @abstractmethod
    def lesson(self, policy: Policy, name: str) -> Lesson: ...

    @abstractmethod
    def bar(self, batch: Batch) -> Floats:
        """For each row, what the learner's probability of its action must exceed to learn."""

    @abstractmethod
    def question(self, name: str, rounds: int) -> str: ...

    @abstractmethod
    def audit(self, batch: Batch, distributions: Floats) -> None:
        """See what the learner did, for `notes`."""

    @abstractmethod
    def notes(self, rounds: int) -> Iterator[str]: ...

    def _kept(self, batch: Batch) -> Floats | float:
        """Keeping each row with this chance turns a sampled log back into a fair one."""
        return (1.0 if batch.weight is None else batch.weight) / self._log.largest_weight


class Progressive(Sieve):
    def lesson(self, policy: Policy, name: str) -> Lesson:
        return off_policy(policy, name)

    def bar(self, batch: Batch) -> Floats:
        return np.where(self._rng.random(len(batch)) < self._kept(batch), -1.0, 2.0)

    def question(self, name: str, rounds: int) -> str:
        return (
            f"What mean {self._log.sense} would {name}'s choices have had, if it had learned from "
            "the logged decisions as they happened, instead of from its own?"
        )

    def audit(self, batch: Batch, distributions: Floats) -> None:
        pass

    def notes(self, rounds: int) -> Iterator[str]:
        if rounds < self._log.rows:
            yield f"The log is a sample, so the learner saw a fair one of {rounds:,} of its rows."


class Rejection(Sieve):
    """Accepts a row with chance share * own / logged probability.

    If that never passes 1, then every row is accepted with chance `share`, whatever its request and
    whatever has been learned, and an accepted action follows the learner's own distribution.
    """

    def __init__(self, log: Log, rng: Stream, share: float, exact_share: float) -> None:
        super().__init__(log, rng)
        self._share, self._exact_share = share, exact_share
        self._wanted = self._missed = 0.0

    def lesson(self, policy: Policy, name: str) -> Lesson:
        return Lesson()

    def bar(self, batch: Batch) -> Floats:
        return self._rng.random(len(batch)) * batch.probability / (self._share * self._kept(batch))

    def question(self, name: str, rounds: int) -> str:
        return (
            f"What mean {self._log.sense} would {name} have had, live from a cold start, on a "
            f"random {rounds:,} of these {self._log.rows:,} requests?"
        )

    def audit(self, batch: Batch, distributions: Floats) -> None:
        if self._share > self._exact_share:
            own = batch.of_action(distributions)
            chances = self._share * self._kept(batch) * own / batch.probability
            self._wanted += float(chances.sum())
            self._missed += float(np.maximum(chances - 1, 0).sum())

    def notes(self, rounds: int) -> Iterator[str]:
        if self._missed:
            yield (
                f"This is not exactly a live run: the log had no rows for "
                f"{self._missed / self._wanted:.2%} of the learner's choices. A share of "
                f"{self._exact_share:.3g} or less is exact."
            )
        if rounds < FEW_ROUNDS_EACH * len(self._log.actions):
            yield (
                f"It learned from only {rounds:,} rows, so this is a learner that has barely "
                f"started. The log's least probability, {self._exact_share:.3g}, is the share of "
                "rows that rejection can use exactly."
            )


def method_named(method: str, log: Log, survey: Survey, share: float | None, rng: Stream) -> Sieve:
    if method == "rejection":
        exact = max(survey.least_probability, SMALLEST_PROBABILITY)
        share = exact if share is None else number(share, "`share`")
        if not SMALLEST_PROBABILITY <= share <= 1:
            raise InvalidInput(f"The share of rows to accept must lie in (0, 1]; got {share:g}.")
        return Rejection(log, rng, share, exact)
    if method != "progressive":
        raise InvalidInput(f'The method must be "progressive" or "rejection"; got {method!r:.80}.')
    if share is not None:
        raise InvalidInput('`share` applies only to method="rejection".')
    return Progressive(log, rng)
