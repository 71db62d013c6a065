import json
import re

import pytest
from typer.testing import CliRunner

import onlinelin as ol
from onlinelin.cli import app

# Red is clicked on phones, and blue on desks, where most visitors are.
ROUND = "red,0.5,1,phone\nblue,0.5,0,phone\n" + "red,0.5,0,desk\nblue,0.5,1,desk\n" * 3


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "log.csv").write_text("action,probability,click,device\n" + ROUND * 200)

    def run(*options, command="replay"):
        return (
            CliRunner().invoke(app, [command, "log.csv", *options], catch_exceptions=False).stdout
        )

    return run


def test_the_table_judges_each_learner_and_says_which_question_it_answers(run):
    output = " ".join(run("-a", "default", "-a", "uniform").split())
    assert re.search(r"as logged 0\.500 .* default 0\.7\d+ .*? better", output)
    assert re.search(r"uniform 0\.500 .*? cannot tell", output)
    assert "default answers: What mean reward would Adaptive's choices" in output
    assert "A log cannot show how users or servers would have reacted" in output


def test_json_names_the_method_and_shares_the_confidence(run):
    options = ["-a", "exp3", "-a", "uniform", "--method", "rejection", "--context", "device"]
    exp3, uniform = json.loads(run(*options, "--json"))["learners"]
    assert (exp3["algorithm"], exp3["method"]) == ("Exp3(horizon=None)", "rejection")
    assert (exp3["verdict"], exp3["confidence"]) == ("better", pytest.approx(0.975))
    assert exp3["given"] == ["context keys, with a model for each"]
    assert uniform["estimate"]["value"] == pytest.approx(0.5, abs=0.01)
    assert 740 < uniform["rounds"] < 860


def test_a_saved_learner_knows_what_the_features_mean(run, tmp_path):
    assert "SquareCB" in run("--feature", "device", "--save", "warm.learner")
    learner = ol.Learner.from_bytes((tmp_path / "warm.learner").read_bytes())
    assert learner.probabilities(context={"device": "phone"})["red"] > 0.9
    assert learner.probabilities(context={"device": "desk"})["blue"] > 0.9


def test_evaluate_takes_the_same_features(run):
    def width(*options):
        output = run("--policy", "red", "--json", *options, command="evaluate")
        estimate = json.loads(output)["policies"][0]["dr"]
        return estimate["high"] - estimate["low"]

    assert width("--feature", "device") < 0.8 * width()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--save", "log.csv"], "needs a new file"),
        (["--save", "nowhere/warm"], "directory that exists"),
        (["--save", "warm", "-a", "exp3", "-a", "uniform"], "give one --algorithm"),
        (["--share", "0.5"], "--share applies only to --method rejection"),
        (["--feature", "device", "--no-features"], "not both"),
        (["-a", "exp4"], "'exp4' is not one of"),
    ],
)
def test_errors_speak_of_the_command_line(run, options, message):
    with pytest.raises(ol.InvalidInput, match=message):
        run(*options)
