"""Settled decisions as columns. Each column is computed when it is first asked for."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from onlinelin.actions import Arms
from onlinelin.operations.tickets import Indices, Mask, Tickets
from onlinelin.parts.compiled import Floats
from onlinelin.parts.kernel import MASK_BITS
from onlinelin.serving import records as layout
from onlinelin.serving.controls import Setup
from onlinelin.serving.decisions import Signer
from onlinelin.serving.records import KEY_BYTES, Flag, Settled


@dataclass(frozen=True)
class Batch:
    records: Tickets
    settled_at: Floats  # Times are seconds since 1970.
    setup: Setup  # As of the newest of them or later, so it names all their arms.
    signer: Signer

    def __len__(self) -> int:
        return len(self.records)

    def take(self, rows: Indices | Mask) -> Self:
        return replace(self, records=self.records.take(rows), settled_at=self.settled_at[rows])

    def followed_by(self, others: "list[Batch]") -> Self:
        parts: list[Batch] = [self, *others]
        return replace(
            self,
            records=Tickets.join([part.records for part in parts]),
            settled_at=np.concatenate([part.settled_at for part in parts]),
        )

    @property
    def decided_at(self) -> Floats:
        return self.records.time

    @cached_property
    def keys(self) -> list[bytes]:
        return layout.rows(self.records.block(0, KEY_BYTES // 8))

    @cached_property
    def ids(self) -> list[str]:
        return list(map(self.signer.sign, self.keys))

    @cached_property
    def action_words(self) -> Floats:
        """A row for each decision, as kernels hold it. For arms, the arm's number."""
        width = self.setup.definition.actions.width
        return self.records.block(self.records.integer(layout.CONTEXT_END), width)

    @cached_property
    def named(self) -> Mask:
        """False for an arm that a restore has since undone, but a worker had already chosen."""
        actions = self.setup.definition.actions
        most = actions.units if isinstance(actions, Arms) else np.inf
        return self.action_words[:, 0] < most

    @cached_property
    def actions(self) -> Any:
        """As `Decisions.actions`."""
        return self.setup.definition.actions.decode_many(self.action_words)

    @cached_property
    def probabilities(self) -> Floats:
        return self.records.number(layout.PROBABILITY)

    def flagged(self, flag: Flag) -> Mask:
        flagged: Mask = self.records.integer(layout.FLAGS) & flag != 0
        return flagged

    @cached_property
    def settled(self) -> Indices:
        """How each ended, as values of `Settled`."""
        return self._settlements[:, 0].astype(np.intp)

    @cached_property
    def feedback(self) -> Floats:
        """A row of what was observed for each; NaN if it was dropped or cancelled."""
        has_loss = self.settled[:, None] <= Settled.EXPIRED
        return np.where(has_loss, self._settlements[:, 1:], np.nan)

    @cached_property
    def losses(self) -> Floats:
        """The loss of each; NaN if it was dropped or cancelled."""
        return self.feedback[:, 0]

    @cached_property
    def _settlements(self) -> Floats:
        width = 1 + self.setup.definition.feedback.width
        return self.records.block(self.records.integer(layout.NOTE_END), width)

    @cached_property
    def contexts(self) -> list[str | None]:
        words, _ = self.records.section(layout.CONTEXT_END)
        if not words.size:
            return [None] * len(self)
        return [key.rstrip(b"\0").decode() or None for key in layout.rows(words)]

    def eligible(self) -> tuple[list[list[Any] | None], Indices]:
        """The different sets of names that were eligible, None for all, and which each row had."""
        actions = self.setup.definition.actions
        names = unit_names(self.setup)
        added = np.array(self.setup.added)
        later = len(added) - added.searchsorted(self.records.integer(layout.EPOCH), side="right")
        closed, _ = self.records.section(layout.CLOSED_END)
        cases = np.column_stack([actions.units - later, closed]).astype(np.int64)
        whole_rows = cases.view(f"V{8 * cases.shape[1]}")[:, 0]
        _, first, which = np.unique(whole_rows, return_index=True, return_inverse=True)
        sets: list[list[Any] | None] = []
        for case in cases[first]:
            usable = np.arange(len(names)) < case[0]
            bits = (case[1:, None] >> np.arange(MASK_BITS) & 1).ravel()[: len(names)]
            usable[bits.nonzero()] = False
            sets.append(None if usable.all() else [names[unit] for unit in usable.nonzero()[0]])
        return sets, which


def unit_names(setup: Setup) -> list[Any]:
    """By number, including arms that were removed."""
    actions = setup.definition.actions
    return list(actions.names if isinstance(actions, Arms) else actions.numbers)


def label(name: Any) -> str:
    """A unit's name as text. An edge is written `fra>sfo`."""
    return ">".join(map(str, name)) if isinstance(name, tuple) else str(name)
