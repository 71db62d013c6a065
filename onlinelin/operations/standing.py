"""A learner at one moment, as plain data."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from onlinelin.operations.batch import Batch
from onlinelin.operations.tickets import Indices, Tickets
from onlinelin.parts.compiled import Floats
from onlinelin.serving import codec
from onlinelin.serving.controls import Control, Setup, load_setup
from onlinelin.serving.decisions import Signer
from onlinelin.serving.entries import CONTROL, RECORDS, Entry, entries
from onlinelin.serving.records import Settled
from onlinelin.sharing.store import Cursor, Reply


@dataclass(frozen=True)
class Standing:
    setup: Setup
    signer: Signer
    cursor: Cursor  # The end of its log.
    now: float  # By the learner's own clock.
    counts: Floats  # Of settled decisions, by `Settled`.
    open: int
    oldest: float  # When the first to arrive of the open decisions was made.
    refused: dict[str, int]  # Outcomes that changed nothing, by `Outcome`.
    probabilities: list[float] | None = None  # Of the arms, if the snapshot is up to date.
    snapshot_bytes: int = 0

    @classmethod
    def of(cls, reply: Reply) -> "Standing":
        """From a snapshot and the log since: its records are counted, and not learned from."""
        state, logged = codec.unseal(reply.snapshot), list(entries(reply.log))
        with codec.reading():
            setup = load_setup(state)
            for entry in logged:
                if entry.kind == CONTROL:
                    setup = replace(control_in(entry).apply(setup), epoch=setup.epoch + 1)
            saved = cls(
                setup,
                Signer(state["secret"]),
                reply.cursor,
                reply.now,
                state["counts"],
                reply.open,
                reply.oldest,
                {"duplicate": reply.duplicate, "late": reply.late, "unknown": reply.unknown},
                None if logged else state["shares"],
                len(reply.snapshot),
            )
        since = np.bincount(saved.read(logged)[0].settled, minlength=len(Settled))
        return replace(saved, counts=saved.counts + since)

    def overview(self) -> dict[str, Any]:
        """Plain data, with the counts named as in `Status`."""
        defined = self.setup.definition
        observed, expired, dropped, cancelled = map(int, self.counts)
        return {
            "actions": repr(defined.actions),
            "algorithm": type(defined.algorithm).__name__,
            "wait": defined.wait,
            "missing_loss": defined.missing_loss,
            "min_probability": defined.min_probability,
            "frozen": self.setup.frozen,
            "decisions": int(self.counts.sum()) + self.open,
            "observed": observed,
            "expired": expired + dropped,
            "cancelled": cancelled,
            "open": self.open,
            **self.refused,
        }

    def unsettled(self, tickets: Tickets) -> Batch:
        """Open decisions. They have every column but those of a settlement."""
        return Batch(tickets, np.full(len(tickets), np.nan), self.setup, self.signer)

    def read(self, logged: list[Entry]) -> tuple[Batch, Indices]:
        """The decisions in some entries of its log, and which entry holds each."""
        bodies = [entry.body if entry.kind == RECORDS else b"" for entry in logged]
        records = Tickets.parse(b"".join(bodies), 1 + self.setup.definition.feedback.width)
        ends = np.fromiter(map(len, bodies), np.intp).cumsum()
        within = ends.searchsorted(8 * records.edges[:-1], side="right")
        times = np.array([entry.time for entry in logged])
        return Batch(records, times[within], self.setup, self.signer), within


def control_in(entry: Entry) -> Control:
    kind, fields, _ = codec.unpack(entry.body)
    return Control.kinds[kind](**fields)
