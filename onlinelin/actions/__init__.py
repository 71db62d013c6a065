"""Action sets: what can be chosen. Each module here is imported, so state can name its set."""

from importlib import import_module
from pkgutil import iter_modules

from onlinelin.actions.arms import Arms
from onlinelin.actions.ball import Ball
from onlinelin.actions.base import ActionSet

__all__ = ["ActionSet", "Arms", "Ball"]

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")
