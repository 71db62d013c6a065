"""Controls for a stored learner without a handle, so without compiling; and rollback."""

import math
import re
import secrets
from typing import Any, NamedTuple

from onlinelin.errors import HistoryChanged, InvalidInput
from onlinelin.operations.batch import label
from onlinelin.operations.history import START, Stored
from onlinelin.operations.times import stamp
from onlinelin.parts.streams import Purpose, stream
from onlinelin.serving import codec
from onlinelin.serving.controls import Control, Rollback, Setup
from onlinelin.serving.replica import Replica
from onlinelin.sharing.store import Cursor, Verdict

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,19}")


def steer(stored: Stored, control: Control, seen: Cursor | None = None) -> Setup:
    """Log a control, unless the history that was `seen` is gone, and return the new setup."""
    token = secrets.token_bytes(16)
    while True:
        standing = stored.standing()
        if seen and not stored.holds(seen):
            raise HistoryChanged(f"{stored.name!r} was just replaced, so nothing was changed.")
        prepared = control.prepared(standing.setup)
        setup = prepared.apply(standing.setup)
        if setup.definition is not standing.setup.definition:
            setup.build()  # Raises now whatever would stop the workers later.
        entry = logged(prepared, token)
        reply = stored.exchange(standing.cursor, control=entry, epoch=standing.setup.epoch)
        if reply.verdict == Verdict.DONE or token in reply.log:  # A client may send it twice.
            return setup


def logged(control: Control, token: bytes) -> bytes:
    return codec.pack([type(control).__name__, vars(control), token])


def name_for(setup: Setup, text: str) -> Any:
    """The name that a command line means: an arm's, whatever its type, or one like the others."""
    names = setup.definition.actions.numbers
    if text in names:
        return text
    whole = _INTEGER.fullmatch(text) and all(isinstance(name, int) for name in names)
    return next((name for name in names if label(name) == text), int(text) if whole else text)


class Earlier(NamedTuple):
    control: Rollback
    forgotten: int  # How many decisions have been settled since.
    seen: Cursor


def model_at(stored: Stored, time: float) -> Earlier:
    """Fold the log from a checkpoint up to `time`. It changes nothing."""
    standing = stored.standing()
    if time > standing.now:
        raise InvalidInput(f"{stamp(time)} is ahead of the store's clock, {stamp(standing.now)}.")
    earliest = math.inf
    for position, snapshot, earliest in stored.checkpoints():
        state = codec.unseal(snapshot)
        if position == START:
            earliest = min(earliest, state.get("created", -math.inf))
        if earliest <= time:
            break
    else:
        earliest = math.ceil(min(earliest, standing.now))
        raise InvalidInput(
            f"The store's record of {stored.name!r} does not reach {stamp(time)}, so nothing was "
            f"changed. The earliest possible time is {stamp(earliest)}. "
            "For an earlier one, restore a backup."
        )
    replica = Replica.load(state, stream(None, Purpose.LEARNER))
    for page in stored.pages(position, standing.cursor):
        if page.after_gap:
            raise HistoryChanged("That part of the log has just been trimmed. Try a later time.")
        since = next((i for i, entry in enumerate(page.entries) if entry.time > time), None)
        for entry in page.entries[:since]:
            replica.follow(entry)
        if since is not None:
            break
    forgotten = int(standing.counts.sum() - replica.counts.sum())
    return Earlier(Rollback(replica.model(), time), forgotten, standing.cursor)
