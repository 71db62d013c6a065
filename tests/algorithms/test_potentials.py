import math

import numpy as np
import pytest

import onlinelin as ol
from tests.playing import chances, play

pytestmark = pytest.mark.usefixtures("uncompiled")


class Entropy(ol.Potential):
    weight: float = 1.0

    def gradient(self, weight):
        return self.weight * math.log(weight)

    def weight_at(self, score):
        return math.exp(score / self.weight)

    def sensitivity(self, weight):
        return weight / self.weight


class Cubic(ol.Potential):
    def gradient(self, weight):
        return weight**2

    def weight_at(self, score):
        return math.sqrt(score)

    def sensitivity(self, weight):
        return 0.5 / weight


@pytest.mark.parametrize("kind", [ol.FTRL, ol.MirrorDescent])
@pytest.mark.parametrize("weight", [1e-3, 1, 50])
def test_a_users_copy_of_our_potential_is_tuned_and_plays_as_ours(kind, weight):
    learners = [
        ol.Learner(range(4), kind(potential=potential), seed=0)
        for potential in (Entropy(weight=weight), ol.Negentropy())
    ]
    for learner in learners:
        play(learner, lambda t, arm: arm / 4, 60)
    np.testing.assert_allclose(*map(chances, learners), rtol=1e-3)
    assert learners[0].algorithm.bound(range(4), 60) is None


def test_a_potential_that_reaches_zero_gets_exploration():
    assert "exploration" in ol.FTRL(potential=Cubic()).parameters(range(3), 100)
    assert "exploration" not in ol.FTRL(potential=Entropy()).parameters(range(3), 100)


@pytest.mark.parametrize("potential", [ol.Quadratic(), Cubic(), Entropy()], ids=repr)
@pytest.mark.parametrize("spread", [1e-6, 1, 1e6])
def test_any_potential_gives_the_maximiser_over_the_available_arms(potential, spread):
    rng, f = np.random.default_rng(0), potential.separable()
    scores, available, out = (
        spread * rng.normal(size=50),
        rng.integers(2, size=50) * 1.0,
        np.ones(50),
    )
    potential.on_simplex().on_simplex(scores.copy(), available, out)
    assert out.sum() == pytest.approx(1)
    assert not out[available == 0].any()
    slopes = scores - [f.gradient(weight) for weight in out]
    assert slopes[out > 0] == pytest.approx(slopes[available == 1].max(), abs=1e-8)


@pytest.mark.parametrize("potential", [ol.Tsallis(exponent=0.3), Entropy(weight=2), Cubic()])
def test_a_potential_is_stored_by_name_and_parameters(potential):
    spec = ol.FTRL(potential=potential, feedback="full")
    stored = spec.model_dump()
    assert stored["potential"] == {"kind": type(potential).__name__, **dict(potential)}
    assert stored["feedback"] == "full"
    assert ol.FTRL(**stored) == spec


def test_loading_an_unknown_potential_says_what_to_import(monkeypatch):
    saved = ol.Learner(range(2), ol.FTRL(potential=Cubic())).to_bytes()
    monkeypatch.delitem(ol.Potential.kinds, "Cubic")
    with pytest.raises(ol.InvalidState, match="'Cubic' is unknown here; import the module"):
        ol.Learner.from_bytes(saved)


@pytest.mark.parametrize(
    ("base", "body", "cause"),
    [
        (ol.Potential, {"gradient": Cubic.gradient}, "must define weight_at, sensitivity"),
        (Cubic, {"weight_at": lambda self, score: score}, "must undo"),
        (Cubic, {"sensitivity": lambda self, weight: 2 * weight}, "1 over the slope"),
        (Cubic, {"gradient": lambda self, weight: -weight}, "Faulty"),
        (Cubic, {"__annotations__": {"label": str}, "label": "x"}, "must be numbers"),
    ],
)
def test_a_faulty_potential_is_refused_before_it_serves(base, body, cause):
    faulty = type("Faulty", (base,), body | {"__module__": __name__})
    with pytest.raises(ol.InvalidInput, match=cause):
        ol.Learner(range(2), ol.FTRL(potential=faulty()))


def test_one_of_our_names_cannot_be_taken():
    with pytest.raises(ol.InvalidInput, match="rename yours"):
        type("Tsallis", (ol.Potential,), {"__module__": __name__})
