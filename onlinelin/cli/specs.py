"""Specs written on the command line as they are in Python. The text is parsed, and never run."""

import ast
import re
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from onlinelin.errors import InvalidInput

if TYPE_CHECKING:
    from onlinelin.algorithms import Algorithm

ALGORITHM_HELP = (
    "'default', a name such as Exp3, or a spec: 'FTRL(potential=Tsallis(exponent=0.75))'."
)

Kinds = Mapping[str, Callable[..., Any]]


def parse_algorithm(text: str) -> "Algorithm | None":
    """The algorithm that `text` describes; None for the default.

    >>> parse_algorithm("exp3-ix(horizon=1_000)")
    Exp3IX(horizon=1000)
    """
    from onlinelin.algorithms import Algorithm

    spec: Algorithm | None = parse(text, {"default": lambda: None, **Algorithm.kinds}, options())
    return spec


def options() -> Kinds:
    """The specs that can be an option of another."""
    from onlinelin.algorithms import Algorithm
    from onlinelin.algorithms.potentials import Potential

    return Potential.kinds | Algorithm.kinds


def parse(text: str, kinds: Kinds, inner: Kinds) -> Any:
    """A call of one of `kinds`, whose arguments are literals or calls of `inner`.

    Names match whatever their case, hyphens and underscores. Empty brackets may be left out.
    """
    head, bracket, rest = text.strip().partition("(")
    try:
        tree = ast.parse(re.sub(r"(?<=\w)-", "_", head) + bracket + rest, mode="eval")
        return _call(tree.body, kinds, inner)
    except InvalidInput:
        raise
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError) as error:
        cause = f" ({error})" if isinstance(error, TypeError) else ""
        raise InvalidInput(
            f"Could not read {text!r:.120} as Name or Name(option=value, ...){cause}."
        ) from None


def _call(node: ast.expr, kinds: Kinds, inner: Kinds) -> Any:
    call = node if isinstance(node, ast.Call) else ast.Call(node, [], [])
    if not isinstance(call.func, ast.Name):
        raise ValueError
    kind = {_key(name): kind for name, kind in kinds.items()}.get(_key(call.func.id))
    if kind is None:
        raise InvalidInput(f"{call.func.id!r:.80} is not one of: {', '.join(sorted(kinds))}.")

    def value(node: ast.expr) -> Any:
        named = isinstance(node, ast.Call | ast.Name)
        return _call(node, inner, inner) if named else ast.literal_eval(node)

    return kind(*map(value, call.args), **{str(k.arg): value(k.value) for k in call.keywords})


def _key(name: str) -> str:
    return name.replace("_", "").lower()
