"""Exponential weights on a polytope, sampled by hit-and-run.

The walk's law is only close to the target. So it fills a pool, and the action is drawn from that
finite pool mixed with a design on the vertices. Given the pool, the probability is exact and the
estimate unbiased, however well the walk has mixed.
"""

from typing import NamedTuple

import numpy as np

from onlinelin.parts.bodies import on_segment
from onlinelin.parts.compiled import Floats, Learned, part
from onlinelin.parts.kernel import Ticket
from onlinelin.parts.menu import pick
from onlinelin.parts.moments import Moments, cholesky_solve, moments
from onlinelin.parts.noise import Units
from onlinelin.parts.probing import near
from onlinelin.parts.rates import Rate
from onlinelin.parts.streams import Stream
from onlinelin.parts.vectors import add_multiple, dot

# Points in a pool, and points passed over first. Each is two steps for each dimension on.
POOL, _BURN_IN = 16, 8


@part
class HitAndRun(NamedTuple):
    """A point is a row: its action, its coordinates, then its slack in each facet.

    All three are affine, so a step along the difference of two vertices moves them together, and
    the walk is the same under any linear change of units. `table` has a row for each vertex and
    then the center. `second` has a column for each point of the pool, and then those of a square
    root of the design's second moment.
    """

    rate: Rate
    units: Units
    g: float
    design: Floats
    table: Floats
    estimates: Learned
    heights: Floats  # -eta estimates.a, for each row of the table.
    walker: Floats
    pool: Floats
    second: Moments
    shares: Floats

    def note_width(self) -> int:
        return len(self.estimates)

    def prepare(self, ticket: Ticket) -> None:
        eta, d = self.rate.current(ticket.waiting), self.pool.shape[1]
        for row in range(len(self.table)):
            self.heights[row] = -eta * dot(self.estimates, self.table[row, d:])
        gamma = min(eta * self.g, 1.0)
        self.shares.fill(gamma)
        self.shares[:POOL].fill((1 - gamma) / POOL)

    def sample(self, ticket: Ticket, rng: Stream) -> float:
        self.fill_pool(rng)
        d, gamma = self.pool.shape[1], self.shares[-1]
        exploring = rng.random() < gamma
        drawn = pick(self.design, rng.random()) if exploring else int(rng.random() * POOL)
        for i in range(d):
            ticket.action[i] = self.table[drawn, i] if exploring else self.pool[drawn, i]
        for i in range(len(ticket.note)):
            ticket.note[i] = (
                self.table[drawn, d + i] if exploring else self.second.coordinates[i, drawn]
            )
        self.second.factorise(self.shares)
        cholesky_solve(self.second.lower, ticket.note)
        probability = gamma * self.design[drawn] if exploring else 0.0
        for member in range(POOL):  # A walk that stalls repeats a point.
            probability += self.shares[0] if near(ticket.action, self.pool[member], 0.0) else 0.0
        return float(probability)

    def fill_pool(self, rng: Stream) -> None:
        d, rank, best = self.pool.shape[1], len(self.estimates), 0
        for row in range(len(self.heights)):
            best = row if self.heights[row] > self.heights[best] else best
        # A typical point lies about one unit of height for each dimension below the top.
        inwards = rank / max(self.heights[best] - self.heights[-1], rank)
        self.walker.fill(0.0)
        add_multiple(self.walker, 1 - inwards, self.table[best])
        add_multiple(self.walker, inwards, self.table[-1])
        for member in range(-_BURN_IN, POOL):
            for _ in range(2 * rank):
                self.stride(rng)
            if member >= 0:
                for i in range(d):
                    self.pool[member, i] = self.walker[i]
                for i in range(rank):
                    self.second.coordinates[i, member] = self.walker[d + i]

    def stride(self, rng: Stream) -> None:
        """Draw the walker afresh on the chord through it that is parallel to two vertices."""
        vertices, table, walker = len(self.design), self.table, self.walker
        start = int(rng.random() * vertices)
        end = (start + 1 + int(rng.random() * (vertices - 1))) % vertices
        back, forth = -1e12, 1e12
        for j in range(self.pool.shape[1] + len(self.estimates), len(walker)):
            change, slack = table[end, j] - table[start, j], max(walker[j], 0.0)
            if change > 0:
                back = max(back, -slack / change)
            elif change < 0:
                forth = min(forth, -slack / change)
        half = (forth - back) / 2
        slope = (self.heights[end] - self.heights[start]) * half
        step = back + half * (1 + on_segment(slope, rng.random()))
        for j in range(len(walker)):
            walker[j] += step * (table[end, j] - table[start, j])

    def fits(self, ticket: Ticket) -> bool:
        return len(ticket.note) == len(self.estimates)

    def update(self, ticket: Ticket, losses: Floats) -> None:
        loss = self.units.apply(losses[0])
        add_multiple(self.estimates, loss, ticket.note)
        self.rate.record(ticket.waiting, loss)


def hit_and_run(
    rate: Rate, units: Units, g: float, design: Floats, rows: tuple[Floats, Floats, Floats]
) -> HitAndRun:
    """`rows` holds the vertices' actions, coordinates and slacks."""
    vertices, coordinates, _ = rows
    rank, table = coordinates.shape[1], np.hstack(rows)
    table = np.ascontiguousarray(np.vstack([table, table.mean(axis=0)]))
    root = np.linalg.cholesky((coordinates.T * design) @ coordinates)
    return HitAndRun(
        rate,
        units,
        g,
        design,
        table,
        estimates=np.zeros(rank),
        heights=np.zeros(len(table)),
        walker=np.zeros(table.shape[1]),
        pool=np.zeros((POOL, vertices.shape[1])),
        second=moments(np.hstack([np.zeros((rank, POOL)), root])),
        shares=np.zeros(POOL + rank),
    )
