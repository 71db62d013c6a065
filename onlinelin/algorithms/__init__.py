"""Algorithm specs. Each module here is imported, so saved state can name its specs."""

from importlib import import_module
from pkgutil import iter_modules

from onlinelin.algorithms.base import Algorithm, Problem

__all__ = ["Algorithm", "Problem"]

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")
