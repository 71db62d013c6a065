import json
import re

import pytest
import typer
from typer.testing import CliRunner

from onlinelin.cli.evaluate import evaluate
from onlinelin.errors import InvalidInput

HEADER = "action,probability,click\n"
# Red is clicked 3 times in 4, and blue once.
ROUND = "red,0.5,1\n" * 3 + "red,0.5,0\nblue,0.5,1\n" + "blue,0.5,0\n" * 3


@pytest.fixture
def run(tmp_path):
    app = typer.Typer()
    app.command()(evaluate)

    def run(content, *options):
        path = tmp_path / "log.csv"
        path.write_text(content, encoding="utf-8")
        return CliRunner().invoke(app, [str(path), *options], catch_exceptions=False).stdout

    return run


def test_the_table_judges_uniform_play_and_each_action_against_the_log(run):
    output = run(HEADER + ROUND * 100)
    assert "Rows: 800. Actions: 2. Higher is better." in output
    assert re.search(r"as logged +0\.500 +0\.456 to 0\.544 +800", output)
    assert re.search(r"uniform +0\.500 .* 800 +cannot tell", output)
    assert re.search(r"always red +0\.75 .* 400 +better", output)
    assert re.search(r"always blue +0\.25 .* 400 +worse", output)


def test_a_short_log_says_how_many_more_rows_it_would_take(run):
    assert re.search(r"always red .* cannot tell +~\d+", run(HEADER + ROUND * 2, "--policy", "red"))


def test_json_has_every_estimate_and_shares_the_confidence(run):
    options = ["--policy", "red=0.8, blue=0.2", "--policy", "uniform", "--skip-bad-rows", "--json"]
    document = json.loads(run(HEADER + ROUND * 100 + "red,0,1\n", *options))
    mixed, uniform = document["policies"]
    assert (document["rows"], document["left_out"], document["sense"]) == (
        800,
        {"bad": 1},
        "reward",
    )
    assert (mixed["ips"]["value"], uniform["snips"]["value"]) == pytest.approx((0.65, 0.5))
    assert (mixed["verdict"], mixed["confidence"]) == ("better", pytest.approx(0.975))


def test_an_unknown_interval_is_null_until_a_range_is_stated(run):
    content = "ad,earned\n" + "a,0\nb,0\n" * 50
    options = ["--action", "ad", "--reward", "earned", "--uniform", "--json"]
    unknown = json.loads(run(content, *options))["policies"][0]["dr"]
    stated = json.loads(run(content, *options, "--loss-range", "-1", "0"))["policies"][0]["dr"]
    assert unknown == {"value": 0, "low": None, "high": None}
    assert stated["low"] == 0 < stated["high"] < 0.1


def test_names_from_the_log_are_printed_as_text(run):
    output = run(HEADER + "[/red]:x:,0.5,1\n\x1b[2J,0.5,0\n")
    assert "always [/red]:x:" in output
    assert "\x1b[2J" not in output


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (HEADER + "a,0,1\n", [], "line 2: .* pass --skip-bad-rows"),
        ("action,click\na,1\n", [], "with --probability, or .* with --uniform"),
        (HEADER + ROUND, ["--policy", "green"], r"plays only \['green'\]"),
        (HEADER + ROUND, ["--policy", "red=most"], "not of the form"),
        (HEADER + ROUND, ["--confidence", "95"], "such as 0.95"),
    ],
)
def test_errors_speak_of_the_command_line(run, content, options, message):
    with pytest.raises(InvalidInput, match=message):
        run(content, *options)
