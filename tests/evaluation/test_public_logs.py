"""Real logs from the Open Bandit Dataset and from Vowpal Wabbit's own tests."""

import csv
import json
from pathlib import Path

import pytest

from onlinelin.errors import InvalidInput
from onlinelin.evaluation.estimators import evaluate
from onlinelin.evaluation.reading import read_log
from onlinelin.evaluation.replaying import replay

# Rows, actions, and the sum of the losses.
READ = {
    "obd/bts/men/men.csv": (10_000, 34, -69),
    "obd/random/men/men.csv": (10_000, 34, -46),
    "vw/adf/cb_adf_sm.data": (4, 4, -0.5),
    "vw/adf/cb_load.dat": (113, 7, -41),
    "vw/adf/cb_test.ldf": (2, 3, 1),
    "vw/adf/cb_test_non_binary_costs.ldf": (10, 3, 1),
    "vw/adf/cb_test_nonewline.ldf": (2, 3, 1),
    "vw/adf/cb_test_with_empty_shared_feature.ldf": (2, 3, 1),
    "vw/dsjson/cb_features_w_zero_vals.dsjson": (2, 2, -2),
    "vw/dsjson/cb_simple.json": (1, 2, -1),
    "vw/dsjson/cb_simple_pdrop.json": (1, 2, -1),
    "vw/dsjson/dsjson_cb.json": (23, 4, -12),
    "vw/dsjson/no_shared_features.json": (1, 3, 0),
    "vw/text/cb_eval": (8, 2, 4),
    "vw/text/cb_explore_cover.dat": (8, 2, 5),
    "vw/text/cb_multi_cost.dat": (5, 4, 12),
    "vw/text/rcv1_raw_cb_small.vw": (1000, 2, 477),
}
REFUSED = {
    "obd/bts/men/item_context.csv": "no single column is clearly the outcome",
    "obd/random/men/item_context.csv": "no single column is clearly the outcome",
    "obd/published_ctr.csv": "no column is clearly the action",
    "vw/dsjson/cb_deferred_actions_w_activations_and_apprentice_10.json": "apprentice mode",
    "vw/dsjson/cb_simple_pdrop1.json": "no usable rows",
    "vw/other/cb_test.json": "plain JSON format",
    "vw/other/ccb_simple.json": "conditional contextual bandit",
}


@pytest.mark.parametrize("name", READ)
def test_a_public_log_gives_its_known_totals(name, public_data, rows):
    log = read_log(public_data / name)
    assert (log.rows, len(log.actions), sum(r[2] for r in rows(log))) == pytest.approx(READ[name])


@pytest.mark.parametrize("name", REFUSED)
def test_a_related_file_is_refused_by_name(name, public_data):
    with pytest.raises(InvalidInput, match=REFUSED[name]):
        read_log(public_data / name)


def test_every_other_file_is_a_licence_or_an_expected_output(public_data):
    files = [path for folder in ("obd", "vw") for path in (public_data / folder).rglob("*")]
    for path in filter(Path.is_file, files):
        if path.relative_to(public_data).as_posix() not in READ | REFUSED:
            assert path.name.startswith("LICENSE") or path.parent.name == "expected"
            with pytest.raises(InvalidInput, match=path.name):
                read_log(path)


def test_dsjson_gives_the_totals_that_vowpal_wabbit_reports(public_data, rows):
    known = json.loads((public_data / "vw/expected/metrics_time.json").read_text())
    log = read_log(public_data / "vw/dsjson/dsjson_cb.json")
    first = [loss for action, _, loss in rows(log) if action == 1]
    assert len(first) == known["cb_explore_adf_greedy"]["cbea_label_first_action"]
    assert sum(first) == known["dsjson_sum_cost_original_baseline"]


def test_a_sampled_event_has_the_weight_that_vowpal_wabbit_gives_it(public_data):
    log = read_log(public_data / "vw/dsjson/cb_simple_pdrop.json")
    assert next(log.batches()).weight == pytest.approx([10])


def test_the_thompson_log_gives_its_known_estimate_and_no_verdict(public_data):
    log = read_log(public_data / "obd/bts/men/men.csv")
    result = evaluate(log, "uniform")
    assert (round(result.ips.value, 6), round(result.mean_weight, 3)) == (0.003009, 0.943)
    assert result.ips.low < 46 / 10_000 < result.ips.high  # What uniform play really scored.
    assert result.verdict == "cannot tell"
    assert log.contexts == ("1", "2", "3")
    assert log.action_features[1, 0] == -0.7202996418188664
    assert "user-item_affinity_33" in log.feature_names


@pytest.mark.parametrize("policy", ["bts", "random"])
@pytest.mark.parametrize("estimator", ["ips", "snips"])
def test_open_bandit_estimates_match_vw_estimators(policy, estimator, public_data):
    peer = pytest.importorskip(f"estimators.bandits.{estimator}").Estimator()
    path = public_data / f"obd/{policy}/men/men.csv"
    for row in csv.DictReader(path.read_text().splitlines()):
        peer.add_example(float(row["propensity_score"]), float(row["click"]), 1 / 34)
    result = evaluate(read_log(path, features=False))
    assert getattr(result, estimator).value == pytest.approx(peer.get(), abs=1e-9)


@pytest.mark.parametrize("name", [name for name in READ if "obd/random" not in name])
def test_a_public_log_is_replayed_with_its_features(name, public_data):
    log = read_log(public_data / name)
    result = replay(log)
    assert result.rounds == log.rows
    assert ("context features, by name" in result.given) == bool(log.feature_names)
    described = bool(log.action_feature_names) and "zero_vals" not in name  # Always 0 says nothing.
    assert any("action features" in part for part in result.given) == described
    # Only the news stories, whose words give their topic away, are enough for a verdict.
    assert result.verdict == ("better" if "rcv1" in name else "cannot tell")
