"""Every algorithm works on every store: sharing it changes nothing that it learns."""

import numpy as np
import pytest

import onlinelin as ol
from tests.stores.drivers import ARMS, counts, make, model

FEATURED = ol.Arms(ARMS, features=[[1, 0], [0, 1], [0.6, 0.6]])
CASES = [
    (ARMS, ol.Exp3()),
    (ARMS, ol.Exp3IX(horizon=100)),
    (ARMS, ol.TsallisINF()),
    (ARMS, ol.LogBarrier()),
    (FEATURED, ol.LinearExp3()),
    (ol.Ball(3), ol.BallFTRL()),
]


@pytest.mark.parametrize(("actions", "algorithm"), CASES, ids=[type(a).__name__ for _, a in CASES])
def test_workers_learn_exactly_what_one_process_would(url, connect, actions, algorithm):
    make(url, actions=actions, algorithm=algorithm)
    workers, rng = [connect(url), connect(url)], np.random.default_rng(0)
    fresh = model(workers[0])
    for _ in range(2):
        ids = [workers[0].choose().id, *workers[1].choose_many(4).ids]
        local = ol.Learner.from_bytes(workers[0].to_bytes())
        for turn, id in enumerate(rng.permutation(ids).tolist()):
            loss = rng.random()
            assert workers[turn % 2].observe(loss, id) == local.observe(loss, id) == "applied"
        assert model(workers[0]) == model(workers[1]) == model(local) != fresh
    assert model(connect(url)) == model(local)
    assert counts(workers[0]) == (10, 10, 0)
