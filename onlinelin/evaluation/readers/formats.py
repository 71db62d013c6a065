"""Opening a log, and telling its format from its content."""

import csv
import gzip
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from io import BufferedReader, TextIOWrapper
from itertools import islice
from pathlib import Path
from typing import TextIO

import polars as pl

from onlinelin.errors import InvalidInput
from onlinelin.evaluation.readers.columns import Wanted
from onlinelin.evaluation.readers.delimited import read_delimited
from onlinelin.evaluation.readers.dsjson import read_dsjson
from onlinelin.evaluation.readers.frames import read_frame
from onlinelin.evaluation.readers.json_lines import parse_object, read_json_lines
from onlinelin.evaluation.readers.source import Source
from onlinelin.evaluation.readers.text import PIECE
from onlinelin.evaluation.readers.vowpal import read_vowpal

HEAD_LINES = 200
VOWPAL_LINE = re.compile(r"\s*(shared\s*|(\d+\s+)?\d+:[^\s:,;|]+:[^|]*|(\d+:\S+\s+)+[^|]*)\|")

# Near relatives of the formats that are read, by a key or a first line that only they have.
OTHER_JSON = {
    "_outcomes": "a conditional contextual bandit or slates log in DSJSON",
    "_label_ca": "a continuous-action log in DSJSON",
    "_multi": "Vowpal Wabbit's plain JSON format, which is not DSJSON",
}
OTHER_TEXT = {
    r"(ccb|slates) shared": "a conditional contextual bandit or slates log for Vowpal Wabbit",
    r"ca \S+:": "a continuous-action log for Vowpal Wabbit",
    r"\[\s*(\{|$)|\{$": "one JSON document, not JSON Lines with an object on each line",
}
READABLE = "Logs are read from Parquet, CSV, JSON Lines, DSJSON and Vowpal Wabbit text."


@contextmanager
def opened(path: object, wanted: Wanted) -> Iterator[Source]:
    """Whatever goes wrong while the log is read becomes an error that starts with its name."""
    name = os.fspath(path) if isinstance(path, str | os.PathLike) else None
    prefix = f"Cannot read {'the data frame' if name is None else name}:"
    try:
        with ExitStack() as stack:
            yield read_frame(path, wanted) if name is None else _file(Path(name), wanted, stack)
    except InvalidInput as error:
        raise type(error)(f"{prefix} {error}") from None
    except UnicodeDecodeError:
        raise InvalidInput(f"{prefix} it is not UTF-8 text. Save it as UTF-8. {READABLE}") from None
    except (OSError, EOFError, zlib.error, csv.Error, pl.exceptions.PolarsError) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise InvalidInput(f"{prefix} {cause}.") from error


def _file(path: Path, wanted: Wanted, stack: ExitStack) -> Source:
    path = path.expanduser()
    raw = stack.enter_context(path.open("rb"))
    zipped = _magic(raw).startswith(b"\x1f\x8b")
    file = gzip.GzipFile(fileobj=raw) if zipped else raw
    magic = _magic(file)
    if magic == b"PK\x03\x04":
        raise InvalidInput(f"it is an Excel workbook or a zip archive. {READABLE}")
    if magic != b"PAR1":
        return _text(stack.enter_context(TextIOWrapper(file, "utf-8-sig")), wanted, path)
    if zipped:
        raise InvalidInput("it is gzipped Parquet, which cannot be streamed. Unzip it first.")
    return read_frame(pl.scan_parquet(path, glob=False), wanted)


def _magic(file: BufferedReader | gzip.GzipFile) -> bytes:
    magic = file.read(4)
    file.seek(0)
    return magic


def _text(file: TextIO, wanted: Wanted, path: Path) -> Source:
    head = list(islice(iter(lambda: file.readline(PIECE), ""), HEAD_LINES))
    file.seek(0)
    filled = [line.strip() for line in head if not line.isspace()]
    if not filled:
        raise InvalidInput("it is empty.")
    records = [record for line in filled if (record := parse_object(line))]
    keys = {key for record in records for key in record}
    others = [name for start, name in OTHER_TEXT.items() if re.match(start, filled[0])]
    if others := others + [name for key, name in OTHER_JSON.items() if key in keys]:
        raise InvalidInput(f"it is {others[0]}. {READABLE}")

    dsjson = "_label_cost" in keys or keys >= {"a", "p", "c"}
    vowpal = not records and any(map(VOWPAL_LINE.match, filled))
    if not (dsjson or vowpal):
        if records:
            return read_json_lines(file, records, wanted)
        return read_delimited(file, head, wanted, path)
    if wanted.named or wanted.uniform or not isinstance(wanted.features, bool):
        raise InvalidInput(
            f"it is {'DSJSON' if dsjson else 'Vowpal Wabbit text'}, which has its own actions, "
            "costs and probabilities. Name no columns, and leave out uniform=True."
        )
    if dsjson:
        return read_dsjson(file, wanted.features)
    return read_vowpal(file, head, wanted.features)
