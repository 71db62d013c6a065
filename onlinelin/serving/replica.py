"""A learner's model, as a fold over settled records and controls.

Replicas that fold the same entries end equal, whatever each has chosen meanwhile. A replica takes
no lock and reads no clock: its owner does.
"""

import hashlib
import math
import secrets
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from onlinelin import limits
from onlinelin.errors import InvalidInput, InvalidState
from onlinelin.parts.streams import Stream
from onlinelin.serving import codec, records
from onlinelin.serving.blanks import Blank, Blanks
from onlinelin.serving.controls import Control, Rollback, Setup, load_setup
from onlinelin.serving.decisions import Decision, Decisions, Signer, decision_of
from onlinelin.serving.definition import Definition
from onlinelin.serving.engine import CHECK, COUNT, TRAIN, start
from onlinelin.serving.entries import CONTROL, Entry, entries
from onlinelin.serving.holdback import SKEWED_SHARE, Holdback
from onlinelin.serving.models import Models
from onlinelin.serving.query import Query
from onlinelin.serving.records import Settled
from onlinelin.serving.status import Status


class Remaining(Protocol):
    """The open decisions."""

    def __len__(self) -> int: ...

    def oldest(self) -> float:
        """When the oldest was made."""


class Replica:
    def __init__(
        self, setup: Setup, signer: Signer, origin: bytes, rng: Stream, flags: int
    ) -> None:
        self.signer = signer
        self.origin = origin  # The fingerprint of the definition at creation.
        self.rng = rng
        self.counts = np.zeros(len(Settled))
        self._flags = flags
        self._held = Holdback()
        self._install(setup, Models(setup.build(), setup.definition.actions.units))

    @classmethod
    def new(cls, definition: Definition, rng: Stream) -> "Replica":
        setup = Setup(definition, definition.algorithm.derive(definition.actions, {}))
        return cls(setup, Signer(secrets.token_bytes(32)), fingerprint(definition), rng, 0)

    def _install(self, setup: Setup, models: Models) -> None:
        defined, actions = setup.definition, setup.definition.actions
        self.setup, self.definition, self._actions = setup, defined, actions
        self._models, self.kernel = models, models.kernel
        self._box, self._draw, self._fold = start(
            models.kernel, self.rng, self.counts, defined.feedback.width, models.key_words
        )
        self._training = 0 if setup.frozen else TRAIN
        self._ordered = defined.algorithm.needs_order and defined.missing_loss is not None
        self._blanks = Blanks(setup, models.kernel, self._flags)
        self._plain = self._blanks.plain

    # Choosing

    def _ready(self, asked: Query | None) -> Blank:
        """The blank ticket for a request, with its key's model in the kernel."""
        blank, models = self._blanks.make(asked), self._models
        if blank.key != models.key:
            if not models.has_room(blank.key):
                advice = "Use fewer keys, or give the context as features to SquareCB."
                limits.check("context keys", models.capacity + 1, models.capacity, advice)
            models.show(blank.key)
        return blank

    def draw(self, asked: Query | None, time: float, serial: int, open: int) -> Decision:
        ready = self._plain
        if asked is not None or ready is None or self._models.key:
            ready = self._ready(asked)
        blank, decision, draw = ready.row, Decision(), self._draw
        decision.probability = draw(self._box, blank, time, serial, open)
        decision.action = self._actions.decode(ready.action)
        decision._ticket = blank.tobytes()
        decision._signer = self.signer
        return decision

    def draw_many(
        self, count: int, asked: Query | None, time: float, serial: int, open: int
    ) -> Decisions:
        blank = self._ready(asked).row
        most = min(limits.BATCH, limits.BATCH_BYTES // blank.nbytes)
        limits.check("decisions in one batch", count, most, "Split the batch.")
        tickets = blank.repeat(count, axis=0)
        self._draw(self._box, tickets, time, serial, open)
        return Decisions(tickets, self._actions, self.signer)

    def recall(self, ticket: bytes) -> Decision:
        return decision_of(ticket, self._actions, self.signer)

    def probabilities(self, asked: Query | None, open: int) -> dict[Any, float]:
        actions = self._actions
        if not hasattr(self.kernel, "probabilities"):
            raise InvalidInput(
                f"The actions of a {type(actions).__name__} cannot be listed. "
                "Each decision has its own probability."
            )
        self._draw(self._box, self._ready(asked).row, 0.0, -1, open)
        chances = self.kernel.probabilities.tolist()
        return {name: chances[number] for name, number in actions.numbers.items()}

    # The fold

    def settle(self, joined: bytes, remaining: Remaining) -> None:
        """Fold records, given what is still open after them."""
        fold, mode = self._fold, COUNT | self._training
        if self._ordered and ((skewed := self._skewed(len(remaining))) or self._held.heap):
            fold(self._box, joined, 0, COUNT)
            self._held.hold(records.split(joined, self.definition.feedback.width))
            joined = self._held.release(remaining.oldest() if skewed else math.inf)
            mode = self._training
        at = fold(self._box, joined, 0, mode)
        while at >= 0:
            at = fold(self._box, joined, self._change_key(joined, at, mode), mode)

    def _change_key(self, joined: bytes, at: int, mode: int) -> int:
        """Make ready for the record at `at`, or pass it if there is no room for its key."""
        *_, features_end, context_end, _, note_end = records.HEADER.unpack_from(joined, at)
        if self._models.train(joined[at + 8 * features_end : at + 8 * context_end]):
            return at
        end: int = at + 8 * (note_end + 1 + self.definition.feedback.width)
        self._fold(self._box, joined[at:end], 0, mode & COUNT)
        return end

    def _skewed(self, open: int) -> bool:
        if not open:
            return False
        counts: list[float] = self.counts.tolist()
        return counts[Settled.EXPIRED] + open > SKEWED_SHARE * (sum(counts) + open)

    def apply(self, control: Control) -> None:
        """Fold a control. If it is refused, nothing has changed."""
        setup = replace(control.apply(self.setup), epoch=self.setup.epoch + 1)
        models, rollback = self._models, control if isinstance(control, Rollback) else None
        if rollback or setup.definition is not self.definition:
            models = Models(setup.build(), setup.definition.actions.units)
            models.adopt(rollback.model if rollback else self.model())
        if rollback:
            self._held = Holdback()
        self._install(setup, models)

    def follow(self, entry: Entry) -> None:
        """Fold one entry of a log."""
        if entry.kind == CONTROL:
            kind, fields, _ = codec.unpack(entry.body)
            self.apply(Control.kinds[kind](**fields))
        else:
            self.settle(entry.body, entry)

    def model(self) -> dict[str, Any]:
        """All that has been learned."""
        return self._models.dump()

    # Reporting and saving

    def status(self, open: int, **others: int) -> Status:
        observed, expired, dropped, cancelled = map(int, self.counts)
        units = self._actions.numbers.items()
        return Status(
            decisions=observed + expired + dropped + cancelled + open,
            observed=observed,
            expired=expired + dropped,
            cancelled=cancelled,
            open=open,
            held=len(self._held.heap),
            paused=tuple(name for name, number in units if number in self.setup.paused),
            frozen=self.setup.frozen,
            **others,
        )

    def dump(self, open: int) -> dict[str, Any]:
        listed = self._plain and hasattr(self.kernel, "probabilities")
        return self.setup.dump() | {
            "secret": self.signer.secret,
            "origin": self.origin,
            "counts": self.counts,
            "held": self._held.dump(),
            "model": self.model(),
            # For readers that have no compiled kernel. Loading ignores it.
            "shares": list(self.probabilities(None, open).values()) if listed else None,
        }

    @classmethod
    def load(cls, state: dict[str, Any], rng: Stream, flags: int = 0) -> "Replica":
        with codec.reading():
            replica = cls(load_setup(state), Signer(state["secret"]), state["origin"], rng, flags)
            replica.signer.sign(b"")  # Refuses a secret that cannot be one.
            replica._models.adopt(state["model"])
            replica.counts[:] = state["counts"]
            replica.check(state["held"], b"")
            replica._held.hold(state["held"])
            for entry in entries(state.get("log", b"")):  # A backup is a snapshot and its log.
                replica.follow(entry)
        return replica

    def check(self, tickets: list[bytes], settlement: bytes) -> None:
        """Refuse saved tickets, or records, that this learner could not have issued."""
        tail = 8 * (1 + self.definition.feedback.width) - len(settlement)
        for ticket in tickets:
            header = records.header(ticket)
            if len(ticket) != 8 * header.note_end + tail or not header.probability > 0:
                raise InvalidState("The saved state is altered: a decision is malformed.")
        joined = settlement.join([*tickets, b""])
        sound = np.isfinite(np.frombuffer(joined)).all()
        if not sound or self._fold(self._box, joined, 0, CHECK) >= 0:
            raise InvalidState("The saved state is altered: a decision does not fit the actions.")


def fingerprint(definition: Definition) -> bytes:
    return hashlib.sha256(codec.pack(definition.dump())).digest()
