"""Exponential weights over advisers, on arms whose features change each round.

An adviser is a policy, which picks the arm of least a.theta, or else an arm that always picks
itself. Nothing but the advisers' estimates outlives a round: the basis and the design are new.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from onlinelin.errors import InvalidInput
from onlinelin.parts.compiled import Floats, Learned, compiled, part
from onlinelin.parts.design import improve
from onlinelin.parts.kernel import Ticket
from onlinelin.parts.moments import Moments, moments
from onlinelin.parts.noise import Units
from onlinelin.parts.potentials import Negentropy
from onlinelin.parts.rates import Rate
from onlinelin.parts.request import Shape, request_of
from onlinelin.parts.vectors import add_multiple, dot, norm, rescale

# A round's design has g <= (1 + this) rank. That takes a few steps, and adds 8% to the bound.
TOLERANCE = 0.25
# What is left of a column beyond the earlier ones is rounding error below this share of its size.
_IN_SPAN = 1e-12


@part
class Advised(NamedTuple):
    """P(a) = eta g design(a) + (1 - eta g) (the weight of the advisers that pick a).

    Each adviser is charged a' inverse(Q) A Y for its pick a, and one with no pick is charged the
    others' mean. The note holds these charges for Y = 1, so that no replica has to break a tie or
    find a basis again.
    """

    potential: Negentropy
    rate: Rate
    units: Units
    dimension: int
    policies: Floats  # A row for each. With none, the arms advise.
    estimates: Learned
    picks: NDArray[np.int64]
    advising: Floats  # 1 for each adviser that has a pick.
    scores: Floats
    weights: Floats
    second: Moments
    factorised: Floats  # Whether `second` belongs to the current distribution.
    design: Floats
    by_arm: Floats
    by_axis: Floats

    def note_width(self) -> int:
        return len(self.estimates)

    def check_request(self, shape: Shape) -> None:
        if shape.values:
            raise InvalidInput(
                "This learner reads only the arms' `features`. Work the request's into those, or "
                "make the learner with SquareCB(), which takes both."
            )
        if shape.columns != self.dimension:
            raise InvalidInput(
                f"This learner needs `features` with every request: {self.dimension} columns, and "
                f"a row for each arm; got {shape.columns or 'none'}."
            )

    def distribute(self, ticket: Ticket, available: Floats, out: Floats) -> None:
        rows = request_of(ticket.features).rows
        columns = len(rows) // len(out)
        orthonormalise(rows, columns, available, self.second.coordinates)
        self.design.fill(0.0)
        add_multiple(self.design, 1 / dot(available, available), available)
        g = improve(self.second, self.design, self.by_arm, TOLERANCE)
        self.factorised[0] = False

        eta = self.rate.current(ticket.waiting)
        for i in range(len(self.estimates)):
            pick = least(rows, columns, available, self.policies[i]) if len(self.policies) else i
            self.picks[i], self.advising[i] = pick, available[pick]
            self.scores[i] = -eta * self.estimates[i]
        self.potential.on_simplex(self.scores, self.advising, self.weights)
        gamma = min(eta * g, 1.0)
        out.fill(0.0)
        add_multiple(out, gamma, self.design)
        for i in range(len(self.weights)):
            out[self.picks[i]] += (1 - gamma) * self.weights[i]

    def annotate(self, ticket: Ticket, arm: int, probabilities: Floats) -> None:
        if not self.factorised[0]:
            self.second.factorise(probabilities)
            self.factorised[0] = True
        self.second.solve_for(arm, self.by_axis)
        self.by_arm.fill(0.0)
        for axis in range(len(self.by_axis)):
            add_multiple(self.by_arm, self.by_axis[axis], self.second.coordinates[axis])
        mean = 0.0
        for i in range(len(self.weights)):
            mean += self.weights[i] * self.by_arm[self.picks[i]]
        for i in range(len(self.weights)):
            ticket.note[i] = self.by_arm[self.picks[i]] if self.advising[i] else mean

    def learn(self, ticket: Ticket, arm: int, loss: float) -> None:
        loss = self.units.apply(loss)
        add_multiple(self.estimates[: len(ticket.note)], loss, ticket.note)
        self.rate.record(ticket.waiting, loss)

    def welcome(self, arm: int) -> None:
        if not len(self.policies):
            self.estimates[arm] = self.estimates[:arm].min()


def advised(rate: Rate, units: Units, arms: int, rank: int, policies: Floats) -> Advised:
    advisers = len(policies) or arms
    return Advised(
        Negentropy(),
        rate,
        units,
        policies.shape[1],
        policies,
        estimates=np.zeros(advisers),
        picks=np.zeros(advisers, np.int64),
        advising=np.zeros(advisers),
        scores=np.zeros(advisers),
        weights=np.zeros(advisers),
        second=moments(np.zeros((rank, arms))),
        factorised=np.zeros(1),
        design=np.zeros(arms),
        by_arm=np.zeros(arms),
        by_axis=np.zeros(rank),
    )


@compiled
def least(rows: Floats, columns: int, available: Floats, policy: Floats) -> int:
    """The first of the available arms whose a.policy is least."""
    best, lowest = 0, 1e300
    for arm in range(len(available)):
        if available[arm]:
            value = dot(policy[:columns], rows[arm * columns :])
            if value < lowest:
                best, lowest = arm, value
    return best


@compiled
def orthonormalise(rows: Floats, columns: int, available: Floats, coordinates: Floats) -> None:
    """Gram-Schmidt on the constant and each column, over the available arms. Spare rows are 0."""
    coordinates.fill(0.0)
    add_multiple(coordinates[0], 1 / norm(available), available)
    rank = 1
    for column in range(columns):
        if rank == len(coordinates):
            break
        axis, largest = coordinates[rank], 1e-300
        for arm in range(len(axis)):
            axis[arm] = available[arm] * rows[arm * columns + column]
            largest = max(largest, abs(axis[arm]))
        rescale(axis, 1 / largest)
        for earlier in range(2 * rank):  # The second pass removes the rounding error of the first.
            other = coordinates[earlier % rank]
            add_multiple(axis, -dot(axis, other), other)
        length = norm(axis)
        rescale(axis, 1 / length if length > _IN_SPAN else 0.0)
        rank += length > _IN_SPAN
