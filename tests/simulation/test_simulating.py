import tracemalloc

import numpy as np
import pytest

import onlinelin as ol
from onlinelin.environments import Bernoulli, Delayed, Environment, Table, WatchingAdversary

MEANS = [0.3, 0.5, 0.7]


class Mirror(Environment):
    """What WatchingAdversary(3) does, in plain Python."""

    actions = ol.Arms(range(3))

    def set_losses(self, round, chances, losses, rng):
        losses[:] = np.arange(3) == chances.argmax()


def test_a_simulation_chooses_exactly_as_a_learner_with_its_seed():
    world, learner = Bernoulli(MEANS), ol.Learner(range(3), ol.Exp3IX(), seed=4)
    loss_of, arms = world.play(seed=4), []
    for _ in range(500):
        arms.append(learner.choose().action)
        learner.observe(loss_of(arms[-1]))
    run = ol.simulate(world, ol.Exp3IX(), rounds=500, seed=4)
    assert run.shares == pytest.approx(np.eye(3)[arms].reshape(100, 5, 3).mean(axis=1))
    assert run.total_loss == pytest.approx(np.take(MEANS, arms).sum())
    assert type(run.regret) is float
    assert run.regret == pytest.approx(run.total_loss - 500 * 0.3)


def test_a_delay_is_that_of_a_learner_with_as_many_open_decisions():
    world, learner = Bernoulli(MEANS), ol.Learner(range(3), ol.Exp3IX(), seed=1)
    loss_of, waiting, total = world.play(seed=1), [], 0.0
    for _ in range(400):
        decision = learner.choose()
        waiting.append((loss_of(decision.action), decision))
        total += MEANS[decision.action]
        if len(waiting) > 7:
            learner.observe(*waiting.pop(0))
    run = ol.simulate(Delayed(world, 7), ol.Exp3IX(), rounds=400, seed=1)
    assert run.total_loss == pytest.approx(total)


@pytest.mark.parametrize(
    ("options", "taught"),
    [
        ({"rounds": (0, 9)}, range(991, 1001)),
        ({"rounds": 2, "missing": 0.3}, range(650, 750)),
        ({"rounds": (1, 4), "missing": 1.0, "missing_loss": 1.0}, [996]),
    ],
)
def test_each_outcome_that_arrives_is_learned_once(uncompiled, monkeypatch, options, taught):
    seen = []
    monkeypatch.setattr(
        "onlinelin.parts.menu.Menu.update", lambda self, ticket, losses: seen.append(losses[0])
    )
    world = Table(np.arange(1000)[:, None] / 1000)
    ol.simulate(Delayed(world, **options), ol.Uniform(), rounds=1000, seed=0)
    assert len(seen) in taught
    if "missing_loss" in options:
        assert set(seen) == {1.0}
    else:
        assert len(set(seen)) == len(seen)
        assert (seen == sorted(seen)) == (options["rounds"] == 2)


def test_the_three_measures_have_their_own_yardsticks(uncompiled):
    world = Table([[0.0, 1.0], [1.0, 0.0], [0.25, 0.5]])
    run = ol.simulate(world, ol.Fixed([0, 1]), rounds=3)
    assert (run.total_loss, run.regret, run.dynamic_regret) == (1.5, 0.25, 1.25)
    assert run.marks.tolist() == [1, 2, 3]
    assert run.curves["regret"].tolist() == [1.0, 0.0, 0.25]
    assert run.measure == "dynamic_regret"


@pytest.mark.parametrize("spec", [ol.FollowTheLeader(), ol.EpsilonGreedy(epsilon=0)])
def test_the_watching_adversary_gives_a_deterministic_learner_linear_regret(uncompiled, spec):
    world = WatchingAdversary(np.diag([1, 0.5**0.5]))  # Irrational, so that totals never tie.
    run = ol.simulate(world, spec, rounds=1_000, seed=0)
    assert (run.curves["regret"] > 0.3 * run.marks).all()


def test_full_feedback_in_one_dimension_is_the_gradient_and_not_the_loss(uncompiled):
    swings = Table(np.append(0.5, (-1.0) ** np.arange(1, 100))[:, None], actions=ol.Ball(1))
    assert ol.simulate(swings, ol.FollowTheLeader(), rounds=100).regret == pytest.approx(99.5)


def test_exp3_ix_stays_under_its_bound_against_the_watching_adversary():
    n, k, delta = 50_000, 3, 0.05
    log = np.log(k + 1)
    bound = np.sqrt(8 * n * k * log) - np.sqrt(n * k / (2 * log)) * np.log(delta)
    for seed in range(20):
        run = ol.simulate(WatchingAdversary(k), ol.Exp3IX(horizon=n), rounds=n, seed=seed)
        assert run.regret < bound + np.log((k + 1) / delta)


def test_a_world_in_plain_python_gives_what_the_compiled_one_does():
    mine, theirs = (
        ol.simulate(world, ol.Exp3IX(), rounds=2_000, seed=2)
        for world in (Mirror(), WatchingAdversary(3))
    )
    assert mine.curves["regret"] == pytest.approx(theirs.curves["regret"])


@pytest.mark.parametrize("loss", [np.nan, 1.5, -0.1])
def test_a_bad_loss_from_a_users_world_is_refused(loss):
    class Broken(Mirror):
        def set_losses(self, round, chances, losses, rng):
            losses[1] = loss if round == 5 else 0

    with pytest.raises(ol.InvalidInput, match="In round 5"):
        ol.simulate(Broken(), ol.Exp3IX(), rounds=10)


def test_memory_does_not_grow_with_the_rounds():
    def peak(rounds):
        tracemalloc.start()
        ol.simulate(Bernoulli(MEANS), ol.Exp3IX(), rounds=rounds)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(1_000)
    assert peak(3_000_000) < peak(1_000) + 50_000


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"environment": MEANS}, "Expected an environment"),
        ({"environment": Environment()}, "`actions` must be Arms, a Ball"),
        ({"rounds": 0}, "`rounds` must be a whole number"),
        ({"rounds": 10**13}, "past the limit"),
        ({"seed": -1}, "The seed"),
        ({"loss_range": (0, 0.5)}, "must cover the environment's"),
        ({"algorithm": ol.BallFTRL()}, "works on Ball"),
    ],
)
def test_bad_arguments_are_refused_by_name(arguments, message):
    with pytest.raises(ol.InvalidInput, match=message):
        ol.simulate(**{"environment": Bernoulli(MEANS), "rounds": 10} | arguments)
