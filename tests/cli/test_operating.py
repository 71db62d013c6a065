import json
import os
import stat
import subprocess
import sys
import time

import polars as pl
import pytest
from typer.testing import CliRunner

import onlinelin as ol
from onlinelin.cli import app

CLICKS = "--wait", "600", "--missing-loss", "0", "--loss-range", "-1", "0"


@pytest.fixture
def run(redis_url, tmp_path, monkeypatch):
    monkeypatch.setenv("ONLINELIN_URL", redis_url)
    monkeypatch.chdir(tmp_path)

    def run(*arguments, answer=None):
        return CliRunner().invoke(app, list(map(str, arguments)), answer, catch_exceptions=False)

    return run


@pytest.fixture
def ask(run):
    return lambda *arguments: json.loads(run(*arguments, "--json").stdout)


@pytest.fixture
def ads(ask, redis_url):
    assert ask("create", "ads", "red", "007", *CLICKS)["created"]
    with ol.connect(redis_url, "ads") as handle:
        yield handle


def click(ads, arm, times=1):
    batch = ads.choose_many(times, [arm])
    ads.observe_many([-1.0] * times, batch)
    return batch


def test_create_never_resets_a_learner(ask, ads):
    click(ads, "red")
    with pytest.raises(ol.AlreadyExists):
        ask("create", "ads", "red", "007", *CLICKS)
    with pytest.raises(ol.AlreadyExists, match="actions is"):
        ask("create", "ads", "red", "--exist-ok", *CLICKS)
    again = ask("create", "ads", "red", "007", "--exist-ok", *CLICKS)
    assert (again["created"], again["decisions"]) == (False, 1)


def test_create_takes_an_algorithm_and_features(ask, tmp_path, redis_url):
    (tmp_path / "features.csv").write_text("1,0\n0,1\n")
    options = "--algorithm", "linear-exp3(horizon=99)"
    ask("create", "ads", "a", "b", "--features", "features.csv", *options, *CLICKS)
    ask("add-arm", "ads", "c", "--features", "1,1")
    with ol.connect(redis_url, "ads") as ads:
        assert ads.algorithm == ol.LinearExp3(horizon=99)
        assert ads.actions.features.tolist() == [[1, 0], [0, 1], [1, 1]]


def test_status_and_list_agree_with_the_workers(ask, run, ads):
    click(ads, "red", 3)
    ads.choose(["007"])
    status = ask("status", "ads")
    assert [status[count] for count in ("decisions", "observed", "open")] == [4, 3, 1]
    assert status["arms"] == [
        {"name": "red", "paused": False, "share": 0.75, "outcomes": 3, "mean_loss": -1},
        {"name": "007", "paused": False, "share": 0.25, "outcomes": 0, "mean_loss": None},
    ]
    assert "75.0%" in run("status", "ads").stdout
    assert [(one["name"], one["decisions"]) for one in ask("list")] == [("ads", 4)]
    with pytest.raises(ol.NotFound, match="It has 'ads'"):
        ask("status", "adds")


def test_controls_reach_the_workers(ask, ads):
    assert ask("pause", "ads", "007")["paused"] == ["007"]
    assert ads.probabilities() == {"red": 1, "007": 0}
    ask("resume", "ads", "007")
    assert ask("add-arm", "ads", "7")["arms"] == ["red", "007", "7"]
    assert ask("freeze", "ads")["frozen"]
    before = ads.probabilities()
    ads.observe(0.0, ads.choose())
    assert ads.probabilities() == before
    ask("unfreeze", "ads")
    assert not ads.status().frozen


def test_text_finds_an_arm_that_is_named_by_an_integer(ask):
    ask("create", "ads", "1", "2", "--integers", *CLICKS)
    assert ask("pause", "ads", "2")["paused"] == [2]
    assert ask("add-arm", "ads", "30")["arms"] == [1, 2, 30]
    with pytest.raises(ol.InvalidInput, match="no arm named '01'"):
        ask("pause", "ads", "01")


def test_names_reach_the_terminal_as_text(run, ads):
    ads.add_arm("[red]\x1b[2J")
    (decision,) = click(ads, "[red]\x1b[2J")
    for output in run("status", "ads").stdout, run("explain", decision.id).stdout:
        assert r"[red]\x1b[2J" in output
        assert "\x1b" not in output


def test_explain_follows_a_decision_from_open_to_settled(ask, ads):
    decision = ads.choose(["red"], context="fr")
    found = ask("explain", decision.id)
    assert (found["state"], found["learner"], found["context"]) == ("open", "ads", "fr")
    assert (found["action"], found["probability"], found["eligible"]) == ("red", 1, ["red"])
    ads.observe(-1.0, decision)
    click(ads, "007", 2_000)
    found = ask("explain", decision.id)
    assert (found["state"], found["loss"], found["action"]) == ("observed", -1, "red")
    with pytest.raises(ol.NotFound, match="No learner here issued"):
        ask("explain", decision.id[:-1])


