"""Choosing m of k items with given marginals, for any policy that weighs the items.

The draw is Sampford's (1967). It has exactly the marginals x, can give any slate that they allow,
and gives slate s the chance

    P(s) = (sum over s of (1 - x)) (product over s of x) (product outside s of (1 - x)) / Z.

An action is the slate's items in increasing order, and then the marginal of each.
"""

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from onlinelin.parts.compiled import Floats, compiled, part
from onlinelin.parts.kernel import Ticket
from onlinelin.parts.menu import mark_available
from onlinelin.parts.streams import Stream

# Added to the sum in P(s), which would be 0 for a slate that is certain.
_CERTAIN = 1e-30
_FAR = 1e300


class SlatePolicy(Protocol):
    def score_items(self, ticket: Ticket, out: Floats) -> None:
        """Write a number for each item. Lower is better."""

    def weigh_items(self, ticket: Ticket, cutoff: float, scores: Floats) -> None:
        """Turn scores into positive weights, given the score that just makes the slate."""

    def straying(self) -> float:
        """The share of the slate to spread evenly over the open items."""

    def update(self, ticket: Ticket, losses: Floats) -> None:
        """As a kernel's."""


@part
class Sampford(NamedTuple):
    """Let each item from j on join independently, with chance x. Of the outcomes where r join,
    `joined[j, r]` is the chance, and `slack[j, r]` the part of the mean of their sum of 1 - x."""

    joined: Floats
    slack: Floats
    skips: Floats  # 1 - x. Compiled code reorders sums, and would lose `_CERTAIN` against the 1.

    def tabulate(self, x: Floats) -> None:
        joined, slack, skips = self.joined, self.slack, self.skips
        for j in range(len(x)):
            skips[j] = 1 - x[j]
        joined[len(x), 0] = 1.0
        for j in range(len(x) - 1, -1, -1):
            take, skip = x[j], skips[j]
            fewer = fewer_slack = 0.0
            for r in range(joined.shape[1]):
                same, same_slack = joined[j + 1, r], slack[j + 1, r]
                joined[j, r] = skip * same + take * fewer
                slack[j, r] = skip * same_slack + take * (fewer_slack + skip * fewer)
                fewer, fewer_slack = same, same_slack

    def draw_slate(self, x: Floats, rng: Stream, items: Floats) -> float:
        """Draw each item in turn, given those before it; return the slate's chance."""
        joined, slack, skips = self.joined, self.slack, self.skips
        chance, carried, start = 1.0, _CERTAIN, 0
        for place in range(len(items)):
            left = len(items) - place
            whole = carried * joined[start, left] + slack[start, left]
            rest, skipped, item, share = rng.random() * whole, 1.0, start, whole
            for j in range(start, len(x) - left + 1):
                onward = (carried + skips[j]) * joined[j + 1, left - 1] + slack[j + 1, left - 1]
                weight = skipped * x[j] * onward
                if weight > 0:
                    item, share, rest = j, weight, rest - weight
                    if rest < 0:
                        break
                skipped *= skips[j]
            items[place], start = item, item + 1
            chance, carried = chance * (share / whole), carried + skips[item]
        return min(chance, 1.0)

    def slate_chance(self, x: Floats, items: NDArray[np.intp]) -> float:
        """P(s) for items in increasing order, and the x that was tabulated."""
        chance, carried, place = 1.0, _CERTAIN, 0
        for j in range(len(x)):
            taken = place < len(items) and items[place] == j
            chance *= x[j] if taken else self.skips[j]
            carried += self.skips[j] if taken else 0.0
            place += int(taken)
        return float(chance * carried / (_CERTAIN * self.joined[0, -1] + self.slack[0, -1]))


def sampford(items: int, size: int) -> Sampford:
    shape = items + 1, size + 1
    return Sampford(np.zeros(shape), np.zeros(shape), np.zeros(items))


def complete_slates(
    sampler: Sampford, weights: Floats, slates: NDArray[np.intp], chances: Floats
) -> None:
    """Turn each row of weights into marginals. Fill `chances`, if it has room, for the slates."""
    for row in range(len(weights)):
        cap(weights[row], slates.shape[1])
        if len(chances):
            sampler.tabulate(weights[row])
            chances[row] = sampler.slate_chance(weights[row], slates[row])


