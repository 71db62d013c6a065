"""The bytes of a decision, the same in memory, in a store and in saved state.

A *ticket* is an open decision: a header, then five sections of 8-byte words. The header holds the
time, a serial number, the probability, the number of open decisions, the epoch (how many controls
had been applied), flags, and the word at which each section ends. The sections are the mask of
closed arms, the request's features, its context key, the action, and the kernel's note.

A *key*, the first 16 bytes of a ticket, identifies it. A *settlement* is a word that says how the
decision ended, and then its loss. A *record* is a ticket followed by its settlement.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator
from enum import IntEnum, IntFlag
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:  # Stores import this module, and must not import the maths.
    from onlinelin.parts.compiled import Floats

HEADER = struct.Struct("<ddd8I")
HEADER_WORDS = HEADER.size // 8
KEY_BYTES = 16
# Places in the header: of floats, and then of 32-bit integers.
TIME, SERIAL, PROBABILITY = range(3)
WAITING, EPOCH, FLAGS, CLOSED_END, FEATURES_END, CONTEXT_END, ACTION_END, NOTE_END = range(6, 14)

PLAIN_SETTLEMENT = struct.Struct("<dd")  # With a loss that is one number.
_TIME = struct.Struct("<d")


class Flag(IntFlag):
    STALE = 1  # Drawn without asking the store, so perhaps from an old model or a paused arm.
    FROZEN = 2  # Drawn while learning was frozen, so it never trains.
    DENSITY = 4  # Its probability is a density.


class Settled(IntEnum):
    """Only the first two have a loss."""

    OBSERVED = 0
    EXPIRED = 1
    DROPPED = 2
    CANCELLED = 3


class Header(NamedTuple):
    time: float
    serial: float
    probability: float
    waiting: int
    epoch: int
    flags: int
    closed_end: int
    features_end: int
    context_end: int
    action_end: int
    note_end: int


def header(ticket: bytes, offset: int = 0) -> Header:
    return Header._make(HEADER.unpack_from(ticket, offset))


def issued_at(key: bytes) -> float:
    """The time in a key, a ticket or a record."""
    time: float = _TIME.unpack_from(key)[0]
    return time


def blank(
    epoch: int, flags: int, request: tuple[bytes, bytes, bytes], action_width: int, note_width: int
) -> Floats:
    """One row that holds the three sections of a request, with room for the decision."""
    closed, features, context = request
    closed_end = HEADER_WORDS + len(closed) // 8
    features_end = closed_end + len(features) // 8
    context_end = features_end + len(context) // 8
    action_end = context_end + action_width
    ends = closed_end, features_end, context_end, action_end, action_end + note_width
    head, room = (
        HEADER.pack(0, 0, 0, 0, epoch, flags, *ends),
        bytes(8 * (action_width + note_width)),
    )
    return np.ndarray((1, ends[-1]), float, bytearray().join((head, *request, room)))


def action_words(ticket: Floats) -> slice:
    """Where the action lies in a ticket."""
    places = ticket.view(np.uint32)
    return slice(int(places[CONTEXT_END]), int(places[ACTION_END]))


def flagged(ticket: bytes, flag: Flag) -> bytes:
    fields = header(ticket)
    return HEADER.pack(*fields._replace(flags=fields.flags | flag)) + ticket[HEADER.size :]


def flag_rows(tickets: Floats, flag: Flag) -> None:
    tickets.view(np.uint32)[:, FLAGS] |= int(flag)


def rows(table: Floats) -> list[bytes]:
    """The bytes of each row."""
    listed: list[bytes] = np.ascontiguousarray(table).view(f"V{8 * table.shape[1]}")[:, 0].tolist()
    return listed


def split(records: bytes, loss_width: int) -> Iterator[bytes]:
    """The records that were joined into `records`."""
    start = 0
    while start < len(records):
        end = start + 8 * (HEADER.unpack_from(records, start)[-1] + 1 + loss_width)
        yield records[start:end]
        start = end
