import copy
from math import log, sqrt

import numpy as np
import pytest

import onlinelin as ol
from onlinelin.parts.kernel import Ticket, pack_mask
from onlinelin.serving.query import features_section
from tests.playing import chances, kernel_of

ARMS, POLICIES = range(7), [[1, 0], [0, 1], [-1, 0], [0, -1], [1, 1]]
CHANGING, BY_POLICY = ol.ChangingExp3(dimension=2), ol.PolicyExp3(policies=POLICIES)
both = pytest.mark.parametrize("spec", [CHANGING, BY_POLICY], ids=["arms", "policies"])


def trained(spec, seen=lambda table, rng: table, **options):
    """After losses of 0.1 + a.(0.4, -0.3), where the learner is shown `seen` of the features."""
    learner = ol.Learner(ARMS, spec, seed=0, **options)
    rng, other = np.random.default_rng(0), np.random.default_rng(1)
    for _ in range(200):
        table = rng.uniform(-1, 1, (7, 2))
        decision = learner.choose(features=seen(table, other))
        learner.observe(0.1 + table[decision.action] @ [0.4, -0.3], decision)
    return learner


def estimates(learner):
    return kernel_of(learner).policy.estimates


def every_draw(learner, table, closed):
    """The distribution, and for each arm that could be drawn, the charges for a loss of 1."""
    kernel = kernel_of(learner)
    section = np.frombuffer(features_section(None, table, learner.actions))
    note = np.zeros(kernel.note_width())
    ticket = Ticket(0.0, 0.0, pack_mask(closed), section, np.zeros(1), note)
    kernel.prepare(ticket)
    charges = []
    for arm in ARMS:
        kernel.policy.annotate(ticket, arm, kernel.probabilities)
        charges.append(note.copy())
    return kernel.probabilities, np.array(charges)


TABLE = np.random.default_rng(5).uniform(-1, 1, (7, 2))
TABLES = {
    "plain": TABLE,
    "badly scaled": TABLE * [1e-12, 1e12],
    "far from zero": TABLE + 1e4,
    "collinear": TABLE[:, :1] * [1, 3],
    "zero": np.zeros((7, 2)),
    "one outlier": np.vstack([TABLE[:6] / 1e3, [5, 5]]),
}


@both
@pytest.mark.parametrize("closed", [[], [0, 4], [0, 1, 2, 4, 5]], ids=str)
@pytest.mark.parametrize("name", TABLES)
def test_charges_are_unbiased_and_as_small_as_the_theorem_needs(spec, name, closed):
    table, closed = TABLES[name], np.isin(ARMS, closed)
    learner = trained(spec, min_probability=0.001)
    drawn, charges = every_draw(learner, table, closed)
    losses = 0.2 + (table - table.mean(axis=0)) / (np.ptp(table, axis=0) + 1e-300) @ [0.4, -0.3]
    if spec is CHANGING:
        expected = np.where(closed, kernel_of(learner).policy.weights @ losses, losses)
    else:
        expected = losses[
            np.where(closed[:, None], np.inf, table @ np.transpose(POLICIES)).argmin(0)
        ]
    assert drawn.sum() == pytest.approx(1, abs=1e-12)
    assert not drawn[closed].any()
    assert (drawn * losses) @ charges == pytest.approx(expected, abs=1e-7)
    eta = spec.parameters(ARMS, 201)["learning_rate"]
    assert np.abs(eta * charges).max() <= 1


def test_a_new_basis_each_round_changes_nothing():
    def mixed(table, rng):
        return table @ rng.normal(size=(2, 2)) + rng.normal(size=2)

    assert estimates(trained(CHANGING, mixed)) == pytest.approx(estimates(trained(CHANGING)))


def test_policies_that_agree_keep_equal_weights():
    first, second, third = estimates(trained(ol.PolicyExp3(policies=[[1, 2], [2, 4], [1, -2]])))
    assert first == second != third


def test_a_policy_breaks_a_tie_for_the_first_eligible_arm():
    learner = ol.Learner(["a", "b", "c", "d"], ol.PolicyExp3(policies=np.ones((1, 1))))
    features = {"a": 1, "b": 1, "c": 1, "d": 2}
    assert learner.choose(features=features).action == "a"
    assert learner.choose(["d", "c", "b"], features=features).action == "b"


