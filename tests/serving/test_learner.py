import os
import pickle
import re
import sys
import tracemalloc
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import numpy as np
import pytest

import onlinelin as ol
from onlinelin import limits
from tests.playing import chances, kernel_of, play

ARMS = ["a", "b", "c"]


def exp3(**options):
    return ol.Learner(ARMS, ol.Exp3(), **options)


def counts(learner):
    status = learner.status()
    assert status.decisions == status.observed + status.expired + status.cancelled + status.open
    return status.observed, status.expired, status.cancelled, status.open


def test_reported_probabilities_match_frequencies():
    learner = exp3(seed=0)
    play(learner, lambda t, arm: ARMS.index(arm) / 2, 30)
    reported = learner.probabilities()
    batch = learner.choose_many(100_000)
    assert batch.probabilities.tolist() == [reported[arm] for arm in batch.actions]
    for arm, count in Counter(batch.actions).items():
        assert count / 100_000 == pytest.approx(reported[arm], abs=0.005)


def test_a_decision_settles_once_by_itself_or_by_its_id():
    learner = exp3()
    first, second = learner.choose(), learner.choose()
    assert re.fullmatch(r"[a-z][\w-]{32}", first.id, re.ASCII)
    assert [learner.observe(1, second.id), learner.observe(1, first)] == ["applied"] * 2
    before = learner.probabilities()
    assert [learner.observe(0, second), learner.observe(0, first.id)] == ["duplicate"] * 2
    assert learner.probabilities() == before
    assert (counts(learner), learner.status().duplicate) == ((2, 0, 0, 0), 2)


def test_an_id_from_anywhere_else_is_unknown_and_counted():
    learner = exp3(seed=1)
    real = learner.choose().id
    altered = real[:-1] + ("A" if real[-1] != "A" else "B")
    others = ["", "nonsense", "é" * 33, real + "x", real[:-1], altered, exp3(seed=1).choose()]
    assert {learner.observe(0.5, other) for other in others} == {"unknown"}
    assert (counts(learner), learner.status().unknown) == ((0, 0, 0, 1), len(others))


def test_late_feedback_uses_the_decisions_own_probability():
    learner = exp3(seed=2)
    early = learner.choose()
    play(learner, lambda t, arm: float(arm == early.action), 100)
    estimates = kernel_of(learner).policy.estimates
    before = estimates.copy()
    learner.observe(0.5, early)
    assert estimates - before == pytest.approx([1.5 * (arm == early.action) for arm in ARMS])


def test_the_order_of_arrival_does_not_matter():
    ends = []
    for order in range(20), np.random.default_rng(3).permutation(20):
        learner = exp3(seed=3)
        decisions = [learner.choose() for _ in range(20)]
        for i in order:
            learner.observe(i / 20, decisions[i])
        ends.append(chances(learner))
    assert ends[0] == pytest.approx(ends[1])


@pytest.mark.parametrize("open_decisions", [0, 2])
def test_an_unnamed_decision_must_be_the_only_one_open(open_decisions):
    learner = exp3()
    learner.choose_many(open_decisions)
    with pytest.raises(ol.InvalidInput, match="No decision was named"):
        learner.observe(0.5)
    assert counts(learner) == (0, 0, 0, open_decisions)


BAD = [np.nan, np.inf, -np.inf, 1e200, 10**400, None, "0.3", b"1", [0.3], [0.1, 0.2], 1j, {}]


@pytest.mark.parametrize("loss", BAD, ids=lambda loss: repr(loss)[:20])
def test_a_bad_loss_changes_nothing(loss):
    learner = ol.Learner(ARMS)
    batch = learner.choose_many(2)
    before = learner.to_bytes()
    with pytest.raises(ol.InvalidInput, match="loss"):
        learner.observe(loss, batch[0])
    with pytest.raises(ol.InvalidInput, match="loss"):
        learner.observe_many([0.5, loss], batch)
    assert learner.to_bytes() == before
    assert learner.observe_many([0.5, 0.5], batch) == ["applied"] * 2


@pytest.mark.parametrize("loss", [1, True, np.float32(1), np.int8(1), np.array(1.0), Decimal(1)])
def test_any_real_number_is_a_loss(loss):
    plain, other = exp3(seed=4), exp3(seed=4)
    plain.observe(1.0, plain.choose())
    other.observe(loss, other.choose())
    assert other.probabilities() == plain.probabilities()


def test_swapped_arguments_are_refused():
    learner = exp3()
    with pytest.raises(ol.InvalidInput, match="loss must be numeric"):
        learner.observe(learner.choose(), 0.5)


def test_a_batch_equals_its_decisions_one_by_one():
    together, apart, losses = exp3(seed=5), exp3(seed=5), np.linspace(0, 1, 100)[::2]
    batch, singles = together.choose_many(50), list(apart.choose_many(50))
    assert batch.actions == [decision.action for decision in singles]
    assert batch.ids == [decision.id for decision in batch]
    together.observe_many(losses, batch)
    for loss, decision in zip(losses, singles, strict=True):
        apart.observe(loss, decision)
    assert together.probabilities() == apart.probabilities()


