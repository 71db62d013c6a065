"""Online learners for production decision loops.

The public names are listed in `__init__.pyi`. Each loads on first use, so importing the package
is quick and a serving worker never imports what only reports need.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
