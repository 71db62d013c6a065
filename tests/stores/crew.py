"""Worker processes. They are forked from a server that has loaded the learner's compiled code."""

import multiprocessing
import os

import onlinelin as ol
from tests.stores.drivers import ARMS, PATIENT, model

ol.Learner(ARMS, ol.Exp3())
processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload([__name__, "onlinelin_redis", "onlinelin_sqlite"])


def settle_the_next_workers(url, number, rounds, inboxes, finished, results):
    """Pass each decision to the next worker, and every third to the one after it as well."""
    ads, outcomes = ol.connect(url, "ads", timeout=PATIENT), []
    for turn in range(rounds):
        id = ads.choose().id
        for ahead in (1,) if turn % 3 else (1, 2):
            inboxes[(number + ahead) % len(inboxes)].put(id)
        for _ in range(1 if turn % 3 else 2):
            id = inboxes[number].get(timeout=PATIENT)
            outcomes.append((id, str(ads.observe(turn % 5 / 4, id))))
    finished.wait(PATIENT)
    results.put((outcomes, model(ads)))


def play_until_killed(url, diary):
    """Note each thing that the store has acknowledged, in one atomic write."""
    ads, file = ol.connect(url, "ads", timeout=PATIENT), os.open(diary, os.O_WRONLY | os.O_APPEND)
    while True:
        decision = ads.choose()
        os.write(file, f"chosen {decision.id}\n".encode())
        os.write(file, f"{ads.observe(0.5, decision)} {decision.id}\n".encode())
