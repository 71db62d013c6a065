"""Potentials as options of a spec. Each is stored by its class's name and its parameters."""

from functools import cache
from math import isclose, log
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
from pydantic import Field, model_serializer, model_validator
from pydantic_core import core_schema

from onlinelin.algorithms.base import Spec
from onlinelin.errors import InvalidInput
from onlinelin.parts import potentials as parts
from onlinelin.parts.compiled import Floats, part

_METHODS = "gradient", "weight_at", "sensitivity"


class Potential(Spec):
    """A convex function F(a) = sum of f(a_i), which keeps a learner from following the leader.

    For one of your own, subclass this with three methods in arithmetic and `math`, and any
    parameters as float fields. `gradient` is f', `weight_at` is its inverse, and `sensitivity`
    is 1 / f''. A process that loads a saved learner must have imported the class.

    >>> class Cubic(Potential):
    ...     def gradient(self, weight): return weight**2
    ...     def weight_at(self, score): return score**0.5
    ...     def sensitivity(self, weight): return 0.5 / weight
    >>> Cubic().model_dump()
    {'kind': 'Cubic'}
    """

    kinds: ClassVar[dict[str, type["Potential"]]] = {}
    # Whether F is infinite at the edge of its set, so that `spread` grows with the rounds.
    unbounded: ClassVar[bool] = True
    # Whether the constants below are proved, and not estimated.
    proved: ClassVar[bool] = False

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if Potential.kinds.get(cls.__name__, cls).__module__ == __name__ != cls.__module__:
            raise InvalidInput(f"onlinelin has a potential named {cls.__name__}; rename yours.")
        Potential.kinds[cls.__name__] = cls

    @model_serializer
    def _stored(self) -> dict[str, Any]:
        return {"kind": type(self).__name__, **dict(self)}

    @model_validator(mode="wrap")
    @classmethod
    def _restored(cls, given: Any, check: core_schema.ValidatorFunctionWrapHandler) -> Any:
        if isinstance(given, dict) and "kind" in given:
            options = dict(given)
            if (name := options.pop("kind")) not in Potential.kinds:
                raise ValueError(f"{name!r:.80} is unknown here; import the module that defines it")
            return Potential.kinds[name](**options)
        if type(given).__name__ == "LogBarrier" and not isinstance(given, Potential):
            raise ValueError("LogBarrier is a whole algorithm; its potential is Barrier()")
        if not isinstance(given, dict | Potential):
            raise ValueError("expected a potential, such as Negentropy() or Tsallis()")
        return check(given)

    def separable(self) -> parts.Separable:
        """The compiled part that gives f', its inverse and 1 / f''."""
        own = _part_for(type(self))(*(float(value) for _, value in self))
        _check(own, type(self).__name__)
        return parts.nonnegative(own)

    def on_simplex(self) -> parts.SimplexPotential:
        """The compiled part that turns scores into a distribution."""
        return self.separable()  # type: ignore[return-value]

    def is_steep(self) -> bool:
        """Whether f' falls without limit towards 0, so that no weight ever reaches it."""
        f = self.separable()
        return f.gradient(1e-12) - f.gradient(1e-24) > 1e-2 * (f.gradient(0.5) - f.gradient(0.25))

    def values(self, weights: Floats) -> Floats:
        """f at each positive weight, up to a constant."""
        from scipy.integrate import quad  # Slow to import, and only for a user's potential.

        f = self.separable()
        distinct, places = np.unique(weights, return_inverse=True)
        # Over ln(weight), the pole that f' may have at 0 is smooth.
        areas = [
            quad(lambda x: f.gradient(np.exp(x)) * np.exp(x), log(0.5), log(end))[0]
            for end in distinct
        ]
        return np.array(areas)[places]

    def spread(self, k: int, rounds: int) -> float:
        """How far F rises from the centre of the simplex to within 1 / rounds of a corner."""
        least = 1 / (k * rounds)
        corner, rest, centre = self.values(np.array([1 - (k - 1) * least, least, 1 / k]))
        return max(float(corner + (k - 1) * rest - k * centre), 0.0)


