"""The cells of a table as numbers, lists and features. A cell that will not convert is null."""

import math
from collections.abc import Iterable

import polars as pl

from onlinelin.evaluation.readers.source import FEATURE

# A comma that cannot be separating thousands.
DECIMAL_COMMA = r"^[-+]?(\d*,(\d\d?|\d{4,})|(0|\d{4,}),\d+|\d,\d+[eE][-+]?\d+)$"
# What is meant as a number, with either decimal mark or with thousands separators. No IP address.
ANY_NUMBER = (
    r"^[-+\u2212]?(\d+([.,]\d+)?|[1-9]\d{0,2}"
    r"((,\d{3})+(\.\d+)?|(\.\d{3}){1,2}(,\d+)?|(\s\d{3})+([.,]\d+)?))$"
)
NUMBER = r"-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?"
STRING = r'"([^"\\]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*"'
ARM_ROW = pl.Struct({"arm": pl.String, "values": pl.List(pl.Float64)})
TRUTH = {"true": "1", "false": "0"}


def text(cells: pl.Series) -> pl.Series:
    """Trimmed text, null when there is none."""
    return cells.cast(pl.String).str.strip_chars().replace("", None)


def names(cells: pl.Series) -> pl.Series:
    """Text, or integers. Data frames turn integers into floats when one of them is missing."""
    if cells.dtype.is_float():
        cells = cells.fill_nan(None)
        whole = cells.cast(pl.Int64, strict=False)
        return whole if whole.eq_missing(cells).all() else text(cells)
    return cells if cells.dtype.is_integer() else text(cells)


def decimal_commas(columns: Iterable[pl.Series]) -> bool:
    """Whether more of these cells have a decimal comma than have a decimal point."""
    written = [text(cells) for cells in columns if cells.dtype == pl.String]
    commas = sum(cells.str.contains(DECIMAL_COMMA).sum() for cells in written)
    return commas > sum(cells.str.contains(r"\.\d").sum() for cells in written)


def numbers(columns: dict[str, pl.Series], commas: bool = False) -> dict[str, pl.Series]:
    """Columns of one table, read with decimal `commas` or else the mark that most cells use.

    Under either mark the other is refused, since it may be separating thousands.
    """
    read = {name: cells.cast(pl.Float64, strict=False) for name, cells in columns.items()}
    written = {name: cells for name, cells in columns.items() if cells.dtype == pl.String}
    if not commas and all(read[name].count() == cells.count() for name, cells in written.items()):
        return read
    commas = commas or decimal_commas(written.values())
    for name, column in written.items():
        cells = text(column).str.to_lowercase()
        swapped = cells.str.replace_many([",", "."], [".", ","]) if commas else cells
        read[name] = swapped.replace(TRUTH).cast(pl.Float64, strict=False)
    return read


def lists(cells: pl.Series, item: type[pl.String | pl.Float64]) -> pl.Series:
    """Real lists, or JSON text that holds one."""
    if cells.dtype.is_nested():
        return cells.cast(pl.List(item), strict=False)
    one = NUMBER if item is pl.Float64 else f"({NUMBER}|{STRING})"
    cells = text(cells)
    valid = cells.str.contains(rf"^\[\s*({one}\s*(,\s*{one}\s*)*)?\]$")
    return cells.set(~valid.fill_null(True), None).str.json_decode(pl.List(item))


def numbered_features(values: pl.Series) -> pl.Series:
    """Lists of numbers as features, each named by its position."""
    entry = pl.struct(feature=pl.int_range(pl.len()).cast(pl.String), value=pl.element())
    return values.list.eval(entry).cast(pl.List(FEATURE))


def labelled_features(values: pl.Series, names: pl.Series) -> pl.Series:
    """As `numbered_features`, but in a row that has a name for each value, by those names."""
    rows = pl.DataFrame({"value": values, "feature": names})
    count = pl.col("value").list.len()
    positions = pl.int_ranges(count).cast(pl.List(pl.String))
    named = pl.when(pl.col("feature").is_null()).then(positions).otherwise("feature")
    rows = rows.with_columns(feature=named).with_row_index("row")
    entries = rows.filter(pl.col("feature").list.len() == count, count > 0)
    return by_row(entries.explode("feature", "value"), pl.struct("feature", "value"), len(values))


def arm_features(cells: pl.Series) -> pl.Series:
    """Lists of ARM_ROW, or JSON text that holds one, as the features of actions."""
    kind = pl.List(ARM_ROW)
    cells = cells.cast(kind) if cells.dtype.is_nested() else cells.str.json_decode(kind)
    arms = cells.to_frame("arms").with_row_index("row").explode("arms").unnest("arms").drop_nulls()
    positions = pl.int_ranges(pl.col("values").list.len()).cast(pl.List(pl.String))
    entries = arms.select("row", action="arm", feature=positions, value="values")
    return by_row(entries.explode("feature", "value"), pl.struct(pl.exclude("row")), len(cells))


def by_row(entries: pl.DataFrame, entry: pl.Expr, height: int) -> pl.Series:
    """A list of the entries of each row; null where there are none."""
    lists = entries.group_by("row").agg(entries=entry)
    rows = pl.DataFrame(height=height).with_row_index("row")
    return rows.join(lists, "row", "left", maintain_order="left")["entries"]


def named_features(columns: dict[str, pl.Series], commas: bool = False) -> pl.Series:
    """A number keeps its column's name. Anything else is a category, "column=cell", worth 1.

    A number in a form that is not read, such as 1,200, is worth NaN, so that its row is refused.
    """
    entries = []
    for name, values in numbers(columns, commas).items():
        cells = pl.lit(text(columns[name]))
        # Hexadecimal ids such as 12e4567 would pass for numbers if infinity did.
        category = (pl.lit(values).is_null() | pl.lit(values).is_infinite()) & cells.is_not_null()
        worth = pl.when(cells.str.contains(ANY_NUMBER)).then(math.nan).otherwise(1.0)
        entries.append(
            pl.struct(
                feature=pl.when(category).then(f"{name}=" + cells).otherwise(pl.lit(name)),
                value=pl.when(category).then(worth).otherwise(pl.lit(values).fill_nan(None)),
            )
        )
    present = pl.element().struct.field("value").is_not_null()
    return pl.select(pl.concat_list(entries).list.filter(present)).to_series()
