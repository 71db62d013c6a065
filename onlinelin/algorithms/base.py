"""An algorithm is a frozen spec: a short recipe that builds a kernel from parts."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from onlinelin import limits
from onlinelin.actions import ActionSet
from onlinelin.algorithms.feedback import Feedback
from onlinelin.errors import InvalidInput
from onlinelin.parts.compiled import Floats
from onlinelin.parts.kernel import Kernel

Range = tuple[float, float]
Derived = dict[str, Floats]
Horizon = Annotated[int, Field(ge=1, le=10**18)] | None

_Set = TypeVar("_Set", bound=ActionSet)


@dataclass(frozen=True)
class Problem:
    """Everything besides the spec that a kernel is built from."""

    actions: ActionSet
    derived: Derived  # May come from storage, so check its shapes before a kernel indexes it.
    loss_range: Range | None
    min_probability: float


class Algorithm(BaseModel):
    """A spec holds no state and knows no action set, so it can be stored, served or simulated."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    kinds: ClassVar[dict[str, type["Algorithm"]]] = {}
    # The action sets on which it is used when no algorithm is given.
    default_for: ClassVar[tuple[type[ActionSet], ...]] = ()
    # Whether outcomes must be learned in the order of their decisions; see `serving.holdback`.
    needs_order: ClassVar[bool] = False

    def __init__(self, /, *unnamed: object, **options: Any) -> None:
        name = type(self).__name__
        if unnamed:
            raise InvalidInput(
                f"{name} takes options by name: {', '.join(type(self).model_fields)}."
            )
        try:
            super().__init__(**options)
        except ValidationError as error:
            fault = error.errors()[0]
            option = fault["loc"][0] if fault["loc"] else "options"
            raise InvalidInput(
                f"{name}({option}={fault['input']!r:.80}): {fault['msg']}."
            ) from None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        Algorithm.kinds[cls.__name__] = cls

    def assumed_range(self) -> Range | None:
        """The range that losses must lie in when the user states none."""
        return None

    def feedback(self, actions: ActionSet, loss_range: Range | None) -> Feedback:
        """What `observe` takes."""
        assumed = self.assumed_range()
        if loss_range or not assumed:
            return Feedback(*(loss_range or (-limits.LOSS, limits.LOSS)))
        advice = "assumes that range unless you state one, such as loss_range=(-1, 0) for clicks."
        return Feedback(*assumed, advice=f"{type(self).__name__} {advice}")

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

    def _require(self, actions: ActionSet, kind: type[_Set]) -> _Set:
        if not isinstance(actions, kind):
            raise InvalidInput(
                f"{type(self).__name__} works on {kind.__name__}, not on {type(actions).__name__}. "
                "Leave the algorithm out to get the default for these actions."
            )
        return actions


def default_algorithm(actions: ActionSet) -> Algorithm:
    for kind in Algorithm.kinds.values():
        if type(actions) in kind.default_for:
            return kind()
    raise InvalidInput(f"A {type(actions).__name__} has no default algorithm, so name one.")
