"""A learner as eight keys in one hash slot, changed only by scripts. No key has a TTL."""

import hashlib
import struct
from functools import lru_cache
from importlib.resources import files
from typing import Any
from urllib.parse import quote, unquote

from onlinelin.sharing import rules
from onlinelin.sharing.store import LAYOUT, Cursor, Reply, Request, wrong_layout

_KEYS = "meta", "ledger", "pending", "graves", "tail", "archive", "snapshot", "checkpoints"
_CONSTANTS = {
    "LAYOUT": f"'{LAYOUT}'",
    "MOST_LAG": rules.MOST_LAG,
    "GAP_SECONDS": rules.GAP_SECONDS,
    "GRACE_SECONDS": rules.GRACE_SECONDS,
    "SWEEP": rules.SWEEP,
    "SNAPSHOT_EVERY": rules.SNAPSHOT_EVERY,
    "MOST_CHECKPOINTS": rules.CHECKPOINTS,
    "SEGMENT": 65_536,
    "TICK": 0.001,  # The time of the last call is saved at most this often.
}
_TIME = struct.Struct("<d")


def _script(*parts: str) -> str:
    """Redis cannot import, so a script is its parts joined, after the names that they share."""
    names = [f"local {name} = {value}" for name, value in _CONSTANTS.items()]
    names.append(f"local {', '.join(map(str.upper, _KEYS))} = unpack(KEYS)")
    return "\n".join(
        [*names, *((files(__package__) / f"{part}.lua").read_text() for part in parts)]
    )


CREATE = _script("create")
PAGE = _script("meta", "log", "page")
EXCHANGE = _script("meta", "log", "ledger", "exchange")
EXCHANGE_SHA = hashlib.sha1(EXCHANGE.encode(), usedforsecurity=False).hexdigest()
ANY_META = "onlinelin:{*}:meta"


@lru_cache(maxsize=4_096)
def keys_of(name: str) -> tuple[bytes, ...]:
    # Quoting keeps a brace in the name from moving the hash tag.
    return tuple(f"onlinelin:{{{quote(name, safe='')}}}:{key}".encode() for key in _KEYS)


def name_in(key: bytes) -> str:
    return unquote(key[key.index(b"{") + 1 : key.rindex(b"}")])


def arguments(name: str, request: Request) -> tuple[Any, ...]:
    """What follows the script in a command that runs `EXCHANGE`."""
    cursor, tickets, settlements, epoch, fresh, named, control, snapshot, unknown, _ = request
    options = epoch, b"1" if fresh else b"0", named, control, snapshot, unknown, len(tickets)
    return len(_KEYS), *keys_of(name), *cursor, *options, *tickets, *settlements


def checked(answer: list[Any]) -> list[Any]:
    """A script answers with nothing if the learner is gone, and with just a layout not its own."""
    if len(answer) == 1:
        raise wrong_layout(answer[0].decode())
    return answer


def reply(answer: list[Any]) -> Reply | None:
    if not checked(answer):
        return None
    verdict, generation, head, opened, now, start, snapshot, log, outcomes, recalled = answer[:10]
    open, oldest, duplicate, late, unknown, backlog, wants_snapshot = answer[10:]
    return Reply(
        verdict,
        Cursor(generation, head, log[-8:], opened),
        now / 1e6,
        start,
        snapshot,
        log[8:],
        outcomes,
        recalled,
        open,
        _TIME.unpack(oldest)[0],
        duplicate,
        late,
        unknown,
        bool(backlog),
        bool(wants_snapshot),
    )
