"""Many tickets or records as NumPy columns. Their layout is in `serving.records`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from onlinelin.parts.compiled import Floats
from onlinelin.serving import records as layout

Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Tickets:
    """Rows of any widths, end to end in `words`. Row `i` is `words[edges[i] : edges[i + 1]]`."""

    words: Floats
    edges: Indices

    @classmethod
    def parse(cls, joined: bytes, tail: int = 0) -> Self:
        """`tail` words follow each ticket: its settlement, if these are records."""
        words, halves = np.frombuffer(joined), np.frombuffer(joined, np.uint32)
        if not joined:
            return cls(words, np.zeros(1, np.intp))
        width = int(halves[layout.NOTE_END]) + tail
        if (halves[layout.NOTE_END :: 2 * width] == width - tail).all():
            return cls(words, np.arange(0, len(words) + 1, width))
        edges, places = [0], memoryview(joined).cast("I")
        while (start := edges[-1]) < len(words):
            edges.append(start + places[2 * start + layout.NOTE_END] + tail)
        return cls(words, np.array(edges))

    @classmethod
    def join(cls, parts: Sequence["Tickets"]) -> Self:
        widths = np.concatenate([[0], *(np.diff(part.edges) for part in parts)])
        return cls(np.concatenate([np.empty(0), *(part.words for part in parts)]), widths.cumsum())

    def __len__(self) -> int:
        return len(self.edges) - 1

    def take(self, rows: Indices | Mask) -> Self:
        starts, widths = self.edges[:-1][rows], np.diff(self.edges)[rows]
        return type(self)(self.words[_runs(starts, widths)], np.concatenate([[0], widths.cumsum()]))

    @cached_property
    def time(self) -> Floats:
        return self.number(layout.TIME)

    def number(self, place: int) -> Floats:
        """One of the header's floats."""
        return self.words[self.edges[:-1] + place]

    def integer(self, place: int) -> Indices:
        """One of the header's integers."""
        return self.words.view(np.uint32)[2 * self.edges[:-1] + place].astype(np.intp)

    def block(self, first: Indices | int, width: int) -> Floats:
        """`width` words of each row, from its word `first`."""
        return self.words[(self.edges[:-1] + first)[:, None] + np.arange(width)]

    def spans(self, first: Indices, lengths: Indices) -> Floats:
        """As `block`, with a length for each row, end to end."""
        return self.words[_runs(self.edges[:-1] + first, lengths)]

    def section(self, end: int) -> tuple[Floats, Indices]:
        """The section that ends at the header's place `end`, padded with zeros, and its lengths."""
        first = layout.HEADER_WORDS if end == layout.CLOSED_END else self.integer(end - 1)
        lengths = self.integer(end) - first
        columns = np.arange(lengths.max(initial=0))
        words = self.words.take((self.edges[:-1] + first)[:, None] + columns, mode="clip")
        return np.where(columns < lengths[:, None], words, 0.0), lengths


def _runs(starts: Indices, lengths: Indices) -> Indices:
    """The ranges of these starts and lengths, end to end."""
    runs: Indices = (starts + lengths - lengths.cumsum()).repeat(lengths) + np.arange(lengths.sum())
    return runs
