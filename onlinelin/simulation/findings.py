"""An experiment's report, over one span of decision times that is complete in every run."""

import math
from dataclasses import dataclass
from os import PathLike
from typing import Any, Literal

import numpy as np

from onlinelin.actions import Arms
from onlinelin.evaluation.intervals import Estimate
from onlinelin.operations.history import History
from onlinelin.operations.reading import Reading
from onlinelin.simulation.judging import UNKNOWN, Trace, judge
from onlinelin.simulation.page import Chart, Curve, Page, Shares, interval, plain

_SPANS = 50
_UNITS = {"Days": 86_400, "Hours": 3_600, "Minutes": 60, "Seconds": 1}
_ABOUT = {
    "runs": (
        "This is about these runs and the users they were given, not about their algorithms: two "
        "runs of one algorithm can really differ. For a claim about algorithms, use replicas."
    ),
    "algorithms": "This is about the algorithms: each replica counts as one independent run.",
}


@dataclass(frozen=True)
class Result:
    """One variant. `gap` is its mean loss above the leader's. What is not yet known is None."""

    name: str
    decisions: int
    mean_loss: Estimate | None
    gap: Estimate | None


class Findings:
    """Print it for a table, or `write_html`. It is safe to act on, whenever it was asked for.

    Attributes:
        about: "runs", or with replicas "algorithms".
        ranking: A `Result` for each variant, least mean loss first.
        winner: The leader's name, if it beats every other at the stated confidence.
        held: Settled decisions that are left out because an older one is still open.
        dropped: Decisions that were cancelled, or had no outcome and no `missing_loss`.
        trimmed: Whether a log has lost its start, so that only later decisions count.
    """

    def __init__(self, name: str, histories: dict[str, list[History]], risk: float) -> None:
        self.name, self.confidence = name, 1 - risk
        readings = {variant: list(map(Reading, runs)) for variant, runs in histories.items()}
        every = [reading for runs in readings.values() for reading in runs]
        whole = {reading: _trace(reading) for reading in every}
        start = max((reading.gap.until for reading in every if reading.gap), default=-math.inf)
        stop = min(min(each.cut, math.nextafter(each.standing.now, math.inf)) for each in every)
        spans = {reading: trace.span(start, stop) for reading, trace in whole.items()}
        self.trimmed = start > -math.inf
        self.held = sum(each.held + int((whole[each].times >= stop).sum()) for each in every)
        self.dropped = sum(int(np.isnan(trace.losses).sum()) for trace in spans.values())
        self._traces = {
            variant: [_answered(spans[reading]) for reading in runs]
            for variant, runs in readings.items()
        }
        defined = [reading.standing.setup.definition for reading in every]
        self._actions = max((each.actions for each in defined), key=lambda actions: actions.units)
        ends = defined[0].feedback.low, defined[0].feedback.high
        self._judgement = judged = judge(self._traces, ends, risk)
        self.about: Literal["runs", "algorithms"] = "algorithms" if judged.next_stage else "runs"
        self.ranking = [
            Result(
                variant,
                sum(len(run.times) for run in self._traces[variant]),
                None if mean is UNKNOWN else mean,
                None if mean is UNKNOWN else judged.gaps.get(variant),
            )
            for variant, mean in judged.means.items()
        ]
        self.winner = None if judged.close else self.ranking[0].name

    @property
    def verdict(self) -> str:
        leader, level = self.ranking[0], f"{100 * self.confidence:g}% confidence"
        if self.winner:
            subject = "This run of" if self.about == "runs" else "The algorithm of"
            return f"{subject} {leader.name} has lost less than each of the others, at {level}."
        if leader.mean_loss is None:
            return "No winner yet: too few decisions have settled."
        close = ", ".join(self._judgement.close)
        return f"No winner yet at {level}: {leader.name} leads, but cannot be told from {close}."

    def to_dict(self) -> dict[str, Any]:
        """Plain data for JSON."""
        shown = "name", "about", "confidence", "winner", "verdict", "held", "dropped", "trimmed"
        ranking = list(map(plain, self.ranking))
        return {**{name: getattr(self, name) for name in shown}, "ranking": ranking}

    def page(self) -> Page:
        judged = self._judgement
        notes = {
            _ABOUT[self.about]: True,
            f"Replicas are judged in stages. These figures rest on the first {judged.judged:,} "
            f"decisions, and will next change after {judged.next_stage or 0:,}.": judged.next_stage,
            f"Settled decisions that wait for an older, open one: {self.held:,}.": self.held,
            f"Decisions left out for having no loss: {self.dropped:,}. That is fair only if "
            "going unanswered has nothing to do with the loss.": self.dropped,
            "A log has lost its start, so only the later decisions count. Each report now holds "
            "on its own, and not together with all others. Give experiments more `retention`.": (
                self.trimmed
            ),
            "The intervals hold however often you look.": not self.trimmed,
        }
        rows = [
            [
                entry.name,
                f"{entry.decisions:,}",
                f"{entry.mean_loss.value:z.4g}" if entry.mean_loss else "",
                *(interval(known) if known else "" for known in (entry.mean_loss, entry.gap)),
            ]
            for entry in self.ranking
        ]
        replicas = len(self._traces[self.ranking[0].name])
        return Page(
            title="Experiment",
            subject=f"{self.name}: {len(rows)} variants"
            + f", {replicas} replicas each" * (replicas > 1)
            + ".",
            verdict=self.verdict,
            headings=["Variant", "Decisions", "Mean loss", "Interval", "Loss above the leader"],
            rows=rows,
            notes=[note for note, applies in notes.items() if applies],
        )

    def __repr__(self) -> str:
        return self.page().text()

    def write_html(self, path: str | PathLike[str]) -> None:
        """One file that needs nothing else: the table, the mean losses and the traffic shares."""
        times = np.concatenate([run.times for runs in self._traces.values() for run in runs])
        if not len(times):
            self.page().write(path, [], [], self._actions)
            return
        first, length = times.min(), max(float(np.ptp(times)), 1e-3)
        unit = next((unit for unit, size in _UNITS.items() if length >= 3 * size), "Seconds")
        across, edges = f"{unit} since the start", np.linspace(0, length / _UNITS[unit], _SPANS + 1)
        running, recent, shares = [], [], []
        for entry in self.ranking:
            runs = self._traces[entry.name]
            when, losses, actions = (np.concatenate(column) for column in zip(*runs, strict=True))
            span = np.minimum((when - first) / length * _SPANS, _SPANS - 1).astype(int)
            counts, sums = (np.bincount(span, weights, _SPANS) for weights in (None, losses))
            with np.errstate(invalid="ignore"):  # A span with no decisions is a gap in its line.
                running.append(Curve(edges[1:], sums.cumsum() / counts.cumsum()))
                recent.append(Curve(edges[1:], sums / counts))
            usage = self._usage(span, actions) / np.maximum(counts, 1)[:, None]
            shares.append(Shares(entry.name, across, edges, usage))
        charts = [
            Chart("Mean loss so far", across, running),
            Chart("Mean loss at each time", across, recent),
        ]
        drawn = isinstance(self._actions, Arms) or not self._actions.numbers
        self.page().write(path, charts, shares if drawn else [], self._actions)

    def _usage(self, span: Any, actions: Any) -> Any:
        if isinstance(self._actions, Arms):
            usage = np.zeros((_SPANS, self._actions.units))
            np.add.at(usage, (span, actions[:, 0].astype(int)), 1)
        else:
            usage = np.zeros((_SPANS, self._actions.width))
            np.add.at(usage, span, actions)
        return usage


def _trace(reading: Reading) -> Trace:
    width = reading.standing.setup.definition.actions.width
    pieces = [(batch.decided_at, batch.losses, batch.action_words) for batch in reading]
    empty = np.zeros(0), np.zeros(0), np.zeros((0, width))
    times, losses, actions = map(np.concatenate, zip(empty, *pieces, strict=True))
    order = times.argsort(kind="stable")  # A decision that reached the store late is read late.
    return Trace(times[order], losses[order], actions[order])


def _answered(trace: Trace) -> Trace:
    return Trace(*(column[~np.isnan(trace.losses)] for column in trace))