def test_a_batch_answers_for_each_decision():
    learner = exp3()
    a, b = learner.choose_many(2).ids
    assert learner.observe_many([1, 0, 0, 1], [a, "x", a, b]) == [
        "applied",
        "unknown",
        "duplicate",
        "applied",
    ]
    assert learner.observe_many([], learner.choose_many(0)) == []
    assert counts(learner) == (2, 0, 0, 0)
    with pytest.raises(ol.InvalidInput, match="each of 2 decisions"):
        learner.observe_many([1], [a, b])


@pytest.mark.parametrize("missing_loss", [1.0, None])
def test_an_unanswered_decision_expires(clock, missing_loss):
    learner = exp3(wait=60, missing_loss=missing_loss, clock=clock)
    old = learner.choose()
    clock.now += 59
    young = learner.choose()
    assert counts(learner) == (0, 0, 0, 2)
    clock.now += 1
    assert [learner.observe(0, old), learner.observe(0, young)] == ["late", "applied"]
    assert counts(learner) == (1, 1, 0, 0)
    charged = kernel_of(learner).policy.estimates[ARMS.index(old.action)]
    assert charged == pytest.approx(3 if missing_loss else 0)


def test_a_cancelled_decision_teaches_nothing(clock):
    learner = exp3(wait=60, missing_loss=1, clock=clock)
    decision = learner.choose()
    assert [learner.cancel(decision.id), learner.observe(1, decision)] == ["applied", "duplicate"]
    clock.now += 100
    assert counts(learner) == (0, 0, 1, 0)
    assert chances(learner) == pytest.approx([1 / 3] * 3)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"wait": 60}, "needs `missing_loss`"),
        ({"missing_loss": 0}, "needs `wait`"),
        ({"wait": 0, "missing_loss": 0}, "positive"),
        ({"wait": 60, "missing_loss": -1}, "`missing_loss` of -1 is outside"),
        ({"wait": 60, "missing_loss": np.nan}, "finite"),
        ({"loss_range": (1, 1)}, "low < high"),
        ({"loss_range": 5}, "low < high"),
        ({"min_probability": 0.4}, "With 3 arms"),
        ({"min_probability": -0.1}, "With 3 arms"),
        ({"seed": -1}, "seed"),
        ({"clock": 5}, "clock"),
    ],
)
def test_bad_options_are_refused_by_cause(options, cause):
    with pytest.raises(ol.InvalidInput, match=cause):
        exp3(**options)


def test_open_decisions_and_batches_have_limits(monkeypatch):
    with pytest.raises(ol.LimitExceeded, match="in one batch"):
        exp3(wait=1, missing_loss=0).choose_many(limits.BATCH + 1)
    monkeypatch.setattr(limits, "OPEN_WITHOUT_WAIT", 5)
    learner = exp3()
    batch = learner.choose_many(5)
    with pytest.raises(ol.LimitExceeded, match="open decisions"):
        learner.choose()
    learner.cancel(batch[0])
    assert learner.observe(1, learner.choose()) == "applied"


@pytest.mark.parametrize("options", [{}, {"wait": 3600, "missing_loss": 0}])
def test_settled_rounds_leave_nothing_behind(options):
    learner = exp3(**options)
    play(learner, lambda t, arm: 0.5, 10)
    tracemalloc.start()
    for _ in range(5_000):
        learner.observe(0.5, learner.choose().id)
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < 5_000


def test_threads_that_race_to_settle_count_each_outcome_once():
    learner, interval = exp3(), sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(8) as pool:
            made = pool.map(lambda _: [learner.choose() for _ in range(500)], range(8))
            decisions = [decision for some in made for decision in some]
            outcomes = pool.map(lambda _: [learner.observe(1, d) for d in decisions], range(8))
            seen = Counter(outcome for some in outcomes for outcome in some)
    finally:
        sys.setswitchinterval(interval)
    assert seen == {"applied": 4_000, "duplicate": 28_000}
    charged = sum(1 / decision.probability for decision in decisions)
    assert kernel_of(learner).policy.estimates.sum() == pytest.approx(charged)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("seed", [None, 6])
def test_a_fork_gets_its_own_ids_and_unless_seeded_its_own_draws(clock, seed):
    learner = exp3(seed=seed, clock=clock)
    inherited = learner.choose()
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            batch = learner.choose_many(60)
            os.write(
                writing, pickle.dumps((batch.actions, batch.ids, learner.observe(1, inherited)))
            )
        finally:
            os._exit(0)
    os.close(writing)
    os.waitpid(child, 0)
    with open(reading, "rb") as pipe:
        actions, ids, outcome = pickle.load(pipe)
    batch = learner.choose_many(60)
    assert (actions == batch.actions) is (seed is not None)
    assert outcome == "applied"
    assert learner.observe(1, ids[0]) == "unknown"


def test_a_pickled_decision_still_settles_and_holds_no_secret():
    learner = exp3()
    decision = learner.choose()
    pickled = pickle.dumps(decision)
    assert learner._replica.signer.secret not in pickled
    assert pickle.loads(pickled).action == decision.action
    assert learner.observe(1, pickle.loads(pickled)) == "applied"
