"""The tables that learners export, in each format, and data frames."""

import json
import re
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from onlinelin.errors import InvalidInput
from onlinelin.evaluation.estimators import evaluate
from onlinelin.evaluation.reading import read_log

NOON = datetime(2026, 1, 1, 12, tzinfo=UTC)


@pytest.fixture(params=["parquet", "jsonl", "csv"])
def export(request, tmp_path):
    def export(action, **columns):
        frame = pl.DataFrame({"action": action}).with_columns(
            id=pl.lit("id"),
            decided_at=NOON,
            settled_at=NOON,
            probability=0.5,
            measure=pl.lit("mass"),
            eligible=pl.lit(None, pl.List(pl.String)),
            context=pl.lit(None, pl.String),
            features=pl.lit(None, pl.List(pl.Float64)),
            loss=pl.int_range(pl.len()).cast(pl.Float64),
            settled=pl.lit("observed"),
            stale=False,
        )
        frame = frame.with_columns(pl.Series(name, cells) for name, cells in columns.items())
        if request.param == "csv":
            frame = frame.with_columns(
                pl.Series(c.name, [x and json.dumps(x) for x in c.to_list()], pl.String)
                for c in frame
                if c.dtype == pl.List
            )
        path = tmp_path / f"log[1].{request.param}"
        getattr(frame, f"write_{request.param.replace('jsonl', 'ndjson')}")(path)
        return path

    return export


def test_an_export_comes_back_whole(export, rows, small_pieces):
    quoted = 'say "hi", \\o/'
    path = export(
        ["7", "007", "7", quoted, "7"],
        loss=[0.1, None, None, 1 / 3, 0.0],
        settled=["observed", "cancelled", "dropped", "observed", "expired"],
        eligible=[None, None, None, ["007", quoted], None],
        context=["web", None, None, None, "app"],
        features=[[1 / 3, 1e90], None, None, None, [0.0, -2.0]],
    )
    log = read_log(path)
    assert rows(log) == [("7", 0.5, 0.1), (quoted, 0.5, 1 / 3), ("7", 0.5, 0)]
    assert (log.actions, log.contexts) == (("007", "7", quoted), ("app", "web"))
    assert log.left_out == {"cancelled": 1, "dropped": 1}
    first, second, third = log.batches(1)
    assert first.eligible_mask(3).tolist() == [[True, True, True]]
    assert second.eligible_mask(3).tolist() == [[True, False, True]]
    assert (first.context[0], third.context[0]) == (1, 0)
    assert first.features.dense(2).tolist() == [[1 / 3, 1e90]]
    assert third.features.dense(2).tolist() == [[0, -2]]


def test_integer_names_stay_integers_where_the_format_has_types(export):
    path = export([10, 9], eligible=[[10, 2], None])
    assert read_log(path).actions == (("2", "9", "10") if path.suffix == ".csv" else (2, 9, 10))


@pytest.mark.parametrize("measure", ["density", "mass"])
def test_continuous_actions_are_read_and_then_refused_by_name(export, measure):
    chances = [3.5 if measure == "density" else 0.5, 0.2]
    log = read_log(export([[0.5, -1.0], [0.0, 0.25]], measure=[measure] * 2, probability=chances))
    (batch,) = log.batches()
    assert (log.kind, batch.probability.tolist()) == ("points", chances)
    assert batch.parts.value.reshape(2, 2).tolist() == [[0.5, -1], [0, 0.25]]
    with pytest.raises(InvalidInput, match=r"continuous actions.*probability mass"):
        evaluate(log)


def test_paths_keep_their_order(export):
    log = read_log(export([["fra", "e.1", "sfo"], ["fra", 'a"ms']]))
    paths = [[log.actions[code] for code in batch.parts.action] for batch in log.batches(1)]
    assert (log.kind, paths) == ("sequences", [["fra", "e.1", "sfo"], ["fra", 'a"ms']])


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"loss": [0.0, None]}, "the loss is empty"),
        ({"probability": [0.5, 3.5]}, "the probability is 3.5"),
        ({"eligible": [None, ["a"]]}, "the action is not among the eligible"),
        ({"eligible": [None, ["b", "b"]]}, "the eligible actions include"),
        ({"features": [[1.0], [None]]}, "feature"),
    ],
)
def test_a_bad_exported_row_is_named(export, columns, cause):
    path = export(["a", "b"], **columns)
    place = {".parquet": "row 2", ".jsonl": "line 2", ".csv": "line 3"}[path.suffix]
    with pytest.raises(InvalidInput, match=f"{place}: .*{cause}"):
        read_log(path)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"action": "b", "probability": 0.5, "lo', "it is not a whole JSON object"),
        ("[1, 2]", "it is not a whole JSON object"),
        ('{"action": "b", "probability": 0.5, "loss": NaN}', "the loss is NaN"),
        ('{"action": "b", "probability": "high", "loss": 1}', "the probability cell is 'high'"),
        ('{"action": "b", "probability": 0.5, "loss": 1, "eligible": "b"}', "the eligible"),
    ],
)
def test_a_bad_json_line_is_named_or_skipped(line, cause, write):
    good = '{"action": "a", "probability": 0.5, "loss": 1}\n'
    path = write(f"{good}\n{line}\n{good}")
    with pytest.raises(InvalidInput, match=re.escape(f"line 3: {cause}")):
        read_log(path)
    assert read_log(path, skip_bad_rows=True).left_out == {"bad": 1}


COLUMNS = {"Arm": ["007", "7", "7", "x"], "prob": [0.5, 0.25, 1, 1], "click": [True, False] * 2}


@pytest.mark.parametrize(
    "make",
    [
        dict,
        pl.DataFrame,
        pl.LazyFrame,
        lambda columns: pl.DataFrame(columns, schema_overrides={"Arm": pl.Categorical}),
        lambda columns: pytest.importorskip("pandas").DataFrame(columns),
    ],
)
def test_any_data_frame_is_read(make, rows, small_pieces):
    expected = [("007", 0.5, -1), ("7", 0.25, 0), ("7", 1, -1), ("x", 1, 0)]
    assert rows(read_log(make(COLUMNS))) == expected
    with pytest.raises(InvalidInput, match="row 4: the action is empty"):
        read_log(make(COLUMNS | {"Arm": ["a", "b", "c", None]}))


def test_what_is_not_a_table_is_refused():
    with pytest.raises(InvalidInput, match="a path or a data frame, not int"):
        read_log(3)


def test_a_duration_is_not_given_a_unit_silently():
    with pytest.raises(InvalidInput, match="column 'click' holds Duration"):
        read_log(COLUMNS | {"click": [timedelta(seconds=1)] * 4})
