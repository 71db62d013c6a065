import json

import pytest
from typer.testing import CliRunner

import onlinelin as ol
from onlinelin.cli import app

WORLD = "Bernoulli([0.3, 0.5, 0.7])"


def compare(*flags):
    return CliRunner().invoke(app, ["compare", "--rounds", "2000", "--seeds", "4", *flags])


def test_json_is_what_the_library_finds():
    result = compare("-e", WORLD, "-a", "Exp3IX(horizon={2000, 10000000})", "--delay=3", "--json")
    world = ol.environments.Delayed(ol.environments.Bernoulli([0.3, 0.5, 0.7]), 3)
    grid = ol.sweep(ol.Exp3IX, horizon=[2_000, 10**7])
    assert json.loads(result.stdout) == ol.compare(world, grid, rounds=2_000, seeds=4).to_dict()


def test_a_table_from_a_file_is_ranked_and_reported(tmp_path):
    (tmp_path / "ms.csv").write_text("fra,sfo\n20,150\n35,140\n")
    report = tmp_path / "report.html"
    slow, tuned = "Exp3IX(horizon=9999999)", "exp3-ix"
    result = compare("-e", str(tmp_path / "ms.csv"), "-a", slow, "-a", tuned, "--html", str(report))
    assert "exp3-ix loses less than each of the others" in result.stdout
    assert "Go by dynamic regret" in result.stdout
    assert "sfo" in report.read_text(encoding="utf-8")


def test_with_no_flags_five_potentials_are_compared(monkeypatch):
    monkeypatch.setattr("numba.config.DISABLE_JIT", True)
    ranking = json.loads(compare("--rounds=20", "--json").stdout)["ranking"]
    assert len({entry["regret"]["value"] for entry in ranking}) > 1
    assert len(ranking) == 5


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-e", "casino"], "'casino' is not one of: AdFatigue"),
        (["-e", "Bernoulli"], "missing 1 required"),
        (["-e", "Linear(Ball(2), [1, 2, 3])"], "each of the 2 features or dimensions"),
        (["-e", "routing", "-a", "Exp3"], "works on Arms"),
        (["--html", "nowhere/report.html"], "no directory"),
    ],
)
def test_bad_flags_are_refused_by_name(flags, message):
    error = compare(*flags).exception
    assert isinstance(error, ol.InvalidInput)
    assert message in str(error)
