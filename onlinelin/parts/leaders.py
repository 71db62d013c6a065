"""FTRL with full information, and mirror descent as a change to any FTRL kernel (chapter 28)."""

from typing import Any, NamedTuple, Protocol

from onlinelin.parts.compiled import Floats, Learned, part
from onlinelin.parts.importance import ImportanceWeighted
from onlinelin.parts.kernel import Kernel, Ticket
from onlinelin.parts.menu import Menu
from onlinelin.parts.rates import Rate
from onlinelin.parts.regions import Region
from onlinelin.parts.streams import Stream
from onlinelin.parts.vectors import add_multiple, norm, rescale


class Leading(Kernel, Protocol):
    """A kernel whose mean maximises -eta estimates.a - F(a), and whose update adds to them."""

    def account(self) -> tuple[Floats, Rate]:
        """The estimates and the rate."""


@part
class Leader(NamedTuple):
    """Plays the maximiser itself, and is told the loss vector or a gradient."""

    region: Region
    rate: Rate
    estimates: Learned
    scores: Floats
    point: Floats

    def note_width(self) -> int:
        return 0

    def prepare(self, ticket: Ticket) -> None:
        self.scores.fill(0.0)
        add_multiple(self.scores, -self.rate.current(ticket.waiting), self.estimates)
        self.region.maximise(self.scores, self.point)

    def sample(self, ticket: Ticket, rng: Stream) -> float:
        for i in range(len(self.point)):
            ticket.action[i] = self.point[i]
        return 1.0

    def fits(self, ticket: Ticket) -> bool:
        return len(ticket.action) == len(self.point)

    def update(self, ticket: Ticket, losses: Floats) -> None:
        add_multiple(self.estimates, 1.0, losses)
        self.rate.record(ticket.waiting, norm(losses))

    def account(self) -> tuple[Floats, Rate]:
        return self.estimates, self.rate


@part
class LeaderMenu(Menu):
    """The kernel for arms, which may also be told every arm's loss.

    As under bandit feedback, an unavailable arm is charged the played arm's loss.
    """

    policy: ImportanceWeighted

    def update(self, ticket: Ticket, losses: Floats) -> None:
        policy, played = self.policy, int(ticket.action[0])
        if len(losses) != len(policy.estimates):
            policy.learn(ticket, played, losses[0])
            return
        largest = 0.0
        for arm in range(len(losses)):
            loss = policy.units.apply(losses[played if ticket.excludes(arm) else arm])
            policy.estimates[arm] += loss
            largest = max(largest, loss)
        policy.rate.record(ticket.waiting, largest)

    def account(self) -> tuple[Floats, Rate]:
        return self.policy.estimates, self.policy.rate


@part
class Mirrored(NamedTuple):
    """Mirror descent is FTRL that remembers only its latest point a.

    After each update the estimates are rewritten so that the next scores are gradF(a) - eta y.
    An adaptive rate has seen y by then, as in AdaGrad.
    """

    inner: Leading
    region: Region
    scores: Floats
    anchor: Floats

    @property
    def probabilities(self) -> Any:
        return self.inner.probabilities  # type: ignore[attr-defined]

    def note_width(self) -> int:
        return self.inner.note_width()

    def prepare(self, ticket: Ticket) -> None:
        self.inner.prepare(ticket)

    def sample(self, ticket: Ticket, rng: Stream) -> float:
        return self.inner.sample(ticket, rng)

    def fits(self, ticket: Ticket) -> bool:
        return self.inner.fits(ticket)

    def update(self, ticket: Ticket, losses: Floats) -> None:
        estimates, rate = self.inner.account()
        eta = rate.current(0.0)
        for i in range(len(estimates)):
            self.scores[i], estimates[i] = -eta * estimates[i], 0.0
        self.region.maximise(self.scores, self.anchor)
        self.region.to_scores(self.anchor)
        self.inner.update(ticket, losses)
        following = rate.current(0.0)
        if not rate.per_square:
            rescale(estimates, eta / following)
        add_multiple(estimates, -1 / following, self.anchor)

    def welcome(self, arm: int) -> None:
        self.inner.welcome(arm)  # type: ignore[attr-defined]
