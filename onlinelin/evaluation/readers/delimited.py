"""CSV and its relatives, as programs and spreadsheets save them."""

import csv
from pathlib import Path
from typing import TextIO

import polars as pl

from onlinelin.errors import InvalidInput
from onlinelin.evaluation.readers.columns import Layout, Wanted, find_layout, recognised
from onlinelin.evaluation.readers.source import Source
from onlinelin.evaluation.readers.table import table_source
from onlinelin.evaluation.readers.text import Piece, pieces

SEPARATORS = ",;\t|"


def read_delimited(file: TextIO, head: list[str], wanted: Wanted, path: Path) -> Source:
    """The header is the line of `head` that names the most roles, under any separator."""
    candidates = [
        (number, separator, next(csv.reader([line], delimiter=separator, skipinitialspace=True)))
        for number, line in enumerate(head, 1)
        for separator in SEPARATORS
    ]
    number, separator, header = max(
        candidates, key=lambda candidate: (recognised(candidate[2], wanted), len(candidate[2]))
    )
    layout = find_layout([name.strip() for name in header], wanted)
    for _ in range(number):
        file.readline()
    frames = (_frame(piece, separator, layout) for piece in pieces(file, number + 1, _in_quotes))
    return table_source(frames, layout, "line", path)


def _in_quotes(text: str, was: bool) -> bool:
    return was != ('"' in text and text.count('"') % 2 == 1)


def _frame(piece: Piece, separator: str, layout: Layout) -> pl.DataFrame:
    # A header of our own fixes the width. Its extra column catches rows with too many cells.
    width = len(layout.header)
    header = separator.join([*map(str, range(width)), "extra"])
    rows = pl.scan_csv(
        f"{header}\n{piece.text}".encode(),
        separator=separator,
        infer_schema=False,
        truncate_ragged_lines=True,
    )
    every = pl.concat_str(pl.exclude("place"), ignore_nulls=True)
    place = pl.int_range(pl.len()) + piece.line
    if '"' in piece.text:
        breaks = every.str.count_matches("\n", literal=True)
        place += breaks.cum_sum() - breaks
    extra = pl.col("extra").str.strip_chars() != ""
    too_many = f"it has more cells than the header's {width}. Quote any that contain {separator!r}"
    try:
        frame = rows.with_columns(place=place).collect()
    except pl.exceptions.ComputeError:
        odd = (at for at, line in enumerate(piece.text.split("\n")) if _in_quotes(line, False))
        line = piece.line + next(odd, 0)
        raise InvalidInput(
            f"a quote is misplaced or not closed, at line {line} or later."
        ) from None
    # Looking for empty rows is slow. There are none if every action starts with a visible mark.
    if (frame[str(layout.roles["action"])].fill_null("") < "!").any():
        frame = frame.filter(every.str.strip_chars() != "")
    problem = pl.when(extra).then(pl.lit(too_many))
    return frame.select("place", *map(str, layout.used), problem=problem)