@pytest.mark.parametrize("answer", ["n\n", ""])
def test_whatever_destroys_state_asks_first(run, ask, ads, tmp_path, answer):
    saved, then = ask("backup", "ads")["backup"], time.time()
    click(ads, "red")
    for command in ["delete", "ads"], ["restore", "ads", saved], ["rollback", "ads", "--to", then]:
        refused = run(*command, answer=answer)
        assert (refused.exit_code, "Go on?" in refused.stderr) == (1, True)
    assert (ads.status().decisions, ads.status().history_changes) == (1, 0)
    assert len(list(tmp_path.iterdir())) == 1


def test_a_deleted_learner_comes_back_from_its_private_backup(ask, ads):
    ads.observe(0.0, ads.choose())
    before, waiting = ads.probabilities(), ads.choose()
    saved = ask("delete", "ads", "--yes")["backup"]
    assert ask("list") == []
    assert stat.S_IMODE(os.stat(saved).st_mode) == 0o600
    assert ask("restore", "ads", saved)["open"] == 1
    ads.flush()
    assert ads.cancel(waiting.id) == "applied"
    assert ads.probabilities() == pytest.approx(before)


def test_nothing_is_deleted_if_the_backup_fails(ask, ads):
    with pytest.raises(ol.InvalidInput, match="--no-backup"):
        ask("delete", "ads", "--yes", "--backup-dir", "nowhere")
    assert len(ask("list")) == 1


def test_a_damaged_learner_is_listed_and_can_be_deleted(ask, ads, redis_server):
    redis_server.client.delete("onlinelin:{ads}:snapshot")
    assert "lost part" in ask("list")[0]["error"]
    assert ask("delete", "ads", "--yes", "--no-backup")["deleted"]
    assert redis_server.client.keys() == []


def test_rollback_undoes_what_was_learned_since(ask, ads):
    ads.observe(0.0, ads.choose())
    before, then = ads.probabilities(), time.time()
    ads.observe_many([0.0] * 50, ads.choose_many(50))
    assert ask("rollback", "ads", "--to", then, "--yes")["forgotten"] == 50
    assert ads.probabilities() == pytest.approx(before)
    with pytest.raises(ol.InvalidInput, match="is not a time"):
        ask("rollback", "ads", "--to", "yesterday")


def test_a_bookmark_file_continues_an_export(ask, ads):
    first = click(ads, "red", 3)
    waiting = ads.choose()
    second = click(ads, "red", 2)
    done = ask("export", "ads", "1.parquet", "--bookmark", "mark")
    assert (done["rows"], done["held"], done["open"], done["gap"]) == (3, 2, 1, None)
    ads.observe(0.0, waiting)
    ask("export", "ads", "2.parquet", "--bookmark", "mark")
    ids = pl.read_parquet(["1.parquet", "2.parquet"])["id"].to_list()
    assert ids == [*first.ids, waiting.id, *second.ids]


def test_doctor_names_what_could_lose_the_learner(ask, run, ads):
    found = ask("doctor", "--rate", "10000")
    assert "appendonly yes" in found["problems"][0]
    assert "exports will have gaps" in found["problems"][-1]
    assert 6e6 * 100 < found["learners"][0]["forecast_bytes"] < 6e6 * 300
    assert (run("doctor").exit_code, run("doctor", "--strict").exit_code) == (0, 1)


def test_no_password_is_printed(run, redis_url, monkeypatch):
    url = redis_url.replace("//", "//nobody:hunter2@")
    monkeypatch.setenv("ONLINELIN_URL", url)
    assert "hunter2" not in run("status", "--help").output
    for arguments in ["list"], ["status", url], ["doctor", url], ["list", "--url", url[1:]]:
        with pytest.raises(ol.OnlinelinError) as error:
            run(*arguments)
        assert "hunter2" not in str(error.value)


def test_everyday_commands_compile_nothing(run, ads, monkeypatch):
    (decision,) = click(ads, "red")

    def refuse(*arguments):
        raise AssertionError("A kernel was compiled.")

    monkeypatch.setattr("onlinelin.serving.engine.bind", refuse)
    for command in (
        "list",
        "status ads",
        f"explain {decision.id}",
        "pause ads red",
        "resume ads red",
        "add-arm ads blue",
        "freeze ads",
        "unfreeze ads",
        "backup ads",
        "export ads log.csv",
        "doctor",
        "delete ads --yes",
    ):
        assert run(*command.split()).exit_code == 0
    with pytest.raises(AssertionError, match="compiled"):
        run("create", "ads", "red", *CLICKS)


def test_help_imports_nothing_heavy():
    code = "import sys, onlinelin.cli; print({'numpy', 'numba', 'polars'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
