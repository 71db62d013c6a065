"""Every form of context keeps the promises of serving: exact, saved, shared, logged, replayed."""

import numpy as np
import pytest

import onlinelin as ol
from tests.playing import chances
from tests.stores.drivers import PATIENT, model

ARMS = ["red", "green", "blue"]


def table(rng):
    return {"features": dict(zip(ARMS, rng.random((3, 2)), strict=True))}


FORMS = {
    "keys": (None, lambda rng: {"context": f"key {rng.integers(3)}"}),
    "dict": (
        ol.SquareCB(),
        lambda rng: {"context": {"age": rng.random(), "city": str(rng.integers(500))}},
    ),
    "array and table": (ol.SquareCB(), lambda rng: {"context": rng.random(4)} | table(rng)),
    "changing": (ol.ChangingExp3(dimension=2), table),
    "policies": (
        ol.PolicyExp3(policies=[[1, 0], [0, 1], [-1, 1]]),
        lambda rng: {"context": f"key {rng.integers(3)}"} | table(rng),
    ),
}
pytestmark = pytest.mark.parametrize(("algorithm", "request_"), FORMS.values(), ids=FORMS)


def serve(learner, request, rounds, seed=0):
    rng, made = np.random.default_rng(seed), []
    for _ in range(rounds):
        decision = learner.choose(ARMS[rng.random() < 0.3 :], **request(rng))
        learner.observe(0.9 * rng.random() + 0.1 * (decision.action == "red"), decision)
        made.append((decision.action, decision.probability))
    return made


def used(algorithm, request, **options):
    learner = ol.Learner(ARMS, algorithm, seed=0, **options)
    serve(learner, request, 300)
    return learner


@pytest.mark.parametrize("eligible", [None, ["red", "blue"]])
def test_reported_probabilities_are_the_frequencies(algorithm, request_, eligible):
    learner = used(algorithm, request_, min_probability=0.02)
    asked, n = request_(np.random.default_rng(1)) | {"eligible": eligible}, 20_000
    stated, batch = learner.probabilities(**asked), learner.choose_many(n, **asked)
    assert list(batch.probabilities) == [stated[action] for action in batch.actions]
    for arm, chance in stated.items():
        assert chance >= 0.02 if arm in (eligible or ARMS) else chance == 0
        assert abs(batch.actions.count(arm) - n * chance) <= 4 * (n * chance * (1 - chance)) ** 0.5


def test_a_loaded_learner_continues_exactly_with_its_open_decisions(algorithm, request_):
    original = used(algorithm, request_)
    waiting = original.choose(**request_(np.random.default_rng(1))).id
    loaded = ol.Learner.from_bytes(original.to_bytes())
    assert original.observe(1.0, waiting) == loaded.observe(1.0, waiting) == "applied"
    assert serve(original, request_, 100, seed=2) == serve(loaded, request_, 100, seed=2)
    assert model(original) == model(loaded)


def test_a_replica_that_chose_a_thousand_times_ends_as_one_that_never_chose(algorithm, request_):
    busy, rng = used(algorithm, request_), np.random.default_rng(1)
    ids = [busy.choose(**request_(rng)).id for _ in range(50)]
    idle = ol.Learner.from_bytes(busy.to_bytes())
    before = model(idle)
    for id in ids:
        for _ in range(20):
            busy.cancel(busy.choose(ARMS[rng.integers(2) :], **request_(rng)))
        busy.observe(loss := rng.random(), id)
        idle.observe(loss, id)
    assert model(busy) == model(idle) != before


@pytest.mark.parametrize("store", ["sqlite", "redis"])
def test_workers_on_a_store_learn_what_one_process_would(
    algorithm, request_, store, request, tmp_path
):
    url = request.getfixturevalue("redis_url") if store == "redis" else f"sqlite:///{tmp_path}/db"
    rng, options = np.random.default_rng(0), {"timeout": PATIENT}
    with (
        ol.create(url, "ads", ARMS, algorithm, wait=3_600, missing_loss=1, **options) as first,
        ol.connect(url, "ads", **options) as second,
    ):
        ids = [worker.choose(**request_(rng)).id for worker in [first, second] * 15]
        local = ol.Learner.from_bytes(first.to_bytes())
        before = model(local)
        for worker, id in zip([first, second] * 15, rng.permutation(ids).tolist(), strict=True):
            assert worker.observe(loss := rng.random(), id) == local.observe(loss, id) == "applied"
        assert model(first) == model(second) == model(local) != before
        asked = request_(rng)
        assert chances(second, **asked).tolist() == chances(local, **asked).tolist()


def test_an_export_has_the_requests_that_a_replay_needs(algorithm, request_, tmp_path):
    options = {"loss_range": (0, 1), "min_probability": 0.01}
    live = used(algorithm, request_, retention=10**7, **options)
    ol.export(live, tmp_path / "log.jsonl")
    log = ol.read_log(tmp_path / "log.jsonl")
    # A share of 1 accepts each row to which the replay gives the logged probability.
    result = ol.replay(log, algorithm, method="rejection", share=1, **options)
    assert (result.rounds, result.largest_weight) == (300, pytest.approx(1))
    asked = request_(np.random.default_rng(1))
    assert result.learner.probabilities(**asked) == pytest.approx(live.probabilities(**asked))
