"""Logs of paths and slates: exported, read back and evaluated."""

from itertools import combinations, pairwise

import numpy as np
import polars as pl
import pytest

import onlinelin as ol
from tests.networks import mesh, page
from tests.playing import play

ITEMS = list("abcde")
MEANS = dict(zip(ITEMS, [0.9, 0.1, 0.5, 0.3, 0.7], strict=True))
SLATES = list(combinations(ITEMS, 2))
COPIES = np.arange(1, len(SLATES) + 1) * 5
FORMATS = pytest.mark.parametrize("ending", ["parquet", "jsonl", "csv"])


def exact_log(itemised=True, **columns):
    """Each slate appears exactly as often as its probability says, so estimates have no error."""
    chances = COPIES / COPIES.sum()
    x = {i: sum(p for s, p in zip(SLATES, chances, strict=True) if i in s) for i in ITEMS}
    frame = pl.DataFrame(
        {
            "action": [list(slate) for slate in SLATES],
            "probability": chances,
            "marginals": [[x[item] for item in slate] for slate in SLATES],
            "feedback": [[MEANS[item] for item in slate] for slate in SLATES],
            "loss": [sum(map(MEANS.get, slate)) for slate in SLATES],
        }
    )[np.repeat(np.arange(len(SLATES)), COPIES)]
    return (frame if itemised else frame.drop("feedback")).with_columns(**columns)


@pytest.mark.parametrize("itemised", [True, False])
@pytest.mark.parametrize(
    "q", [[0.4] * 5, [0, 1, 0, 1, 0], [1, 0.1, 0.2, 0.3, 0.4], [0.05, 0.9, 0.25, 0.8, 0]]
)
def test_marginals_give_a_slate_policys_value(q, itemised):
    log, truth = ol.read_log(exact_log(itemised)), np.dot(q, list(MEANS.values()))
    for policy in dict(zip(ITEMS, q, strict=True)), np.tile(q, (log.rows, 1)), lambda batch: q:
        result = ol.evaluate(log, policy)
        assert result.mean_weight == pytest.approx(1)
        assert [result.ips.value, result.snips.value, result.dr.value] == pytest.approx([truth] * 3)
        assert result.dm.value == pytest.approx(truth, abs=0.05)
        assert result.logged.value == pytest.approx(exact_log()["loss"].mean())
        assert any("whole slates" in note for note in result.notes) != itemised


def test_a_log_of_rewards_gives_rewards():
    result = ol.evaluate(ol.read_log(exact_log().rename({"loss": "clicks"})), {"a": 1, "e": 1})
    assert (result.ips.value, result.verdict) == (pytest.approx(1.6), "better")


@pytest.mark.parametrize("itemised", [True, False])
def test_slots_whose_items_are_ineligible_are_filled_from_the_others(itemised):
    frame = exact_log(itemised).filter(pl.col("action").list.contains("e").not_()).unique()
    frame = frame.with_columns(probability=1 / 6, marginals=[0.5, 0.5], eligible=list("abcd"))
    result = ol.evaluate(ol.read_log(frame, actions=ITEMS), {"a": 1, "e": 1})
    assert result.ips.value == pytest.approx(0.9 + (0.1 + 0.5 + 0.3) / 3)


def test_an_item_that_was_never_shown_is_uncovered():
    result = ol.evaluate(ol.read_log(exact_log(), actions=[*ITEMS, "z"]), {"a": 1, "z": 1})
    assert result.uncovered == pytest.approx(0.5)


def test_intervals_hold_when_a_slates_clicks_come_together():
    rng, rows, covered = np.random.default_rng(0), 400, 0
    for _ in range(60):
        shown = rng.random((rows, 8)).argsort()[:, :4]
        losses = -1.0 * (rng.random((rows, 1)) < 0.2 + 0.05 * shown)
        frame = pl.DataFrame({"action": shown, "feedback": losses, "loss": losses.sum(1)})
        log = ol.read_log(frame.with_columns(probability=1 / 70, marginals=[0.5] * 4))
        estimate = ol.evaluate(log, "uniform").dr
        covered += estimate.low <= -1.5 <= estimate.high < estimate.low + 0.5
    assert covered >= 55


