"""Choosing from a shared learner. It always answers: with the store if it can, else without.

Nothing is served until a call returns, so until then a draw can be thrown away. Whether it is never
depends on the action drawn, which keeps every probability exact.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from onlinelin import checks, limits
from onlinelin.errors import InvalidInput, StoreUnavailable
from onlinelin.serving import records
from onlinelin.serving.decisions import Decision, Decisions, request_digest
from onlinelin.serving.query import Query
from onlinelin.serving.records import KEY_BYTES, Flag
from onlinelin.sharing import outbox, settling
from onlinelin.sharing.follower import Steps
from onlinelin.sharing.store import CHUNK, Reply, Verdict
from onlinelin.sharing.worker import Worker

_Drawn = TypeVar("_Drawn")


def choose_locally(worker: Worker) -> Decision | None:
    """The plain choice of a buffered worker, which takes no steps; None if it must `choose`."""
    follower, unsent, mine = worker.follower, worker.outbox.tickets, worker.mine
    waiting, capacity = follower.reply.open + len(unsent), outbox.CAPACITY
    if len(unsent) >= capacity or len(mine) >= capacity or waiting >= limits.OPEN:
        return None
    decision = follower.replica.draw(None, follower.now(), worker.serial, waiting)
    worker.serial += 1
    key = decision._ticket[:KEY_BYTES]
    unsent[key], mine[key] = decision._ticket, None
    return decision


def choose(worker: Worker, asked: Query | None, key: str | int | None) -> Steps[Decision]:
    request, follower = b"" if key is None else request_digest(key), worker.follower
    if request and (served := _served(worker, request)):
        return served
    draw, fresh = partial(_draw_one, worker, asked), True
    while True:
        decision = yield from _with_current_arms(worker, draw)
        history = follower.history_changes
        reply = yield from _open(worker, [decision._ticket], fresh, request)
        if history == follower.history_changes and (not reply or reply.verdict == Verdict.DONE):
            break
        fresh = False
    if reply is None:
        decision._ticket = records.flagged(decision._ticket, Flag.STALE)
        worker.outbox.add([decision._ticket], request)
    elif reply.recalled:
        decision = follower.replica.recall(reply.recalled)
    _remember(worker, [decision._ticket[:KEY_BYTES]])
    return decision


def choose_many(worker: Worker, n: int, asked: Query | None) -> Steps[Decisions]:
    n, follower, fresh = checks.count(n, "The number of decisions"), worker.follower, True
    while True:
        batch = yield from _with_current_arms(worker, partial(_draw_many, worker, n, asked))
        history, tickets, placed = follower.history_changes, records.rows(batch._tickets), 0
        try:
            while placed < n:
                chunk = tickets[placed : placed + CHUNK]
                reply = yield from _open(worker, chunk, None if placed else fresh, b"")
                if history != follower.history_changes or (reply and reply.verdict != Verdict.DONE):
                    break
                if reply is None:
                    rows = batch._tickets[placed : placed + CHUNK]
                    records.flag_rows(rows, Flag.STALE)
                    worker.outbox.add(records.rows(rows))
                placed += CHUNK
        finally:
            if placed < n:
                settling.withdraw(worker, tickets[:placed])
        if placed >= n:
            _remember(worker, batch._keys)
            return batch
        fresh = False


def _draw_one(worker: Worker, asked: Query | None) -> Decision:
    return worker.follower.replica.draw(asked, *_stamp(worker, 1))


def _draw_many(worker: Worker, n: int, asked: Query | None) -> Decisions:
    return worker.follower.replica.draw_many(n, asked, *_stamp(worker, n))


def _stamp(worker: Worker, n: int) -> tuple[float, int, int]:
    """The time, the first serial number, and the number open, for `n` new decisions."""
    waiting = worker.waiting()
    if waiting + n > limits.OPEN:
        limits.check("open decisions", waiting + n, limits.OPEN, "Shorten `wait`.")
    worker.serial += n
    return worker.follower.now(), worker.serial - n, waiting


def _with_current_arms(worker: Worker, draw: Callable[[], _Drawn]) -> Steps[_Drawn]:
    """Catch up before refusing: another worker may have added that arm, or made room."""
    try:
        return draw()
    except InvalidInput:
        yield from worker.try_to_catch_up()
        return draw()


def _open(
    worker: Worker, tickets: list[bytes], fresh: bool | None, request: bytes
) -> Steps[Reply | None]:
    """Have the store record new decisions. None if they must wait in the outbox.

    The store refuses them if they missed a control, or with `fresh` if they are far behind. With
    None it takes them as they are, as the rest of a batch.
    """
    if worker.follower.down:
        return None
    if worker.buffered and not request:
        with suppress(StoreUnavailable):
            yield from worker.make_room(worker.outbox.tickets, len(tickets))
        return None
    epoch = -1 if fresh is None else worker.follower.replica.setup.epoch
    try:
        return (
            yield from worker.follower.exchange(
                tickets=tickets, epoch=epoch, fresh=bool(fresh), request=request
            )
        )
    except StoreUnavailable:
        return None
    except BaseException:
        if not request:  # A retry of that request would want the decision.
            settling.withdraw(worker, tickets)
        raise


def _served(worker: Worker, request: bytes) -> Decision | None:
    """The decision that a request got during an outage, if that is not yet `wait` ago."""
    ticket, replica = worker.outbox.requests.get(request), worker.follower.replica
    since = worker.follower.now() - (replica.definition.wait or 0)
    return replica.recall(ticket) if ticket and records.issued_at(ticket) > since else None


def _remember(worker: Worker, keys: Iterable[bytes]) -> None:
    worker.mine.update(dict.fromkeys(keys))
    if not outbox.has_room(worker.mine):  # Only whether there is exactly one matters.
        worker.mine = dict.fromkeys(list(worker.mine)[-CHUNK:])
