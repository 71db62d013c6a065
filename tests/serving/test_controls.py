"""The live controls, which behave the same in one process and on a store."""

import numpy as np
import pytest

import onlinelin as ol
from onlinelin.sharing.memory_store import MemoryStore
from tests.playing import chances, play

LOSSES = {"a": 0.2, "b": 0.5, "c": 0.8, "d": 0.0}


@pytest.fixture(params=["local", "shared"])
def make(request):
    def make(algorithm=None, actions=("a", "b", "c"), **options):
        options = {"wait": 600, "missing_loss": 1.0} | options
        if request.param == "local":
            return ol.Learner(actions, algorithm, seed=0, **options)
        shared = ol.create(MemoryStore(), "test", actions, algorithm, **options)
        shared._worker.follower.rng.bit_generator.state = np.random.PCG64(0).state
        return shared

    return make


def train(learner, rounds=300):
    noise = np.random.default_rng(0).uniform(0, 0.2, rounds)
    return play(learner, lambda t, arm: LOSSES[arm] + noise[t], rounds)


def test_eligibility_is_exact(make):
    learner = make()
    train(learner, 20)
    assert learner.choose(["b"]).probability == 1
    reported = learner.probabilities(["b", "c"])
    decision = learner.choose(name for name in "bc")
    assert (reported["a"], sum(reported.values())) == (0, pytest.approx(1))
    assert decision.probability == reported[decision.action]


@pytest.mark.parametrize(
    ("eligible", "cause"), [([], "no arm to choose"), (["a", "bb"], "'bb'"), ("a", "a list")]
)
def test_bad_eligibility_is_refused_and_opens_nothing(make, eligible, cause):
    learner = make()
    with pytest.raises(ol.InvalidInput, match=cause):
        learner.choose(eligible)
    assert learner.status().decisions == 0


def test_a_paused_arm_is_not_chosen_and_its_outcome_in_flight_counts_for_it_alone(make):
    learner = make(ol.Exp3())
    in_flight = learner.choose()
    learner.pause(in_flight.action)
    assert learner.observe(1, in_flight) == "applied"
    assert learner.status().paused == (in_flight.action,)
    assert sorted(chances(learner)) == [0, 0.5, 0.5]
    learner.resume(in_flight.action)
    assert 0 < learner.probabilities()[in_flight.action] < 0.2


def test_the_last_arm_cannot_be_paused_or_removed(make):
    learner = make(actions=["a", "b"])
    learner.pause("a")
    for control in learner.pause, learner.remove_arm:
        with pytest.raises(ol.InvalidInput, match="no arm to choose"):
            control("b")
    assert learner.probabilities() == {"a": 0, "b": 1}


@pytest.mark.parametrize("algorithm", [None, ol.Exp3(), ol.TsallisINF(), ol.Thompson()])
def test_an_added_arm_can_lead_and_nothing_learned_is_lost(make, algorithm):
    learner = make(algorithm)
    train(learner)
    before = chances(learner)
    learner.add_arm("d")
    after = chances(learner, eligible=["a", "b", "c"])[:3]
    assert after.argsort().tolist() == before.argsort().tolist()
    assert after[0] > 0.8
    assert train(learner, 1_500)[-200:].count("d") > 150


def test_a_removed_name_can_return_and_old_outcomes_do_not_reach_it(make):
    learner = make(ol.EpsilonGreedy(epsilon=0))
    train(learner)
    old = learner.choose(["a"])
    learner.remove_arm("a")
    assert learner.probabilities() == {"b": 1, "c": 0}
    learner.add_arm("a")
    assert learner.observe(1, old) == "applied"
    assert learner.probabilities() == {"b": 0, "c": 0, "a": 1}  # It is still untried.
    assert learner.actions.names == ("b", "c", "a")


@pytest.mark.parametrize(
    ("arguments", "cause"), [(["a"], "already"), (["d", [1]], "no features"), ([1.5], "name")]
)
def test_a_bad_new_arm_changes_nothing(make, arguments, cause):
    learner = make()
    with pytest.raises(ol.InvalidInput, match=cause):
        learner.add_arm(*arguments)
    assert list(learner.probabilities()) == ["a", "b", "c"]


def test_the_floor_holds_and_can_be_changed(make):
    learner = make(min_probability=0.1)
    train(learner)
    assert chances(learner) == pytest.approx([0.8, 0.1, 0.1])
    learner.set_min_probability(0.3)
    assert chances(learner) == pytest.approx([0.4, 0.3, 0.3])
    with pytest.raises(ol.InvalidInput, match="With 4 arms"):
        learner.add_arm("d")


def test_nothing_drawn_or_settled_while_frozen_is_learned(make):
    learner = make(ol.Exp3())
    before = learner.choose()
    learner.freeze()
    during = learner.choose()
    learner.observe(1, before)
    learner.unfreeze()
    learner.observe(1, during)
    assert chances(learner) == pytest.approx([1 / 3] * 3)
    assert learner.status().observed == 2
    train(learner)
    assert chances(learner)[0] > 0.8


def test_a_retried_request_gets_the_same_decision(make):
    learner = make(actions=range(1_000))
    first, again = learner.choose(key="request-1"), learner.choose(key="request-1")
    assert (again.action, again.probability, again.id) == (
        first.action,
        first.probability,
        first.id,
    )
    learner.observe(0.5, again)
    assert learner.choose(key="request-1").id == first.id
    assert learner.choose(key="request-2").id != first.id
    assert learner.status().decisions == 2


def test_a_key_is_forgotten_after_wait(clock):
    learner = ol.Learner(["a", "b"], wait=60, missing_loss=0, clock=clock)
    first = learner.choose(key=17)
    assert ol.Learner.from_bytes(learner.to_bytes(), clock=clock).choose(key=17).id == first.id
    clock.now += 60
    assert learner.choose(key=17).id != first.id


def test_a_block_that_raises_counts_as_the_missing_loss(make):
    learner = make(ol.EpsilonGreedy(epsilon=0), actions=["a", "b"], missing_loss=500.0)
    with pytest.raises(ConnectionError), learner.timed(["a"]):
        raise ConnectionError
    with learner.timed(["b"]) as decision:
        assert decision.action == "b"
    assert learner.probabilities() == {"a": 0, "b": 1}
    assert learner.status().observed == 2


def test_a_timed_block_observes_its_seconds(clock):
    learner = ol.Learner(["a"], ol.EpsilonGreedy(), wait=5, missing_loss=5, clock=clock)
    with learner.timed():
        clock.now += 0.25
    assert learner._replica.kernel.policy.means.tolist() == [0.25]


def test_timing_needs_a_loss_for_failures():
    learner = ol.Learner(["a"])
    with pytest.raises(ol.InvalidInput, match="missing_loss"), learner.timed():
        pass
    assert learner.status().decisions == 0
