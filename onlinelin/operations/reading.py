"""A learner's settled decisions, in the order they were made, and cut so that they are unbiased.

A click settles at once and a miss only after `wait`. So the end of a log holds too many clicks,
and the start of a trimmed one too few. A reading takes only the decisions that were made after
the log begins and before the oldest one that is still open.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from onlinelin.errors import InvalidInput
from onlinelin.operations.batch import Batch
from onlinelin.operations.bookmark import Bookmark
from onlinelin.operations.history import START, History, Page
from onlinelin.operations.tickets import Indices
from onlinelin.serving.entries import RECORDS, Entry
from onlinelin.serving.records import SERIAL

# The end of the control with which `restore` begins a log that has decisions from before it.
RESTORED = b"restored"
# A decision that reaches the store later than this is still read once, but out of order.
LATENESS = 5.0
BATCH_WORDS = 1 << 19
_TICK = 1e-6  # Of the clock in a log.


@dataclass(frozen=True)
class Gap:
    """Settled decisions that the log no longer holds, or holds only a biased part of."""

    decisions: int | None
    """How many. None if the learner's history was replaced, as by a restore or a failover."""
    until: float
    """The log is complete for decisions made from this time on."""


class Reading:
    """Iterate once for the batches. Then `rows`, `held`, `gap` and `bookmark` are set.

    Passing that `bookmark` as `after` continues from there, with each decision read once.

    >>> import onlinelin as ol
    >>> from onlinelin.operations.history import history_of
    >>> ads = ol.Learner(["red"], retention=10**6)
    >>> batch = ads.choose_many(3)
    >>> _ = ads.observe_many([0.1, 0.2, 0.3], batch)
    >>> with history_of(ads) as history:
    ...     [batch.losses.tolist() for batch in Reading(history)]
    [[0.1, 0.2, 0.3]]
    """

    gap: Gap | None
    bookmark: str

    def __init__(self, history: History, after: str | None = None) -> None:
        if not history.keeps_log:
            raise InvalidInput(
                "This Learner keeps no log. Make it with retention=, the bytes of log to keep: "
                "retention=100_000_000 holds about a million decisions."
            )
        history.expire()
        oldest = min((part.time.min() for part in history.open_tickets()), default=math.inf)
        self._history, self.standing = history, history.standing()
        self.cut = float(min(oldest, self.standing.oldest))
        """Decisions made from this time on are held back. Infinite if none is open."""
        self.rows = 0
        self.held = 0
        """Settled decisions that are newer than the cut, and left for a later reading."""
        identity = self.standing.signer.sign(b"bookmark")
        mark = Bookmark(identity) if after is None else Bookmark.parse(after)
        if mark.learner != identity:
            raise InvalidInput(
                "That bookmark is from another learner, or from one of this name that was "
                "deleted. Start without it."
            )
        self._replaced = after is not None and not history.holds(mark.cursor)
        if self._replaced:
            mark = Bookmark(identity, floor=math.nextafter(mark.newest, math.inf))
        self._mark, self._floor, self._newest = mark, mark.floor, mark.newest
        self._resume_at = self.standing.cursor.position

    def __iter__(self) -> Iterator[Batch]:
        waiting, fresh, words = self.standing.read([])[0], [], 0
        for page in self._history.pages(self._mark.position, self.standing.cursor):
            self._floor = max(self._floor, complete_from(page, self.standing.now))
            fresh.append(self._unread(page))
            words += len(fresh[-1].records.words)
            # Sorting only when the pile has doubled keeps the work linear.
            if words > max(BATCH_WORDS, len(waiting.records.words)):
                waiting, last = waiting.followed_by(fresh), page.entries[-1]
                ready = waiting.decided_at < min(last.oldest(), last.time) - LATENESS
                yield from self._in_order(waiting, ready.nonzero()[0])
                waiting, fresh, words = waiting.take(~ready), [], 0
        waiting = waiting.followed_by(fresh)
        yield from self._in_order(waiting, np.arange(len(waiting)))
        self._finish()

    def _unread(self, page: Page) -> Batch:
        batch, within = self.standing.read(page.entries)
        edges = page.start + np.array([0, *(entry.end for entry in page.entries)])
        times = batch.decided_at
        unread = batch.named & (times >= self._floor) & ~self._mark.covers(times, edges[within + 1])
        held = unread & (times >= self.cut)
        if held.any():
            self.held += int(held.sum())
            self._resume_at = min(self._resume_at, int(edges[within[held.argmax()]]))
        return batch.take(unread & ~held)

    def _in_order(self, pile: Batch, rows: Indices) -> Iterator[Batch]:
        rows = rows[pile.decided_at[rows] >= self._floor]  # The log may be trimmed as it is read.
        if not len(rows):
            return
        rows = rows[np.lexsort((pile.records.number(SERIAL)[rows], pile.decided_at[rows]))]
        self.rows += len(rows)
        self._newest = max(self._newest, float(pile.decided_at[rows[-1]]))
        size = max(1, BATCH_WORDS // int(np.diff(pile.records.edges).max()))
        for first in range(0, len(rows), size):
            yield pile.take(rows[first : first + size])

    def _finish(self) -> None:
        mark, end = self._mark, self.standing.cursor
        counted = int(self.standing.counts.sum()) - self.held
        missing = counted - mark.counted - self.rows
        until = self._floor if math.isfinite(self._floor) else self.standing.now
        self.gap = (
            Gap(None if self._replaced else missing, until) if missing or self._replaced else None
        )
        cuts = [cut for cut in mark.cuts if cut[0] > self._resume_at and cut[1] > self.cut]
        self.bookmark = replace(
            mark,
            cursor=end,
            position=self._resume_at,
            cuts=(*cuts, (end.position, self.cut)),
            floor=self._floor,
            newest=self._newest,
            counted=counted,
        ).text()


def complete_from(page: Page, now: float) -> float:
    """A time such that no decision made since then was settled before the log begins."""
    if page.after_gap:
        return (page.entries[0].time if page.entries else now) + _TICK
    if page.start == START and _marks_a_restart(page.entries[0]):
        return page.entries[0].time - _TICK
    return -math.inf


def _marks_a_restart(entry: Entry) -> bool:
    return not entry.body if entry.kind == RECORDS else entry.body.endswith(RESTORED)
