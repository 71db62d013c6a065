import gc
import os
import shutil
import subprocess
import sys
import weakref
from pathlib import Path
from typing import NamedTuple

import numba
import pytest

import onlinelin as ol
from onlinelin.parts.compiled import part
from tests.playing import kernel_of, play

PROGRAM = """
import numpy as np
from numba.core import event
from onlinelin.parts.compiled import bind
import driver
with event.install_recorder("numba:run_pass") as passes:
    print(bind(driver.length, np.ones(4))(np.ones(4)), bool(passes.buffer))
"""


@pytest.mark.skipif(numba.config.DISABLE_JIT, reason="nothing is compiled")
def test_the_cache_is_used_and_notices_an_edit_to_a_callee(tmp_path):
    package = tmp_path / "onlinelin"
    shutil.copytree(Path(ol.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "driver.py").write_text(
        "from onlinelin.parts.vectors import norm\ndef length(x):\n    return norm(x)\n"
    )

    def run():
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        command = [sys.executable, "-c", PROGRAM]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).strip()

    assert [run(), run()] == ["2.0 True", "2.0 False"]
    vectors = package / "parts" / "vectors.py"
    vectors.write_text(vectors.read_text().replace("return math.sqrt(", "return 10 * math.sqrt("))
    assert run() == "20.0 True"


def test_nothing_compiles_inside_a_request():
    learner = ol.Learner(["a", "b", "c"], wait=60, missing_loss=0)
    with numba.core.event.install_recorder("numba:compile") as compilations:
        play(learner, lambda t, arm: t % 2, 5)
        learner.add_arm("d")
        play(learner, lambda t, arm: 0.5, 5, eligible=["a", "d"], context="mobile")
        learner.observe_many([0, 1], learner.choose_many(2))
    assert compilations.buffer == []


def test_a_dropped_learner_frees_its_model_and_its_stream():
    learner = ol.Learner(["a", "b"])
    play(learner, lambda t, arm: 0.5, 3)
    model, stream = weakref.ref(kernel_of(learner).probabilities), weakref.ref(learner._replica.rng)
    del learner
    gc.collect()
    assert (model(), stream()) == (None, None)


def test_parts_that_numba_could_not_tell_apart_are_refused():
    ol.Learner(["a"])

    class OtherParameters(NamedTuple):
        def prepare(self): ...

    class FieldLikeAMethod(NamedTuple):
        prepare: float

    with pytest.raises(ol.InvalidInput, match=r"must take \(self, ticket\)"):
        part(OtherParameters)
    with pytest.raises(ol.InvalidInput, match="'prepare' is both a field and a method"):
        part(FieldLikeAMethod)
