import json
import re
from dataclasses import astuple, replace

import numpy as np
import pytest

import onlinelin as ol
from onlinelin.algorithms.feedback import Feedback
from onlinelin.evaluation import shadow
from tests.playing import chances, kernel_of

ARMS = ["a", "b", "c", "d"]
POINTS = np.array([[0.0, 0.0], [1.0, 0.0], [0.0, 1.0], [1.0, 1.0]])
MEANS = dict(zip(ARMS, [0.7, 0.3, 0.6, 0.2], strict=True))


def plain(rng):
    return {}


def keyed(rng):
    eligible = [None, ARMS[:2], ARMS[1:]][rng.integers(3)]
    return {"context": [None, "mobile", "desktop"][rng.integers(3)], "eligible": eligible}


def by_name(rng):
    return {"context": {"age": rng.random(), "os": ["mac", "dos"][rng.integers(2)]}}


def by_position(rng):
    return {"context": rng.random(12), "eligible": keyed(rng)["eligible"]}


def with_arm_features(rng):
    return {"context": rng.random(2), "features": rng.random((4, 3))}


def serve(learner, request, rounds=300):
    rng = np.random.default_rng(0)
    for _ in range(rounds):
        decision = learner.choose(**request(rng))
        learner.observe(float(rng.random() < MEANS[decision.action]), decision)


def assert_retraced(result):
    """Every weight is 1 only if the replayed learner had the logged probability on every row."""
    assert (result.largest_weight, result.mean_weight) == pytest.approx((1, 1), abs=1e-9)
    assert result.ips.value == pytest.approx(result.logged.value, abs=1e-9)
    assert result.estimate.low < result.logged.value < result.estimate.high
    assert result.verdict == "cannot tell"


@pytest.mark.parametrize(
    ("algorithm", "features", "request_"),
    [
        (None, None, keyed),
        (ol.Exp3IX(), None, keyed),
        (ol.LinearExp3(), POINTS, keyed),
        (ol.SquareCB(), None, keyed),
        (ol.SquareCB(), None, by_name),
        (ol.SquareCB(), None, by_position),
        (ol.SquareCB(), None, with_arm_features),
    ],
)
def test_replaying_a_learner_on_its_own_log_retraces_it(
    algorithm, features, request_, tmp_path, request
):
    if isinstance(algorithm, ol.Exp3IX | ol.LinearExp3):
        request.getfixturevalue("uncompiled")
    options = {"loss_range": (0, 1), "min_probability": 0.01}
    live = ol.Learner(ol.Arms(ARMS, features), algorithm, seed=0, retention=10**7, **options)
    serve(live, request_)
    ol.export(live, tmp_path / "log.parquet")
    log = ol.read_log(tmp_path / "log.parquet")
    result = ol.replay(log, algorithm, action_features=features, **options)
    assert_retraced(result)
    for seed in range(4):
        asked = request_(np.random.default_rng(seed))
        assert chances(result.learner, **asked) == pytest.approx(chances(live, **asked), abs=1e-9)


def test_a_log_served_through_redis_is_retraced_and_published_again(redis_url, tmp_path):
    with ol.create(redis_url, "ads", ARMS, wait=60, missing_loss=1.0) as ads:
        serve(ads, plain)
        ol.export(ads, tmp_path / "log.csv")
        served = chances(ads)
    result = ol.replay(ol.read_log(tmp_path / "log.csv"))
    assert_retraced(result)
    with ol.restore(redis_url, "warm", result.learner, wait=60, missing_loss=1.0) as warm:
        assert chances(warm) == pytest.approx(served, abs=1e-9)


@pytest.mark.parametrize(
    ("algorithm", "mapped"),
    [(ol.Exp3(), lambda loss: (loss - 10) / 40), (ol.LinearExp3(), lambda loss: (loss - 30) / 20)],
)
@pytest.mark.usefixtures("uncompiled")
def test_progressive_estimates_are_exactly_unbiased_under_the_logs_probabilities(algorithm, mapped):
    logging, losses = np.array([0.7, 0.2, 0.1]), 15 + POINTS @ [20, 5]
    total = np.zeros(4)
    for arm, chance in enumerate(logging):
        log = ol.Log.from_arrays(
            action=[arm],
            probability=[chance],
            loss=[losses[arm]],
            actions=range(4),
            eligible=[[True, True, True, False]],
            loss_range=(10, 50),
        )
        learner = ol.replay(log, algorithm, action_features=POINTS).learner
        total += chance * kernel_of(learner).policy.estimates
    # The ineligible arm fares as the learner would have, not as the logging policy did.
    assert total == pytest.approx(mapped(np.append(losses[:3], losses[:3].mean())))


