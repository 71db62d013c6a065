import json

from typer.testing import CliRunner

import onlinelin as ol
from onlinelin.actions import ActionSet
from onlinelin.algorithms import Algorithm
from onlinelin.cli import app
from onlinelin.operations.warming import every_algorithm, tiny_problems


def test_every_public_algorithm_and_action_set_has_a_tiny_problem():
    problems = [problem for spec in every_algorithm() for problem in tiny_problems(spec)]
    for base, covered in (Algorithm, "algorithm"), (ActionSet, "actions"):
        ours = {kind for kind in base.kinds.values() if kind.__name__ in ol.__all__}
        assert ours - {type(getattr(problem, covered)) for problem in problems} == set()


def test_the_default_is_compiled_with_and_without_features():
    arms = [one.actions for one in tiny_problems(None) if isinstance(one.actions, ol.Arms)]
    assert [actions.features is None for actions in arms] == [True, False]


def test_warmup_compiles_only_what_is_named():
    output = CliRunner().invoke(app, ["warmup", "tsallis-inf", "--json"]).stdout
    assert {one["algorithm"] for one in json.loads(output)["compiled"]} == {"TsallisINF"}
