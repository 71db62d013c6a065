"""A stream of frames as one Parquet, JSON Lines or CSV file."""

from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO

import polars as pl
import polars.selectors as cs
from polars.io.plugins import register_io_source

Frames = Iterator[pl.DataFrame]

# A spreadsheet would run such a cell or trim it, and `read_log` would take `[` for a list.
_NEEDS_QUOTE = r"^(['=+\-@\[\s]|$)"


def parquet(frames: Frames, file: BinaryIO) -> None:
    first, failures = next(frames), []

    def source(*pushed_down: object) -> Frames:
        try:
            yield from chain([first], frames)
        except Exception as error:  # Polars would wrap it in one of its own.
            failures.append(error)

    register_io_source(source, schema=first.schema).sink_parquet(file)
    if failures:
        raise failures[0]


def jsonl(frames: Frames, file: BinaryIO) -> None:
    for frame in frames:
        frame.write_ndjson(file)


def csv(frames: Frames, file: BinaryIO) -> None:
    names = cs.string() & cs.by_name("action", "context")
    for number, frame in enumerate(frames):
        lists = [_json(name) for name, kind in frame.schema.items() if kind.is_nested()]
        frame.with_columns(names.str.replace(_NEEDS_QUOTE, "'$1"), *lists).write_csv(
            file, include_header=number == 0, datetime_format="%Y-%m-%dT%H:%M:%S%.6fZ"
        )


def _json(name: str) -> pl.Expr:
    """Polars encodes only structs, so encode one and take its field's text."""
    whole = pl.struct(x=pl.col(name)).struct.json_encode()
    text = whole.str.strip_prefix('{"x":').str.strip_suffix("}")
    return pl.when(pl.col(name).is_not_null()).then(text).alias(name)
