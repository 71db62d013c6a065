"""Follow-the-regularised-leader and mirror descent: any potential, on any set that it fits."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from math import sqrt
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import ConfigDict, Field, model_serializer

from onlinelin import limits
from onlinelin.actions import ActionSet, Arms, Ball
from onlinelin.actions.points import Points
from onlinelin.actions.polytope import Polytope
from onlinelin.actions.space import Space
from onlinelin.algorithms import settings
from onlinelin.algorithms.base import (
    SIGNED,
    UNIT,
    Algorithm,
    Derived,
    Horizon,
    Problem,
    Range,
    Tuning,
)
from onlinelin.algorithms.designs import derive_design
from onlinelin.algorithms.feedback import Feedback, Vector
from onlinelin.algorithms.geometry import Geometry, geometry
from onlinelin.algorithms.potentials import BallBarrier, Negentropy, Potential, Quadratic
from onlinelin.errors import InvalidInput
from onlinelin.parts.kernel import Kernel
from onlinelin.parts.leaders import Mirrored
from onlinelin.parts.rates import at_round

# At this rate, a difference in loss of 1e-20 outweighs any potential.
_LEADING = 1e30
# A barrier's rate depends on the logarithm of the horizon. Without one, this stands in.
_USUAL_ROUNDS = 10**6

LearningRate = Annotated[float, Field(ge=1e-100, le=_LEADING)] | Literal["anytime", "adaptive"]


class _Regularised(Algorithm):
    model_config = ConfigDict(populate_by_name=True)

    potential: Potential | None = None
    learning_rate: LearningRate | None = None
    horizon: Horizon = None
    # Users write `feedback`, which is also the name of a method.
    information: Literal["bandit", "full"] = Field("bandit", alias="feedback")
    gradient_bound: Annotated[float, Field(ge=1e-100, le=limits.LOSS)] | None = None

    @model_serializer(mode="wrap")
    def _stored(self, dump: Callable[[Any], dict[str, Any]]) -> dict[str, Any]:
        return {_written(name): value for name, value in dump(self).items()}

    def __repr_args__(self) -> Iterator[tuple[Any, Any]]:
        return ((_written(name), value) for name, value in self if value is not None)

    def feedback(self, actions: ActionSet, loss_range: Range | None) -> Feedback:
        name, full = type(self).__name__, self.information == "full"
        if full and isinstance(actions, Points):
            tuned = self.learning_rate in (None, "anytime") and not loss_range
            return Vector(
                *(loss_range or (-limits.LOSS, limits.LOSS)),
                width=actions.dimension,
                advice=f"Give {name} a `gradient_bound`, or learning_rate='adaptive'." * tuned,
                length=self.gradient_bound or (1.0 if tuned else None),
            )
        one = self._within(loss_range, UNIT if isinstance(actions, Arms) else SIGNED)
        return Vector(one.low, one.high, max(actions.units, 1), one.advice) if full else one

    def derive(self, actions: ActionSet, earlier: Derived) -> Derived:
        if self.information == "bandit":
            return derive_design(actions.vertices) if isinstance(actions, Polytope) else {}
        if earlier:
            raise InvalidInput(
                "With feedback='full' no arm can be added, since every stored loss would be one "
                "number short. List spare arms at the start, and pause them."
            )
        return {"units": np.array(float(actions.units))}

    def build(self, problem: Problem) -> Kernel:
        shape, setting = self._setting(problem, self.horizon or _USUAL_ROUNDS)
        kernel = setting.kernel(setting.trade_off.schedule(self.learning_rate, self.horizon))
        if not self._forgets():
            return kernel
        size = len(kernel.account()[0])
        return Mirrored(kernel, shape.region, np.zeros(size), np.zeros(size))

    def tuning(self, problem: Problem, rounds: int) -> Tuning:
        tuned_for = self._setting(problem, self.horizon or _USUAL_ROUNDS)[1].trade_off
        if self.learning_rate == "adaptive":
            return Tuning(None, {})
        eta = at_round(tuned_for.schedule(self.learning_rate, self.horizon), rounds)
        trade_off, unit, _ = self._setting(problem, rounds)[1]
        potential, actions = self._potential(problem.actions), problem.actions
        proved = potential.proved and eta <= trade_off.cap
        if self._forgets() and self._falls():  # Needs a bounded Bregman divergence.
            proved &= isinstance(potential, Quadratic) and not isinstance(actions, Space)
        return Tuning(
            unit * trade_off.regret(eta, rounds, self._falls()) if proved else None,
            {"learning_rate": eta}
            | ({"exploration": trade_off.exploration(eta)} if trade_off.price else {}),
        )

    @abstractmethod
    def _forgets(self) -> bool:
        """Whether it remembers only its latest point, as mirror descent does."""

    def _falls(self) -> bool:
        return isinstance(self.learning_rate, str) or not (self.learning_rate or self.horizon)

    def _potential(self, actions: ActionSet) -> Potential:
        if isinstance(actions, Ball) and self.information == "bandit":
            return self.potential or BallBarrier()
        return self.potential or (Negentropy() if isinstance(actions, Arms) else Quadratic())

    def _setting(self, problem: Problem, rounds: int) -> tuple[Geometry, settings.Setting]:
        actions, full = problem.actions, self.information == "full"
        potential = self._potential(actions)
        shape = geometry(actions, potential, max(rounds, 2))
        # Two points can be twice as far apart as either is from the center.
        wider = 4 if self._forgets() and self._falls() and isinstance(potential, Quadratic) else 1
        # A lone arm has no spread, but a rate must be positive.
        shape = shape._replace(spread=wider * shape.spread or 1e-12)
        if self.gradient_bound and not (full and isinstance(actions, Points)):
            raise InvalidInput("`gradient_bound` needs feedback='full' and a continuous set.")
        if not isinstance(actions, Points):
            return shape, settings.on_arms(problem, shape, potential, full)
        if full:
            return shape, settings.from_gradients(actions, shape, potential, self._length(problem))
        if isinstance(actions, Space):
            raise InvalidInput(
                "Linear losses on a Space are unbounded, so one number a round cannot teach it. "
                "Use a Ball or a Box, or observe gradients with feedback='full'."
            )
        if isinstance(potential, BallBarrier):
            return shape, settings.along_axes(problem, shape, actions.radius)
        return shape, settings.by_probing(problem, actions, shape, potential)

    def _length(self, problem: Problem) -> float | None:
        """The bound on a gradient's length that the rate is tuned for."""
        if self.learning_rate == "adaptive":
            return None
        entry = max(map(abs, problem.loss_range or [0.0]))
        return self.gradient_bound or entry * sqrt(problem.actions.width) or 1.0


