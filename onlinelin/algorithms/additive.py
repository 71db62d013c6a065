"""The default algorithm for paths and slates."""

from onlinelin.actions import ActionSet
from onlinelin.actions.paths import Paths
from onlinelin.actions.slates import Slates
from onlinelin.algorithms.base import Algorithm, Problem, Range
from onlinelin.algorithms.feedback import Feedback
from onlinelin.algorithms.itemised import combinations, itemised, refuse_floor
from onlinelin.parts.additive import additive
from onlinelin.parts.ensemble import DRAWS, ensemble
from onlinelin.parts.kernel import Kernel
from onlinelin.parts.slate_menu import slate_menu

# Totals tie units together. Up to these counts that is tracked, at the square of the count in time
# and memory. Slates mix their items freely, so they lose less without it.
MOST_RELATED_LINKS, MOST_RELATED_ITEMS = 1_024, 128


class AdditiveThompson(Algorithm):
    """Tracks the mean loss of each link or item, and plays an action as often as it may be best.

    It takes a total or the parts, in any unit, and needs no range or horizon. A link or an item
    that changes is relearned, and the others are not. Probabilities are exact. It has no proved
    bound on regret.

    >>> import onlinelin as ol
    >>> links = [("fra", "ams"), ("ams", "sfo"), ("fra", "sfo")]
    >>> routes = ol.Learner(ol.Paths(links, "fra", "sfo"), seed=0)
    >>> for _ in range(200):
    ...     _ = routes.observe(140 if "ams" in routes.choose().action else 170)
    >>> routes.choose().action
    ('fra', 'ams', 'sfo')
    """

    default_for = (Paths, Slates)
    needs_order = True

    def feedback(self, actions: ActionSet, loss_range: Range | None) -> Feedback:
        plain = super().feedback(actions, loss_range)
        return itemised(plain, combinations(self, actions), takes_total=True)

    def build(self, problem: Problem) -> Kernel:
        actions = combinations(self, problem.actions)
        k, m = actions.units, actions.longest
        if isinstance(actions, Slates):
            tracker = additive(k, m, 0, related=k <= MOST_RELATED_ITEMS, offset=False)
            return slate_menu(tracker, k, m, problem.min_probability)
        refuse_floor(self, problem)
        tracker = additive(k, m, DRAWS, related=k <= MOST_RELATED_LINKS, offset=True)
        return ensemble(tracker, actions.diagram)