@pytest.mark.parametrize("horizon", [None, 6_000])
def test_regret_to_the_best_arm_is_within_a_bound_that_uniform_play_breaks(horizon):
    spec, rng = ol.ChangingExp3(dimension=2, horizon=horizon), np.random.default_rng(0)
    learner, losses = ol.Learner(ARMS, spec, seed=0), rng.uniform(0, 1, (6_000, 7))
    losses[:, 3] -= 0.7
    total = 0.0
    for row in losses:
        table = np.column_stack([row, rng.random(7)]) @ rng.normal(size=(2, 2))
        total += row[action := learner.choose(features=table).action]
        learner.observe(row[action])
    best = losses[:, 3].sum()
    assert total - best < spec.bound(ARMS, 6_000) < losses.mean(axis=1).sum() - best


def test_regret_to_the_best_policy_is_within_a_bound_that_every_arm_breaks():
    learner, rng = ol.Learner(ARMS, BY_POLICY, seed=0), np.random.default_rng(0)
    tables, total = rng.uniform(-1, 1, (6_000, 7, 2)), 0.0
    for table in tables:
        total += table[action := learner.choose(features=table).action, 1]
        learner.observe(table[action, 1])
    best = tables[..., 1].min(axis=1).sum()
    assert total - best < BY_POLICY.bound(ARMS, 6_000) < tables[..., 1].sum(axis=0).min() - best


@pytest.mark.parametrize(("spec", "rivals"), [(CHANGING, 7), (BY_POLICY, 5)])
def test_the_constants_are_the_theorems(spec, rivals):
    n, d, g = 10_000, 3, 3.75
    tuned = spec.model_copy(update={"horizon": n})
    eta, bound = sqrt(log(rivals) / (n * (2 * g + d))), 2 * sqrt((2 * g + d) * n * log(rivals))
    assert tuned.parameters(ARMS, n) == pytest.approx(
        {"learning_rate": eta, "exploration": eta * g, "leverage": g, "rank": d}
    )
    assert tuned.bound(ARMS, n, loss_range=(0, 200)) == pytest.approx(100 * bound)
    assert spec.bound(ARMS, n) == pytest.approx(sqrt(2) * bound)
    assert tuned.bound(ARMS, n + 1) is None


@both
def test_an_outcome_from_before_an_arm_was_added_still_teaches(spec):
    learner = trained(spec)
    decision = learner.choose(features=TABLE)
    twin = copy.copy(learner)
    learner.add_arm("new")
    learner.observe(1.0, decision.id)
    twin.observe(1.0, decision.id)
    assert estimates(learner)[:7].tolist() == estimates(twin).tolist()
    assert chances(learner, features=[*TABLE, [-9, -9]])[-1] > 0


@both
@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({}, "needs `features` with every request: 2 columns.* got none"),
        ({"features": np.ones((7, 3))}, "2 columns.* got 3"),
        ({"features": TABLE, "context": {"os": "mac"}}, "only the arms' `features`.*SquareCB"),
    ],
)
def test_a_request_without_the_right_features_is_refused(spec, asked, cause):
    learner = ol.Learner(ARMS, spec)
    with pytest.raises(ol.InvalidInput, match=cause):
        learner.choose(**asked)
    assert learner.status().decisions == 0


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: ol.ChangingExp3(), "dimension"),
        (lambda: ol.ChangingExp3(dimension=0), "dimension"),
        (lambda: ol.PolicyExp3(policies=[]), "at least 1"),
        (lambda: ol.PolicyExp3(policies=[[1, 2], [3]]), "one weight for each feature"),
        (lambda: ol.PolicyExp3(policies=[[np.nan]]), "finite"),
        (lambda: ol.PolicyExp3(policies=[[1]] * 10_001), "at most 10000"),
        (lambda: ol.Learner(ol.Arms(ARMS, TABLE), CHANGING), "use LinearExp3"),
        (lambda: ol.Learner(ol.Ball(2), CHANGING), "works on Arms"),
        (lambda: ol.Learner(range(40_000), CHANGING), "feature values in a request"),
    ],
)
def test_a_learner_that_cannot_work_is_refused(make, cause):
    with pytest.raises(ol.InvalidInput, match=cause):
        make()
