import json

import pytest
from typer.testing import CliRunner

import onlinelin as ol
from onlinelin.cli import app
from onlinelin.operations.warming import algorithm_called, algorithms, tiny_problems


def test_every_action_set_s_default_is_covered():
    with_default = {
        actions
        for kind in algorithms().values()
        for actions in kind.default_for
        if actions.__module__.startswith("onlinelin.")
    }
    assert {type(problem.actions) for problem in tiny_problems(None)} == with_default


def test_every_algorithm_of_ours_has_a_tiny_problem():
    ours = [kind for kind in algorithms().values() if kind.__module__.startswith("onlinelin.")]
    assert [kind.__name__ for kind in ours if not any(tiny_problems(kind))] == []


def test_warmup_compiles_only_what_is_named():
    output = CliRunner().invoke(app, ["warmup", "tsallis-inf", "--json"]).stdout
    assert {one["algorithm"] for one in json.loads(output)["compiled"]} == {"TsallisINF"}
    with pytest.raises(ol.InvalidInput, match=r"There are .*Exp3"):
        algorithm_called("exp4")
