import numba
import pytest


@pytest.fixture
def uncompiled(monkeypatch):
    """Learners made in this test run as Python, so nothing is compiled for them."""
    monkeypatch.setattr(numba.config, "DISABLE_JIT", True)
