import copy
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import onlinelin as ol
from onlinelin.serving import codec
from tests.playing import play

FEATURES = ol.Arms(range(6), np.random.default_rng(0).normal(size=(6, 2)))
LEARNERS = {
    "default": (range(6), None),
    "default with features": (FEATURES, None),
    "Exp3IX": (range(6), ol.Exp3IX(horizon=500)),
    "LinearExp3": (FEATURES, ol.LinearExp3(exploration={0: 1, 1: 2, 2: 3, 5: 1})),
    "BallFTRL": (ol.Ball(3, center=0.1, radius=0.5), ol.BallFTRL(baseline=True)),
}


def loss(t, action):
    return abs(float(np.sin(t + np.sum(action))))


def used(name, **options):
    learner = ol.Learner(*LEARNERS[name], **options)
    play(learner, loss, 100)
    return learner


@pytest.mark.parametrize("name", LEARNERS)
def test_a_seeded_learner_continues_exactly_with_its_open_decisions(name):
    original = used(name, seed=1)
    settled, waiting = original.choose(), original.choose()
    original.observe(0.5, settled)
    saved = original.to_bytes()
    loaded = ol.Learner.from_bytes(saved)
    assert loaded.to_bytes() == saved
    for learner in original, loaded:
        assert learner.observe_many([0.1, 0.2], [settled, waiting.id]) == ["duplicate", "applied"]
    assert np.array_equal(play(loaded, loss, 200), play(original, loss, 200))
    assert loaded.status() == original.status()


@pytest.mark.parametrize("name", LEARNERS)
def test_choosing_does_not_change_the_model(name):
    busy = used(name, seed=2)
    batch = busy.choose_many(20)
    idle = copy.deepcopy(busy)
    for i, decision in enumerate(batch):
        for _ in range(10):
            busy.cancel(busy.choose())
        for learner in busy, idle:
            learner.observe(i / 20, decision)
    assert busy._replica.model() == idle._replica.model()


def test_unseeded_copies_draw_and_name_differently(clock):
    saved = ol.Learner(range(100), clock=clock).to_bytes()
    copies = [ol.Learner.from_bytes(saved, clock=clock) for _ in range(4)]
    batches = [learner.choose_many(10) for learner in copies]
    assert len({tuple(batch.actions) for batch in batches}) == 4
    assert len({id for batch in batches for id in batch.ids}) == 40
    assert copies[0].observe(1, batches[1][0]) == "unknown"


def test_controls_and_deadlines_are_saved(clock):
    learner = ol.Learner(["a", "b", "c"], wait=60, missing_loss=0, min_probability=0.1, clock=clock)
    learner.choose()
    learner.pause("a")
    learner.remove_arm("b")
    learner.add_arm("d")
    loaded = ol.Learner.from_bytes(learner.to_bytes(), clock=clock)
    assert loaded.probabilities() == {"a": 0, "c": 0.5, "d": 0.5}
    clock.now += 60
    assert loaded.status().expired == 1


@pytest.fixture(scope="module")
def saved():
    learner = used("LinearExp3", seed=3)
    learner.choose([0, 1], key="request")
    return learner.to_bytes()


@given(st.data())
def test_any_truncation_or_changed_byte_is_refused(saved, data):
    at, change = data.draw(st.integers(0, len(saved) - 1)), data.draw(st.integers(1, 255))
    with pytest.raises(ol.InvalidState, match="truncated"):
        ol.Learner.from_bytes(saved[:at])
    with pytest.raises(ol.InvalidState, match=r"altered|version|not a saved"):
        ol.Learner.from_bytes(saved[:at] + bytes([saved[at] ^ change]) + saved[at + 1 :])


def test_a_newer_version_and_other_things_are_refused_by_name(saved):
    newer = saved[:9] + struct.pack("<H", codec.VERSION + 1) + saved[11:]
    for data, cause in (newer, "newer release"), (b"\x80\x04K\x01.", "not a saved"), ("x", "str"):
        with pytest.raises(ol.InvalidState, match=cause):
            ol.Learner.from_bytes(data)


def with_word(ticket, index, value):
    words = np.frombuffer(ticket).copy()
    words[index] = value
    return words.tobytes()


ALTERATIONS = {
    "short model": (("model", "keys", b""), lambda model: model[:-8]),
    "NaN in the model": (("model", "keys", b""), lambda model: with_word(model, 0, np.nan)),
    "fewer coordinates": (("derived", "coordinates"), lambda table: table[:, :-1]),
    "short design": (("derived", "design"), lambda design: design[:-1]),
    "no derived data": (("derived",), lambda derived: {}),
    "paused arm out of range": (("paused",), lambda paused: [10**6]),
    "arm out of range": (("ledger", "tickets", 0), lambda ticket: with_word(ticket, 8, 1e9)),
    "negative arm": (("ledger", "tickets", 0), lambda ticket: with_word(ticket, 8, -1)),
    "zero probability": (("ledger", "tickets", 0), lambda ticket: with_word(ticket, 2, 0)),
    "short ticket": (("ledger", "tickets", 0), lambda ticket: ticket[:-8]),
    "sections out of range": (("ledger", "tickets", 0), lambda ticket: with_word(ticket, 5, 1e300)),
    "unknown algorithm": (("definition", "algorithm", 0), lambda name: "os.system"),
    "wrong type": (("counts",), lambda counts: "many"),
}


@pytest.mark.parametrize(("path", "change"), ALTERATIONS.values(), ids=ALTERATIONS)
def test_a_good_checksum_over_bad_contents_is_refused(saved, path, change):
    state = inner = codec.unseal(saved)
    for step in path[:-1]:
        inner = inner[step]
    inner[path[-1]] = change(inner[path[-1]])
    with pytest.raises(ol.InvalidState):
        ol.Learner.from_bytes(codec.seal(state))
