"""A Prometheus collector."""

import logging
from collections.abc import Iterator, Mapping
from typing import Any

from onlinelin.checks import seconds
from onlinelin.errors import MissingExtra, OnlinelinError
from onlinelin.operations.batch import label
from onlinelin.operations.history import TIMEOUT, Source, history_of
from onlinelin.operations.summary import Summary
from onlinelin.serving.records import Settled
from onlinelin.sharing.shared import SharedLearner
from onlinelin.sharing.store import Store, open_store

try:
    from prometheus_client import registry
    from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
except ImportError:
    raise MissingExtra(
        "The collector needs prometheus-client. Run: pip install 'onlinelin[metrics]'"
    ) from None

# Each arm is several series, so only the busiest are reported.
MOST_ARMS = 100
# Each metric's meaning, and its label besides the learner's name. A total is a counter.
_METRICS = {
    "up": ("Whether the learner could be read.",),
    "decisions_total": ("Decisions made.",),
    "settled_total": ("Decisions settled.", "how"),
    "refused_total": ("Outcomes that changed nothing.", "why"),
    "open": ("Decisions that await their outcome.",),
    "oldest_open_seconds": ("The age of the oldest open decision.",),
    "last_update_timestamp_seconds": ("When the log last grew.",),
    "frozen": ("Whether learning is frozen.",),
    "mean_loss": ("Over the window that ends at the oldest open decision.",),
    "arm_share": ("The arm's share of the latest decisions.", "arm"),
    "arm_mean_loss": ("Over the window that ends at the oldest open decision.", "arm"),
    "arm_paused": ("Whether the arm is paused.", "arm"),
    "unrecorded_total": ("Decisions that this handle served in an outage and could not keep.",),
    "history_changes_total": ("How often this handle found the store's history replaced.",),
}
_log = logging.getLogger("onlinelin")

Sample = tuple[str, float | None, *tuple[str, ...]]


class Collector(registry.Collector):
    """Register it with prometheus-client. A scrape only reads, and never raises.

    Args:
        learners: A store's URL, for all of its learners; or learners and handles by name.
        window: How many seconds of decisions the mean losses are of.
    """

    def __init__(self, learners: str | Store | Mapping[str, Source], window: float = 300) -> None:
        self._window = seconds(window, "`window`")
        self._store = open_store(learners, TIMEOUT) if isinstance(learners, str) else learners
        self._seen: set[str] = set()  # A learner that vanishes from a store is down, not absent.

    def describe(self) -> Iterator[Metric]:
        """Spares the store a scrape at registration."""
        yield from _families().values()

    def collect(self) -> Iterator[Metric]:
        families, sources, answered = _families(), self._store, True
        if not isinstance(sources, Mapping):
            try:
                self._seen = self._seen.union(sources.names())
            except OnlinelinError as error:
                _log.warning("The store could not be scraped. %s", error)
                answered = False
            families["store_up"].add_metric([], answered)
            sources = {name: (sources, name) for name in sorted(self._seen)}
        for name, source in sources.items():
            for metric, value, *labels in self._samples(source) if answered else [("up", 0)]:
                if value is not None:
                    families[metric].add_metric([name, *labels], float(value))
        yield from families.values()

    def _samples(self, source: Source) -> Iterator[Sample]:
        if isinstance(source, SharedLearner):
            yield "unrecorded_total", source._worker.outbox.unrecorded
            yield "history_changes_total", source._worker.follower.history_changes
            source = source._store, source.name  # A scrape leaves the buffer alone.
        try:
            with history_of(source) as history:
                summary = Summary(history, self._window)
        except OnlinelinError as error:
            _log.warning("A learner could not be scraped. %s", error)
            yield "up", 0
            return
        standing = summary.standing
        yield "up", 1
        yield "decisions_total", standing.counts.sum() + standing.open
        yield from (("settled_total", standing.counts[how], how.name.lower()) for how in Settled)
        yield from (("refused_total", count, why) for why, count in standing.refused.items())
        yield "open", standing.open
        yield "oldest_open_seconds", standing.now - summary.end
        yield "last_update_timestamp_seconds", summary.last_update
        yield "frozen", standing.setup.frozen
        yield "mean_loss", summary.mean_loss
        for arm in sorted(summary.arms(), key=lambda arm: -(arm.share or 0))[:MOST_ARMS]:
            yield "arm_share", arm.share, label(arm.name)
            yield "arm_mean_loss", arm.mean_loss, label(arm.name)
            yield "arm_paused", arm.paused, label(arm.name)


def _families() -> dict[str, Any]:
    families = {}
    for name, (meaning, *labels) in _METRICS.items():
        family = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
        families[name] = family(f"onlinelin_{name}", meaning, labels=["learner", *labels])
    return families | {"store_up": GaugeMetricFamily("onlinelin_store_up", "Whether it answered.")}
