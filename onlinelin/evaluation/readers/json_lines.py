"""A table written as one JSON object a line."""

import json
from dataclasses import replace
from typing import Any, TextIO

import polars as pl

from onlinelin.evaluation.readers.cells import ARM_ROW
from onlinelin.evaluation.readers.columns import Layout, Wanted, find_layout
from onlinelin.evaluation.readers.source import Source
from onlinelin.evaluation.readers.table import table_source
from onlinelin.evaluation.readers.text import Piece, pieces

NOT_AN_OBJECT = "it is not a whole JSON object"
_ITEMS: dict[str, pl.DataType] = {
    "eligible": pl.String(),
    "features": pl.Float64(),
    "marginals": pl.Float64(),
    "feedback": pl.Float64(),
    "feature_names": pl.String(),
    "arm_features": ARM_ROW,
}

# Python writes NaN and Infinity, which are not JSON. They are kept as text, to be refused by name.
_DECODER = json.JSONDecoder(parse_constant=str)


def parse_object(line: str) -> dict[str, Any] | None:
    try:
        value = _DECODER.decode(line)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def read_json_lines(file: TextIO, head: list[dict[str, Any]], wanted: Wanted) -> Source:
    keys = list(dict.fromkeys(key for record in head for key in record))
    layout = find_layout(keys, wanted)
    # A writer may leave out a key whose value is null, so these can first appear on any line.
    late = [role for role in ("context", "eligible") if role not in {*layout.roles, *keys}]
    layout = find_layout(keys + late, wanted)

    # Single cells are read as text, so that one of the wrong type can be shown in an error.
    schema = pl.Schema({layout.header[place]: pl.String for place in layout.used})
    action = layout.header[layout.roles["action"]]
    samples = [record[action] for record in head if record.get(action) is not None]
    if samples and all(isinstance(sample, list) for sample in samples):
        schema[action] = pl.List(pl.Series([x for s in samples for x in s], strict=False).dtype)
    for role, item in _ITEMS.items():
        if role in layout.roles:
            schema[layout.header[layout.roles[role]]] = pl.List(item)
    source = table_source((_frame(piece, schema, layout) for piece in pieces(file)), layout, "line")
    integers = source.integer_names or all(type(sample) is int for sample in samples)
    return replace(source, integer_names=integers)


def _frame(piece: Piece, schema: pl.Schema, layout: Layout) -> pl.DataFrame:
    lines = piece.lines().filter(pl.col("text") != "")
    broken = pl.lit(False)
    try:
        table = pl.read_ndjson(piece.text.encode(), schema=schema)
    except pl.exceptions.PolarsError:
        table = pl.DataFrame(schema=schema)
    if table.height != lines.height:
        # Polars does not say which lines it refused, so mark those and show it only text.
        records = [parse_object(line) for line in lines["text"]]
        broken = pl.lit(pl.Series([record is None for record in records]))
        cells = {key: [_text((record or {}).get(key)) for record in records] for key in schema}
        table = pl.DataFrame(cells, dict.fromkeys(schema, pl.String))
    table.columns = list(map(str, layout.used))
    return table.with_columns(lines["place"], problem=pl.when(broken).then(pl.lit(NOT_AN_OBJECT)))


def _text(value: object) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value)
