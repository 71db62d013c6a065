import csv
import json
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest

import onlinelin as ol
from onlinelin.operations import reading
from tests.operations.traffic import idle, serve

FORMATS = ["parquet", "jsonl", "csv", "csv.gz"]
AWKWARD = [
    "007",
    "7",
    "=cmd()",
    "+1",
    "-1",
    "@x",
    "'quoted",
    " padded ",
    "",
    "[1]",
    'a,"b"\nc',
    "é",
]


def local(actions, algorithm=None, **options):
    return ol.Learner(actions, algorithm, seed=1, retention=10**8, **options)


def column(log, name):
    return np.concatenate([getattr(batch, name) for batch in log.batches()])


def test_a_row_says_all_about_its_decision(make, clock, tmp_path):
    ads, decisions = make(["red", "green", "blue"], missing_loss=0.5), []
    for asked in {}, {"eligible": ["blue", "red"], "context": "größe"}, {}:
        idle(ads, clock, 1)
        decisions.append(ads.choose(**asked))
    ads.cancel(decisions[2])
    ads.observe(0.25, decisions[1])
    idle(ads, clock, 101)
    done = ol.export(ads, tmp_path / "log.parquet")
    table = pl.read_parquet(tmp_path / "log.parquet")
    assert (done.rows, done.held, done.open, done.cut, done.gap) == (3, 0, 0, None, None)
    assert table.drop("decided_at", "settled_at").to_dict(as_series=False) == {
        "id": [decision.id for decision in decisions],
        "action": [decision.action for decision in decisions],
        "probability": [decision.probability for decision in decisions],
        "measure": ["mass"] * 3,
        "eligible": [None, ["red", "blue"], None],
        "context": [None, "größe", None],
        "features": [None] * 3,
        "feature_names": [None] * 3,
        "arm_features": [None] * 3,
        "loss": [0.5, 0.25, None],
        "settled": ["expired", "observed", "cancelled"],
        "stale": [False] * 3,
    }
    start = clock.now - 104
    assert table["settled_at"][1] == datetime.fromtimestamp(start + 3, UTC)
    assert table["decided_at"][1].timestamp() == pytest.approx(start + 2, abs=0.9, rel=0)


@pytest.mark.parametrize("format", FORMATS)
def test_awkward_names_come_back_exactly(tmp_path, format):
    ads = local(AWKWARD)
    made = [ads.choose([name, "7"], context=name) for name in AWKWARD for _ in range(12)]
    ads.observe_many(np.linspace(0, 1, len(made)), made)
    ol.export(ads, tmp_path / f"log.{format}")
    log = ol.read_log(tmp_path / f"log.{format}")
    assert set(log.actions) == set(AWKWARD)
    assert set(log.contexts) == set(AWKWARD) - {""}
    assert [log.actions[code] for code in column(log, "action")] == [d.action for d in made]
    assert column(log, "probability").tolist() == [decision.probability for decision in made]
    assert column(log, "loss").tolist() == np.linspace(0, 1, len(made)).tolist()


@pytest.mark.parametrize("format", FORMATS)
def test_an_arm_whose_name_looks_like_a_list_is_still_an_arm(tmp_path, format):
    ads = local(["[1]"])
    ads.observe(0.0, ads.choose())
    ol.export(ads, tmp_path / f"log.{format}")
    log = ol.read_log(tmp_path / f"log.{format}")
    assert (log.kind, log.actions) == ("arms", ("[1]",))


def test_no_text_in_a_csv_starts_a_formula(tmp_path):
    ads = local(AWKWARD)
    for name in AWKWARD:
        ads.observe(0.0, ads.choose([name], context=name))
    ol.export(ads, tmp_path / "log.csv")
    with open(tmp_path / "log.csv", newline="", encoding="utf-8") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert "'=cmd()" in cells
    assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]


@pytest.mark.parametrize("format", ["parquet", "jsonl"])
def test_integer_names_stay_integers(tmp_path, format):
    ads = local([10, -2, 3])
    ads.observe_many([0.0] * 30, ads.choose_many(30, [10, -2]))
    ol.export(ads, tmp_path / f"log.{format}")
    assert ol.read_log(tmp_path / f"log.{format}").actions == (-2, 10)


@pytest.mark.parametrize("format", FORMATS)
def test_continuous_actions_come_back_exactly(tmp_path, format):
    dial = local(ol.Ball(3), ol.BallFTRL())
    batch = dial.choose_many(20)
    dial.observe_many(np.zeros(20), batch)
    ol.export(dial, tmp_path / f"log.{format}")
    log = ol.read_log(tmp_path / f"log.{format}")
    assert log.kind == "points"
    np.testing.assert_array_equal(next(log.batches()).parts.value, batch.actions.ravel())


