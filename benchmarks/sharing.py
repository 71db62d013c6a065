"""Shared learners of 10 arms, on a real Redis and SQLite: python -m benchmarks.sharing [--scale X]

A PING is one call of redis-py's `ping()` to the same server, timed in the same turns. The peer is
gittins, the quickest that was tried, with its model in one key that WATCH guards.
"""

import argparse
import asyncio
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial

import numpy as np
import redis
import redis.asyncio

import onlinelin as ol
from benchmarks.peers import Gittins
from benchmarks.timing import race, verdict
from tests.servers import RedisServer

ARMS, WORKERS, BATCH = 10, 4, 256
LOSSES = np.random.default_rng(0).random(10_000)
# A slow machine must make the figures worse, and not turn calls into an outage's quick ones.
PATIENT = 60
NEW_WORKER = """import sys, time, onlinelin as ol, onlinelin_redis
connect = ol.connect
for _ in range(2):
    start = time.perf_counter()
    connect(sys.argv[1], "old", timeout=60).choose()
    print(time.perf_counter() - start)"""


def create(url, name, wait=3_600):
    return ol.create(url, name, range(ARMS), wait=wait, missing_loss=1.0, timeout=PATIENT)


def play(ads):
    decision = ads.choose()
    ads.observe(decision.action / ARMS, decision)


def play_batch(ads, size):
    ads.observe_many(LOSSES[:size], ads.choose_many(size))


def show(label, figure, unit, *, most=None, least=None):
    met = figure <= most if most else not least or figure >= least
    bound = f"at most {most}" if most else least and f"at least {least}"
    target = f"  (target {bound}, {verdict(met)})" if bound else ""
    print(f"{label:60}{figure:12,.2f} {unit}{target}", flush=True)


def median_ratio(times, others):
    return statistics.median(own / other for own, other in zip(times, others, strict=True))


def show_in_pings(label, work, ping, rounds=1, most=None):
    own, pings = race(work, ping)
    label += f" ({statistics.median(own) / rounds * 1e6:.1f} µs)"
    show(label, median_ratio(own, pings) / rounds, "PINGs", most=most)


def single_rounds(server, directory):
    url, ping = server.url, server.client.ping
    with create(url, "one") as ads:
        show_in_pings("A round", partial(play, ads), ping, most=5)
        batch = partial(play_batch, ads, BATCH)
        show_in_pings(f"A round in batches of {BATCH}", batch, ping, BATCH, most=0.3)
    with ol.connect(url, "one", flush_every=0.05, timeout=PATIENT) as ads:

        def flushed():
            for _ in range(2_000):
                play(ads)
            ads.flush()

        show_in_pings("A buffered round, with its share of the flush", flushed, ping, 2_000)
    for synchronous in "full", "normal":
        with create(f"sqlite:///{directory}/{synchronous}?synchronous={synchronous}", "one") as ads:
            show_in_pings(f"A SQLite round, synchronous={synchronous}", partial(play, ads), ping)


def asyncio_rounds(url):
    async def rounds():
        for _ in range(50):
            await ads.observe(0.5, await ads.choose())

    async def pings():
        for _ in range(50):
            await client.ping()

    with asyncio.Runner() as runner:
        run, client = runner.get_loop().run_until_complete, redis.asyncio.Redis.from_url(url)
        ads = run(ol.connect_async(url, "one", timeout=PATIENT))
        own, others = race(lambda: run(rounds()), lambda: run(pings()))
        label = f"An asyncio round ({statistics.median(own) / 50 * 1e6:.1f} µs)"
        show(label, median_ratio(own, others), "asyncio PINGs")
        run(ads.close())
        run(client.aclose())


def our_worker(url, flush_every):
    ads = ol.connect(url, "four", flush_every=flush_every, timeout=PATIENT)
    return partial(play, ads), ads.close


def guarded_worker(url):
    client, peer = redis.Redis.from_url(url), Gittins(ARMS, os.getpid())
    client.setnx("peer", peer.library.serialize(peer.model))

    def change(step, pipeline):
        peer.model = peer.library.deserialize(pipeline.get("peer").decode())
        step()
        pipeline.multi()
        pipeline.set("peer", peer.library.serialize(peer.model))

    def one_round():
        client.transaction(partial(change, peer.choose), "peer")
        arm = peer.last.chosen
        client.transaction(partial(change, partial(peer.update, arm, arm / ARMS)), "peer")

    return one_round, client.close


