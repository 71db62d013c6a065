"""An algorithm is a frozen spec: a short recipe that builds a kernel from parts."""

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from inspect import isabstract
from itertools import islice
from typing import Annotated, Any, ClassVar, NamedTuple, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from onlinelin import limits
from onlinelin.actions import ActionSet, Arms
from onlinelin.algorithms.feedback import Feedback
from onlinelin.checks import count, floats
from onlinelin.errors import InvalidInput
from onlinelin.parts.compiled import Floats
from onlinelin.parts.kernel import Kernel

Range = tuple[float, float]
Actions = ActionSet | Iterable[str | int]
Derived = dict[str, Floats]
Horizon = Annotated[int, Field(ge=1, le=10**18)] | None

# The ranges of loss that theorems assume: on arms, and where losses are linear.
UNIT, SIGNED = (0.0, 1.0), (-1.0, 1.0)

_Set = TypeVar("_Set", bound=ActionSet)


@dataclass(frozen=True)
class Problem:
    """Everything besides the spec that a kernel is built from."""

    actions: ActionSet
    derived: Derived  # May come from storage, so check its shapes before a kernel indexes it.
    loss_range: Range | None
    min_probability: float

    def stretch(self, assumed: Range) -> float:
        """How many of the user's units of loss make one of a theorem's."""
        low, high = self.loss_range or assumed
        return (high - low) / (assumed[1] - assumed[0])


class Tuning(NamedTuple):
    bound: float | None
    parameters: dict[str, float]


class Spec(BaseModel):
    """Frozen options, given by name and checked at once."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def __init__(self, /, *unnamed: object, **options: Any) -> None:
        name = type(self).__name__
        if unnamed:
            named = (field.alias or option for option, field in type(self).model_fields.items())
            raise InvalidInput(f"{name} takes options by name: {', '.join(named)}.")
        try:
            super().__init__(**options)
        except ValidationError as error:
            fault = error.errors()[0]
            option = fault["loc"][0] if fault["loc"] else "options"
            # An option of several types fails once for each.
            faults = (each["msg"] for each in error.errors() if each["loc"][:1] == (option,))
            reason = ", or ".join(islice(dict.fromkeys(faults), 3)) or fault["msg"]
            raise InvalidInput(
                f"{name}({option}={fault['input']!r:.80}): {reason.removeprefix('Value error, ')}."
            ) from None


class Algorithm(Spec):
    """A spec holds no state and knows no action set, so it can be stored, served or simulated."""

    kinds: ClassVar[dict[str, type["Algorithm"]]] = {}
    # The action sets on which it is used when no algorithm is given.
    default_for: ClassVar[tuple[type[ActionSet], ...]] = ()
    # Whether outcomes must be learned in the order of their decisions; see `serving.holdback`.
    needs_order: ClassVar[bool] = False

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        if not isabstract(cls):
            Algorithm.kinds[cls.__name__] = cls

    def assumed_range(self) -> Range | None:
        """The range that losses must lie in when the user states none."""
        return None

    def feedback(self, actions: ActionSet, loss_range: Range | None) -> Feedback:
        """What `observe` takes."""
        return self._within(loss_range, self.assumed_range())

    def has_density(self, actions: ActionSet) -> bool:
        """Whether a decision's probability is a density, and not a mass."""
        return False

    def derive(self, actions: ActionSet, earlier: Derived) -> Derived:
        """What is computed once and stored, because machines would not agree on it.

        `earlier` is empty at creation, and is the previous result when an arm has been added.
        """
        return {}

    @abstractmethod
    def build(self, problem: Problem) -> Kernel:
        """A kernel that has learned nothing."""

    def bound(
        self, actions: Actions, horizon: int, loss_range: Range | None = None
    ) -> float | None:
        """The theorem's bound on regret after `horizon` rounds, in the units of the loss.

        It is None where no theorem applies, as past the horizon that the spec was tuned for. It
        assumes prompt feedback, every arm available, and no `min_probability`.
        """
        bound = self._tuning(actions, horizon, loss_range).bound
        return None if horizon > (getattr(self, "horizon", None) or horizon) else bound

    def parameters(
        self, actions: Actions, horizon: int, loss_range: Range | None = None
    ) -> dict[str, float]:
        """The tuned constants in round `horizon`, such as `learning_rate` and `exploration`.

        Rates apply to losses after they are mapped to the range that the theorem assumes.
        """
        return self._tuning(actions, horizon, loss_range).parameters

    def tuning(self, problem: Problem, rounds: int) -> Tuning:
        """What `bound` and `parameters` report. Algorithms with a theorem override it."""
        return Tuning(None, {})

    def _tuning(self, actions: Actions, horizon: int, loss_range: Range | None) -> Tuning:
        rounds = count(horizon, "The horizon", least=1)
        if loss_range is not None:
            ends = floats(loss_range, "`loss_range`")
            if ends.shape != (2,) or ends[0] >= ends[1]:
                raise InvalidInput(f"`loss_range` must be (low, high); got {loss_range!r:.80}.")
            loss_range = float(ends[0]), float(ends[1])
        actions = actions if isinstance(actions, ActionSet) else Arms(actions)
        return self.tuning(Problem(actions, self.derive(actions, {}), loss_range, 0.0), rounds)

    def _within(self, loss_range: Range | None, assumed: Range | None) -> Feedback:
        if loss_range or not assumed:
            return Feedback(*(loss_range or (-limits.LOSS, limits.LOSS)))
        advice = "assumes that range unless you state one, such as loss_range=(-1, 0) for clicks."
        return Feedback(*assumed, advice=f"{type(self).__name__} {advice}")

    def _require(self, actions: ActionSet, *kinds: type[_Set]) -> _Set:
        if not isinstance(actions, kinds):
            names = " or ".join(kind.__name__ for kind in kinds)
            raise InvalidInput(
                f"{type(self).__name__} works on {names}, not on {type(actions).__name__}. "
                "Leave the algorithm out to get the default for these actions."
            )
        return actions


def default_algorithm(actions: ActionSet) -> Algorithm:
    for kind in Algorithm.kinds.values():
        if type(actions) in kind.default_for:
            return kind()
    raise InvalidInput(f"A {type(actions).__name__} has no default algorithm, so name one.")
