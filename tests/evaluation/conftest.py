from pathlib import Path

import numba
import numpy as np
import pytest


@pytest.fixture
def public_data():
    folder = Path(__file__).parents[3] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public logs are not beside this checkout")
    return folder


@pytest.fixture
def uncompiled(monkeypatch):
    monkeypatch.setattr(numba.config, "DISABLE_JIT", True)


@pytest.fixture
def write(tmp_path):
    def write(content, name="log.txt"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def rows():
    """A log's rows as (action, probability, loss)."""
    return lambda log: [
        (log.actions[action], probability, loss)
        for batch in log.batches()
        for action, probability, loss in zip(
            batch.action, batch.probability.tolist(), batch.loss.tolist(), strict=True
        )
    ]


@pytest.fixture
def small_pieces(monkeypatch):
    """Make a short file cross many of the boundaries that a long one does."""
    monkeypatch.setattr("onlinelin.evaluation.readers.text.PIECE", 40)
    monkeypatch.setattr("onlinelin.evaluation.readers.frames.ROWS", 3)
    monkeypatch.setattr("onlinelin.evaluation.readers.spool.IN_MEMORY", 1000)


@pytest.fixture
def skewed():
    """20,000 rows that favour the best of three arms, whose mean losses are 0.2, 0.5 and 0.8."""
    rng = np.random.default_rng(0)
    chances, means = np.array([0.8, 0.15, 0.05]), np.array([0.2, 0.5, 0.8])
    action = rng.choice(3, 20_000, p=chances)
    loss = 1.0 * (rng.random(20_000) < means[action])
    return {"action": action, "probability": chances[action], "loss": loss}