@pytest.mark.parametrize(
    ("columns", "policy", "message"),
    [
        ({}, {"a": 0.5, "b": 0.5}, "sum to 2, the size of a slate"),
        ({}, {"a": 2}, r"lie in \[0, 1\]"),
        ({}, ("a", "b"), "chance of being shown"),
        ({}, {"a": 1, "z": 1}, r"not in the log: \['z'\]"),
        ({"marginals": [0.5]}, "uniform", "Row 0 of the log must have a marginal for each"),
        ({"marginals": [0.5, 0.0]}, "uniform", "marginals from 1e-30 to 1"),
        ({"feedback": [0.5]}, "uniform", "feedback on each item"),
        ({"feedback": [0.5, 0.6]}, "uniform", "sums to its total"),
        ({"action": ["a", "a"]}, "uniform", "each item once"),
        ({"eligible": ["a", "b"]}, "uniform", "Row 5 .* only eligible"),
    ],
)
def test_a_bad_policy_or_log_of_slates_is_refused(columns, policy, message):
    with pytest.raises(ol.InvalidInput, match=message):
        ol.evaluate(ol.read_log(exact_log(**columns)), policy)


@FORMATS
def test_an_export_of_slates_has_marginals_and_parts_and_evaluates(ending, tmp_path, clock):
    options = {"wait": 10, "missing_loss": 0.0, "loss_range": (-1, 0), "clock": clock}
    learner = ol.Learner(page(), ol.SemiBanditExp3(), seed=0, retention=10**6, **options)
    decisions = learner.choose_many(600, eligible=list("abcde"))
    for decision in decisions:
        if "b" in decision.action:  # The others expire.
            learner.observe({item: -(item == "b") for item in decision.action[::-1]}, decision)
    clock.now += 11
    ol.export(learner, path := tmp_path / f"slates.{ending}")
    log = ol.read_log(path)
    (batch,) = log.batches()
    shown = [item for slate in decisions.actions for item in slate]
    assert [log.actions[code] for code in batch.parts.action] == shown
    assert batch.marginals.value == pytest.approx(0.6)
    assert batch.part_losses.value.tolist() == [-(item == "b") for item in shown]
    result = ol.evaluate(log, dict.fromkeys("abc", 1))
    assert (result.dr.value, result.verdict) == (pytest.approx(-1, abs=0.01), "better")


@FORMATS
def test_an_export_of_paths_evaluates_with_links_down(ending, tmp_path):
    network = mesh()
    learner = ol.Learner(network, ol.CombinatorialExp3(), seed=0, retention=10**7)
    play(learner, lambda t, path: len(path) / 10, 1_500)
    learner.pause(("b", "a"))
    play(learner, lambda t, path: len(path) / 10, 500)
    ol.export(learner, path := tmp_path / f"paths.{ending}")
    log = ol.read_log(path)
    # The first path crosses the paused link against the order in which it was given.
    policy = {tuple("sbact"): 0.5, "s>t": 0.5}
    for form in policy, lambda batch: policy:
        result = ol.evaluate(log, form)
        assert result.dr.value == pytest.approx(0.75 * 0.35 + 0.25 * 0.2, abs=0.002)
        assert result.mean_weight == pytest.approx(1, abs=0.15)
    assert ol.evaluate(log, {"s>t": 0.5, "s>x>t": 0.5}).uncovered >= 0.5
    assert ol.evaluate(log).logged == result.logged
    with pytest.raises(ol.InvalidInput, match="dict from path to probability"):
        ol.evaluate(log, [0.5, 0.5])


def test_an_export_of_paths_has_the_links_losses_only_where_they_were_given(tmp_path, clock):
    options = {"wait": 10, "missing_loss": 500.0, "clock": clock}
    learner = ol.Learner(mesh(), seed=0, retention=10**6, **options)
    first, second, _ = learner.choose_many(3)
    parts = {link: float(i) for i, link in enumerate(pairwise(first.action))}
    learner.observe(dict(reversed(parts.items())), first)
    learner.observe(7, second)
    clock.now += 11
    ol.export(learner, tmp_path / "paths.parquet")
    frame = pl.read_parquet(tmp_path / "paths.parquet")
    assert frame["action"][0].to_list() == list(first.action)
    assert frame["feedback"].to_list() == [list(parts.values()), None, None]
    assert frame["loss"].to_list() == [sum(parts.values()), 7, 500]


def test_nodes_that_a_log_would_confuse_are_refused(tmp_path):
    learner = ol.Learner(ol.Paths([(0, 1), (1, "1"), ("1", 2)], 0, 2), retention=10**4)
    with pytest.raises(ol.InvalidInput, match="the node 1 from the node '1'"):
        ol.export(learner, tmp_path / "paths.csv")
