"""`export`: a learner's decisions as a file. Polars is imported only behind it."""

import gzip
import math
import os
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from onlinelin.errors import InvalidInput, MissingExtra
from onlinelin.operations.files import replacing
from onlinelin.operations.history import Source, history_of
from onlinelin.operations.reading import Gap, Reading

if TYPE_CHECKING:
    from polars import DataFrame

FORMATS = {
    ".parquet": "parquet",
    ".jsonl": "jsonl",
    ".jsonl.gz": "jsonl",
    ".ndjson": "jsonl",
    ".csv": "csv",
    ".csv.gz": "csv",
}


@dataclass(frozen=True)
class Export:
    rows: int
    held: int
    """Settled decisions that are newer than the oldest open one. A later export will have them."""
    open: int
    cut: float | None
    """When the oldest open decision was made, in seconds since 1970."""
    gap: Gap | None
    """Decisions that no export can have, because the log no longer holds them."""
    bookmark: str
    """Pass it as `after` to continue."""


def export(
    learner: Source,
    path: str | os.PathLike[str],
    *,
    after: str | None = None,
    progress: Callable[[int], object] | None = None,
) -> Export:
    """Write settled decisions, oldest first, to a file that `read_log` reads.

    It stops before the oldest decision that is still open: later ones would be mostly those with
    quick outcomes, such as clicks. The file appears whole or not at all.

    Args:
        learner: A `Learner` that was made with `retention`, a shared handle, or `(url, name)`.
        path: Ends in `.parquet`, `.jsonl` or `.csv`. The last two may add `.gz`.
        after: The `bookmark` of an earlier export, to write only what that did not.
        progress: Called now and then with the number of rows so far.
    """
    if find_spec("polars") is None:
        raise MissingExtra("Exporting a log needs Polars. Run: pip install 'onlinelin[logs]'")
    from onlinelin.operations import writers

    path = Path(path).expanduser()
    ending = next(filter(path.name.lower().endswith, FORMATS), None)
    if ending is None:
        raise InvalidInput(f"An export's name must end in one of {', '.join(FORMATS)}.")
    if after is not None and path.exists():
        raise InvalidInput(
            f"{path} exists, and a continued export would replace its rows with only the newer "
            "ones. Nothing was written. Give each part a name of its own."
        )
    with history_of(learner) as history, replacing(path) as file:
        reading = Reading(history, after)
        with gzip.open(file, "wb", 1) if ending.endswith(".gz") else nullcontext(file) as stream:
            getattr(writers, FORMATS[ending])(_frames(reading, progress), stream)
    cut = reading.cut if math.isfinite(reading.cut) else None
    return Export(
        reading.rows, reading.held, reading.standing.open, cut, reading.gap, reading.bookmark
    )


def _frames(reading: Reading, progress: Callable[[int], object] | None) -> Iterator["DataFrame"]:
    from onlinelin.operations.frames import frames

    for batch in reading:
        yield from frames(batch)
        if progress is not None:
            progress(reading.rows)
    if not reading.rows:
        yield from frames(reading.standing.read([])[0])
