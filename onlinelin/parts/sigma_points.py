"""The default for the unit ball: loss = c + g . a + q (|a|^2 - 1) + noise.

It is Thompson sampling over a finite stand-in for the posterior: two points on each of its axes.
Each offers its own best action, and all are equally likely, so a decision has an exact mass. The
term in q finds an optimum inside the ball. See `watch` for the rest.
"""

import math
from typing import NamedTuple

import numpy as np

from onlinelin.parts.compiled import Floats, Learned, part
from onlinelin.parts.kernel import Ticket
from onlinelin.parts.moments import Moments, cholesky, moments
from onlinelin.parts.streams import Stream
from onlinelin.parts.vectors import add_multiple, dot, norm, rescale
from onlinelin.parts.watch import FLAT, SIGNAL, Watch, prior_variance

# The points' variance, as a share of the posterior's. A quarter misses inner optima, and the
# whole explores more than it gains.
_SPREAD = 0.5


@part
class SigmaPoints(NamedTuple):
    """The regressors are (1, a, |a|^2 - 1). The note is the action on the unit ball."""

    watch: Watch
    products: Learned  # The lower triangle of the regressors' summed products.
    targets: Learned
    theta: Learned
    root: Learned  # root' root is theta's covariance, in units of the noise.
    prior: Learned
    second: Moments  # Over the identity, so that its solves give `root`.
    regressors: Floats
    points: Floats

    def note_width(self) -> int:
        return len(self.theta) - 2

    def prepare(self, ticket: Ticket) -> None:
        noise, last = self.watch.noise_variance(), len(self.theta) - 1
        scale = 1 / math.sqrt(noise) if noise > 0 else 0.0
        for row in range(len(self.points)):
            point, axis = self.points[row], self.root[1 + row // 2]
            step = math.sqrt(_SPREAD * last) * (-1 if row % 2 else 1)
            for i in range(len(point)):
                point[i] = -(scale * self.theta[1 + i] + step * axis[1 + i])
            curvature = scale * self.theta[last] + step * axis[last]
            rescale(point, 1 / max(norm(point), 2 * curvature, 1e-9))

    def sample(self, ticket: Ticket, rng: Stream) -> float:
        points = self.points
        point, copies = points[int(rng.random() * len(points))], 0
        for i in range(len(point)):
            ticket.action[i] = ticket.note[i] = point[i]
        for row in range(len(points)):
            distance = 0.0
            for i in range(len(point)):
                distance += abs(points[row, i] - point[i])
            copies += distance == 0
        return copies / len(points)

    def fits(self, ticket: Ticket) -> bool:
        return len(ticket.note) == len(self.theta) - 2

    def update(self, ticket: Ticket, losses: Floats) -> None:
        usable, loss = self.watch.admit(losses[0])
        if not usable:
            return
        x, leverage = self.regressors, 0.0
        for i in range(len(ticket.note)):
            x[1 + i] = ticket.note[i]
        x[0], x[-1] = 1.0, dot(ticket.note, ticket.note) - 1
        add_multiple(self.targets, loss, x)
        for i in range(len(x)):
            leverage += dot(x[: i + 1], self.root[i]) ** 2
            add_multiple(self.products[i, : i + 1], x[i], x)
        if self.watch.alarmed(loss, loss - dot(self.theta, x), leverage):
            self.products.fill(0.0)
            self.targets.fill(0.0)
        elapsed = self.watch.refit_due(len(x))
        if elapsed:
            self.age_by(elapsed)
            self.regress()

    def age_by(self, elapsed: float) -> None:
        kept = math.pow(self.watch.decay, elapsed)
        rescale(self.targets, kept)
        for i in range(len(self.targets)):
            rescale(self.products[i], kept)

    def regress(self) -> None:
        size, lower, variances = len(self.theta), self.second.lower, self.regressors
        for i in range(size):
            for j in range(i + 1):
                lower[i, j] = self.products[i, j]
            lower[i, i] += 1 / self.prior[0] if i else FLAT
        cholesky(lower)
        self.second.leverages(variances)
        self.theta.fill(0.0)
        for i in range(size):
            for j in range(size):
                self.root[i, j] = self.second.solved[i, j]
            add_multiple(self.theta, dot(self.root[i], self.targets), self.root[i])
        noise, squares, determined = self.watch.noise_variance(), 0.0, 0.0
        for i in range(1, size):
            squares += self.theta[i] ** 2
            determined += 1 - variances[i] / self.prior[0]
        self.prior[0] = prior_variance(squares / noise if noise > 0 else 0.0, determined, SIGNAL)


def sigma_points(dimension: int, watch: Watch) -> SigmaPoints:
    size = dimension + 2
    return SigmaPoints(
        watch,
        products=np.zeros((size, size)),
        targets=np.zeros(size),
        theta=np.zeros(size),
        root=np.diag(np.sqrt([1 / FLAT] + [SIGNAL] * (size - 1))),
        prior=np.array([SIGNAL]),
        second=moments(np.eye(size)),
        regressors=np.zeros(size),
        points=np.zeros((2 * size - 2, dimension)),
    )
