"""DSJSON, the log of Vowpal Wabbit's Decision Service and of Azure Personalizer.

Actions are named by their position in `c._multi`, counted from 1.
"""

from collections.abc import Iterator
from typing import Any, TextIO

import polars as pl

from onlinelin.errors import InvalidInput
from onlinelin.evaluation.readers.json_lines import NOT_AN_OBJECT, parse_object
from onlinelin.evaluation.readers.source import ACTION_FEATURE, FEATURE, Source
from onlinelin.evaluation.readers.text import Piece, pieces

ROW = pl.Schema(
    {
        "action": pl.Int64(),
        "probability": pl.Float64(),
        "loss": pl.Float64(),
        "weight": pl.Float64(),
        "eligible": pl.List(pl.Int64),
        "features": pl.List(FEATURE),
        "action_features": pl.List(ACTION_FEATURE),
        "left_out": pl.String(),
        "problem": pl.String(),
    }
)


def read_dsjson(file: TextIO, features: bool) -> Source:
    return Source((_frame(piece, features) for piece in pieces(file)), integer_names=True)


def _frame(piece: Piece, features: bool) -> pl.DataFrame:
    lines = piece.lines().filter(pl.col("text") != "")
    rows = [_row(place, parse_object(text), features) for place, text in lines.iter_rows()]
    return pl.DataFrame(rows, schema=ROW).with_columns(lines["place"])


def _row(place: int, event: dict[str, Any] | None, features: bool) -> dict[str, Any]:
    if event is None:
        return {"problem": NOT_AN_OBJECT}
    ranking, chances = event.get("a", []), event.get("p", [])
    cost, dropped = event.get("_label_cost"), event.get("pdrop", 0)
    if event.get("_skipLearn"):
        return {"left_out": "never shown"}
    if dropped == 1:
        return {"left_out": "certain to be dropped"}
    paired = _all(ranking, int) and _all(chances, int, float) and len(ranking) == len(chances)
    if not (paired and 0 <= min(ranking) <= max(ranking) < 2**32):
        return {"problem": "'a' and 'p' must list the actions and their probabilities"}
    if cost is None:
        return {"left_out": "unlabelled"}
    if not _all([cost, dropped], int, float) or not 0 <= dropped < 1:
        return {"problem": "'_label_cost' must be a number, and 'pdrop' a probability"}
    if event.get("_original_label_cost", cost) not in (cost, 0):
        raise InvalidInput(
            f"line {place} was logged in apprentice mode: its '_label_cost' is not the outcome "
            "that was observed. In that mode the logged action is not the one that was served, "
            "so the log cannot judge a policy."
        )

    # Some writers count from 0. The chosen action comes first, whatever its number.
    shift = 1 if 0 in ranking else 0
    eligible = [action + shift for action in ranking]
    if event.get("_labelIndex", eligible[0] - 1) != eligible[0] - 1:
        return {"problem": "'_labelIndex' does not point at the first action in 'a'"}
    row = {
        "action": eligible[0],
        "probability": chances[0],  # '_label_probability' may have 'pdrop' folded in.
        "loss": cost,
        "weight": 1 / (1 - dropped),
        "eligible": eligible,
    }
    if features and isinstance(shared := event.get("c"), dict):
        described = shared.get("_multi")
        row["features"] = list(_flatten(shared))
        row["action_features"] = [
            {"action": str(action), **entry}
            for action, own in enumerate(described if isinstance(described, list) else [], 1)
            for entry in _flatten(own)
        ]
    return row


def _all(values: Any, *types: type) -> bool:
    """Whether this is a list, not empty, of numbers of these types."""
    return isinstance(values, list) and {*map(type, values)} <= {*types} and len(values) > 0


def _flatten(value: object, name: str = "") -> Iterator[dict[str, object]]:
    """Keys are joined with dots. One that starts with an underscore is not a feature."""
    if isinstance(value, dict):
        for key, inner in value.items():
            if not key.startswith("_"):
                yield from _flatten(inner, f"{name}.{key}" if name else key)
    elif isinstance(value, list):
        for index, inner in enumerate(value):
            yield from _flatten(inner, name if isinstance(inner, dict | str) else f"{name}.{index}")
    elif isinstance(value, str):
        yield {"feature": f"{name}={value}", "value": 1.0}
    elif isinstance(value, int | float):
        yield {"feature": name, "value": float(value)}
