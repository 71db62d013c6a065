"""Intervals for a live experiment that all hold together, however often they are looked at.

With one run of each variant they are about those runs. With replicas they are about the
algorithms: each replica has its own users and its own luck, and counts as one observation.
"""

import math
from typing import NamedTuple

import numpy as np

from onlinelin.algorithms.base import Range
from onlinelin.evaluation.intervals import AnytimeFloor, Estimate
from onlinelin.parts.compiled import Floats
from onlinelin.simulation import statistics

# Replicas are judged when they average this many decisions, and then at each such multiple.
FIRST_STAGE, GROWTH = 100, 1.5
# Stage j gets s / ((j + s)(j + s + 1)) of the risk, which sums to 1. The first s get half of it.
_SPREAD = 12
UNKNOWN = Estimate(0.0, -math.inf, math.inf)


class Trace(NamedTuple):
    """One run's decisions that have a loss, in the order they were made."""

    times: Floats
    losses: Floats
    actions: Floats

    def span(self, start: float, stop: float) -> "Trace":
        """Those made from `start`, and before `stop`."""
        rows = slice(*self.times.searchsorted([start, stop]))
        return Trace(*(column[rows] for column in self))


class Judgement(NamedTuple):
    """Variants are in order of mean loss. Gaps are to the first."""

    means: dict[str, Estimate]
    gaps: dict[str, Estimate]
    judged: int  # How many decisions that rests on.
    next_stage: int | None = None

    @property
    def close(self) -> list[str]:
        """Those that cannot be told from the leader."""
        return [name for name, gap in self.gaps.items() if gap.low <= 0]


def judge(variants: dict[str, list[Trace]], loss_range: Range, risk: float) -> Judgement:
    if any(len(runs) > 1 for runs in variants.values()):
        return _judge_algorithms(variants, loss_range, risk)
    means = _ranked(
        {
            name: _anytime(run.losses, loss_range, risk / len(variants))
            for name, (run,) in variants.items()
        }
    )
    (_, best), *others = means.items()
    gaps = {
        name: Estimate(mean.value - best.value, mean.low - best.high, mean.high - best.low)
        for name, mean in others
    }
    return Judgement(means, gaps, sum(len(run.losses) for (run,) in variants.values()))


def _anytime(losses: Floats, loss_range: Range, risk: float) -> Estimate:
    """For the average of each decision's expected loss, given the ones before it."""
    if not len(losses):
        return UNKNOWN
    low, high = loss_range
    above, below, scaled = AnytimeFloor(), AnytimeFloor(), (losses - low) / (high - low)
    above.add(scaled)
    below.add(1 - scaled)
    ends = low + (high - low) * above.bound(risk / 2), high - (high - low) * below.bound(risk / 2)
    return Estimate(float(losses.mean()), *ends)


def _judge_algorithms(
    variants: dict[str, list[Trace]], loss_range: Range, risk: float
) -> Judgement:
    every = [run.times for runs in variants.values() for run in runs]
    times, stage = np.concatenate(every), -1

    def size(stage: int) -> int:
        return math.ceil(FIRST_STAGE * len(every) * GROWTH**stage)

    # A stage ends at the time of the next decision, so that it never changes once it is reached.
    while size(stage + 1) < len(times):
        stage += 1
    end = np.partition(times, size(stage))[size(stage)] if stage >= 0 else -math.inf
    losses = {
        name: [seen for run in runs if len(seen := run.span(-math.inf, end).losses)]
        for name, runs in variants.items()
    }
    if min(map(len, losses.values())) < 2:
        means = dict.fromkeys(variants, UNKNOWN)
        return Judgement(means, dict.fromkeys([*means][1:], UNKNOWN), 0, size(stage + 1))
    risk *= _SPREAD / ((stage + _SPREAD) * (stage + _SPREAD + 1))
    results = {name: np.array([run.mean() for run in runs]) for name, runs in losses.items()}
    means = _ranked(
        {name: statistics.mean(runs, risk).within(loss_range) for name, runs in results.items()}
    )
    # A few replicas with rare clicks can agree by luck, but they truly vary by at least the noise.
    pooled = np.concatenate([run for runs in losses.values() for run in runs])
    noise = max(float(pooled.var()), (1e-9 * (loss_range[1] - loss_range[0])) ** 2)
    least = {name: noise * np.mean([1 / len(run) for run in runs]) for name, runs in losses.items()}
    best, *others = means
    risk /= statistics.pairs(len(variants))
    gaps = {
        name: statistics.difference(results[name], results[best], (least[name], least[best]), risk)
        for name in others
    }
    return Judgement(means, gaps, len(pooled), size(stage + 1))


def _ranked(means: dict[str, Estimate]) -> dict[str, Estimate]:
    return dict(sorted(means.items(), key=lambda item: (item[1] is UNKNOWN, item[1].value)))