@part
class SlateMenu(NamedTuple):
    """The kernel for slates."""

    slate_policy: SlatePolicy
    sampler: Sampford
    floor: float
    leaders: Floats
    available: Floats
    probabilities: Floats

    def note_width(self) -> int:
        return 0

    def prepare(self, ticket: Ticket) -> None:
        x, available, size = self.probabilities, self.available, len(self.leaders) - 1
        mark_available(ticket, available)
        self.slate_policy.score_items(ticket, x)
        self.slate_policy.weigh_items(ticket, cutoff(x, available, self.leaders), x)
        count = 0.0
        for item in range(len(x)):
            x[item] *= available[item]
            count += available[item]
        cap(x, size)
        floor = max(self.floor, self.slate_policy.straying() * size / count)
        kept = max(1 - floor * count / size, 0.0)
        for item in range(len(x)):
            x[item] = min(kept * x[item] + floor * available[item], 1.0)
        self.sampler.tabulate(x)

    def sample(self, ticket: Ticket, rng: Stream) -> float:
        items = ticket.action[: len(self.leaders) - 1]
        probability = self.sampler.draw_slate(self.probabilities, rng, items)
        note_marginals(ticket.action, self.probabilities)
        return probability

    def fits(self, ticket: Ticket) -> bool:
        return is_slate(ticket.action, len(self.leaders) - 1, len(self.probabilities))

    def update(self, ticket: Ticket, losses: Floats) -> None:
        self.slate_policy.update(ticket, losses)


def slate_menu(policy: SlatePolicy, items: int, size: int, floor: float) -> SlateMenu:
    sampler = sampford(items, size)
    return SlateMenu(policy, sampler, floor, np.zeros(size + 1), np.ones(items), np.zeros(items))


@part
class WithMarginals(NamedTuple):
    """Makes a kernel for slates of one that writes only the items."""

    inner: Any
    probabilities: Floats  # The inner kernel's.

    def note_width(self) -> int:
        return int(self.inner.note_width())

    def prepare(self, ticket: Ticket) -> None:
        self.inner.prepare(ticket)

    def sample(self, ticket: Ticket, rng: Stream) -> float:
        probability: float = self.inner.sample(_items_only(ticket), rng)
        note_marginals(ticket.action, self.probabilities)
        return probability

    def fits(self, ticket: Ticket) -> bool:
        sound = is_slate(ticket.action, len(ticket.action) // 2, len(self.probabilities))
        return sound and bool(self.inner.fits(_items_only(ticket)))

    def update(self, ticket: Ticket, losses: Floats) -> None:
        self.inner.update(_items_only(ticket), losses)


@compiled
def _items_only(ticket: Ticket) -> Ticket:
    probability, waiting, closed, features, action, note = ticket
    return Ticket(probability, waiting, closed, features, action[: len(action) // 2], note)


@compiled
def note_marginals(action: Floats, marginals: Floats) -> None:
    size = len(action) // 2
    for place in range(size):
        action[size + place] = marginals[int(action[place])]


@compiled
def is_slate(action: Floats, size: int, items: int) -> bool:
    sound = len(action) == 2 * size
    for place in range(len(action) // 2):
        sound &= 0 <= action[place] < items and action[len(action) - 1 - place] > 0
    return bool(sound)


@compiled
def cutoff(scores: Floats, available: Floats, leaders: Floats) -> float:
    """Midway between the last score that makes the slate and the first that does not."""
    leaders.fill(_FAR)
    size = len(leaders) - 1
    for item in range(len(scores)):
        if scores[item] < leaders[size] and available[item]:
            place = size
            while place and scores[item] < leaders[place - 1]:
                leaders[place] = leaders[place - 1]
                place -= 1
            leaders[place] = scores[item]
    last, beaten = leaders[size - 1], leaders[size]
    return float(last if beaten == _FAR else (last + beaten) / 2)


@compiled
def cap(weights: Floats, size: int) -> None:
    """Turn weights w into min(1, c w), with the c that makes them sum to `size`."""
    factor, known = 0.0, -1.0
    for _ in range(size + 1):
        capped = rest = 0.0
        for item in range(len(weights)):
            full = factor * weights[item] >= 1
            capped += 1.0 if full else 0.0
            rest += 0.0 if full else weights[item]
        if capped == known or capped >= size or rest == 0:
            break
        factor, known = (size - capped) / rest, capped
    for item in range(len(weights)):
        x = factor * weights[item]
        weights[item] = x if x < 1 - 1e-15 else 1.0
