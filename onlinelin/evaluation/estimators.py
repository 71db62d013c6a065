"""Off-policy estimates of a fixed policy, in a few passes over a log and constant memory."""

import math
from collections.abc import Iterable, Iterator

from onlinelin.errors import InvalidInput
from onlinelin.evaluation.intervals import Estimate
from onlinelin.evaluation.log import Kind, Log
from onlinelin.evaluation.policies import Policy, Target
from onlinelin.evaluation.result import Evaluation, Verdict
from onlinelin.evaluation.tally import Sums, Tally

FEW_ROWS = 100  # Below this many effective rows, intervals rest mostly on the loss range.
CERTAIN = 1e-6  # The tail at which a low mean weight is reported as a gap in coverage.


def evaluate(log: Log, policy: Policy = "uniform", *, confidence: float = 0.95) -> Evaluation:
    """Estimate what `policy` would have scored on the decisions in `log`.

    `policy` is "uniform", a dict from action to probability, an array with a row for each
    decision and a column for each of `log.actions`, or a function from a `Batch` to either of
    the last two. It must not have been fitted to this log. On a log of slates it gives each item's
    chance of being shown, and on a log of paths its dict is keyed by path.

    >>> log = Log.from_arrays(action=["a", "b"] * 500, probability=[0.5] * 1000, loss=[0, 1] * 500)
    >>> result = evaluate(log, {"a": 0.9, "b": 0.1})
    >>> round(result.ips.value, 6), result.verdict
    (0.1, 'better')
    """
    check_usable(log, confidence, "evaluate", "sequences")
    if log.kind == "sequences":  # Only these import Numba and sparse matrices.
        from onlinelin.evaluation import paths, slates

        if slates.holds_slates(log):
            return summary(*slates.tally_slates(log, policy, confidence))
        log, policy = paths.paths_as_arms(log), paths.over_paths(policy)
    target, tally = Target(policy, log), Tally(log, confidence)
    for batch in log.batches(width=tally.width):
        tally.add(batch, target.probabilities(batch))
    strangers = f"The policy plays actions that are not in the log: {sorted(target.unknown)[:10]}."
    return summary(tally, [strangers] if target.unknown else [])


def check_usable(log: Log, confidence: float, caller: str, also: Kind = "arms") -> None:
    if not isinstance(log, Log):
        raise InvalidInput(f"{caller} takes a Log. Make one with read_log or Log.from_arrays.")
    if log.kind not in ("arms", also):
        held = "continuous actions" if log.kind == "points" else "paths or slates"
        raise InvalidInput(
            f"This is a log of {held}. IPS, self-normalised IPS and the doubly robust estimate "
            f"need a probability mass for each of a list of actions, so {caller} cannot use it."
        )
    if not 0.5 <= confidence < 1:
        raise InvalidInput(f"confidence must be at least 0.5 and below 1, not {confidence}.")


def summary(tally: Sums, notes: Iterable[str]) -> Evaluation:
    log = tally.log
    dr, difference = tally.doubly_robust(), tally.difference()
    direct = tally.direct.value
    estimates = {
        "logged": tally.logged(),
        "ips": tally.importance_weighted(),
        "snips": tally.self_normalised(),
        # The model's bias does not show in its own spread, so only `dr` can vouch for it.
        "dm": Estimate(direct, min(dr.low, direct), max(dr.high, direct)),
        "dr": dr,
        "anytime": tally.anytime(),
        "difference": difference,
    }
    verdict = _verdict(difference)
    return Evaluation(
        sense=log.sense,
        confidence=tally.confidence,
        rows=log.rows,
        effective_rows=tally.effective_rows,
        largest_weight=tally.heaviest,
        mean_weight=tally.ratio.value,
        uncovered=tally.uncovered(CERTAIN),
        verdict=verdict,
        more_rows=_more_rows(log, tally) if verdict == "cannot tell" else None,
        notes=(*notes, *_cautions(log, tally)),
        **{name: estimate.in_sense(log.sense) for name, estimate in estimates.items()},
    )


def _verdict(difference: Estimate) -> Verdict:
    return "better" if difference.high < 0 else "worse" if difference.low > 0 else "cannot tell"


def _more_rows(log: Log, tally: Sums) -> int | None:
    """Bisect on the logarithm of the log's growth, up to a million-fold."""
    short, enough = 1.0, 1e6
    if _verdict(tally.difference(enough)) == "cannot tell":
        return None
    for _ in range(12):
        middle = math.sqrt(short * enough)
        if _verdict(tally.difference(middle)) == "cannot tell":
            short = middle
        else:
            enough = middle
    return math.ceil(float(f"{log.rows * (enough - 1):.2g}"))


def _cautions(log: Log, tally: Sums) -> Iterator[str]:
    if uncovered := tally.uncovered(CERTAIN):
        yield (
            f"The log does not cover {uncovered:.1%} of the policy's choices. The intervals allow "
            "for any outcome there; the point estimates cannot."
        )
    if tally.ratio.value - tally.ratio.reach(log.largest_weight, CERTAIN) > 1:
        yield (
            f"Weights average {tally.ratio.value:.3g}, which is too far above 1 for chance. "
            "The logged probabilities are probably wrong, and then so is every estimate."
        )
    if tally.effective_rows < FEW_ROWS:
        yield f"The estimates rest on fewer than {FEW_ROWS} effective rows."
    if tally.low == tally.high:
        yield f"Every {log.sense} in the log is the same. State a loss range to get intervals."