def _written(option: str) -> str:
    return "feedback" if option == "information" else option


class FTRL(_Regularised):
    """Play the point a that maximises -eta (the losses so far).a - F(a) (Theorem 28.5).

    Args:
        potential: F. By default `Negentropy` on arms, `BallBarrier` on a ball with bandit
            feedback, and otherwise `Quadratic`.
        learning_rate: A fixed number; "anytime", which falls with the rounds; or "adaptive",
            which falls with the losses seen. By default the theorem's: fixed if there is a
            `horizon`, and otherwise anytime.
        feedback: With "bandit", `observe` takes the action's loss, and the loss vector is
            estimated without bias. With "full", it takes every arm's loss, in order, or on a
            continuous set the loss vector or the gradient of a convex loss.
        gradient_bound: The greatest length of a gradient. Tuned rates otherwise assume what
            `loss_range` implies for the entries, or else 1.

    >>> import onlinelin as ol
    >>> learner = ol.Learner(ol.Box(1), ol.FTRL(learning_rate=1, feedback="full"))
    >>> for gradient in 2, -1:
    ...     _ = learner.observe([gradient], learner.choose())
    >>> learner.choose().action
    array([-1.])
    """

    def _forgets(self) -> bool:
        return False


class MirrorDescent(_Regularised):
    """From the point a, move to the maximiser of (gradF(a) - eta y).b - F(b) (Theorem 28.4).

    It takes the options of `FTRL`, from which it differs only where the set's edge stops a step or
    the rate changes: it forgets what the edge cut off. With a rate that falls, it has a bound
    only for `Quadratic` on a bounded set.

    >>> import onlinelin as ol
    >>> learner = ol.Learner(ol.Box(1), ol.MirrorDescent(learning_rate=1, feedback="full"))
    >>> for gradient in 2, -1:
    ...     _ = learner.observe([gradient], learner.choose())
    >>> learner.choose().action
    array([0.])
    """

    def _forgets(self) -> bool:
        return True


class GradientDescent(MirrorDescent):
    """Projected gradient descent with AdaGrad's rate, which needs no bound on the gradients."""

    default_for = (Space,)

    potential: Potential | None = Quadratic()
    learning_rate: LearningRate | None = "adaptive"
    information: Literal["bandit", "full"] = Field("full", alias="feedback")


class FollowTheLeader(Algorithm):
    """Play what has lost least so far, with full feedback. Ties are split evenly.

    It is FTRL in the limit of an infinite rate, and shows why a potential is needed: losses that
    alternate make its regret grow linearly.
    """

    def feedback(self, actions: ActionSet, loss_range: Range | None) -> Feedback:
        return _LEADER.feedback(actions, loss_range)

    def derive(self, actions: ActionSet, earlier: Derived) -> Derived:
        if isinstance(actions, Space):
            raise InvalidInput("A Space has no leader, since linear losses have no least value.")
        return _LEADER.derive(actions, earlier)

    def build(self, problem: Problem) -> Kernel:
        return _LEADER.build(problem)


_LEADER = FTRL(potential=Quadratic(), learning_rate=_LEADING, information="full")
