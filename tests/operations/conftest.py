import pytest

import onlinelin as ol
from onlinelin.sharing.memory_store import MemoryStore


@pytest.fixture
def store(clock):
    return MemoryStore(clock)


@pytest.fixture(params=["local", "shared"])
def make(request, store, clock):
    """Makes a learner that keeps a log and reads the test's clock."""

    def make(actions=("red", "green"), algorithm=None, **options):
        options = {"wait": 100, "missing_loss": 0.0, "retention": 10**8} | options
        if request.param == "local":
            return ol.Learner(actions, algorithm, clock=clock, seed=1, **options)
        return ol.create(store, "ads", actions, algorithm, **options)

    return make
