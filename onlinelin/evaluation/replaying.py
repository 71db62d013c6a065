"""`replay`: what a learner would have scored on a log."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from numpy.typing import ArrayLike

from onlinelin import limits
from onlinelin.actions import Arms
from onlinelin.algorithms import Algorithm
from onlinelin.algorithms.feedback import Feedback
from onlinelin.algorithms.square_cb import SquareCB
from onlinelin.errors import InvalidInput
from onlinelin.evaluation.estimators import check_usable, summary
from onlinelin.evaluation.log import Log
from onlinelin.evaluation.methods import Method, method_named
from onlinelin.evaluation.requests import ActionFeatures, Requests
from onlinelin.evaluation.result import Replay
from onlinelin.evaluation.rules import Range, checked_range
from onlinelin.evaluation.shadow import Shadow
from onlinelin.evaluation.survey import Survey
from onlinelin.evaluation.tally import Tally
from onlinelin.parts.menu import Menu
from onlinelin.parts.streams import Purpose, stream
from onlinelin.serving.controls import Setup
from onlinelin.serving.definition import Definition, define
from onlinelin.serving.learner import Learner
from onlinelin.serving.models import Models


def replay(
    log: Log,
    algorithm: Algorithm | None = None,
    *,
    method: Method = "progressive",
    seed: int | None = 0,
    loss_range: Range | None = None,
    min_probability: float = 0.0,
    action_features: ArrayLike | None = None,
    pooled: bool = False,
    share: float | None = None,
    confidence: float = 0.95,
    progress: Callable[[int], object] | None = None,
) -> Replay:
    """Run a learner over `log`, and estimate what its choices would have scored.

    Args:
        algorithm: By default `SquareCB()` if requests have features, and else the default for arms.
        method: With "progressive" the learner learns from every row. With "rejection" it learns
            from rows that it could have made itself, as it would live on a share of the traffic.
        seed: For the choice of rows to learn from.
        loss_range, min_probability: As for `Learner`. The range defaults to the log's.
        action_features: A row for each of `log.actions`, in place of any that the log has.
        pooled: Ignore context keys, instead of giving each a model of its own.
        share: For rejection, the share of rows to accept. The default is the most that is exact.
        progress: Called now and then with the number of rows replayed so far.

    >>> log = Log.from_arrays(action=["a", "b"] * 500, probability=[0.5] * 1000, loss=[0, 1] * 500)
    >>> result = replay(log)
    >>> result.verdict, result.estimate.high < 0.1, result.learner.probabilities()["a"] > 0.99
    ('better', True, True)
    """
    check_usable(log, confidence, "replay")
    survey, stated = Survey(log), checked_range(loss_range)
    if stated:
        if survey.low < stated[0] or survey.high > stated[1]:
            raise InvalidInput(
                f"The log's losses run from {survey.low:g} to {survey.high:g}, which is outside "
                f"loss_range {stated}. A reward is a negative loss, so clicks have (-1, 0)."
            )
        log = replace(log, loss_range=stated, range_stated=True)
    arms = ActionFeatures(log, survey, action_features)
    if algorithm is None and (log.feature_names or arms.changing):
        algorithm = SquareCB()
    defined = define(
        Arms(log.actions, arms.fixed), algorithm, loss_range=stated, min_probability=min_probability
    )
    if not stated and defined.algorithm.assumed_range():
        low, high = log.loss_range
        defined = replace(defined, loss_range=(low, high if low < high else low + max(1, abs(low))))

    models, kernel = _built(defined)
    check_request = getattr(kernel.policy, "check_request", None)
    requests = Requests(log, survey, arms, check_request is not None, pooled)
    if check_request:
        check_request(requests.shape)
    limits.check("context keys", requests.keys, models.capacity, "Pass pooled=True to ignore them.")
    sieve = method_named(method, log, survey, share, stream(seed, Purpose.REPLAY))
    shadow = Shadow(models, requests, sieve.lesson(kernel.policy, _name(defined)))

    tally = Tally(log, confidence)
    for batch in log.batches(width=tally.width + requests.width):
        distributions = shadow.follow(batch, sieve.bar(batch))
        sieve.audit(batch, distributions)
        tally.add(batch, distributions)
        if progress is not None:
            progress(batch.start + len(batch))

    notes = *sieve.notes(shadow.rounds), *_notes(log, arms, requests)
    found = summary(tally, notes)
    return Replay(
        **vars(found),
        estimate=found.dr,
        algorithm=defined.algorithm,
        method=method,
        question=sieve.question(_name(defined), shadow.rounds),
        rounds=shadow.rounds,
        given=tuple(requests.given()),
        action_feature_names=arms.names,
        warm_start=partial(_learner, defined, models.dump()),
    )


def _name(defined: Definition) -> str:
    return type(defined.algorithm).__name__


def _built(defined: Definition) -> tuple[Models, Menu]:
    setup = Setup(defined, defined.algorithm.derive(defined.actions, {}))
    models = Models(setup.build(), defined.actions.units)
    plain = type(defined.feedback) is Feedback and defined.feedback.width == 1
    if not (plain and isinstance(models.kernel, Menu)):
        raise InvalidInput(
            f"{_name(defined)} cannot be replayed. A log tells a learner the loss of one action, "
            "and needs from it a probability for each."
        )
    return models, models.kernel


def _learner(defined: Definition, model: dict[str, Any]) -> Learner:
    learner = Learner(
        defined.actions,
        defined.algorithm,
        loss_range=defined.loss_range,
        min_probability=defined.min_probability,
    )
    learner._replica._models.adopt(model)
    return learner


def _notes(log: Log, arms: ActionFeatures, requests: Requests) -> Iterator[str]:
    if (log.feature_names or arms.changing) and not requests.featured:
        yield "This algorithm does not read the features of the log's requests. SquareCB does."
    if arms.trimmed:
        yield f"Only the {len(arms.names)} commonest action features were kept."
