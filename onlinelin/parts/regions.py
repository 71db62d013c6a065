"""A potential F on a convex set: the two maps between points and scores (chapter 28)."""

from typing import NamedTuple, Protocol

from onlinelin.parts.compiled import Floats, part
from onlinelin.parts.potentials import Separable, SimplexPotential
from onlinelin.parts.vectors import add_multiple, dot, rescale

# Frank-Wolfe converges linearly, at a rate that depends on the polytope's shape. At the limit
# the point is still in the set.
_STEPS = 5_000
_TOLERANCE = 1e-11
# On a polytope, a potential for nonnegative sets keeps this share of the way from the edge.
_MARGIN = 1e-9


class Region(Protocol):
    def maximise(self, scores: Floats, out: Floats) -> None:
        """out = the point a of the set that maximises scores.a - F(a). May overwrite `scores`."""

    def to_scores(self, point: Floats) -> None:
        """Replace a point of the set with the gradient of F there."""


class BallPotential(Protocol):
    def on_ball(self, scores: Floats, radius: float, out: Floats) -> None: ...

    def gradient_on_ball(self, point: Floats) -> None: ...


@part
class OnSimplex(NamedTuple):
    potential: Separable
    solver: SimplexPotential
    ones: Floats

    def maximise(self, scores: Floats, out: Floats) -> None:
        self.solver.on_simplex(scores, self.ones, out)

    def to_scores(self, point: Floats) -> None:
        for i in range(len(point)):
            point[i] = self.potential.gradient(point[i])


@part
class OnBall(NamedTuple):
    """The potential sees (a - center) / unit, within `radius` of 0."""

    potential: BallPotential
    center: Floats
    unit: float
    radius: float

    def maximise(self, scores: Floats, out: Floats) -> None:
        self.potential.on_ball(scores, self.radius, out)
        rescale(out, self.unit)
        add_multiple(out, 1.0, self.center)

    def to_scores(self, point: Floats) -> None:
        add_multiple(point, -1.0, self.center)
        rescale(point, 1 / self.unit)
        self.potential.gradient_on_ball(point)


@part
class OnBox(NamedTuple):
    """The potential sees a - origin, and each coordinate is clipped."""

    potential: Separable
    origin: Floats
    low: Floats
    high: Floats

    def maximise(self, scores: Floats, out: Floats) -> None:
        for i in range(len(out)):
            out[i] = self.high[i]
            if scores[i] < self.potential.gradient(self.high[i] - self.origin[i]):
                free = self.origin[i] + self.potential.weight_at(scores[i])
                out[i] = min(max(free, self.low[i]), self.high[i])

    def to_scores(self, point: Floats) -> None:
        for i in range(len(point)):
            point[i] = self.potential.gradient(point[i] - self.origin[i])


@part
class OnPolytope(NamedTuple):
    """Pairwise Frank-Wolfe: a Newton step moves weight from the worst vertex to the best.

    The last vertex is the center, where each solve starts, so the point depends on the scores
    alone. With `positive`, a step shrinks no coordinate by more than a quarter, over which the
    curvature less than doubles and so the step is an ascent.
    """

    box: OnBox
    positive: bool
    vertices: Floats
    weights: Floats
    slopes: Floats

    def maximise(self, scores: Floats, out: Floats) -> None:
        center = self.vertices[-1]
        self.weights.fill(0.0)
        self.weights[-1] = 1.0
        out.fill(0.0)
        add_multiple(out, 1.0, center)
        for _ in range(_STEPS):
            if not self.ascend(scores, out):
                break
        margin = _MARGIN if self.positive else 0.0
        for i in range(len(out)):
            inside = min(max(out[i], self.box.low[i]), self.box.high[i])
            out[i] = inside + margin * (center[i] - inside)

    def ascend(self, scores: Floats, point: Floats) -> bool:
        """Take one step; False if none is left to take."""
        f, origin, vertices = self.box.potential, self.box.origin, self.vertices
        for i in range(len(point)):
            self.slopes[i] = scores[i] - f.gradient(self.seen_at(point, i) - origin[i])
        best = worst = 0
        highest, lowest = -1e300, 1e300
        for v in range(len(vertices)):
            height = dot(vertices[v], self.slopes)
            if height > highest:
                best, highest = v, height
            if height < lowest and self.weights[v] > 0:
                worst, lowest = v, height
        gain = size = curvature = 0.0
        step = self.weights[worst]
        for i in range(len(point)):
            move, seen = vertices[best, i] - vertices[worst, i], self.seen_at(point, i)
            gain += move * self.slopes[i]
            size += abs(move) * (abs(scores[i]) + abs(self.slopes[i]))
            curvature += move * move / max(f.sensitivity(seen - origin[i]), 1e-100)
            if self.positive and move < 0:
                step = min(step, -seen / (4 * move))
        if gain <= _TOLERANCE * size:
            return False
        step = min(step, gain / curvature)
        self.weights[best] += step
        self.weights[worst] -= step
        for i in range(len(point)):
            point[i] += step * (vertices[best, i] - vertices[worst, i])
        return True

    def seen_at(self, point: Floats, i: int) -> float:
        """A coordinate, kept off the edge where the gradient is infinite."""
        return float(max(point[i], _MARGIN * self.vertices[-1, i]) if self.positive else point[i])

    def to_scores(self, point: Floats) -> None:
        self.box.to_scores(point)