def test_an_arm_that_the_learner_has_given_up_is_still_charged():
    log = ol.Log.from_arrays(action=[0, 1] * 9, probability=[1e-3, 0.999] * 9, reward=[0, 1] * 9)
    learner = ol.replay(log, ol.Exp3()).learner
    assert chances(learner)[0] < 1e-200
    assert kernel_of(learner).policy.estimates == pytest.approx([9000, 0])


@pytest.mark.parametrize("method", ["progressive", "rejection"])
def test_uniform_play_gets_its_true_value_on_a_log_that_favours_the_best_arm(skewed, method):
    log = ol.Log.from_arrays(**skewed)
    result = ol.replay(log, ol.Uniform(), method=method)
    assert astuple(result.estimate) == pytest.approx(astuple(ol.evaluate(log, "uniform").dr))
    assert result.estimate.low < 0.5 < result.estimate.high
    assert result.verdict == "worse"


def test_rejection_on_a_skewed_log_agrees_with_running_the_learner_live():
    rng, runs = np.random.default_rng(0), 200
    logging, means = np.array([0.8, 0.15, 0.05]), np.array([0.8, 0.5, 0.2])
    replayed, rounds, live = np.empty((3, runs))
    for run in range(runs):
        action = rng.choice(3, 4000, p=logging)
        loss = rng.random(4000) < means[action]
        log = ol.Log.from_arrays(action=action, probability=logging[action], loss=loss)
        result = ol.replay(log, ol.Exp3(), method="rejection", seed=run)
        replayed[run], rounds[run] = result.estimate.value, result.rounds
        learner, total = ol.Learner(range(3), ol.Exp3(), seed=run), 0.0
        for luck in rng.random(200):
            mean = means[learner.choose().action]
            learner.observe(float(luck < mean))
            total += mean
        live[run] = total / 200
    error = np.sqrt((replayed.var() + live.var()) / runs)
    assert rounds.mean() == pytest.approx(200, abs=3)
    assert replayed.mean() == pytest.approx(live.mean(), abs=3 * error)
    assert 3 * error < 0.015 < live.mean() - ol.replay(log, ol.Exp3()).estimate.value


@pytest.mark.usefixtures("uncompiled")
def test_rejection_feeds_the_learner_its_own_mix_of_actions(skewed):
    log = ol.Log.from_arrays(**skewed)
    result = ol.replay(log, ol.EpsilonGreedy(epsilon=1), method="rejection")
    assert kernel_of(result.learner).policy.plays == pytest.approx([333] * 3, abs=55)
    assert (
        f"live from a cold start, on a random {result.rounds:,} of these 20,000" in result.question
    )
    assert result.notes == ()


def test_a_share_that_the_log_cannot_supply_is_reported(skewed):
    result = ol.replay(ol.Log.from_arrays(**skewed), ol.Uniform(), method="rejection", share=0.3)
    # Uniform play wants a tenth of the rows from the last arm, which has a twentieth.
    assert float(re.search(r"no rows for ([\d.]+)%", result.notes[0])[1]) == pytest.approx(
        16.7, abs=1
    )


def test_the_seed_decides_which_rows_are_accepted_and_batches_do_not(skewed):
    log = ol.Log.from_arrays(**skewed, context=np.arange(20_000) % 7)
    pieces = replace(log, source=list(log.batches(999)).copy)
    first, again, other = (
        astuple(ol.replay(each, method="rejection", seed=seed).estimate)
        for each, seed in [(log, 1), (pieces, 1), (log, 2)]
    )
    assert first == pytest.approx(again, abs=1e-12)
    assert first != pytest.approx(other, abs=1e-6)


