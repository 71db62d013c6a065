"""Tables of any origin: from their own columns to the standard ones."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import polars as pl

from onlinelin.errors import InvalidInput
from onlinelin.evaluation.log import Kind
from onlinelin.evaluation.readers import cells
from onlinelin.evaluation.readers.columns import EXPORT_FEATURES, SLATE_COLUMNS, Layout
from onlinelin.evaluation.readers.source import Source

NUMERIC = ("probability", "loss", "reward", "weight")
LISTS = ("action", "eligible", "features", *EXPORT_FEATURES, *SLATE_COLUMNS)
OPTIONAL = ("context", "eligible", "features", *EXPORT_FEATURES, *SLATE_COLUMNS)
NO_OUTCOME = ["dropped", "cancelled"]


def table_source(
    frames: Iterator[pl.DataFrame], layout: Layout, unit: str, path: Path | None = None
) -> Source:
    """`frames` have `place`, perhaps `problem`, and the used columns named by their positions.

    Only delimited text comes with a `path`.
    """
    frames = (frame for frame in frames if frame.height)
    first = next(frames, None)
    if first is None:
        raise InvalidInput("the log has no rows.")
    roles = _by_role(first, layout)
    for role, column in roles.items():
        nested = column.dtype.is_nested() and not (role in LISTS and column.dtype != pl.Struct)
        if nested or (role in NUMERIC and column.dtype.is_temporal()):
            raise InvalidInput(
                f"column {layout.header[layout.roles[role]]!r} holds {column.dtype}, which cannot "
                f"be the {role}. Convert it, or rename it if it is something else."
            )
    kind = _kind(roles)
    action = roles["action"]
    name_type = action.explode().dtype if action.dtype.is_nested() else cells.names(action).dtype
    return Source(
        (_standard(frame, layout, kind, path is not None) for frame in chain([first], frames)),
        sense="loss" if "loss" in roles else "reward",
        kind=kind,
        unit=unit,
        integer_names=name_type.is_integer(),
        action_features=_open_bandit_items(path) if path and layout.open_bandit else None,
    )


def _by_role(frame: pl.DataFrame, layout: Layout) -> dict[str, pl.Series]:
    return {role: frame[str(place)] for role, place in layout.roles.items()}


def _kind(roles: dict[str, pl.Series]) -> Kind:
    action = roles["action"]
    if "measure" in roles and (cells.text(roles["measure"]) == "density").any():
        return "points"
    if action.dtype.is_nested():
        return "points" if action.explode().dtype.is_float() else "sequences"
    if action.dtype.is_float() and cells.names(action).dtype == pl.String:
        return "points"
    # In other people's tables, and where a table has real lists, text in brackets is just a name.
    if any(column.dtype.is_nested() for column in roles.values()):
        return "arms"
    ours = "measure" in roles or "marginals" in roles
    if ours and cells.lists(action, pl.String).count() == action.count() > 0:
        fractional = action.str.contains(r'^[^"]*[.eE][^"]*$').any()
        return "points" if fractional else "sequences"
    return "arms"


def _standard(frame: pl.DataFrame, layout: Layout, kind: Kind, delimited: bool) -> pl.DataFrame:
    given = {
        role: column
        for role, column in _by_role(frame, layout).items()
        if role not in OPTIONAL or column.count()
    }
    numeric = {role: given[role] for role in NUMERIC if role in given}
    read = cells.numbers(numeric)
    expected = dict.fromkeys(read, "a plain number, with the same decimal mark as the others")

    def names(column: pl.Series) -> pl.Series:
        if not (layout.exported and column.dtype == pl.String):
            return cells.names(column)
        # An export's names are exact. In CSV, a quote shields one from spreadsheets.
        return column.str.strip_prefix("'") if delimited else column

    action = given["action"]
    if kind == "arms":
        read["action"] = names(action)
    else:
        if not action.dtype.is_nested():  # A point may be written as one bare number.
            action = cells.text(action).str.replace(r"^([^\[].*)$", "[$1]")
        read["action"] = cells.lists(action, pl.Float64 if kind == "points" else pl.String)
        expected["action"] = "a list"
        for role in given.keys() & SLATE_COLUMNS:
            read[role], expected[role] = cells.lists(given[role], pl.Float64), "a list of numbers"
    if "context" in given:
        read["context"] = names(given["context"])
    if "eligible" in given:
        read["eligible"] = cells.lists(given["eligible"], pl.String)
        if not layout.exported:
            read["eligible"] = read["eligible"].list.eval(pl.element().str.strip_chars())
        expected["eligible"] = "a JSON list of actions (rename the column if it is something else)"
    if "features" in given:
        values = cells.lists(given["features"], pl.Float64)
        read["features"] = (
            cells.labelled_features(values, cells.lists(given["feature_names"], pl.String))
            if "feature_names" in given
            else cells.numbered_features(values)
        )
        expected["features"] = "a JSON list of numbers (features=False ignores the column)"
    if "arm_features" in given:
        read["action_features"] = cells.arm_features(given["arm_features"])
    if layout.features:
        read["features"] = cells.named_features(
            {layout.header[place]: frame[str(place)] for place in layout.features},
            cells.decimal_commas(numeric.values()),
        )
    if "settled" in given:
        settled = cells.text(given["settled"])
        read["left_out"] = settled.set(~settled.is_in(NO_OUTCOME).fill_null(False), None)

    problems = [frame["problem"]] if "problem" in frame.columns else []
    for role, wanted in expected.items():
        if read[role].null_count() > given[role].null_count():
            cell = pl.lit(cells.text(given[role]).str.head(60))
            message = f"the {role} cell is '" + cell + f"', but must be {wanted}"
            problems.append(pl.select(pl.when(read[role].is_null()).then(message)).to_series())
    if problems:
        read["problem"] = pl.select(pl.coalesce(problems)).to_series()
    return pl.DataFrame({"place": frame["place"], **read})


def _open_bandit_items(log: Path) -> pl.DataFrame | None:
    """The Open Bandit Dataset describes its items in a file beside the log."""
    path = log.with_name("item_context.csv")
    if not path.exists():
        return None
    items = pl.read_csv(path.read_bytes(), infer_schema=False)
    features = cells.named_features(
        {column.name: column for column in items if column.name.startswith("item_feature")}
    )
    entries = pl.DataFrame({"action": items["item_id"], "entry": features})
    return entries.explode("entry").unnest("entry").drop_nulls()
