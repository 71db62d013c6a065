"""Changes to a running learner. Each is plain data, so it can be an entry in a shared log.

`apply` is a pure function of the setup. It is tried before an entry is written, so it cannot fail
when the log is folded.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from onlinelin.actions import Arms
from onlinelin.actions.arms import Name
from onlinelin.algorithms.base import Derived, Problem
from onlinelin.checks import number
from onlinelin.errors import InvalidInput
from onlinelin.parts.kernel import Kernel
from onlinelin.serving.definition import Definition, load_definition

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Setup:
    """All of a learner that controls change, and outcomes do not."""

    definition: Definition
    derived: Derived
    paused: frozenset[int] = frozenset()
    frozen: bool = False
    epoch: int = 0  # How many controls have been applied.
    added: tuple[int, ...] = ()  # For each arm that was added later, the first epoch that had it.

    def __post_init__(self) -> None:
        self.definition.actions.closed(self.paused, None)

    def build(self) -> Kernel:
        defined = self.definition
        problem = Problem(
            defined.actions, self.derived, defined.loss_range, defined.min_probability
        )
        return defined.algorithm.build(problem)

    def dump(self) -> dict[str, Any]:
        return vars(self) | {"definition": self.definition.dump(), "paused": sorted(self.paused)}

    def redefined(self, **changes: Any) -> "Setup":
        return replace(self, definition=replace(self.definition, **changes))

    def arms(self) -> Arms:
        actions = self.definition.actions
        if not isinstance(actions, Arms):
            raise InvalidInput(f"Arms cannot be added to or removed from {type(actions).__name__}.")
        return actions


def load_setup(state: dict[str, Any]) -> Setup:
    """From a `dump`. It builds no kernel."""
    return Setup(
        load_definition(state["definition"]),
        {name: np.asarray(array, np.float64) for name, array in state["derived"].items()},
        frozenset(state["paused"]),
        bool(state["frozen"]),
        int(state["epoch"]),
        tuple(map(int, state["added"])),
    )


class Control(ABC):
    kinds: ClassVar[dict[str, type["Control"]]] = {}

    def __init_subclass__(cls) -> None:
        Control.kinds[cls.__name__] = cls

    def prepared(self, setup: Setup) -> "Control":
        """This control as it is logged, with whatever must be computed only once."""
        return self

    @abstractmethod
    def apply(self, setup: Setup) -> Setup: ...


@dataclass(frozen=True)
class _OnUnit(Control):
    name: Any

    def prepared(self, setup: Setup) -> Control:
        actions = setup.definition.actions
        wanted = actions.number(self.name)  # The set's own spelling can always be stored.
        return replace(self, name=next(n for n, i in actions.numbers.items() if i == wanted))


class Pause(_OnUnit):
    def apply(self, setup: Setup) -> Setup:
        return replace(setup, paused=setup.paused | {setup.definition.actions.number(self.name)})


class Resume(_OnUnit):
    def apply(self, setup: Setup) -> Setup:
        return replace(setup, paused=setup.paused - {setup.definition.actions.number(self.name)})


class RemoveArm(_OnUnit):
    def apply(self, setup: Setup) -> Setup:
        return setup.redefined(actions=setup.arms().removing(self.name))


@dataclass(frozen=True)
class AddArm(Control):
    name: Name
    features: Any
    derived: Derived

    def prepared(self, setup: Setup) -> Control:
        arms = setup.arms().adding(self.name, self.features)
        row = None if arms.features is None else arms.features[-1]
        return AddArm(arms.names[-1], row, setup.definition.algorithm.derive(arms, setup.derived))

    def apply(self, setup: Setup) -> Setup:
        grown = setup.redefined(actions=setup.arms().adding(self.name, self.features))
        return replace(grown, derived=self.derived, added=(*setup.added, setup.epoch + 1))


@dataclass(frozen=True)
class SetFloor(Control):
    min_probability: float

    def apply(self, setup: Setup) -> Setup:
        return setup.redefined(min_probability=self.min_probability)


@dataclass(frozen=True)
class SetFrozen(Control):
    frozen: bool

    def apply(self, setup: Setup) -> Setup:
        return replace(setup, frozen=self.frozen)


@dataclass(frozen=True)
class Rollback(Control):
    """Go back to an earlier model. The arms, the pauses and the counts stay as they are."""

    model: dict[str, Any]  # From `Replica.model`.
    time: float  # When that was the model.

    def apply(self, setup: Setup) -> Setup:
        return setup


class Controllable(ABC, Generic[_Result]):
    """The controls of a learner or a shared handle. Nothing learned is lost by any of them."""

    @abstractmethod
    def _control(self, control: Control) -> _Result: ...

    def add_arm(self, name: Name, features: ArrayLike | None = None) -> _Result:
        """Add an arm. It needs features if the others have them."""
        return self._control(AddArm(name, features, {}))

    def remove_arm(self, name: Name) -> _Result:
        """Retire an arm for good. Its name is then free, for an arm that starts afresh."""
        return self._control(RemoveArm(name))

    def pause(self, name: Any) -> _Result:
        """Stop choosing an arm. Its outcomes in flight still count."""
        return self._control(Pause(name))

    def resume(self, name: Any) -> _Result:
        """Choose a paused arm again."""
        return self._control(Resume(name))

    def set_min_probability(self, min_probability: float) -> _Result:
        """Give every eligible arm at least this probability from now on."""
        return self._control(SetFloor(number(min_probability, "`min_probability`")))

    def freeze(self) -> _Result:
        """Keep choosing and logging, but stop learning: for when outcomes cannot be trusted."""
        return self._control(SetFrozen(True))

    def unfreeze(self) -> _Result:
        """Learn again, but never from a decision that was made while frozen."""
        return self._control(SetFrozen(False))
