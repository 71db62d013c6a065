"""Text files in pieces of bounded size, each ending where a record does."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TextIO

import polars as pl

from onlinelin.errors import LimitExceeded

PIECE = 1 << 21  # Characters. Parsed features can take fifty times the room of their text.
LONGEST_RECORD = 1 << 25


class Piece(NamedTuple):
    line: int
    """The number of its first line."""
    text: str

    def lines(self) -> pl.DataFrame:
        """The columns `place` and `text`, with space trimmed."""
        lines = pl.scan_lines(self.text.encode(), name="text").with_row_index("place", self.line)
        return lines.with_columns(pl.col("text").str.strip_chars()).collect()


def pieces(
    file: TextIO, line: int = 1, unfinished: Callable[[str, bool], bool] = lambda text, was: False
) -> Iterator[Piece]:
    """`unfinished` says if a record is open after some lines, given whether one was before them."""
    while text := file.read(PIECE):
        parts = [text + file.readline(LONGEST_RECORD)]
        size, is_open = len(parts[0]), unfinished(parts[0], False)
        while is_open and size < LONGEST_RECORD and (more := file.readline(LONGEST_RECORD)):
            parts.append(more)
            size, is_open = size + len(more), unfinished(more, is_open)
        if size >= LONGEST_RECORD:
            raise LimitExceeded(
                f"a record after line {line} is over 30 million characters long. "
                "Look for a quote that is never closed, or for missing line breaks."
            )
        text = "".join(parts)
        yield Piece(line, text)
        line += text.count("\n")
