import re

from typer.testing import CliRunner

import onlinelin as ol
from onlinelin.cli import app


def figures(output, unit):
    """Of each learner, in order, in the table that has this unit."""
    return [float(found) for found in re.findall(rf"(?<![-+\d.])(\d+\.\d){unit}", output)]


def test_every_learner_beats_uniform_play():
    result = CliRunner().invoke(app, ["demo"])
    assert result.exit_code == 0
    uniform, *learners = figures(result.stdout, "%")
    assert min(learners) > 1.15 * uniform
    uniform, *learners = figures(result.stdout, " ms")
    assert max(learners) < uniform - 5
    assert "LinearExp3" in result.stdout
    assert "BallFTRL" in result.stdout


def test_a_store_is_left_as_it_was_found(redis_server, redis_url):
    with ol.create(redis_url, "demo", ["a", "b"], ol.Uniform(), wait=60, missing_loss=0) as theirs:
        decision = theirs.choose()
        keys = set(redis_server.client.keys())
        commands = redis_server.client.info()["total_commands_processed"]
        result = CliRunner().invoke(app, ["demo", "--store", redis_url, "--rounds", "100"])
        assert result.exit_code == 0
        assert redis_server.client.info()["total_commands_processed"] > commands + 1_000
        assert set(redis_server.client.keys()) == keys
        assert theirs.observe(0.5, decision) == "applied"
