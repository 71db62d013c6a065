import json
from concurrent.futures import ThreadPoolExecutor
from html.parser import HTMLParser

import numpy as np
import pytest
from scipy import stats

import onlinelin as ol
from onlinelin.environments import AdFatigue, Bernoulli, Delayed, Environment, Table

WORLD = Bernoulli([0.3, 0.5, 0.7])
TWO = {"slow": ol.Exp3IX(horizon=10**7), "tuned": ol.Exp3IX()}


def test_each_run_is_that_seeds_simulation_and_the_gap_is_paired():
    result = ol.compare(WORLD, TWO, rounds=2_000, seeds=[3, 5, 8, 9])
    slow, tuned = (
        [ol.simulate(WORLD, spec, rounds=2_000, seed=seed).regret for seed in result.seeds]
        for spec in TWO.values()
    )
    assert [run.regret for run in result.runs["slow"]] == slow
    best, worst = result.ranking
    assert (result.winner, best.name, result.measure) == ("tuned", "tuned", "regret")
    assert (worst.gap.low, worst.gap.high) == pytest.approx(
        stats.ttest_rel(slow, tuned).confidence_interval()
    )
    assert (best.regret.low, best.regret.high) == pytest.approx(
        stats.ttest_1samp(tuned, 0).confidence_interval()
    )
    assert best.bound == ol.Exp3IX().bound(range(3), 2_000)


def test_identical_algorithms_meet_identical_luck():
    result = ol.compare(Delayed(WORLD, (0, 5)), {"a": ol.Exp3IX(), "b": ol.Exp3IX()}, rounds=500)
    assert (result.ranking[1].gap.low, result.ranking[1].gap.high) == (0, 0)
    assert result.winner is None
    assert result.ranking[0].bound is None


def test_one_seed_names_no_winner():
    result = ol.compare(WORLD, TWO, rounds=2_000, seeds=1)
    document = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert document["winner"] is None
    assert document["ranking"][1]["gap"]["low"] is None
    assert "unknown" in str(result)


def test_where_the_world_reacts_the_learner_with_less_regret_can_lose_more(uncompiled):
    class Grudge(Environment):
        """Arm 1 is always a little better, and playing it makes the next round worse."""

        actions, angry = ol.Arms(["share", "grab"]), False

        def set_losses(self, round, chances, losses, rng):
            losses[:] = np.array([0.1, 0.0]) + 0.9 * self.angry

        def react(self, action):
            self.angry = action[0] == 1

    players = {"grab": ol.Fixed([0, 1]), "share": ol.Fixed([1, 0])}
    result = ol.compare(Grudge(), players, rounds=100, seeds=2)
    assert result.winner == "share"
    assert [entry.regret.value for entry in result.ranking] == pytest.approx([10, 0])
    assert "Go by total loss" in str(result)


def test_a_dask_cluster_gives_identical_results():
    from distributed import Client, LocalCluster

    here = ol.compare(WORLD, TWO, rounds=5_000, seeds=4)
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    # The scheduler has an HTTP port even without a dashboard.
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        there = ol.compare(WORLD, TWO, rounds=5_000, seeds=4, executor=client.get_executor())
    assert there.to_dict() == here.to_dict()


def test_a_failure_stops_the_runs_that_have_not_begun():
    def interrupt(done, total):
        raise KeyboardInterrupt

    with ThreadPoolExecutor(1) as pool:
        jobs, submit = [], pool.submit
        pool.submit = lambda *call: jobs.append(submit(*call)) or jobs[-1]
        with pytest.raises(KeyboardInterrupt):
            ol.compare(WORLD, TWO, rounds=10**6, seeds=50, executor=pool, progress=interrupt)
    assert sum(job.cancelled() for job in jobs) > 50


def test_a_sweep_covers_every_combination():
    grid = ol.sweep(ol.BallFTRL, horizon=[10, None], baseline=[False, True])
    assert len(grid) == 4
    assert grid["BallFTRL(horizon=10, baseline=True)"] == ol.BallFTRL(horizon=10, baseline=True)


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.sources, self.text = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags |= {tag, *(name for name, _ in attributes)}
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text.append(data)


def test_the_report_is_self_contained_and_names_stay_text(uncompiled, tmp_path):
    name, arm = '"><script>alert(1)</script> $\\frac$ {{ 7*7 }}', "<b onclick=x>&amp;"
    world = AdFatigue([0.1, 0.3], actions=[arm, "plain"])
    result = ol.compare(world, {name: ol.Exp3(), "red\x1b[31m": ol.Uniform()}, rounds=50, seeds=2)
    result.write_html(tmp_path / "report.html")
    page = Parsed((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert {name, arm, result.verdict} <= set(page.text)
    assert not {"script", "b", "onclick", "link"} & page.tags
    assert [source[:14] for source in page.sources] == ["data:image/svg"] * 4
    assert "\x1b" not in str(result)


@pytest.mark.parametrize(
    "world", [Table(np.zeros((1, 300))), Table([[0.3, 0.4]], actions=ol.Ball(2))]
)
def test_a_report_can_be_drawn_for_one_round_of_many_arms_or_a_ball(uncompiled, tmp_path, world):
    ol.compare(world, {"u": ol.Uniform()}, rounds=1, seeds=1).write_html(tmp_path / "report.html")
    assert len(Parsed((tmp_path / "report.html").read_text(encoding="utf-8")).sources) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"algorithms": [ol.Exp3()]}, "algorithms by name"),
        ({"algorithms": {"ball": ol.BallFTRL()}}, "works on Ball"),
        ({"seeds": [1, 1]}, "none twice"),
        ({"seeds": 10**9}, "past the limit"),
        ({"confidence": 95}, "such as 0.95"),
    ],
)
def test_bad_arguments_are_refused_before_any_run(arguments, message):
    with pytest.raises(ol.InvalidInput, match=message):
        ol.compare(**{"environment": WORLD, "algorithms": TWO, "rounds": 10**12} | arguments)
