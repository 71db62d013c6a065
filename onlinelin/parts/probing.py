"""Bandit feedback for any leader: play its point, or with chance gamma a probe, which teaches."""

import math
from typing import NamedTuple, Protocol

from onlinelin.parts.compiled import Floats, compiled, part
from onlinelin.parts.kernel import LossMap, Ticket
from onlinelin.parts.leaders import Leader
from onlinelin.parts.menu import pick
from onlinelin.parts.rates import Rate
from onlinelin.parts.streams import Stream
from onlinelin.parts.vectors import add_multiple

# The note: the probe's number (-1 if the leader's point was played), and gamma.
_PROBE, _GAMMA = range(2)


class Probes(Protocol):
    """Points with chances, each with a vector v such that E[v (c + a.y)] = y for any offset c."""

    @property
    def design(self) -> Floats: ...

    def place_probe(self, probe: int, out: Floats) -> None: ...

    def chance_near(self, point: Floats, tolerance: float) -> float:
        """The chance of drawing a probe at `point`."""

    def charge_probe(self, probe: int, amount: float, estimates: Floats) -> None:
        """Add amount * v."""


@part
class AxisProbes(NamedTuple):
    """The center, with one coordinate moved to its low (even probes) or its high."""

    design: Floats
    center: Floats
    low: Floats
    high: Floats

    def place_probe(self, probe: int, out: Floats) -> None:
        for i in range(len(out)):
            out[i] = self.center[i]
        out[probe // 2] = self.high[probe // 2] if probe % 2 else self.low[probe // 2]

    def chance_near(self, point: Floats, tolerance: float) -> float:
        moved = ends = 0
        for i in range(len(point)):
            moved += abs(point[i] - self.center[i]) > tolerance
            ends += min(point[i] - self.low[i], self.high[i] - point[i]) <= tolerance
        return float(self.design[0]) if moved == ends == 1 else 0.0

    def charge_probe(self, probe: int, amount: float, estimates: Floats) -> None:
        i = probe // 2
        estimates[i] += (
            (2 if probe % 2 else -2) * len(estimates) * amount / (self.high[i] - self.low[i])
        )


@part
class ListedProbes(NamedTuple):
    """The rows of `points`, with least-squares vectors in the rows of `solved`."""

    design: Floats
    points: Floats
    solved: Floats

    def place_probe(self, probe: int, out: Floats) -> None:
        for i in range(len(out)):
            out[i] = self.points[probe, i]

    def chance_near(self, point: Floats, tolerance: float) -> float:
        chance = 0.0
        for probe in range(len(self.design)):
            chance += self.design[probe] if near(self.points[probe], point, tolerance) else 0.0
        return chance

    def charge_probe(self, probe: int, amount: float, estimates: Floats) -> None:
        add_multiple(estimates, amount, self.solved[probe])


@part
class Probing(NamedTuple):
    """gamma = mixing * sqrt(eta). Points that differ by under `tolerance` are one action."""

    leader: Leader
    probes: Probes
    units: LossMap
    mixing: float
    tolerance: float
    gamma: Floats

    def note_width(self) -> int:
        return 2

    def prepare(self, ticket: Ticket) -> None:
        self.leader.prepare(ticket)
        self.gamma[0] = min(self.mixing * math.sqrt(self.leader.rate.current(ticket.waiting)), 1.0)

    def sample(self, ticket: Ticket, rng: Stream) -> float:
        gamma, probe = float(self.gamma[0]), -1
        if rng.random() < gamma:
            probe = pick(self.probes.design, rng.random())
            self.probes.place_probe(probe, ticket.action)
        else:
            self.leader.sample(ticket, rng)
        ticket.note[_PROBE], ticket.note[_GAMMA] = probe, gamma
        # Both sides of the coin may give the same action.
        leading = 1 - gamma if near(ticket.action, self.leader.point, self.tolerance) else 0.0
        return leading + gamma * self.probes.chance_near(ticket.action, self.tolerance)

    def fits(self, ticket: Ticket) -> bool:
        note = ticket.note
        return len(note) == 2 and -1 <= note[_PROBE] < len(self.probes.design) and note[_GAMMA] > 0

    def update(self, ticket: Ticket, losses: Floats) -> None:
        loss, probe = self.units.apply(losses[0]), int(ticket.note[_PROBE])
        if probe >= 0:
            self.probes.charge_probe(probe, loss / ticket.note[_GAMMA], self.leader.estimates)
        self.leader.rate.record(ticket.waiting, loss)

    def account(self) -> tuple[Floats, Rate]:
        return self.leader.account()


@compiled
def near(left: Floats, right: Floats, tolerance: float) -> bool:
    i = 0
    while i < len(left) and abs(left[i] - right[i]) <= tolerance:
        i += 1
    return i == len(left)
