"""Backing up a shared learner, and publishing a saved or local one to a store."""

from onlinelin.errors import AlreadyExists, HistoryChanged, InvalidInput
from onlinelin.operations.history import START, Stored, visit
from onlinelin.operations.reading import RESTORED
from onlinelin.operations.standing import Standing
from onlinelin.operations.steering import logged
from onlinelin.serving import codec
from onlinelin.serving.controls import SetFrozen
from onlinelin.serving.definition import UNSET, WAIT_ADVICE, Unset, define, load_definition
from onlinelin.serving.learner import Learner
from onlinelin.serving.ledger import saved_ledger
from onlinelin.serving.records import KEY_BYTES
from onlinelin.sharing.connecting import RETENTION, connect, founding
from onlinelin.sharing.shared import SharedLearner
from onlinelin.sharing.store import CHUNK, NOWHERE, Cursor, Store, Verdict


def backup(stored: Stored) -> bytes:
    """Saved state, made without a kernel: the snapshot, the log since, and the open decisions.

    Each decision that was in the store when this began is in it once, as open or as settled.
    """
    began = stored.exchange(NOWHERE).cursor
    tickets = {ticket[:KEY_BYTES]: ticket for ticket in stored.store.open_tickets(stored.name)}
    reply = stored.exchange(NOWHERE)
    standing = Standing.of(reply)
    for page in stored.pages(began.position, reply.cursor):
        if page.after_gap:
            raise HistoryChanged("The log was trimmed faster than the backup could read. Retry.")
        for key in standing.read(page.entries)[0].keys:
            tickets.pop(key, None)
    if not stored.holds(began):
        raise HistoryChanged("The learner was replaced during the backup. Retry.")
    rest = {"log": reply.log, "ledger": saved_ledger(tickets.values())}
    return codec.seal(codec.unseal(reply.snapshot) | rest)


def restore(
    url: str | Store,
    name: str,
    learner: Learner | SharedLearner | bytes,
    *,
    wait: float | None = None,
    missing_loss: float | Unset | None = UNSET,
    replace: bool = False,
    retention: int | None = None,
) -> SharedLearner:
    """Publish a learner to a store, open decisions included, and return a handle to it.

    Ids that it issued stay valid. Its log starts afresh, so export the old one first.

    Args:
        url: The store.
        name: What to call it there.
        learner: A learner, or bytes from `to_bytes`, `rescue` or `onlinelin backup`.
        wait, missing_loss: In place of its own. Both are required if it has none.
        replace: Overwrite a learner of that name. Its workers reload, and report the change.
        retention: How many bytes of log to keep. By default, as many as the one that it replaces.
    """
    local = loaded(learner, wait, missing_loss)
    local.status()  # Settles what is overdue, which a store might refuse as too old.
    replica, tickets = local._replica, list(local._ledger.tickets.values())
    with visit(url) as store:
        stored = Stored(store, name)
        if retention is None:
            retention = (replace and store.diagnose(name).retention) or RETENTION
        new = founding(replica, retention)
        if not store.create(name, new, replace=replace):
            raise AlreadyExists(
                f"The store already has a learner named {name!r}, which was left alone. "
                "Pass replace=True to overwrite it."
            )
        cursor = Cursor(new.generation, START, new.generation)
        if replica.counts.any():  # A control that changes nothing tells exports when it began.
            mark = logged(SetFrozen(replica.setup.frozen), RESTORED)
            cursor = stored.exchange(cursor, control=mark, epoch=new.epoch).cursor
        for first in range(0, len(tickets), CHUNK):
            reply = stored.exchange(cursor, tickets=tickets[first : first + CHUNK])
            if reply.verdict != Verdict.DONE or reply.cursor.generation != new.generation:
                raise HistoryChanged(f"{name!r} was replaced again while it was being restored.")
            cursor = reply.cursor
    return connect(url, name)


def loaded(
    learner: Learner | SharedLearner | bytes,
    wait: float | None,
    missing_loss: float | Unset | None,
) -> Learner:
    """A checked copy that has what a shared learner needs."""
    saved = learner.to_bytes() if isinstance(learner, Learner | SharedLearner) else learner
    state = codec.unseal(saved)
    with codec.reading():
        own = load_definition(state["definition"])
    if own.wait is None and (wait is None or missing_loss is UNSET):
        raise InvalidInput(f"A shared learner needs `wait` and `missing_loss`. {WAIT_ADVICE}")
    shared = define(
        own.actions,
        own.algorithm,
        loss_range=own.loss_range,
        wait=own.wait if wait is None else wait,
        missing_loss=own.missing_loss if missing_loss is UNSET else missing_loss,
        min_probability=own.min_probability,
    )
    return Learner.from_bytes(codec.seal(state | {"definition": shared.dump()}))
