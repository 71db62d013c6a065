"""The corners of a box, which are never listed."""

from onlinelin.actions.box import Rectangular


class Corners(Rectangular):
    """The 2^d arrays in which each coordinate is at its `low` or its `high`: d switches.

    >>> Corners(2, low=0, high=1)
    Corners(low=[0.0, 0.0], high=[1.0, 1.0])
    """
