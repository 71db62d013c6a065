"""What a comparison found. All rank by total loss; the measures differ in their yardstick."""

from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np

from onlinelin.environments.base import Delay, Environment, Measure
from onlinelin.evaluation.intervals import Estimate
from onlinelin.parts.compiled import Floats
from onlinelin.serving.definition import Definition
from onlinelin.simulation import statistics
from onlinelin.simulation.page import Chart, Curve, Page, Shares, interval, plain, spread
from onlinelin.simulation.simulating import Run

HEADINGS: dict[Measure, str] = {
    "regret": "Regret",
    "dynamic_regret": "Dynamic regret",
    "total_loss": "Total loss",
}
_ADVICE: dict[Measure, str] = {
    "regret": "Go by regret: this environment is steady, so the best fixed action is the best.",
    "dynamic_regret": (
        "Go by dynamic regret, against the best action of each round: this environment changes, "
        "so a learner can beat every fixed action and still do badly."
    ),
    "total_loss": (
        "Go by total loss: this environment can react, so each learner shapes its own yardstick, "
        "and low regret can hide a high loss."
    ),
}


@dataclass(frozen=True)
class Standing:
    """Means over the seeds. `gap` is the total loss above the leader's, paired by seed."""

    name: str
    regret: Estimate
    dynamic_regret: Estimate
    total_loss: Estimate
    gap: Estimate
    bound: float | None


class Comparison:
    """Print it for a table, or `write_html`.

    Attributes:
        ranking: A `Standing` for each algorithm, least total loss first.
        winner: The leader's name, if it beats every other at the stated confidence.
        verdict: That in words.
        runs: By name, a `Run` for each seed.
    """

    def __init__(
        self,
        environment: Environment,
        definitions: dict[str, Definition],
        seeds: list[int],
        runs: dict[str, list[Run]],
        risk: float,
    ) -> None:
        self.environment, self.seeds, self.runs = environment, seeds, runs
        self.measure, self.confidence = environment.measure, 1 - risk
        self._definitions, self._risk = definitions, risk
        self._marks = next(iter(runs.values()))[0].marks
        self.rounds = int(self._marks[-1])
        totals = {name: self._curves(name, "total_loss")[:, -1] for name in runs}
        order = sorted(runs, key=lambda name: totals[name].mean())
        self.ranking = [
            Standing(
                name,
                **{m: statistics.mean(self._curves(name, m)[:, -1], risk) for m in HEADINGS},
                gap=statistics.mean(
                    totals[name] - totals[order[0]], risk / statistics.pairs(len(runs))
                ),
                bound=self._bound(name, self.rounds),
            )
            for name in order
        ]
        # Sums of equal losses differ by their rounding.
        rounding = 1e-9 * max(float(np.abs(total).max()) for total in totals.values())
        self._close = [entry.name for entry in self.ranking[1:] if entry.gap.low <= rounding]
        self.winner = order[0] if len(runs) > 1 and not self._close else None

    @property
    def verdict(self) -> str:
        leader, level = self.ranking[0].name, f"{100 * self.confidence:g}% confidence"
        if self.winner:
            return f"{leader} loses less than each of the others, at {level}."
        if not self._close:
            return f"{leader} has nothing to be compared with."
        return (
            f"No winner at {level}: {leader} leads, but cannot be told from "
            f"{', '.join(self._close)}. More seeds would narrow the intervals."
        )

    def to_dict(self) -> dict[str, Any]:
        """Plain data for JSON. An end of an interval that is unknown is None."""
        shown = "rounds", "seeds", "measure", "confidence", "winner", "verdict"
        return {
            "environment": repr(self.environment),
            **{name: getattr(self, name) for name in shown},
            "ranking": [plain(entry) for entry in self.ranking],
        }

    def page(self) -> Page:
        rows = [
            [entry.name, *(spread(getattr(entry, m)) for m in HEADINGS), interval(entry.gap)]
            for entry in self.ranking
        ]
        rows[0][-1] = ""
        return Page(
            title="Comparison",
            subject=f"{self.environment!r}: {self.rounds:,} rounds, {len(self.seeds):,} seeds.",
            verdict=self.verdict,
            headings=["Algorithm", *HEADINGS.values(), "Loss above the leader"],
            rows=rows,
            notes=[
                _ADVICE[self.measure],
                f"Figures are means over the seeds, with {100 * self.confidence:g}% intervals. "
                "The last column is paired by seed, and holds for all the rows at once.",
            ],
        )

    def __repr__(self) -> str:
        return self.page().text()

    def write_html(self, path: str | PathLike[str]) -> None:
        """One file that needs nothing else: the table, the curves and the traffic shares."""
        names = [entry.name for entry in self.ranking]
        edges = np.append(0, self._marks)
        shares = [
            Shares(name, "Round", edges, np.mean([run.shares for run in self.runs[name]], axis=0))
            for name in names
        ]
        self.page().write(path, list(self._charts(names)), shares, self.environment.actions)

    def _charts(self, names: list[str]) -> Iterator[Chart]:
        marks, reacts = self._marks, self.measure == "total_loss"

        def banded(samples: Floats) -> Curve:
            centre, half = samples.mean(axis=0), statistics.reach(samples, self._risk)
            return Curve(marks, centre, centre - half, centre + half)

        if reacts:  # Totals would lie on top of one another.
            least = self._curves(names[0], "total_loss")
            gaps = [banded(self._curves(name, "total_loss") - least) for name in names]
            yield Chart("Total loss above the leader", "Round", gaps)
        else:
            curves = [banded(self._curves(name, self.measure)) for name in names]
            yield Chart(HEADINGS[self.measure], "Round", curves)
        some = np.unique(np.geomspace(marks[0], marks[-1], 12).round().astype(int))
        bounds = [
            Curve(some, np.array([self._bound(name, int(n)) for n in some], dtype=float))
            for name in names
        ]
        regrets = [banded(self._curves(name, "regret")) for name in names]
        if any(np.isfinite(bound.y).any() for bound in bounds):
            caption = "Dashes are the bounds. Each holds only where its theorem's assumptions do"
            caption += ", and most assume that losses do not react." if reacts else "."
            yield Chart("Regret beside the theorems' bounds", "Round", regrets, bounds, caption)
        elif self.measure != "regret":
            yield Chart("Regret against the best fixed action", "Round", regrets)

    def _curves(self, name: str, measure: Measure) -> Floats:
        return np.array([run.curves[measure] for run in self.runs[name]])

    def _bound(self, name: str, rounds: int) -> float | None:
        defined = self._definitions[name]
        if defined.min_probability or self.environment.delay != Delay():
            return None
        return defined.algorithm.bound(defined.actions, rounds, defined.loss_range)
