"""Any order of calls, on any handles, leaves a store where a few dicts say it should be."""

import math
from collections import Counter
from itertools import count

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    Bundle,
    RuleBasedStateMachine,
    multiple,
    rule,
    run_state_machine_as_test,
)

import onlinelin as ol
from tests.stores.drivers import ARMS, LONG, make, model

BUFFERED, RATE = 2, 0.03
workers, direct = st.integers(0, 2), st.integers(0, 1)


class Expected:
    """The store, and Exp3 with a fixed rate, written from their descriptions."""

    def __init__(self):
        self.open, self.parked, self.settled = {}, {}, set()
        self.counts, self.paused = Counter(), set()
        self.estimates, self.closed = dict.fromkeys(ARMS, 0.0), {}

    def drawn(self, decision, paused):
        assert decision.action not in paused
        self.closed[decision.id] = set(paused)

    def record(self, decision):
        self.open[decision.id] = decision
        if decision.id in self.parked:
            self.settle(decision.id, self.parked.pop(decision.id))

    def settle(self, id, loss):
        if id in self.settled or id in self.parked:
            self.counts["duplicate"] += 1
            return "duplicate"
        if id not in self.open:
            self.parked[id] = loss
            return "queued"
        decision = self.open.pop(id)
        self.settled.add(id)
        self.counts["cancelled" if loss is None else "observed"] += 1
        self.estimates[decision.action] += (loss or 0) / decision.probability
        for arm in self.closed[id]:  # It fares as the learner did.
            self.estimates[arm] += loss or 0
        return "applied"

    def probabilities(self):
        weights = {
            a: (a not in self.paused) * math.exp(-RATE * s) for a, s in self.estimates.items()
        }
        return {arm: weight / sum(weights.values()) for arm, weight in weights.items()}


def test_a_store_agrees_with_a_model_of_it(url, connect):
    names = map(str, count())

    class Machine(RuleBasedStateMachine):
        ids = Bundle("ids")

        def __init__(self):
            super().__init__()
            self.name = next(names)
            make(url, self.name, algorithm=ol.FTRL(potential=ol.Negentropy(), learning_rate=RATE))
            self.handles = [connect(url, self.name, flush_every=f) for f in (None, None, 3600)]
            self.expected, self.unsent, self.queued, self.requests = Expected(), [], {}, {}
            self.buffer_knows = set()  # The paused arms, as of its last exchange.

        def exchanged(self, worker):
            if worker == BUFFERED:
                self.buffer_knows = set(self.expected.paused)

        @rule(target=ids, worker=workers, n=st.integers(1, 3))
        def choose(self, worker, n):
            handle = self.handles[worker]
            decisions = [handle.choose()] if n == 1 else list(handle.choose_many(n))
            for decision in decisions:
                assert decision.stale == (worker == BUFFERED)
                paused = self.buffer_knows if decision.stale else self.expected.paused
                self.expected.drawn(decision, paused)
                (self.unsent.append if decision.stale else self.expected.record)(decision)
            return multiple(*(decision.id for decision in decisions))

        @rule(target=ids, worker=workers, key=st.integers(0, 2))
        def choose_for_a_request(self, worker, key):
            decision = self.handles[worker].choose(key=key)
            self.exchanged(worker)
            if key not in self.requests:
                self.expected.drawn(decision, self.expected.paused)
                self.expected.record(decision)
            assert self.requests.setdefault(key, decision.id) == decision.id
            return decision.id

        @rule(worker=workers, id=ids, loss=st.sampled_from([1.0, 0.25, 0.0, None]))
        def settle(self, worker, id, loss):
            handle = self.handles[worker]
            outcome = handle.cancel(id) if loss is None else handle.observe(loss, id)
            if worker == BUFFERED:
                assert outcome == ("duplicate" if id in self.queued else "queued")
                self.queued.setdefault(id, loss)
            else:
                assert outcome == self.expected.settle(id, loss)

        @rule(worker=direct, batch=st.lists(ids, min_size=2, max_size=4))
        def observe_many(self, worker, batch):
            outcomes = self.handles[worker].observe_many([0.5] * len(batch), batch)
            assert outcomes == [self.expected.settle(id, 0.5) for id in batch]

        @rule(worker=workers)
        def invent_an_id(self, worker):
            assert self.handles[worker].observe(0.5, "d" + "A" * 32) == "unknown"
            self.expected.counts["unknown"] += 1
            self.exchanged(worker)

        @rule(worker=direct, arm=st.sampled_from(ARMS[:2]))
        def pause_or_resume(self, worker, arm):
            handle = self.handles[worker]
            (handle.resume if arm in self.expected.paused else handle.pause)(arm)
            self.expected.paused ^= {arm}

        @rule(worker=workers)
        def restart(self, worker):
            self.handles[worker].close()
            flush_every = 3600 if worker == BUFFERED else None
            self.handles[worker] = connect(url, self.name, flush_every=flush_every)
            if worker == BUFFERED:
                self.flushed()

        @rule()
        def flush(self):
            self.handles[BUFFERED].flush()
            self.flushed()

        def flushed(self):
            self.exchanged(BUFFERED)
            for decision in self.unsent:
                self.expected.record(decision)
            for id, loss in self.queued.items():
                self.expected.settle(id, loss)
            self.unsent, self.queued = [], {}

        @rule(worker=direct)
        def compare(self, worker):
            handle, expected = self.handles[worker], self.expected
            status = handle.status()
            for name in "observed", "cancelled", "duplicate", "unknown":
                assert getattr(status, name) == expected.counts[name]
            assert (status.open, set(status.paused)) == (len(expected.open), expected.paused)
            assert handle.probabilities() == pytest.approx(expected.probabilities(), abs=1e-9)

        def teardown(self):
            self.flush()
            self.compare(0)
            assert len(set(map(model, self.handles))) == 1
            for handle in self.handles:
                handle.close()

    # Shared handles cannot be seeded, so a failure would not shrink.
    options = settings(
        max_examples=200 if LONG else 8, stateful_step_count=30, phases=[Phase.generate]
    )
    run_state_machine_as_test(Machine, settings=options)
