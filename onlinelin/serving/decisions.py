"""What `choose` and `observe` return, and the signed ids that tie the two together."""

import base64
import hashlib
import hmac
from collections.abc import Iterable, Sequence
from enum import StrEnum
from functools import cached_property
from typing import Any, Literal, overload

import numpy as np

from onlinelin import limits
from onlinelin.actions import ActionSet
from onlinelin.errors import InvalidInput
from onlinelin.parts.compiled import Floats
from onlinelin.serving import records
from onlinelin.serving.records import KEY_BYTES


class Outcome(StrEnum):
    APPLIED = "applied"
    """Stored, once."""
    DUPLICATE = "duplicate"
    """The decision was already settled, and this changed nothing."""
    LATE = "late"
    """The decision is older than `wait`, and this changed nothing."""
    UNKNOWN = "unknown"
    """This learner did not issue that id."""
    QUEUED = "queued"
    """Kept until the buffer, or the decision itself, reaches the store."""


class Signer:
    """Makes ids that are safe in a URL: a key, with a MAC under the learner's secret."""

    def __init__(self, secret: bytes) -> None:
        self.secret = secret

    def sign(self, key: bytes) -> str:
        mac = hashlib.blake2b(key, key=self.secret, digest_size=8).digest()
        # The letter keeps an id from reading as a command-line flag or a spreadsheet formula.
        return "d" + base64.urlsafe_b64encode(key + mac).decode()

    def key_of(self, decision: "Decision | str") -> bytes:
        """The key of a decision or an id; empty if this learner did not issue it."""
        if isinstance(decision, Decision):
            if decision._signer is self:
                return decision._ticket[:KEY_BYTES]
            decision = decision.id
        if not isinstance(decision, str):
            raise InvalidInput(
                f"Expected a decision or its id, after the loss; got {decision!r:.80}. "
                "Nothing was changed."
            )
        try:
            key = base64.urlsafe_b64decode(decision[1:33])[:KEY_BYTES]
        except ValueError:
            return b""
        return key if decision.isascii() and hmac.compare_digest(self.sign(key), decision) else b""

    def keys_of(self, decisions: "Iterable[Decision | str]") -> Sequence[bytes]:
        if isinstance(decisions, Decisions) and decisions._signer is self:
            return decisions._keys
        if isinstance(decisions, str) or not isinstance(decisions, Iterable):
            raise InvalidInput(f"Expected a list of decisions or ids; got {decisions!r:.80}.")
        listed = list(decisions)
        limits.check("decisions in one batch", len(listed), limits.BATCH, "Split the batch.")
        return list(map(self.key_of, listed))


class _Signed(Signer):
    """Stands in for the signer in a pickled decision, which must not carry the secret."""

    def __init__(self, id: str) -> None:
        self.id = id

    def sign(self, key: bytes) -> str:
        return self.id


class Decision:
    """An action, and exactly the probability that it had of being chosen."""

    __slots__ = ("_signer", "_ticket", "action", "probability")

    # There is no `__init__`: calling one would add a tenth to the cost of a round.
    action: Any
    probability: float
    _ticket: bytes
    _signer: Signer

    @property
    def id(self) -> str:
        """URL-safe text that `observe` takes in place of the decision, in any worker."""
        return self._signer.sign(self._ticket[:KEY_BYTES])

    @property
    def measure(self) -> Literal["mass", "density"]:
        """What kind of number `probability` is."""
        return "density" if records.header(self._ticket).flags & records.Flag.DENSITY else "mass"

    @property
    def stale(self) -> bool:
        """Whether it was drawn without asking the store: buffered, or during an outage."""
        return bool(records.header(self._ticket).flags & records.Flag.STALE)

    def __repr__(self) -> str:
        return (
            f"Decision(action={self.action!r}, probability={self.probability:.6g}, id={self.id!r})"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        state = {name: getattr(self, name) for name in self.__slots__}
        return Decision, (), (None, state | {"_signer": _Signed(self.id)})


def decision_of(ticket: bytes, actions: ActionSet, signer: Signer) -> Decision:
    words, decision = np.frombuffer(ticket), Decision()
    decision.action = actions.decode(words[records.action_words(words)].tolist())
    decision.probability = float(words[records.PROBABILITY])
    decision._ticket, decision._signer = ticket, signer
    return decision


class Decisions(Sequence[Decision]):
    """A batch of independent draws from one distribution, as columns."""

    def __init__(self, tickets: Floats, actions: ActionSet, signer: Signer) -> None:
        self._tickets, self._actions, self._signer = tickets, actions, signer
        self._keys = records.rows(tickets[:, : KEY_BYTES // 8])

    @cached_property
    def actions(self) -> Any:
        """A list of names for arms; an array with a row for each decision on a ball."""
        where = records.action_words(self._tickets[0]) if self else slice(self._actions.width)
        return self._actions.decode_many(self._tickets[:, where])

    @cached_property
    def probabilities(self) -> Floats:
        return self._tickets[:, records.PROBABILITY].copy()

    @cached_property
    def ids(self) -> list[str]:
        return list(map(self._signer.sign, self._keys))

    def __len__(self) -> int:
        return len(self._keys)

    @overload
    def __getitem__(self, index: int) -> Decision: ...
    @overload
    def __getitem__(self, index: slice) -> "Decisions": ...
    def __getitem__(self, index: int | slice) -> "Decision | Decisions":
        if isinstance(index, slice):
            return Decisions(self._tickets[index], self._actions, self._signer)
        return decision_of(self._tickets[index].tobytes(), self._actions, self._signer)

    def __repr__(self) -> str:
        return f"<{len(self):,} decisions>"

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


def request_digest(key: object) -> bytes:
    """A fixed-size name for the `key` of a request."""
    if not isinstance(key, str | int) or key == "":
        raise InvalidInput(f"`key` must be a request's id, as text or an integer; got {key!r:.80}.")
    return hashlib.blake2b(str(key).encode(errors="surrogatepass"), digest_size=16).digest()


def ambiguous(open: int) -> InvalidInput:
    """The error for an outcome that names no decision, when it is not clear which is meant."""
    return InvalidInput(
        f"No decision was named, and {'more than one is' if open else 'none is'} open here, so "
        "nothing was changed. Pass the decision or its id: observe(loss, decision)."
    )