def rounds_per_second(worker, seconds=1.0):
    """Of several processes together. The clock runs until the last has sent its buffer."""

    def work():
        one_round, finish = worker()
        ready.wait()
        rounds, end = 0, time.perf_counter() + seconds
        while time.perf_counter() < end:
            one_round()
            rounds += 1
        finish()
        counts.put(rounds)

    processes = multiprocessing.get_context("fork")
    ready, counts = processes.Barrier(WORKERS + 1), processes.Queue()
    for _ in range(WORKERS):
        processes.Process(target=work, daemon=True).start()
    ready.wait(PATIENT)
    start = time.perf_counter()
    rounds = sum(counts.get(timeout=PATIENT) for _ in range(WORKERS))
    return rounds / (time.perf_counter() - start)


def several_workers(url):
    create(url, "four").close()
    workers = [partial(guarded_worker, url), *(partial(our_worker, url, f) for f in (None, 0.05))]
    peer, *ours = zip(*(list(map(rounds_per_second, workers)) for _ in range(3)), strict=True)
    show(f"{WORKERS} workers of the peer", statistics.median(peer), "rounds/s")
    for kind, rates, target in zip(("unbuffered", "buffered"), ours, (2, 20), strict=True):
        label = f"{WORKERS} {kind} workers ({statistics.median(rates):,.0f} rounds/s)"
        show(label, median_ratio(rates, peer), "x the peer", least=target)


def many_open(server, count):
    def used():
        return server.client.info("memory")["used_memory"]

    with create(server.url, "empty") as empty, create(server.url, "full") as full:
        before = used()
        for _ in range(count // 1_000):
            full.choose_many(1_000)
        show(f"Each of {count:,} open decisions", (used() - before) / count, "bytes", most=300)
        times = race(partial(play, full), partial(play, empty))
        show("A round with those open", median_ratio(*times), "x one with none", most=1.2)
        show_in_pings("A round with those open", partial(play, full), server.client.ping, most=5)


def many_handles(server):
    def cpu():
        used = server.client.info("cpu")
        return used["used_cpu_sys"] + used["used_cpu_user"]

    def cpu_per_round(handles, rounds=1_280):
        start = cpu()
        for turn in range(rounds):
            play(handles[turn % len(handles)])
        return (cpu() - start) / rounds

    handles = [create(server.url, "many")]
    handles += [ol.connect(server.url, "many", timeout=PATIENT) for _ in range(63)]
    turns = [(cpu_per_round(handles), cpu_per_round(handles[:4])) for _ in range(3)]
    many, few = zip(*turns, strict=True)
    label = f"Redis's CPU for a round, 64 handles ({statistics.median(many) * 1e6:.0f} µs)"
    show(label, median_ratio(many, few), "x that with 4", most=2)
    for handle in handles:
        handle.close()


def new_worker(url, settled):
    with create(url, "old", wait=5) as ads:  # A short wait keeps the tombstones few.
        for _ in range(settled // len(LOSSES)):
            play_batch(ads, len(LOSSES))
    command = [sys.executable, "-c", NEW_WORKER, url]
    runs = [subprocess.check_output(command).split() for _ in range(3)]
    first, second = 1e3 * np.median(np.array(runs, dtype=float), axis=0)
    show(f"A new process's first choice, after {settled:,} rounds", first, "ms", most=100)
    show("The same once its compiled code is loaded, as after a fork", second, "ms", most=100)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="of the two big learners")
    scale = parser.parse_args().scale
    with tempfile.TemporaryDirectory() as directory, RedisServer(directory) as server:
        single_rounds(server, directory)
        asyncio_rounds(server.url)
        several_workers(server.url)
        many_handles(server)
        server.client.flushall()
        many_open(server, max(round(1_000 * scale), 1) * 1_000)
        server.client.flushall()
        new_worker(server.url, max(round(1_000 * scale), 1) * len(LOSSES))


if __name__ == "__main__":
    main()
