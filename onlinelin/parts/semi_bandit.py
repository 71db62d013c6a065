"""Exponential weights with an importance-weighted estimate for each link or item."""

from typing import NamedTuple

from onlinelin.parts.compiled import Floats, Learned, compiled, part
from onlinelin.parts.diagram import Walk, unit_of
from onlinelin.parts.kernel import LossMap, Ticket
from onlinelin.parts.rates import Rate
from onlinelin.parts.readings import Readings
from onlinelin.parts.streams import Stream
from onlinelin.parts.vectors import exp_of_negative


@part
class Charges(NamedTuple):
    """Lhat += y / (the unit's marginal), on the units played. Also a policy for slates."""

    eta: Rate
    to_unit: LossMap
    reader: Readings
    estimates: Learned

    def straying(self) -> float:
        return 0.0

    def score_items(self, ticket: Ticket, out: Floats) -> None:
        eta = self.eta.current(ticket.waiting)
        for unit in range(len(self.estimates)):
            out[unit] = eta * self.estimates[unit]

    def weigh_items(self, ticket: Ticket, cutoff: float, scores: Floats) -> None:
        for item in range(len(scores)):  # Past 300 either way, a marginal is 0 or 1 to rounding.
            scores[item] = exp_of_negative(min(cutoff - scores[item] - 300, 0.0))

    def update(self, ticket: Ticket, losses: Floats) -> None:
        _charge(self, ticket, ticket.action[len(ticket.action) // 2 :], losses)


@compiled
def _charge(charges: Charges, ticket: Ticket, marginals: Floats, losses: Floats) -> None:
    reader = charges.reader
    size = reader.list_units(ticket.action)
    if reader.match_parts(size, losses) < size:
        return  # Charging only some of the units would favour the others.
    for place in range(size):
        loss = charges.to_unit.apply(reader.part_loss[place])
        charges.estimates[reader.chosen_units[place]] += loss / marginals[place]
    charges.eta.record(ticket.waiting, 0.0)


@part
class SemiBanditWalk(NamedTuple):
    """The kernel for paths. Its note holds the marginal of each step."""

    charges: Charges
    weighted_walk: Walk
    probabilities: Floats  # A view of the walk's marginals.

    def note_width(self) -> int:
        return self.weighted_walk.graph.longest

    def prepare(self, ticket: Ticket) -> None:
        self.charges.score_items(ticket, self.weighted_walk.unit_cost)
        self.weighted_walk.push_weights(ticket)

    def sample(self, ticket: Ticket, rng: Stream) -> float:
        walk = self.weighted_walk
        route = walk.route[: walk.wander(rng)]
        walk.graph.spell(route, ticket.action)
        ticket.note.fill(1.0)
        for place in range(len(route)):
            ticket.note[place] = self.probabilities[unit_of(ticket.action[place], walk.graph.units)]
        return walk.chance_of(route)

    def fits(self, ticket: Ticket) -> bool:
        sound = len(ticket.note) == self.note_width()
        for marginal in ticket.note:
            sound &= marginal > 0
        return bool(sound) and self.weighted_walk.graph.is_action(ticket.action)

    def update(self, ticket: Ticket, losses: Floats) -> None:
        _charge(self.charges, ticket, ticket.note, losses)
