"""DSJSON, the log of Vowpal Wabbit's Decision Service and of Azure Personalizer.

Actions are named by their position in `c._multi`, counted from 1.
"""

from collections.abc import Iterable
from itertools import chain
from typing import Annotated, Any, TextIO

import numpy as np
import polars as pl
from pydantic import BaseModel, Field, ValidationError

from onlinelin.errors import InvalidInput
from onlinelin.evaluation.readers.cells import by_row
from onlinelin.evaluation.readers.json_lines import NOT_AN_OBJECT
from onlinelin.evaluation.readers.source import Source
from onlinelin.evaluation.readers.text import Piece, pieces

UNPAIRED = "'a' and 'p' must list the actions and their probabilities"
FIELDS = pl.Schema(
    dict.fromkeys(("probability", "loss", "observed", "pdrop"), pl.Float64)
    | {"skipped": pl.Boolean, "index": pl.Int64, "paired": pl.Boolean, "problem": pl.String}
)


class Label(BaseModel, strict=True):
    a: list[Annotated[int, Field(ge=0, lt=2**32)]] | None = None
    p: list[float] | None = None
    pdrop: float = Field(0.0, ge=0, le=1)
    cost: float | None = Field(None, alias="_label_cost")
    observed: float | None = Field(None, alias="_original_label_cost")
    index: int | None = Field(None, alias="_labelIndex", ge=0, lt=2**32)
    skipped: bool | None = Field(None, alias="_skipLearn", strict=False)


class Event(Label):
    c: Any = None


def read_dsjson(file: TextIO, features: bool) -> Source:
    return Source((_frame(piece, features) for piece in pieces(file)), integer_names=True)


def _frame(piece: Piece, features: bool) -> pl.DataFrame:
    lines = piece.lines().filter(pl.col("text") != "")
    validate = (Event if features else Label).model_validate_json
    fields, rankings, described = [], [], _Described()
    for text in lines["text"].to_list():
        try:
            event, problem = validate(text), None
        except ValidationError as error:
            event, problem = validate("{}"), _problem(error)
        chance = event.p[0] if event.p else None  # '_label_probability' may include 'pdrop'.
        paired = len(event.a or ()) == len(event.p or ()) > 0
        outcome = event.cost, event.observed, event.pdrop, event.skipped
        fields.append((chance, *outcome, event.index, paired, problem))
        rankings.append(event.a or ())
        if isinstance(event, Event):
            described.add(event.c if isinstance(event.c, dict) else {})
    rows = pl.DataFrame(fields, FIELDS, orient="row")
    ranked = _lists(map(len, rankings), a=pl.Series([*chain(*rankings)], dtype=pl.Int64))
    rows = _judged(rows.with_columns(lines["place"], a=ranked))
    return rows.with_columns(**described.columns()) if features else rows


def _problem(error: ValidationError) -> str:
    first = error.errors()[0]
    if not first["loc"]:
        return NOT_AN_OBJECT
    key = first["loc"][0]
    return UNPAIRED if key in ("a", "p") else f"{key!r} is not valid ({first['msg'].lower()})"


def _judged(rows: pl.DataFrame) -> pl.DataFrame:
    """The standard columns. The chosen action comes first in 'a', whatever its number."""
    a, loss, pdrop, observed = map(pl.col, ("a", "loss", "pdrop", "observed"))
    rows = rows.with_columns(eligible=a + (a.list.min() == 0))  # Some writers count from 0.
    action = pl.col("eligible").list.first()
    rows = rows.with_columns(
        action=action,
        weight=1 / (1 - pdrop),
        left_out=pl.coalesce(
            pl.when("skipped").then(pl.lit("never shown")),
            pl.when(pdrop == 1).then(pl.lit("certain to be dropped")),
            pl.when("paired", loss.is_null()).then(pl.lit("unlabelled")),
        ),
        problem=pl.coalesce(
            "problem",
            pl.when(~pl.col("paired")).then(pl.lit(UNPAIRED)),
            pl.when(pl.col("index") != action - 1).then(
                pl.lit("'_labelIndex' does not point at the first action in 'a'")
            ),
        ),
    )
    imitated = rows.filter(pl.col("left_out").is_null(), observed != loss, observed != 0)
    if imitated.height:
        raise InvalidInput(
            f"line {imitated['place'][0]} was logged in apprentice mode: its '_label_cost' is not "
            "the outcome that was observed. In that mode the logged action is not the one that "
            "was served, so the log cannot judge a policy."
        )
    return rows.drop("a", "observed", "pdrop", "skipped", "index", "paired")


class _Entries:
    """The features of some rows, in flat lists, which Polars takes far quicker than nested ones."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self.values: list[float] = []
        self.counts: list[int] = []

    def add(self, value: object) -> None:
        before = len(self.names)
        self._flatten(value, "")
        self.counts.append(len(self.names) - before)

    def _flatten(self, value: object, name: str) -> None:
        """Keys are joined with dots. One that starts with an underscore is not a feature."""
        if isinstance(value, str):
            self.names.append(f"{name}={value}")
            self.values.append(1.0)
        elif isinstance(value, dict):
            for key, inner in value.items():
                if not key.startswith("_"):
                    self._flatten(inner, f"{name}.{key}" if name else key)
        elif isinstance(value, list):
            for index, inner in enumerate(value):
                self._flatten(inner, name if isinstance(inner, dict | str) else f"{name}.{index}")
        elif isinstance(value, int | float):
            self.names.append(name)
            self.values.append(value)

    def columns(self) -> dict[str, pl.Series]:
        values = pl.Series(self.values, dtype=pl.Float64, strict=False)
        return {"feature": pl.Series(self.names, dtype=pl.String), "value": values}


class _Described:
    """What 'c' says of requests and their candidates. A run of equal menus is flattened once."""

    def __init__(self) -> None:
        self._shared, self._candidates = _Entries(), _Entries()
        self._positions: list[int] = []
        self._menu_sizes: list[int] = []
        self._menu_of_row: list[int] = []
        self._menu: list[object] | None = None

    def add(self, context: dict[str, Any]) -> None:
        self._shared.add(context)
        menu = listed if isinstance(listed := context.get("_multi"), list) else []
        if menu != self._menu:
            self._menu, before = menu, len(self._candidates.names)
            for candidate in menu:
                self._candidates.add(candidate)
            self._positions += range(1, len(menu) + 1)
            self._menu_sizes.append(len(self._candidates.names) - before)
        self._menu_of_row.append(len(self._menu_sizes) - 1)

    def columns(self) -> dict[str, pl.Series]:
        action = pl.Series(np.repeat(np.array(self._positions, int), self._candidates.counts))
        menus = _lists(self._menu_sizes, action=action, **self._candidates.columns())
        return {
            "features": _lists(self._shared.counts, **self._shared.columns()),
            "action_features": menus.gather(self._menu_of_row),
        }


def _lists(counts: Iterable[int], **columns: pl.Series) -> pl.Series:
    """Consecutive entries, gathered into a list for each count."""
    lengths = np.fromiter(counts, np.intp)
    row = pl.Series(np.repeat(np.arange(len(lengths), dtype=np.uint32), lengths)).set_sorted()
    entry = pl.struct(*columns) if len(columns) > 1 else pl.col(*columns)
    return by_row(pl.DataFrame({"row": row, **columns}), entry, len(lengths))
