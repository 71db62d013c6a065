"""Worlds to simulate a learner in. Subclass `Environment` for one of your own."""

from onlinelin.environments.base import Delayed, Environment
from onlinelin.environments.noise import Noise
from onlinelin.environments.oblivious import Bernoulli, Drifting, Linear, Switching, Table
from onlinelin.environments.reacting import (
    AdFatigue,
    Congestion,
    RememberingAdversary,
    WatchingAdversary,
)
from onlinelin.environments.rivals import Auction, Game, Links

__all__ = [
    "AdFatigue",
    "Auction",
    "Bernoulli",
    "Congestion",
    "Delayed",
    "Drifting",
    "Environment",
    "Game",
    "Linear",
    "Links",
    "Noise",
    "RememberingAdversary",
    "Switching",
    "Table",
    "WatchingAdversary",
]
