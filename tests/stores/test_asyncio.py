"""What is particular to the asyncio handle."""

import asyncio
import inspect
import random

import pytest
import redis.asyncio

import onlinelin as ol
from onlinelin.sharing.memory_store import MemoryStore
from tests.servers import Proxy
from tests.stores.drivers import LONG, PATIENT, logged, make


def test_it_has_the_blocking_handles_verbs_with_the_same_parameters():
    for name, verb in inspect.getmembers(ol.SharedLearner, inspect.isfunction):
        if not name.startswith("_"):
            twin = getattr(ol.AsyncLearner, name)
            assert inspect.signature(twin).parameters == inspect.signature(verb).parameters


def test_it_can_be_awaited_entered_or_run_as_a_task(lasting_url):
    async def main():
        def connecting():
            return ol.connect_async(lasting_url, "ads", flush_every=3600, timeout=PATIENT)

        async with connecting() as ads:
            await ads.choose()
        async with await connecting() as ads:
            await ads.choose()
        ads = await asyncio.create_task(connecting())
        assert (await ads.status()).open == 2
        await ads.close()
        assert asyncio.all_tasks() == {asyncio.current_task()}

    make(lasting_url)
    asyncio.run(main())


def test_a_users_own_client_serves_a_burst_larger_than_its_pool_and_stays_open(redis_url):
    async def main():
        client = redis.asyncio.Redis.from_url(redis_url, max_connections=50, socket_timeout=PATIENT)
        with pytest.raises(ol.InvalidInput, match="connect_async"):
            ol.connect(client, "ads")
        async with ol.connect_async(client, "ads", timeout=PATIENT) as ads:
            decisions = await asyncio.gather(*(ads.choose() for _ in range(200)))
            outcomes = await asyncio.gather(*(ads.observe(0.5, d) for d in decisions))
        assert not any(decision.stale for decision in decisions)
        assert outcomes == ["applied"] * 200
        assert await client.ping()
        await client.aclose()

    make(redis_url)
    asyncio.run(main())


def test_cancelled_calls_that_are_retried_count_once(lasting_url):
    async def interrupted(call):
        task = asyncio.create_task(call)
        for _ in range(turns.randrange(8)):
            await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task])
        return task.cancelled()

    async def main():
        async with ol.connect_async(lasting_url, "ads", timeout=PATIENT) as ads:
            cancelled = 0
            for turn in range(rounds):
                cancelled += await interrupted(ads.choose(key=turn))
                decision = await ads.choose(key=turn)
                cancelled += await interrupted(ads.observe(0.5, decision))
                assert await ads.observe(0.5, decision) in ("applied", "duplicate")
            return cancelled, await ads.status()

    make(lasting_url)
    rounds, turns = 2_000 if LONG else 40, random.Random(0)
    cancelled, status = asyncio.run(main())
    assert cancelled > rounds / 4
    assert (status.decisions, status.observed, len(logged(lasting_url))) == (rounds,) * 3


def test_a_cancelled_choice_that_was_recorded_never_counts_as_a_miss(server):
    async def main():
        async with ol.connect_async(proxy.url, "ads", timeout=PATIENT) as ads:
            proxy.delay = 2
            task = asyncio.create_task(ads.choose())
            while not server.client.exists("onlinelin:{ads}:ledger"):
                await asyncio.sleep(0.01)
            task.cancel()
            await asyncio.wait([task])
            proxy.delay = 0
            return await ads.status()

    make(server.url)
    with Proxy(server) as proxy:
        status = asyncio.run(main())
    assert (status.decisions, status.cancelled, status.open) == (1, 1, 0)


def test_a_loop_of_buffered_calls_lets_the_sender_run():
    async def main():
        async with ol.connect_async(store, "ads", flush_every=0.01, timeout=PATIENT) as ads:
            decision = await ads.choose()
            for _ in range(2_000_000):
                await ads.observe(0.5, decision)
                if logged_so_far():
                    return True
            return False

    def logged_so_far():
        return store.read_log("ads", 0)[1]

    store = MemoryStore()
    make(store)
    assert asyncio.run(main())
