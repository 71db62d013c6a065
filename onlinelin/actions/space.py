"""All of R^d."""

from onlinelin.actions.ball import Centered


class Space(Centered):
    """Any array of `dimension` floats, for learning from gradients.

    Play starts at `center` and may go anywhere. `radius` says how far away the best point is
    thought to be: rates are tuned for it, and regret is bounded against points that near.

    >>> Space(2, radius=10)
    Space(2, center=[0.0, 0.0], radius=10.0)
    """
