"""Settling a shared learner's decisions. `applied` is said only once the store has said it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from onlinelin.errors import StoreUnavailable
from onlinelin.serving.decisions import Decision, Outcome, ambiguous
from onlinelin.serving.definition import CANCELLED
from onlinelin.serving.records import KEY_BYTES, issued_at, rows
from onlinelin.sharing.follower import Steps
from onlinelin.sharing.outbox import has_room
from onlinelin.sharing.store import CHUNK, Verdict
from onlinelin.sharing.worker import Worker

_OUTCOMES = {ord(outcome[0]): outcome for outcome in Outcome}
_QUEUED = Outcome.QUEUED

_Checked = tuple[Sequence[bytes], list[bytes]]  # Keys, empty for a bad id, and their settlements.


def observe_locally(worker: Worker, loss: Any, decision: Decision | str | None) -> Outcome | None:
    """Leave an outcome in the outbox, which takes no steps. None if it must go to `observe`."""
    key, settlement = _check(worker, loss, decision)
    return _queue(worker, key, settlement) if key and has_room(worker.outbox.settlements) else None


def observe(worker: Worker, loss: Any, decision: Decision | str | None) -> Steps[Outcome]:
    def check() -> _Checked:
        key, settlement = _check(worker, loss, decision)
        return [key], [settlement]

    return (yield from _settle(worker, check))[0]


def observe_many(
    worker: Worker, losses: Any, decisions: Iterable[Decision | str]
) -> Steps[list[Outcome]]:
    decisions = list(decisions) if isinstance(decisions, Iterator) else decisions

    def check() -> _Checked:
        replica = worker.follower.replica
        keys = replica.signer.keys_of(decisions)
        tickets = _carried(decisions, keys)
        return keys, rows(replica.definition.settlements(losses, len(keys), tickets))

    return (yield from _settle(worker, check))


def observe_eventually(worker: Worker, loss: Any, decision: Decision) -> Steps[None]:
    """`observe` for a caller who cannot retry. If the store does not take it, the outbox does."""
    settled = False
    try:
        with suppress(StoreUnavailable):
            if not worker.follower.down:
                settled = bool((yield from observe(worker, loss, decision)))
    finally:
        if not settled:
            observe_locally(worker, loss, decision)


def withdraw(worker: Worker, tickets: Iterable[bytes]) -> None:
    """Cancel draws that were never served, in case the store has them: they must not expire."""
    cancelled = worker.follower.replica.definition.settlement(CANCELLED)
    for ticket in tickets:
        if has_room(worker.outbox.settlements):
            _queue(worker, ticket[:KEY_BYTES], cancelled)


def _check(worker: Worker, loss: Any, decision: Decision | str | None) -> tuple[bytes, bytes]:
    replica = worker.follower.replica
    key = _only_open(worker) if decision is None else replica.signer.key_of(decision)
    return key, replica.definition.settlement(loss, _carried([decision], [key]))


def _carried(decisions: Iterable[Decision | str | None], keys: Sequence[bytes]) -> Iterator[bytes]:
    """The tickets of this learner's decisions. That of an id is in the store, so it is left out."""
    for decision, key in zip(decisions, keys, strict=True):
        yield decision._ticket if key and isinstance(decision, Decision) else b""


def _only_open(worker: Worker) -> bytes:
    keys = list(worker.mine)
    if len(keys) > 1:  # Other workers, or expiry, have settled those before the oldest open.
        oldest, unsent = worker.follower.reply.oldest, worker.outbox.tickets
        keys[:-1] = [key for key in keys[:-1] if key in unsent or issued_at(key) >= oldest]
        worker.mine = dict.fromkeys(keys)
    if len(keys) != 1:
        raise ambiguous(len(keys))
    return keys[0]


def _settle(worker: Worker, check: Callable[[], _Checked]) -> Steps[list[Outcome]]:
    history, (keys, settlements) = worker.follower.history_changes, check()
    outcomes: list[Outcome] = []
    for start in range(0, len(keys), CHUNK):
        part = slice(start, start + CHUNK)
        settled = yield from _settle_chunk(worker, keys[part], settlements[part])
        if settled is None or history != worker.follower.history_changes:
            if any(keys):
                raise worker.follower.changed()
            return (yield from _settle(worker, check))  # The new learner may have issued them.
        outcomes += settled
    return outcomes


def _settle_chunk(
    worker: Worker, keys: Sequence[bytes], settlements: list[bytes]
) -> Steps[list[Outcome] | None]:
    """None if the store refused. Even a buffered worker asks it before calling an id unknown."""
    outbox, pairs = worker.outbox, zip(keys, settlements, strict=True)
    if worker.buffered and all(keys):
        yield from worker.make_room(outbox.settlements, len(keys))
        return [_queue(worker, key, settlement) for key, settlement in pairs]
    # An outcome that is still in the outbox came first, so it is the one that counts.
    unsent, queued = outbox.about(keys)
    keyed = [key + settlement for key, settlement in pairs if key]
    reply = yield from worker.follower.exchange(
        tickets=unsent, settlements=queued + keyed, unknown=len(keys) - len(keyed)
    )
    if reply.verdict != Verdict.DONE:
        return None
    outbox.sent(unsent, queued)
    outcomes, letters = [], iter(reply.outcomes[len(queued) :])
    for key in keys:
        outcomes.append(_OUTCOMES[next(letters)] if key else Outcome.UNKNOWN)
        worker.mine.pop(key, None)
    return outcomes


def _queue(worker: Worker, key: bytes, settlement: bytes) -> Outcome:
    queued = worker.outbox.settlements
    if key in queued:
        return Outcome.DUPLICATE
    queued[key] = key + settlement
    worker.mine.pop(key, None)
    return _QUEUED