@pytest.mark.usefixtures("uncompiled")
def test_a_log_sampled_by_its_outcomes_teaches_the_true_means(skewed):
    kept = (skewed["loss"] == 1) | (np.random.default_rng(1).random(20_000) < 0.25)
    sample = {name: column[kept] for name, column in skewed.items()}
    log = ol.Log.from_arrays(**sample, weight=np.where(sample["loss"], 1, 4))
    result = ol.replay(log, ol.EpsilonGreedy())
    assert kernel_of(result.learner).policy.means == pytest.approx([0.2, 0.5, 0.8], abs=0.06)
    assert "The log is a sample" in result.notes[0]


def matching(rows=4000):
    """The loss is 0 where the action matches a signal."""
    signal, action = np.random.default_rng(0).integers(2, size=(2, rows))
    return signal, {"action": action, "probability": np.full(rows, 0.5), "loss": action != signal}


def test_context_keys_get_a_model_each_unless_they_are_pooled():
    signal, columns = matching()
    log = ol.Log.from_arrays(**columns, context=signal)
    result = ol.replay(log)
    assert (result.algorithm, result.given) == (
        ol.Adaptive(),
        ("context keys, with a model for each",),
    )
    assert result.estimate.high < 0.02
    assert ol.replay(log, pooled=True).estimate.value == pytest.approx(0.5, abs=0.03)


def test_the_default_reads_features_and_others_say_that_they_do_not():
    signal, columns = matching()
    log = ol.Log.from_arrays(**columns, features=signal[:, None])
    result, blind = ol.replay(log), ol.replay(log, ol.Exp3())
    assert (result.algorithm, result.verdict, result.notes) == (ol.SquareCB(), "better", ())
    assert result.learner.probabilities(context=[1])[1] > 0.95
    assert (blind.given, blind.verdict) == ((), "cannot tell")
    assert "does not read the features" in blind.notes[0]


def test_beside_features_a_key_becomes_a_category():
    signal, columns = matching()
    noise = np.random.default_rng(1).random((len(signal), 1))
    learner = ol.replay(ol.Log.from_arrays(**columns, context=signal, features=noise)).learner
    for key in 0, 1:
        assert learner.probabilities(context={"0": 0.5, "context": str(key)})[key] > 0.95


def as_dsjson(items, action, loss):
    context = {"_multi": [{"item": {"id": item}} for item in items]}
    return json.dumps(
        {"_label_cost": loss, "a": [action + 1, 2 - action], "p": [0.5] * 2, "c": context}
    )


def as_vowpal(items, action, loss):
    labels = [f"0:{loss}:0.5" if place == action else "" for place in (0, 1)]
    return "".join(f"{label} |item id={item}\n" for label, item in zip(labels, items, strict=True))


@pytest.mark.parametrize("written", [as_dsjson, as_vowpal])
def test_candidates_in_changing_order_are_told_apart_by_their_features(written, write):
    signal, columns = matching(1000)
    rows = zip(
        signal.tolist(), columns["action"].tolist(), (1 * columns["loss"]).tolist(), strict=True
    )
    text = "\n".join(written(["bad", "good"] if s else ["good", "bad"], *row) for s, *row in rows)
    result = ol.replay(ol.read_log(write(text)))
    assert result.given == ("action features, with each request",)
    assert result.estimate.high < 0.1
    good = [name == "item.id=good" for name in result.action_feature_names]
    assert result.learner.probabilities(features=[np.logical_not(good), good])[2] > 0.9


@pytest.mark.usefixtures("uncompiled")
def test_features_that_never_change_become_those_of_the_arms(write, monkeypatch):
    text = "\n".join(as_vowpal(["good", "bad"], action, action) for action in [0, 1] * 20)
    log = ol.read_log(write(text))
    result = ol.replay(log, ol.LinearExp3())
    assert result.learner.actions.features.tolist() == [[1, 0], [0, 1]]
    monkeypatch.setattr("onlinelin.evaluation.requests.MOST_ACTION_FEATURES", 1)
    assert "Only the 1 commonest" in ol.replay(log, ol.LinearExp3()).notes[0]


def test_a_warm_start_has_fresh_entropy_and_only_the_range_that_it_needs(skewed):
    log = ol.Log.from_arrays(**skewed | {"loss": 5 + skewed["loss"]})
    free, bounded = ol.replay(log, ol.Uniform(), seed=1), ol.replay(log, ol.Exp3())
    first, second = (ol.Learner.from_bytes(free.learner.to_bytes()) for _ in range(2))
    assert first.choose_many(50).actions != second.choose_many(50).actions
    assert first.observe(1e6, first.choose()) == "applied"
    with pytest.raises(ol.InvalidInput, match=r"outside the range \[5, 6\]"):
        bounded.learner.observe(7, bounded.learner.choose())
    wider = ol.replay(log, ol.Exp3(), loss_range=(0, 10)).learner
    assert wider.observe(7, wider.choose()) == "applied"


