"""The rules about time, in Python and in Lua, under a clock that the test moves."""

import struct

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from onlinelin.sharing import rules
from onlinelin.sharing.memory_store import MemoryStore
from onlinelin.sharing.store import NOWHERE, Founding, Request, Verdict
from onlinelin_redis import RedisStore, scripts
from onlinelin_sqlite import SQLiteStore
from tests.stores.drivers import LONG, PATIENT

WAIT = 100.0


class ClockedRedis(RedisStore):
    """A real server and the real script, which reads the time from a key."""

    def __init__(self, client, clock):
        super().__init__(client, PATIENT)
        assert scripts.EXCHANGE.count("call('TIME')") == 1
        script = scripts.EXCHANGE.replace("call('TIME')", "{call('GET', 'now'), '0'}")
        self._sha, self._clock = client.script_load(script), clock

    def exchange(self, name, request):
        self.client.set("now", int(self._clock()))
        return scripts.reply(self.client.evalsha(self._sha, *scripts.arguments(name, request)))


class Caller:
    def __init__(self, store, clock):
        self.store, self.clock, self.serial = store, clock, 0
        store.delete("x")
        store.create("x", Founding(b"history1", b"model", 0, WAIT, b"<missed>", 10**6))
        self.cursor = store.exchange("x", Request(NOWHERE)).cursor

    def ticket(self, age=0.0):
        self.serial += 1
        return struct.pack("<dd", self.clock() - age, self.serial) + b"<ticket>"

    def send(self, tickets=(), settle=(), **others):
        settlements = [ticket[:16] + b"<loss>" for ticket in settle]
        reply = self.store.exchange("x", Request(self.cursor, tickets, settlements, **others))
        self.cursor = reply.cursor
        return reply

    def busy_for(self, seconds):
        """Time passes with no gap in traffic."""
        for _ in range(seconds):
            self.clock.now += 1
            reply = self.send()
        return reply


@pytest.fixture(params=["memory", "sqlite", "redis"])
def caller(request, clock, tmp_path):
    if request.param == "redis":
        request.getfixturevalue("redis_url")
        return Caller(ClockedRedis(request.getfixturevalue("redis_server").client, clock), clock)
    if request.param == "sqlite":
        return Caller(SQLiteStore(tmp_path / "db", durable=False, clock=clock), clock)
    return Caller(MemoryStore(clock), clock)


def test_a_decision_expires_at_its_deadline_and_is_never_reopened(caller):
    ticket = caller.ticket()
    caller.send([ticket])
    assert caller.busy_for(99).open == 1
    reply = caller.busy_for(1)
    assert (reply.open, reply.log.count(ticket + b"<missed>")) == (0, 1)
    for _ in range(2):  # With its tombstone, perhaps, and then without.
        reply = caller.send([ticket], [ticket])
        assert (reply.outcomes, reply.open, reply.log) == (b"l", 0, b"")
        caller.busy_for(2)


def test_a_resent_choice_does_not_reopen_a_settled_decision(caller):
    ticket = caller.ticket()
    assert caller.send([ticket, ticket], [ticket]).log.count(ticket) == 1
    reply = caller.send([ticket], [ticket], epoch=7, fresh=True)
    assert (reply.verdict, reply.outcomes, reply.open, reply.log) == (Verdict.DONE, b"d", 0, b"")


def test_an_outage_leaves_a_minute_for_outcomes_to_be_retried(caller):
    clicked, missed = caller.ticket(), caller.ticket()
    caller.send([clicked, missed])
    caller.clock.now += 10 * WAIT
    served_meanwhile = caller.ticket(age=5 * WAIT)
    assert caller.send([served_meanwhile]).open == 3
    assert caller.busy_for(59).open == 3
    assert caller.send(settle=[clicked, served_meanwhile]).outcomes == b"aa"
    assert caller.busy_for(1).log.count(missed + b"<missed>") == 1


def test_expiry_is_bounded_in_each_exchange_and_says_that_more_is_due(caller):
    caller.send([caller.ticket() for _ in range(rules.SWEEP + 10)])
    reply = caller.busy_for(100)
    assert (reply.open, reply.backlog) == (10, True)
    reply = caller.send()
    assert (reply.open, reply.backlog) == (0, False)


def test_a_choice_stamped_by_a_wrong_clock_is_refused(caller):
    for age in 60, -60:
        reply = caller.send([caller.ticket(age)], fresh=True)
        assert (reply.verdict, reply.open) == (Verdict.BEHIND, 0)


def test_a_cursor_from_any_other_history_writes_nothing(caller):
    first = caller.ticket()
    true = caller.send([first], [first]).cursor
    changes = {"generation": b"history2", "witness": b"whatever", "position": 999, "opened": 2}
    for field, value in changes.items():
        caller.cursor = true._replace(**{field: value})
        reply = caller.send([caller.ticket()], control=b"pause")
        assert (reply.verdict, reply.snapshot) == (Verdict.REPLACED, b"model")
        assert (reply.cursor, reply.open) == (true, 0)


def test_nothing_is_left_of_old_decisions_in_redis(redis_url, redis_server, clock):
    caller = Caller(ClockedRedis(redis_server.client, clock), clock)
    settled, expired, never_sent = (caller.ticket() for _ in range(3))
    caller.send([settled, expired], [settled, never_sent], request=b"a request's name")
    caller.busy_for(102)
    left = {key.rpartition(b":")[2] for key in redis_server.client.keys("onlinelin:*")}
    assert left == {b"meta", b"tail", b"snapshot", b"checkpoints"}
    assert {redis_server.client.ttl(key) for key in redis_server.client.scan_iter()} == {-1}


steps = st.tuples(
    st.sampled_from([1, 1, 4, 30, 70, 200]),  # Seconds since the last call.
    st.sampled_from([0, 0, 1, 2, 300]),  # New tickets,
    st.sampled_from([0, 0, 3, 150]),  # their age,
    st.booleans(),  # and whether they are sent now.
    st.lists(st.integers(0, 6), max_size=2),  # Earlier ones to send,
    st.lists(st.integers(-3, 6), max_size=4),  # and to settle.
    st.sampled_from([{}, {}, {"control": b"c"}, {"epoch": 0}, {"snapshot": b"s"}, {"unknown": 2}]),
)


@settings(max_examples=2_000 if LONG else 100)
@given(script=st.lists(steps, min_size=5, max_size=30))
@example(script=[(1, 300, 0, True, [], [], {}), *[(4, 0, 0, True, [], [1], {})] * 30])
def test_the_lua_answers_exactly_as_the_python_does(redis_server, script):
    def clock():
        return now

    now, made = 1_800_000_000.0, []
    python, lua = (
        Caller(s, clock) for s in (MemoryStore(clock), ClockedRedis(redis_server.client, clock))
    )
    for seconds, new, age, sent, resent, settled, others in script:
        now += seconds
        tickets = [python.ticket(age) for _ in range(new)]
        made += tickets
        tickets = tickets * sent + [made[i % len(made)] for i in resent if made]
        settle = [made[i % len(made)] for i in settled if made]
        assert lua.send(tickets, settle, **others) == python.send(tickets, settle, **others)
