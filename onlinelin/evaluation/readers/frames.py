"""Parquet files and data frames, whose columns already have types."""

from collections.abc import Iterable, Iterator
from typing import Any

import polars as pl

from onlinelin.errors import InvalidInput
from onlinelin.evaluation.readers.columns import Wanted, find_layout
from onlinelin.evaluation.readers.source import Source
from onlinelin.evaluation.readers.table import table_source

ROWS = 1 << 17


def read_frame(frame: Any, wanted: Wanted) -> Source:
    """A frame from Polars or pandas, a dict of columns, or anything that streams Arrow data."""
    if hasattr(frame, "iloc"):
        layout = find_layout(list(map(str, frame.columns)), wanted)
        parts = _from_pandas(frame.iloc[:, layout.used])
    else:
        table = _lazy(frame)
        layout = find_layout(table.collect_schema().names(), wanted)
        parts = iter(table.select(pl.nth(layout.used)).collect_batches(chunk_size=ROWS))
    return table_source(_numbered(parts, layout.used), layout, "row")


def _lazy(frame: Any) -> pl.LazyFrame:
    if isinstance(frame, pl.LazyFrame | pl.DataFrame):
        return frame.lazy()
    if not (isinstance(frame, dict) or hasattr(frame, "__arrow_c_stream__")):
        raise InvalidInput(f"read_log takes a path or a data frame, not {type(frame).__name__}.")
    return pl.LazyFrame(frame, strict=False)


def _from_pandas(frame: Any) -> Iterator[pl.DataFrame]:
    """Polars' own conversion needs PyArrow, which pandas does not."""
    for start in range(0, len(frame), ROWS):
        part = frame.iloc[start : start + ROWS]
        columns = part.astype(object).where(part.notna(), None).to_numpy().T.tolist()
        yield pl.DataFrame(columns, orient="col", strict=False)


def _numbered(parts: Iterable[pl.DataFrame], places: list[int]) -> Iterator[pl.DataFrame]:
    row = 1
    for part in parts:
        part.columns = list(map(str, places))
        part = part.with_columns(pl.selectors.by_dtype(pl.Categorical, pl.Enum).cast(pl.String))
        yield part.with_row_index("place", row).filter(
            ~pl.all_horizontal(pl.exclude("place").is_null())
        )
        row += part.height