def test_an_arm_is_eligible_only_while_it_exists(make, clock, tmp_path):
    ads = make(["a", "b"])
    for change in lambda: None, lambda: ads.add_arm("c"), lambda: ads.remove_arm("a"):
        change()
        idle(ads, clock, 1)
        ads.observe(0.0, ads.choose())
    ol.export(ads, tmp_path / "log.jsonl")
    rows = map(json.loads, (tmp_path / "log.jsonl").read_text().splitlines())
    assert [row["eligible"] for row in rows] == [["a", "b"], None, ["b", "c"]]


@pytest.mark.parametrize("format", FORMATS)
def test_a_request_s_features_come_back_by_name(tmp_path, format, monkeypatch):
    # A learner takes only one form of request, so switch that check off.
    monkeypatch.setattr("onlinelin.parts.inverse_gap.InverseGap.check_request", lambda *given: None)
    ads = ol.Learner(["b", "a"], ol.SquareCB(), retention=10**6)
    for asked in (
        {"context": {"age": 30.0, "": 2.0, "os": "mac"}},
        {},
        {"context": [5.0], "features": [[1.0, 2.0], [3.0, 4.0]]},
        {"context": {"os": "é"}},
    ):
        ads.observe(0.0, ads.choose(**asked))
    ol.export(ads, tmp_path / f"log.{format}")
    log = ol.read_log(tmp_path / f"log.{format}")
    (batch,) = log.batches()
    assert log.feature_names == ("age", "", "os=mac", "0", "os=é")
    dense = [[30, 2, 1, 0, 0], [0] * 5, [0, 0, 0, 5, 0], [0, 0, 0, 0, 1]]
    assert batch.features.dense(5).tolist() == dense
    arms = batch.action_features
    assert arms.starts.tolist() == [0, 0, 0, 4, 4]
    assert [log.actions[code] for code in arms.action] == ["b", "b", "a", "a"]
    assert arms.value.tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize("format", FORMATS)
def test_an_export_in_many_batches_is_unbiased(make, clock, tmp_path, format, monkeypatch):
    monkeypatch.setattr(reading, "BATCH_WORDS", 2_000)
    ads = make(wait=20, loss_range=(-1, 0))
    serve(ads, clock, 63, size=50)
    done = ol.export(ads, tmp_path / f"log.{format}")
    log = ol.read_log(tmp_path / f"log.{format}")
    assert log.rows == done.rows >= 42 * 50
    assert done.rows + done.held + done.open == 63 * 50
    assert column(log, "loss").mean() == pytest.approx(-0.2)


def test_the_logging_policy_scores_the_mean_of_a_log_served_through_redis(redis_url, tmp_path):
    rng, rates = np.random.default_rng(0), {"blue": 0.1, "green": 0.3, "red": 0.6}
    options = {"wait": 600, "missing_loss": 0.0, "loss_range": (-1, 0)}
    with ol.create(redis_url, "ads", list(rates), **options) as ads:
        policy, losses = [], []
        for _ in range(500):
            policy.append(list(ads.probabilities().values()))
            decision = ads.choose()
            losses.append(-float(rng.random() < rates[decision.action]))
            ads.observe(losses[-1], decision.id)
    ol.export((redis_url, "ads"), tmp_path / "log.parquet")
    result = ol.evaluate(ol.read_log(tmp_path / "log.parquet"), np.array(policy))
    assert result.ips.value == pytest.approx(np.mean(losses), abs=1e-12)
    assert result.snips.value == pytest.approx(np.mean(losses), abs=1e-12)
    assert result.effective_rows == pytest.approx(500)


@pytest.mark.parametrize("format", FORMATS)
def test_a_failed_export_leaves_the_old_file_and_no_other(tmp_path, format, monkeypatch):
    monkeypatch.setattr(reading, "BATCH_WORDS", 100)
    ads, path = local(["a"]), tmp_path / f"log.{format}"
    ads.observe_many([0.0] * 50, ads.choose_many(50))
    path.write_text("old")

    def fail(rows):
        raise ol.StoreUnavailable("down")

    with pytest.raises(ol.StoreUnavailable):
        ol.export(ads, path, progress=fail)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_continued_export_never_replaces_an_earlier_part(tmp_path):
    ads, path = local(["a"]), tmp_path / "log.parquet"
    bookmark = ol.export(ads, path).bookmark
    assert pl.read_parquet(path).shape == (0, 14)
    with pytest.raises(ol.InvalidInput, match="a name of its own"):
        ol.export(ads, path, after=bookmark)


@pytest.mark.parametrize(
    ("source", "name", "cause"),
    [
        (["a"], "log.xlsx", "must end in"),
        (["a"], "nowhere/log.csv", "No such file"),
        ([1, "1"], "log.csv", "cannot tell the arm 1"),
    ],
)
def test_bad_requests_are_refused_by_cause(tmp_path, source, name, cause):
    with pytest.raises(ol.InvalidInput, match=cause):
        ol.export(local(source), tmp_path / name)
