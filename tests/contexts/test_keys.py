import numpy as np
import pytest

import onlinelin as ol
from onlinelin import limits
from tests.playing import chances, play

ARMS = ol.Arms(range(3), features=[[1, 0], [0, 1], [0.6, 0.6]])
BEST = {"mobile": 0, "größe": 1, 7: 0, None: 1}


@pytest.mark.parametrize(
    "algorithm",
    [None, ol.Exp3(), ol.TsallisINF(), ol.LogBarrier(), ol.LinearExp3(), ol.SquareCB()],
    ids=repr,
)
@pytest.mark.usefixtures("uncompiled")
def test_each_key_learns_exactly_what_a_learner_of_its_own_would(algorithm):
    keyed, rng = ol.Learner(ARMS, algorithm, seed=0), np.random.default_rng(0)
    alone = {key: ol.Learner(ARMS, algorithm, seed=0) for key in BEST}
    for key in rng.choice(np.array(list(BEST)), 120):
        eligible = [int(rng.integers(3))] if rng.random() < 0.5 else None
        # The same place in the same stream gives the same draw from the same distribution.
        alone[key]._replica.rng.bit_generator.state = keyed._replica.rng.bit_generator.state
        ours, theirs = keyed.choose(eligible, context=key), alone[key].choose(eligible)
        assert (ours.action, ours.probability) == (theirs.action, theirs.probability)
        loss = (rng.random() + (ours.action != BEST[key])) / 2
        keyed.observe(loss)
        alone[key].observe(loss)
    assert len({tuple(chances(keyed, context=key)) for key in BEST}) == len(BEST)


def trained(**options):
    learner = ol.Learner(range(3), seed=0, **options)
    for key, best in BEST.items():
        play(learner, lambda t, arm, best=best: float(arm != best), 200, context=key)
    return learner


def leaders(learner):
    return {key: chances(learner, context=key).argmax() for key in BEST}


def test_late_outcomes_in_one_batch_each_reach_their_own_key():
    learner = ol.Learner(range(3), seed=0)
    for _ in range(20):
        made = [(key, learner.choose(context=key)) for key in [*BEST] * 10][::-1]
        learner.observe_many([d.action != BEST[key] for key, d in made], [d.id for _, d in made])
    assert leaders(learner) == BEST


def test_an_unseen_key_starts_afresh_and_an_integer_is_its_digits():
    learner = trained()
    assert chances(learner, context="tablet") == pytest.approx([1 / 3] * 3)
    assert learner.probabilities(context="7") == learner.probabilities(context=np.int64(7))
    assert learner.probabilities(context="") == learner.probabilities()


def test_every_key_survives_saving_and_gains_a_new_arm():
    learner = ol.Learner.from_bytes(trained().to_bytes())
    assert leaders(learner) == BEST
    learner.add_arm("new")
    play(learner, lambda t, arm: -1.0 if arm == "new" else 0.5, 300, context="mobile")
    assert chances(learner, context="mobile").argmax() == 3
    assert chances(learner, context="größe")[:3].argmax() == 1


def test_keys_work_on_a_ball():
    learner = ol.Learner(ol.Ball(2), ol.BallFTRL(), seed=0)
    right = play(learner, lambda t, point: -point[0], 1_000, context="right")
    left = play(learner, lambda t, point: point[0], 1_000, context="left")
    assert np.mean(left[-200:], axis=0)[0] < -0.5 < 0.5 < np.mean(right[-200:], axis=0)[0]


@pytest.mark.parametrize("limit", ["CONTEXTS", "CONTEXT_BYTES"])
def test_past_the_limit_a_new_key_is_refused_and_the_others_go_on(limit, monkeypatch):
    size = ol.Learner(range(3))._replica._models.vector.nbytes
    monkeypatch.setattr(limits, limit, 3 if limit == "CONTEXTS" else 3 * size)
    learner = trained()
    with pytest.raises(ol.LimitExceeded, match=r"4 context keys is past the limit of 3.*SquareCB"):
        learner.choose(context="tablet")
    assert learner.status().open == 0
    assert learner.observe(0.0, learner.choose(context="mobile")) == "applied"
    assert leaders(learner) == BEST


def test_an_outcome_whose_key_found_no_room_is_counted_and_teaches_no_other(monkeypatch):
    monkeypatch.setattr(limits, "CONTEXTS", 1)
    learner = ol.Learner(range(3), ol.Exp3())
    first, second = learner.choose(context="a"), learner.choose(context="b")
    learner.observe(1.0, first)
    untaught = ol.Learner.from_bytes(learner.to_bytes())
    learner.observe(1.0, second)
    untaught.cancel(second)
    for key in "a", None:
        assert learner.probabilities(context=key) == untaught.probabilities(context=key)
    assert learner.status().observed == 2


def test_a_key_needs_an_anytime_algorithm():
    learner = ol.Learner(range(3), ol.Exp3(horizon=100))
    with pytest.raises(ol.InvalidInput, match="without `horizon`"):
        learner.choose(context="mobile")
    assert learner.status().decisions == 0


@pytest.mark.parametrize(
    ("key", "cause"), [("é" * 129, "258 bytes"), ("a\0", "null"), ("\ud800", "surrogate")]
)
def test_a_key_that_could_not_be_stored_is_refused(key, cause):
    with pytest.raises(ol.InvalidInput, match=cause):
        ol.Learner(range(3)).choose(context=key)


@pytest.mark.parametrize(
    "asked", [{"context": {"os": "mac"}}, {"context": [1.5]}, {"features": {"os": "mac"}}]
)
def test_a_learner_that_reads_no_features_says_which_does(asked):
    with pytest.raises(ol.InvalidInput, match=r"Learner\(names, SquareCB\(\)\)"):
        ol.Learner(range(3)).choose(**asked)