class Quadratic(Potential):
    """F(a) = |a - center|^2 / 2, which makes mirror descent projected gradient descent."""

    unbounded, proved = False, True

    def separable(self) -> parts.Quadratic:
        return parts.Quadratic()

    def on_simplex(self) -> parts.SimplexPotential:
        return parts.nonnegative(parts.Quadratic())

    def spread(self, k: int, rounds: int) -> float:
        return 0.5


class Negentropy(Potential):
    """F(a) = sum(a ln a - a), which gives exponential weights."""

    unbounded, proved = False, True

    def separable(self) -> parts.Negentropy:
        return parts.Negentropy()

    def values(self, weights: Floats) -> Floats:
        return np.asarray(weights * (np.log(weights) - 1))

    def spread(self, k: int, rounds: int) -> float:
        return log(k)


class Tsallis(Potential):
    """F(a) = -sum(a^q) / (q (1 - q)). The exponent q leads from `Barrier` to `Negentropy`."""

    unbounded, proved = False, True

    # Nearer the ends, powers of 1 / (1 - q) lose their digits; use the limits themselves.
    exponent: Annotated[float, Field(ge=1e-4, le=1 - 1e-4)] = 0.5

    def separable(self) -> parts.Tsallis:
        return parts.Tsallis(self.exponent)

    def values(self, weights: Floats) -> Floats:
        return -np.power(weights, self.exponent) / (self.exponent * (1 - self.exponent))

    def spread(self, k: int, rounds: int) -> float:
        return -k * float(self.values(np.array(1 / k)))


class Barrier(Potential):
    """The log-barrier, F(a) = -sum(ln a)."""

    proved = True

    def separable(self) -> parts.LogBarrier:
        return parts.LogBarrier()

    def values(self, weights: Floats) -> Floats:
        return -np.log(weights)

    def spread(self, k: int, rounds: int) -> float:
        return k * log(rounds)


class BallBarrier(Potential):
    """F(a) = -ln(1 - |a|) - |a|, on a ball scaled to radius 1."""

    proved = True

    def separable(self) -> parts.Separable:
        raise InvalidInput(
            "BallBarrier works only on a Ball. Elsewhere use Quadratic(), or on arms and other "
            "nonnegative sets Negentropy(), Tsallis() or Barrier()."
        )


@cache
def _part_for(spec: type[Potential]) -> Any:
    """A part with the fields and the methods of a user's class."""
    if missing := [name for name in _METHODS if not hasattr(spec, name)]:
        raise InvalidInput(f"The potential {spec.__name__} must define {', '.join(missing)}.")
    if any(field.annotation not in (float, int) for field in spec.model_fields.values()):
        raise InvalidInput(f"The fields of the potential {spec.__name__} must be numbers.")
    fields = NamedTuple(spec.__name__, [(name, float) for name in spec.model_fields])  # type: ignore[misc]
    body = {name: getattr(spec, name) for name in _METHODS} | {"__module__": spec.__module__}
    return part(type(spec.__name__, (fields,), body))


def _check(f: parts.Separable, name: str) -> None:
    """Refuse methods that do not describe one convex function, which compiled code would trust."""
    for weight in 1e-4, 0.01, 0.3, 0.9:
        step = weight * 1e-4
        try:
            slope = (f.gradient(weight + step) - f.gradient(weight - step)) / (2 * step)
            faults = {
                "`gradient` must increase": not slope > 0,
                "`weight_at` must undo `gradient`": not isclose(
                    f.weight_at(f.gradient(weight)), weight, rel_tol=1e-6
                ),
                "`sensitivity` must be 1 over the slope of `gradient`": not isclose(
                    f.sensitivity(weight) * slope, 1, rel_tol=1e-3
                ),
                "`gradient` must be finite between 0 and 1": not np.isfinite(
                    [f.gradient(parts.LEAST), f.gradient(parts.MOST)]
                ).all(),
            }
        except (ArithmeticError, ValueError) as error:
            faults = {f"its methods must work between 0 and 1 ({error})": True}
        if fault := next((text for text, found in faults.items() if found), None):
            raise InvalidInput(f"The potential {name} fails at a weight of {weight}: {fault}.")
