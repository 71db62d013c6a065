"""The two compiled drivers that serve any kernel: one fills tickets, one learns from records."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from onlinelin.parts.compiled import Floats, bind, compiled
from onlinelin.parts.kernel import Kernel, Ticket
from onlinelin.parts.pinned import pin, unpin
from onlinelin.parts.streams import Stream
from onlinelin.serving import records as layout
from onlinelin.serving.records import Flag, Settled

# What a fold does with each record.
COUNT, TRAIN, CHECK = 1, 2, 4

_FROZEN, _LAST_WITH_LOSS = int(Flag.FROZEN), int(Settled.EXPIRED)


class _Contents(NamedTuple):
    kernel: Kernel
    rng: Stream
    counts: Floats  # Of records, by how they were settled.
    loss_width: int
    key: NDArray[np.uint64]  # The context key whose model the kernel holds: see `Models`.


# Numba lets only code that has its runtime return a view. This one allocates nothing.
@register_jitable(_nrt=True)  # type: ignore[untyped-decorator]
def _words(records: bytes) -> Floats:
    return np.frombuffer(records, np.float64)


@compiled
def _read(words: Floats) -> Ticket:
    places = words[: layout.HEADER_WORDS].view(np.uint32)
    return Ticket(
        words[layout.PROBABILITY],
        float(places[layout.WAITING]),
        words[layout.HEADER_WORDS : places[layout.CLOSED_END]],
        words[places[layout.CLOSED_END] : places[layout.FEATURES_END]],
        words[places[layout.CONTEXT_END] : places[layout.ACTION_END]],
        words[places[layout.ACTION_END] : places[layout.NOTE_END]],
    )


def _draw(pinned: Any, tickets: Floats, time: float, serial: int, waiting: int) -> float:
    """Fill in blank tickets for one request, from one distribution; return the last probability.

    A negative serial number only prepares the distribution.
    """
    box: _Contents = unpin(pinned)
    kernel, probability = box.kernel, 0.0
    for row in range(len(tickets)):
        words = tickets[row]
        words.view(np.uint32)[layout.WAITING] = waiting + row
        ticket = _read(words)
        if row == 0:
            kernel.prepare(ticket)
        if serial >= 0:
            probability = kernel.sample(ticket, box.rng)
        words[layout.TIME], words[layout.SERIAL] = time, serial + row
        words[layout.PROBABILITY] = probability
    return probability


@compiled
def _holds(key: NDArray[np.uint64], wanted: NDArray[np.uint64]) -> bool:
    same = key[0] == len(wanted)
    for i in range(min(len(wanted), len(key) - 1)):
        same &= key[1 + i] == wanted[i]
    return bool(same)


def _fold(pinned: Any, records: bytes, at: int, mode: int) -> int:
    """Go through records from byte `at`. Return -1 at the end, or else where it had to stop.

    It stops to train on another context key, or if it is checking and a record does not fit.
    """
    box: _Contents = unpin(pinned)
    kernel, whole = box.kernel, _words(records)
    words = whole[at // 8 :]
    while len(words) > layout.HEADER_WORDS:
        places = words[: layout.HEADER_WORDS].view(np.uint32)
        end = np.int64(places[layout.NOTE_END])
        if not layout.HEADER_WORDS <= end < len(words) - box.loss_width:
            break
        ticket, how = _read(words[:end]), int(words[end]) & 3
        fits = kernel.fits(ticket)
        if mode & CHECK and not fits:
            return 8 * (len(whole) - len(words))
        if mode & TRAIN and fits and how <= _LAST_WITH_LOSS and not places[layout.FLAGS] & _FROZEN:
            key = words[places[layout.FEATURES_END] : places[layout.CONTEXT_END]]
            if not _holds(box.key, key.view(np.uint64)):
                return 8 * (len(whole) - len(words))
            kernel.update(ticket, words[end + 1 : end + 1 + box.loss_width])
        if mode & COUNT:
            box.counts[how] += 1
        words = words[end + 1 + box.loss_width :]
    return -1


def start(
    kernel: Kernel, rng: Stream, counts: Floats, loss_width: int, key: NDArray[np.uint64]
) -> tuple[Any, Callable[..., float], Callable[..., int]]:
    """The first argument of both drivers, and the two compiled, so that no request compiles."""
    box = pin(_Contents(kernel, rng, counts, loss_width, key))
    return box, bind(_draw, box, np.zeros((1, 1)), 0.0, 0, 0), bind(_fold, box, b"", 0, 0)
