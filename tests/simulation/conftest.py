import numba
import pytest


@pytest.fixture
def uncompiled(monkeypatch):
    """Run drivers as Python, since each pairing of learner and world takes seconds to compile."""
    monkeypatch.setattr(numba.config, "DISABLE_JIT", True)
