"""No mix of losses within the limits leaves a default with a number that is not finite."""

import numpy as np
import pytest

import onlinelin as ol
from tests.algorithms.test_additive import mesh, page

SIZES = [0, 1, -1, 1e-300, 1e-160, 1e-9, 1e9, 1e50, 1e100, -1e100]
SETS = {
    "arms": range(4),
    "features": ol.Arms(range(6), np.random.default_rng(0).normal(size=(6, 2))),
    "ball": ol.Ball(3),
    "paths": mesh(),
    "slates": page(),
}


@pytest.mark.parametrize("actions", SETS.values(), ids=SETS)
def test_losses_of_wildly_different_sizes_leave_a_sound_model(actions):
    for seed in range(300):
        rng, learner = np.random.default_rng(seed), ol.Learner(actions, seed=seed)
        sizes = rng.choice(SIZES, 4)
        for loss in rng.choice(sizes, 300, p=rng.dirichlet([0.3] * 4)) * rng.random(300):
            assert 0 < learner.choose().probability <= 1 + 1e-9, seed
            learner.observe(loss)
        ol.Learner.from_bytes(learner.to_bytes())  # Refuses a model that is not finite.