def test_a_reward_log_gives_rewards_and_reports_progress(skewed):
    skewed["reward"], seen = skewed.pop("loss"), []
    result = ol.replay(ol.Log.from_arrays(**skewed), progress=seen.append)
    assert result.estimate.low < 0.8 < result.estimate.high
    assert (result.verdict, result.rounds, seen) == ("better", 20_000, [16_384, 20_000])
    assert result.question.startswith("What mean reward would Adaptive's choices")


def test_a_log_with_no_clicks_claims_no_certainty():
    log = ol.Log.from_arrays(action=[0, 1], probability=[0.5, 0.5], reward=[0, 0])
    assert astuple(ol.replay(log, ol.Exp3()).estimate) == (0, -np.inf, np.inf)


def test_a_learner_that_needs_the_logging_distribution_is_sent_to_rejection(skewed, monkeypatch):
    monkeypatch.setattr(shadow, "LINEAR", ())
    log = ol.Log.from_arrays(**skewed)
    with pytest.raises(ol.InvalidInput, match=r'whole distribution .* method="rejection"'):
        ol.replay(log, ol.Exp3IX())
    assert ol.replay(log, ol.Exp3IX(), method="rejection").rounds > 900


def test_a_learner_that_clips_its_losses_is_sent_to_rejection(skewed, uncompiled):
    log, options = ol.Log.from_arrays(**skewed), {"action_features": POINTS[:3]}
    with pytest.raises(ol.InvalidInput, match=r'clips each loss.* method="rejection"'):
        ol.replay(log, ol.LinearExp3(noise=0.1), **options)
    assert ol.replay(log, ol.LinearExp3(noise=0.1), method="rejection", **options).rounds > 900


def test_a_learner_that_needs_every_loss_is_refused(skewed, monkeypatch):
    monkeypatch.setattr(ol.Exp3, "feedback", lambda *_: Feedback(0, 1, width=3))
    with pytest.raises(ol.InvalidInput, match="Exp3 cannot be replayed"):
        ol.replay(ol.Log.from_arrays(**skewed), ol.Exp3())


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({}, {"method": "live"}, '"progressive" or "rejection"'),
        ({}, {"share": 0.5}, "applies only to"),
        ({}, {"method": "rejection", "share": 2}, "must lie in (0, 1]"),
        ({}, {"loss_range": (-1, 0)}, "losses run from 0 to 1"),
        ({}, {"algorithm": "Exp3"}, "must be a spec"),
        ({}, {"algorithm": ol.BallFTRL()}, "not on Arms"),
        ({}, {"algorithm": ol.LinearExp3()}, "features"),
        ({}, {"action_features": [[1], [2], [3]]}, "one row for each of 2 arms"),
        ({}, {"seed": -1}, "seed"),
        ({"probability": [1e-300, 1]}, {"algorithm": ol.Exp3()}, "below 1e-30"),
        ({"probability": [1e-300, 1]}, {"method": "rejection"}, "below 1e-30"),
        ({"features": [[1e200], [0]]}, {}, "Features must lie within 1e+100"),
        ({"context": ["k" * 300, "k"]}, {}, "bytes in a context key"),
    ],
)
def test_bad_input_is_refused_by_name(columns, options, message):
    log = ol.Log.from_arrays(
        **{"action": [0, 1], "probability": [0.5] * 2, "loss": [0, 1]} | columns
    )
    with pytest.raises(ol.InvalidInput, match=re.escape(message)):
        ol.replay(log, **options)


def test_what_is_not_a_log_of_arms_is_refused(write):
    with pytest.raises(ol.InvalidInput, match="replay takes a Log"):
        ol.replay("clicks.csv")
    points = ol.read_log(write('{"action": [0.1, 0.2], "probability": 3.0, "loss": 1}\n'))
    with pytest.raises(ol.InvalidInput, match="continuous actions"):
        ol.replay(points)
