import json
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

import onlinelin as ol
from onlinelin.sharing.memory_store import MemoryStore

ARMS = ["red", "blue"]
VARIANTS = {"<i>red</i>": ol.Fixed([1, 0]), "blue": ol.Fixed([0, 1])}
CLICKS = {"loss_range": (-1, 0), "wait": 60, "missing_loss": 0.0}


@pytest.fixture
def store(clock):
    return MemoryStore(clock)


def create(store, name="banner", variants=VARIANTS, **options):
    return ol.Experiment.create(store, name, ARMS, variants, **CLICKS | options)


def serve(test, clock, users, rates, answers_misses=True):
    rng = np.random.default_rng(0)
    for user in users:
        decision = test.choose(user)
        if (clicked := rng.random() < rates[decision.action]) or answers_misses:
            test.observe(-float(clicked), decision.id)
        clock.now += 0.01


def pass_time(test, clock):
    """Between exchanges a handle keeps real time, so it must be shown the test's."""
    clock.now += 10
    test.report()


def test_users_stick_follow_the_shares_and_split_afresh_in_each_experiment(store):
    first = create(store, shares={"<i>red</i>": 3, "blue": 1}, replicas=2)
    second = create(store, "other")
    cells = Counter((first.variant(user), second.variant(user)) for user in range(20_000))
    assert sorted(cells.values()) == pytest.approx([2_500, 2_500, 7_500, 7_500], abs=200)
    again = ol.Experiment.connect(store, "banner")
    for user in range(50):
        ours, theirs = first.choose(user), again.choose(str(user))
        assert (ours.variant, ours.replica) == (theirs.variant, theirs.replica)
        assert ours.variant == first.variant(user)
        assert ours.action in ours.variant


def test_another_process_finds_the_variants_and_settles_by_id(redis_url):
    with create(redis_url, replicas=2) as test:
        decisions = [test.choose(user) for user in range(20)]
        program = (
            "import sys, onlinelin as ol; test = ol.Experiment.connect(sys.argv[1], 'banner');"
            "print(*(test.observe(-1, id) for id in sys.argv[2:]))"
        )
        command = [sys.executable, "-c", program, redis_url, *(each.id for each in decisions)]
        assert subprocess.check_output(command, text=True).split() == ["applied"] * 20
        made = Counter((each.variant, each.replica) for each in decisions)
        for (variant, replica), count in made.items():
            assert test.learners[variant][replica].status().observed == count
        assert test.observe(-1, decisions[0]) == "duplicate"
        assert sum(entry.decisions for entry in test.report().ranking) == 20


def test_an_id_that_is_invented_or_names_another_learner_is_unknown(store, clock):
    test = create(store)
    id = test.choose(1).id
    moved = f"e{1 - int(id[1])}{id[2:]}"
    for bad in "", "nonsense", moved, "e999" + id[2:], id[3:]:
        assert test.observe(-1, bad) == "unknown"
    assert test.cancel(id) == "applied"
    pass_time(test, clock)
    assert test.report().dropped == 1


@pytest.mark.parametrize(("replicas", "about"), [(1, "runs"), (5, "algorithms")])
def test_a_real_gap_is_found_and_the_report_says_what_it_is_about(
    store, clock, tmp_path, replicas, about
):
    test = create(store, replicas=replicas)
    assert "too few" in test.report().verdict
    test.report().write_html(tmp_path / "empty.html")
    serve(test, clock, range(2_500), {"red": 0.5, "blue": 0.2})
    report = test.report()
    assert (report.winner, report.about) == ("<i>red</i>", about)
    assert report.ranking[1].gap.low < 0.3 < report.ranking[1].gap.high
    assert json.loads(json.dumps(report.to_dict(), allow_nan=False))["about"] == about
    report.write_html(tmp_path / "report.html")
    assert "&lt;i&gt;red" in (html := (tmp_path / "report.html").read_text(encoding="utf-8"))
    assert "<i>red" not in html


def test_clicks_that_outrun_their_misses_are_held_back(store, clock):
    test = create(store, wait=20)
    serve(test, clock, range(3_000), {"red": 0.3, "blue": 0.3}, answers_misses=False)
    report = test.report()
    assert sum(entry.decisions for entry in report.ranking) == pytest.approx(1_000, abs=100)
    assert report.held == pytest.approx(600, abs=60)
    for entry in report.ranking:  # All that has settled would give -0.56.
        assert entry.mean_loss.value == pytest.approx(-0.3, abs=0.06)


def test_one_open_decision_cuts_every_variant_at_the_same_time(store, clock):
    test = create(store)
    serve(test, clock, range(100), {"red": 0, "blue": 0})
    pass_time(test, clock)
    test.choose("slow")
    pass_time(test, clock)
    serve(test, clock, range(100), {"red": 1, "blue": 1})
    report = test.report()
    assert [entry.mean_loss.value for entry in report.ranking] == [0, 0]
    assert report.held == 100


def test_a_trimmed_log_is_reported(store, clock):
    test = create(store, retention=20_000)
    serve(test, clock, range(6_000), {"red": 0.3, "blue": 0.3})
    report = test.report()
    assert report.trimmed
    assert 0 < sum(entry.decisions for entry in report.ranking) < 6_000
    assert "however often" not in str(report)


def test_a_control_reaches_every_learner(store):
    test = create(store, replicas=2)
    test.pause("red")
    assert {test.choose(user).action for user in range(40)} == {"blue"}


def test_an_existing_experiment_is_never_reset_or_changed(store):
    decision = create(store).choose(1)
    names = store.names()
    for options in (
        {},
        {"exist_ok": True, "replicas": 2},
        {"exist_ok": True, "wait": 5},
        {"exist_ok": True, "variants": VARIANTS | {"green": ol.Uniform()}},
    ):
        with pytest.raises(ol.AlreadyExists):
            create(store, **options)
    assert store.names() == names
    assert create(store, exist_ok=True).observe(-1, decision.id) == "applied"
    store.delete("banner/blue/0")
    with pytest.raises(ol.NotFound):
        create(store, exist_ok=True)


def test_deleting_leaves_other_learners_alone(store):
    ol.create(store, "banner", ARMS, ol.Uniform(), **CLICKS)
    create(store).delete()
    assert store.names() == ["banner"]
    with pytest.raises(ol.NotFound):
        ol.Experiment.connect(store, "banner")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"variants": {"only": None}}, "at least two"),
        ({"variants": VARIANTS | {"ball": ol.BallFTRL()}}, "works on Ball"),
        ({"variants": VARIANTS | {"x" * 300: ol.Uniform()}}, "past the limit"),
        ({"loss_range": None}, "needs `loss_range`"),
        ({"shares": {"blue": 1}}, "every variant"),
        ({"replicas": 10**9}, "past the limit"),
        ({"name": "a/b"}, "no slash"),
    ],
)
def test_a_bad_experiment_is_refused_and_leaves_nothing(store, options, message):
    with pytest.raises(ol.InvalidInput, match=message):
        create(store, **options)
    assert store.names() == []
