"""Ready-made environments, for the demo and for `onlinelin compare`."""

from itertools import product

import numpy as np

from onlinelin.actions import Arms, Ball
from onlinelin.environments.oblivious import Bernoulli
from onlinelin.environments.reacting import AdFatigue, Congestion


def steady() -> Bernoulli:
    """Ten arms, whose chances of a loss are spread evenly from 0.4 to 0.6."""
    return Bernoulli(np.linspace(0.4, 0.6, 10))


def ads() -> AdFatigue:
    """Twelve ads, each a format with an offer. An ad that is shown often gets fewer clicks."""
    formats = {"text": 0.02, "photo": 0.07, "video": 0.16}
    offers = {"brand": 0.0, "news": 0.02, "shipping": 0.08, "sale": 0.14}
    pairs = list(product(formats, offers))
    features = [[word in pair for word in (*formats, *offers)] for pair in pairs]
    rates = [formats[form] + offers[offer] for form, offer in pairs]
    return AdFatigue(rates, fatigue=0.4, actions=Arms(map(" ".join, pairs), features))


def routing() -> Congestion:
    """Four regions each shift traffic between two links, and the busier link slows down.

    The loss is the change in latency from an even split, in milliseconds.
    """
    return Congestion([-12, 9, -6, 3], slope=5, noise=2, actions=Ball(4))
